import pytest
from django.template.loader import render_to_string

from apps.accounts.models import MemberRole, User
from apps.actions import decisions, lifecycle, policies
from apps.actions.models import Action
from apps.core.failures import InfraFailure
from apps.sandbox.kinds import WriteFile


def card_for(client, user, action):
    client.force_login(user)
    return client.get(f"/actions/{action.pk}/card/")


def test_the_thread_renders_a_card_with_no_request(propose, session, owner):
    action = propose("npm test")
    event = session.events.get()
    html = render_to_string(event.payload.template, {"event": event, "payload": event.payload, "user": owner})
    assert f'<article class="card" id="action-{action.pk}" data-action="{action.pk}" data-status="pending"' in html
    assert all(text in html for text in ("ada", "Run npm test", "supervised preset asks", "Terminal(npm test:*)"))


def test_a_threads_decided_cards_take_one_query(propose, session, owner, django_assert_num_queries):
    for command in ("ls", "pwd", "make"):
        decisions.decide(owner, propose(command), approve=True)
    events = list(session.events.all())
    with django_assert_num_queries(1):
        html = render_to_string("timeline/_events.html", {"events": events, "user": owner})
    assert html.count('data-status="approved"') == 3


def test_buttons_follow_the_role(propose, client, member):
    action = propose("npm test")

    def buttons(role):
        html = card_for(client, member(role), action).text
        return [name for name in ("approve", "deny", "always") if f"data-{name}" in html]

    assert buttons(MemberRole.VIEWER) == []
    assert buttons(MemberRole.DEVELOPER) == ["approve", "deny"]
    assert buttons(MemberRole.MAINTAINER) == ["approve", "deny", "always"]
    assert card_for(client, User.objects.create_user("stranger"), action).status_code == 404


@pytest.mark.parametrize("kind", ["terminal", "write_file"])
def test_what_an_agent_wrote_stays_visible_text(propose, client, owner, kind):
    text = "echo '<script>\u202e\x1b\r'"
    action = propose(text if kind == "terminal" else WriteFile(path=text, content=text, old_text="<script>"))
    html = card_for(client, owner, action).text
    assert not any(raw in html for raw in ("<script>", "\u202e", "\x1b", "\r"))
    assert all(shown in html for shown in ("&lt;script&gt;", "U+202E", "U+001B", "U+000D"))


def test_an_edit_is_shown_as_a_diff(propose, client, owner):
    action = propose(WriteFile(path="a.py", old_text="one\ntwo\n", content="one\n2\n"))
    assert "<span>one</span><del>two</del><ins>2</ins>" in card_for(client, owner, action).text


def test_an_unknown_kind_still_renders_and_only_an_owner_decides_it(propose, client, owner, member):
    action = propose("ls")
    Action.objects.update(kind="launch_rocket", payload={"to": "the moon"})
    assert all(text in card_for(client, owner, action).text for text in ("Launch rocket", "the moon", "data-approve"))
    assert "owner role" in card_for(client, member(MemberRole.MAINTAINER), action).text


def test_a_second_decision_changes_nothing_and_says_so(propose, client, owner):
    url = f"/actions/{propose('ls').pk}/decide/"
    client.force_login(owner)
    first = client.post(url, {"decision": "deny", "reason": "Use git ls-files."}).text
    assert "Use git ls-files." in first
    second = client.post(url, {"decision": "approve"}).text
    assert "This action is already denied, decided by owner." in second
    assert "<button" not in first + second
    assert Action.objects.get().status == "denied"


@pytest.mark.parametrize("sent", [{"reason": "yes, go on"}, {"decision": "deny", "reason": "no " * 4000}])
def test_a_refused_decision_keeps_what_was_typed(propose, client, owner, sent):
    client.force_login(owner)
    html = client.post(f"/actions/{propose('ls').pk}/decide/", sent).text
    assert "Nothing was changed." in html
    assert f'value="{sent["reason"]}"' in html
    assert Action.objects.get().status == "pending"


def test_every_outcome_is_told(propose, client, owner, project):
    voided, denied = propose("ls"), propose("git push")
    lifecycle.void(Action.objects.filter(pk=voided.pk), "the task was cancelled")
    policies.configure(owner, project, autonomy="balanced")
    failed = propose("make")
    lifecycle.finish(failed, InfraFailure("The disk is full."))
    for action, told in {voided: "the task was cancelled", denied: "report_done", failed: "The disk is full."}.items():
        html = card_for(client, owner, action).text
        assert told in html
        assert "<button" not in html
