from django.contrib.auth.views import LoginView, LogoutView
from django.urls import path

from apps.accounts import member_pages, single_sign_on, views
from apps.accounts.forms import SignInForm
from apps.accounts.models import SSO_PROVIDER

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
    path("sso/", single_sign_on.start, name="single-sign-on"),
    path("sso/callback/", single_sign_on.callback, {"provider_id": SSO_PROVIDER}, name="openid_connect_callback"),
    path("join/<str:secret>/", member_pages.join, name="join"),
    path("settings/members/", member_pages.show, name="member-settings"),
    path("members/<int:pk>/role/", member_pages.change_role, name="member-role"),
    path("members/<int:pk>/remove/", member_pages.remove, name="member-remove"),
    path("invitations/<int:pk>/revoke/", member_pages.revoke, name="invitation-revoke"),
    path("workspaces/new/", member_pages.create_workspace, name="workspace-new"),
    path("workspaces/<int:pk>/choose/", member_pages.choose, name="workspace-choose"),
    path("workspaces/<int:pk>/rename/", member_pages.rename, name="workspace-rename"),
    path("workspaces/<int:pk>/invite/", member_pages.invite, name="invite"),
]
