from django.urls import path

from apps.onboarding.demo import model_endpoint, provider, views

urlpatterns = [
    path("tour/", views.start, name="tour"),
    path("tour/<int:pk>/", views.page, name="tour-page"),
    path("tour/<int:pk>/sign-in/<str:secret>/", views.enter, name="tour-sign-in"),
    path(f"{provider.ROUTE}/chat/completions", model_endpoint.completions, name="tour-model"),
]
