from django.urls import path

from apps.accounts.models import SSO_PROVIDER
from apps.members import pages, single_sign_on

urlpatterns = [
    path("sso/", single_sign_on.start, name="single-sign-on"),
    path("sso/callback/", single_sign_on.callback, {"provider_id": SSO_PROVIDER}, name="openid_connect_callback"),
    path("join/<str:secret>/", pages.join, name="join"),
    path("settings/members/", pages.show, name="member-settings"),
    path("members/<int:pk>/role/", pages.change_role, name="member-role"),
    path("members/<int:pk>/remove/", pages.remove, name="member-remove"),
    path("invitations/<int:pk>/revoke/", pages.revoke, name="invitation-revoke"),
    path("workspaces/new/", pages.create_workspace, name="workspace-new"),
    path("workspaces/<int:pk>/choose/", pages.choose, name="workspace-choose"),
    path("workspaces/<int:pk>/rename/", pages.rename, name="workspace-rename"),
    path("workspaces/<int:pk>/invite/", pages.invite, name="invite"),
]
