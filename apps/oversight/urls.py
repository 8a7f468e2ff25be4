from django.urls import path

from apps.oversight import metrics, spend_page, views
from apps.oversight.audits import pages

urlpatterns = [
    path("health/", views.health, name="health"),
    path("health/workers/<slug:name>/forget/", views.forget_worker, name="worker-forget"),
    path("spend/", spend_page.show, name="spend"),
    path("spend.csv", spend_page.export, name="spend-csv"),
    path("metrics", metrics.Metrics.as_view(), name="metrics"),
    path("sessions/<int:pk>/measure/", views.measure, name="measure"),
    path("projects/<int:pk>/audits/", pages.listing, name="audits"),
    path("audits/<int:pk>/", pages.page, name="audit"),
    path("audits/<int:pk>/scan/", pages.rescan, name="audit-scan"),
    path("audits/<int:pk>/tasks/", pages.make_tasks, name="audit-tasks"),
    path("audits/<int:pk>/except/", pages.except_items, name="audit-except"),
    path("audits/<int:pk>/restore/", pages.restore_items, name="audit-restore"),
    path("audits/<int:pk>/close/", pages.close, name="audit-close"),
]
