"""Invitations, roles, removal, and a person in several workspaces."""

import re

import pytest
from django.contrib.auth import get_user
from django.utils import timezone

from apps.accounts import access, tokens
from apps.accounts.models import Invitation, MemberRole, Token, User
from apps.core.refusals import Conflict, Forbidden
from apps.members import members
from apps.timeline.models import Event

NEW = {"first_name": "Grace", "username": "grace", "new_password1": "plum orchard 9", "new_password2": "plum orchard 9"}


@pytest.fixture
def invite(owner, workspace, client_of):
    def make(role="maintainer"):
        page = client_of(owner).post(f"/workspaces/{workspace.pk}/invite/", {"name": "Grace", "role": role}).text
        return re.search(r"/join/brabo_[\w-]+/", page)[0]

    return make


def api_token(client):
    secret = re.search(r"brabo_[\w-]{40,}", client.post("/settings/tokens/", {"name": "Script"}).text)[0]
    return {"Authorization": f"Bearer {secret}"}


def test_a_link_lets_one_person_join_with_its_role_and_is_kept_on_record(invite, workspace, client_of):
    link, client = invite(), client_of()
    assert link.split("/")[2] not in str(Invitation.objects.values().get())
    assert "invites you as <strong>maintainer" in client.get(link).text
    client.post(link, NEW)
    grace = get_user(client)
    assert (access.role_of(grace, workspace.pk), grace.is_staff, grace.is_superuser) == (
        MemberRole.MAINTAINER,
        True,
        False,
    )
    assert client_of().post(link, {**NEW, "username": "second"}).status_code == 410
    assert [event.sentence for event in Event.objects.order_by("seq")] == [
        "owner invited Grace as maintainer",
        "Grace joined as maintainer (grace), by the invitation for Grace",
    ]


@pytest.mark.parametrize(("field", "typed"), [("username", "OWNER"), ("new_password2", "another"), ("first_name", "")])
def test_a_refused_form_makes_no_account_and_keeps_the_link(invite, client_of, field, typed):
    link = invite()
    assert client_of().post(link, {**NEW, field: typed}).json()["field"] == field
    assert User.objects.count() == 1 and client_of().get(link).status_code == 200


@pytest.mark.parametrize("end", ["expires", "is revoked", "loses its owner"])
def test_a_link_stops_working_when_it(invite, owner, client_of, end):
    link = invite()
    invitation = Invitation.objects.get()
    if end == "expires":
        Invitation.objects.update(expires_at=timezone.now())
    elif end == "is revoked":
        client_of(owner).post(f"/invitations/{invitation.pk}/revoke/")
    else:
        members.change_role(_second_owner(owner), owner.memberships.get(), "viewer")
    assert client_of().post(link, NEW).status_code == 410
    with pytest.raises(Conflict):
        members.accept(User(username="late"), invitation.pk)
    assert not User.objects.filter(username__in=["grace", "late"])


def _second_owner(owner):
    user = User.objects.create_user("second")
    user.memberships.create(workspace=access.workspace_of(owner), role=MemberRole.OWNER)
    return user


def test_a_member_cannot_raise_their_role_with_someone_elses_link(invite, member, workspace, client_of):
    link, viewer = invite("owner"), member(MemberRole.VIEWER)
    assert client_of(viewer).post(link).status_code == 409
    assert access.role_of(viewer, workspace.pk) == MemberRole.VIEWER and Invitation.objects.exists()


def test_the_last_owner_can_neither_leave_nor_step_down(owner, client_of):
    client, own = client_of(owner), owner.memberships.get()
    assert "needs an owner" in client.post(f"/members/{own.pk}/remove/").json()["message"]
    assert client.post(f"/members/{own.pk}/role/", {"role": "viewer"}).status_code == 409
    second = _second_owner(owner)
    client.post(f"/members/{own.pk}/role/", {"role": "developer"})
    with pytest.raises(Forbidden):
        members.remove(owner, second.memberships.get())
    assert client.get("/admin/", follow=True).status_code == 403


def test_a_removed_members_pages_and_tokens_stop_working(owner, member, project, client_of):
    developer = member(MemberRole.DEVELOPER)
    client = client_of(developer)
    token, _ = api_token(client), tokens.issue(developer, Token.Purpose.SIGN_IN)
    assert client_of().get("/api/v1/actions/", headers=token).status_code == 200
    client_of(owner).post(f"/members/{developer.memberships.get().pk}/remove/")
    assert client_of().get("/api/v1/actions/", headers=token).status_code == 401
    assert client.get(f"/projects/{project.pk}/").status_code == 404
    assert "belong to no workspace" in client.get("/").json()["message"]
    assert not developer.tokens.exists()


def test_each_browser_chooses_a_workspace_and_a_token_keeps_to_the_one_it_was_made_in(owner, workspace, client_of):
    client, other = client_of(owner), client_of(owner)
    client.post("/workspaces/new/", {"name": "Research"})
    token = api_token(client)
    assert "Members of Research" in client.get("/settings/members/").text
    assert "Members of Workspace" in other.get("/settings/members/").text
    assert client.post(f"/workspaces/{workspace.pk}/choose/", {"next": "//example.com"}).url == "/settings/members/"
    assert "Members of Workspace" in client.get("/settings/members/").text
    client_of().patch("/api/v1/budgets/", {"time_zone": "Europe/Lisbon"}, "application/json", headers=token)
    assert list(access.workspaces_of(owner).values_list("time_zone", flat=True)) == ["UTC", "Europe/Lisbon"]


def test_leaving_one_workspace_ends_only_the_tokens_made_in_it(owner, member, client_of):
    developer, research = member(MemberRole.DEVELOPER), members.create_workspace(owner, "Research")
    client = client_of(developer)
    kept = api_token(client)
    client.post(f"/join/{members.invite(owner, research, 'Dev', 'viewer')}/")
    ended = api_token(client)
    client.post(f"/members/{research.memberships.get(user=developer).pk}/remove/")
    assert [client_of().get("/api/v1/actions/", headers=token).status_code for token in (kept, ended)] == [200, 401]
    assert "Members of Workspace" in client.get("/settings/members/").text
