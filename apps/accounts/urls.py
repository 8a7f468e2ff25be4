from django.contrib.auth.views import LoginView, LogoutView
from django.urls import path

from apps.accounts import views
from apps.accounts.forms import SignInForm

urlpatterns = [
    path("sign-in/", LoginView.as_view(template_name="accounts/sign_in.html", form_class=SignInForm), name="sign-in"),
    path("sign-in/<str:secret>/", views.sign_in_link, name="sign-in-link"),
    path("sign-out/", LogoutView.as_view(), name="sign-out"),
    path("welcome/", views.welcome, name="welcome"),
    path("settings/account/", views.account, name="account-settings"),
    path("settings/account/password/", views.change_password, name="change-password"),
    path("settings/account/disconnect/", views.disconnect, name="disconnect-single-sign-on"),
    path("settings/tokens/", views.api_tokens, name="token-settings"),
    path("settings/tokens/<int:pk>/revoke/", views.revoke_token, name="revoke-token"),
]
