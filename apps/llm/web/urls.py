from django.urls import path

from apps.llm.web.pages import model_choice, provider_settings

urlpatterns = [
    path("connect/", provider_settings.connect, name="connect-model"),
    path("connect/test/", provider_settings.test_connection, name="test-connection"),
    path("settings/models/", model_choice.model_settings, name="model-settings"),
    path("settings/models/<int:pk>/", provider_settings.model, name="model"),
    path("settings/models/<int:pk>/test/", provider_settings.test_model, name="test-model"),
    path("settings/providers/", provider_settings.add_provider, name="add-provider"),
    path("settings/providers/<int:pk>/", provider_settings.provider, name="provider"),
    path("settings/providers/<int:pk>/models/", provider_settings.add_model, name="add-model"),
    path("settings/providers/<int:pk>/refresh/", provider_settings.refresh_provider, name="refresh-provider"),
    path("settings/providers/<int:pk>/remove/", provider_settings.remove_provider, name="remove-provider"),
    path("settings/budgets/", model_choice.budget_settings, name="budget-settings"),
    path("projects/<int:pk>/settings/models/", model_choice.project_models, name="project-models"),
    path("sessions/<int:pk>/model/", model_choice.session_model, name="session-model"),
]
