from django.urls import include, path

urlpatterns = [
    path("", include("apps.web.steering_api")),
    path("projects/<int:pk>/code/", include("apps.web.code.api")),
]
