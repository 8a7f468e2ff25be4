import pytest
from django.contrib import admin
from django.urls import reverse

from apps.accounts.models import Credential, MemberRole, Membership, Token, User, Workspace
from apps.actions import decisions
from apps.actions.models import Action
from apps.sandbox.kinds import WriteFile

QUEUE = "/admin/actions/action/"


def listed(client, query=""):
    return list(client.get(QUEUE + query).context["cl"].result_list)


def test_the_queue_shows_what_is_pending_unless_filtered(client, owner, propose, project):
    command, write, denied = propose("ls"), propose(WriteFile(path="a", content="")), propose("git push")
    client.force_login(owner)
    assert listed(client) == listed(client, f"?project__id__exact={project.pk}") == [command, write]
    assert listed(client, "?status=denied") == [denied]
    assert listed(client, "?status=all&kind=terminal") == [denied, command]


def test_a_bulk_decision_takes_the_ticked_cards_and_reports_the_rest(client, owner, propose):
    first, second, unticked = propose("ls"), propose("pwd"), propose("make")
    decisions.decide(owner, second, approve=False)
    client.force_login(owner)
    sent = {"action": "approve", "index": 0, "select_across": 1, "_selected_action": [first.pk, second.pk]}
    page = client.post(QUEUE, sent, follow=True).text
    assert "1 action approved." in page
    assert "“Run pwd” was not approved. This action is already denied" in page
    assert list(Action.objects.pending()) == [unticked]


def test_staff_cannot_decide_beyond_their_role(client, propose, member):
    action, viewer = propose("ls"), member(MemberRole.VIEWER)
    User.objects.filter(pk=viewer.pk).update(is_staff=True, is_superuser=True)
    client.force_login(viewer)
    page = client.post(QUEUE, {"action": "approve", "index": 0, "_selected_action": action.pk}, follow=True).text
    assert "needs the developer role" in page
    assert list(Action.objects.pending()) == [action]


@pytest.fixture
def outsider(db):
    user = User.objects.create_superuser("outsider")
    Membership.objects.create(user=user, workspace=Workspace.objects.create(name="Other"), role=MemberRole.OWNER)
    return user


def test_every_screen_is_read_only_and_keeps_to_the_viewers_workspaces(client, owner, outsider, propose):
    propose("ls")
    admin.autodiscover()
    assert not admin.site.check(None)
    assert not {Credential, Token, User} & set(admin.site._registry)
    for model in admin.site._registry:
        screen = reverse(f"admin:{model._meta.app_label}_{model._meta.model_name}_changelist")
        client.force_login(owner)
        rows = set(client.get(screen).context["cl"].result_list)
        assert client.get(f"{screen}add/").status_code == 403
        for row in list(rows)[:1]:
            assert client.get(f"{screen}{row.pk}/change/").status_code == 200
            assert {client.post(f"{screen}{row.pk}/{verb}/").status_code for verb in ("change", "delete")} == {403}
        client.force_login(outsider)
        page = client.get(screen)
        assert not rows & set(page.context["cl"].result_list)
        assert "Shop" not in page.text


def test_only_the_admin_has_the_looser_policy(client, owner, project):
    assert "unsafe-eval" in client.get("/admin/login/")["Content-Security-Policy"]
    client.force_login(owner)
    assert "unsafe-eval" in client.get(QUEUE)["Content-Security-Policy"]
    assert "unsafe" not in client.get(f"/projects/{project.pk}/policy/")["Content-Security-Policy"]
