from datetime import datetime, timedelta
from zoneinfo import ZoneInfo

import pytest
from django.utils import timezone

from apps.accounts.models import MemberRole
from apps.actions import decisions
from apps.agents.engine import progress
from apps.agents.models import Assumption
from apps.agents.unattended import shifts, suspend_warning
from apps.core.refusals import Forbidden
from apps.llm.messages import AssistantMessage, ToolCall, ToolResult
from apps.llm.models import Budget, Shift
from apps.onboarding import adoption
from tests.support.model import call
from tests.support.shop import terminal, write
from tests.support.waiting import drain

QUESTION = call("ask_person", questions=[{"question": "Euros or dollars?", "recommended": "Euros"}])
STOP = call("report_blocked", reason="That is all.")


@pytest.fixture
def adopted(owner, store):
    """No work is handed in here, so the base needs no run."""
    return adoption.adopt(owner, str(store), test_command="")


@pytest.fixture
def leave(owner, adopted):
    return lambda budget="5": shifts.start(owner, adopted, "07:30", budget)


def test_a_cap_is_extended_only_while_the_agent_makes_new_edits(start, leave):
    leave()
    edits = [write(name, "x") for name in "ABC"]
    work = start(dev=[*edits, call("read_file", path="A"), call("read_file", path="B"), edits[0]], max_steps=2)
    assert [event.cap for event in work.events("cap_extended")] == [4, 6]
    assert work.failure[0] == "policy" and "made no new edit" in work.failure[1]


@pytest.mark.parametrize(
    ("commands", "caps"),
    [
        (["echo 1 > A", "ls", "echo 2 >> README.md", "rm -rf .git", "rm README.md", "pwd", "id", "ls"], [4, 6, 8]),
        (["echo 1 > A", "ls", "echo 2 > A", "pwd", "id", "printf '1\\n' > A"], [4, 6]),
        (["echo 1 > A", "rm A"], []),
        (["echo 1 > /tmp/A; echo 1 > server.log", "touch README.md; git commit --allow-empty -m Nothing"], []),
    ],
)
def test_progress_is_a_tree_that_the_agent_never_had_however_it_came_about(start, leave, commands, caps):
    leave()
    work = start(dev=[*map(terminal, commands), STOP], max_steps=2)
    assert [event.cap for event in work.events("cap_extended")] == caps and "made no new edit" in work.failure[1]


def test_a_reviewer_progresses_by_new_calls_that_work():
    def steps(*paths, fail=False):
        for at, path in enumerate(paths):
            yield AssistantMessage(calls=(ToolCall(id=str(at), name="read_file", arguments=path),))
            yield ToolResult(call_id=str(at), name="read_file", text="", is_error=fail)

    assert progress.mostly_new_calls(list(steps(*"abcd")), 2)
    assert not progress.mostly_new_calls(list(steps(*"abab")), 2)
    assert not progress.mostly_new_calls(list(steps(*"abcd", fail=True)), 2)


def test_after_the_end_time_questions_and_caps_are_as_usual(start, leave):
    leave()
    Shift.objects.update(until=timezone.now())
    work = start(dev=[QUESTION, write("A", "x")], max_steps=2)
    work.approve("question")
    assert "cap of 2 steps" in work.failure[1] and not Assumption.objects.exists()


def test_a_waiting_question_is_assumed_and_an_answered_one_is_not(start, leave, owner, scripts):
    waiting, answered = start(dev=[QUESTION, STOP]), start(title="Another", dev=[QUESTION, STOP])
    decisions.decide(owner, answered.card("question"), approve=True, answer=["Dollars"])
    leave()
    drain()
    assert [(one.run.task_id, one.answer) for one in Assumption.objects.all()] == [(waiting.pk, "Euros")]
    assert "Nobody is there" in scripts.seen("dev")[1].text and "Dollars" in scripts.seen("dev", "Another")[1].text


def test_the_shared_budget_stands_in_for_the_tasks_and_a_higher_one_asks(start, leave, workspace, api, adopted):
    Budget.objects.create(workspace=workspace, task=100, day=100)
    leave("0.0003")
    work = start(dev=[*(write(name, "x") for name in "ABC"), STOP])
    assert "budget for unattended work" in work.card("spend").sentence and work.task.run.steps == 3
    assert api.delete(f"/api/v1/projects/{adopted.pk}/unattended/").status_code == 204
    drain()
    assert "task budget" in work.card("spend").sentence


@pytest.mark.parametrize("typed", ["07:30", " 7:30 ", "7.30", "7:30 AM", "7:30am"])
def test_a_time_is_its_next_occurrence_in_the_workspaces_zone(typed):
    zone = ZoneInfo("Pacific/Auckland")
    end = shifts.read_end(typed, zone)
    assert f"{end.astimezone(zone):%H:%M}" == "07:30" and timedelta(0) < end - timezone.now() <= timedelta(hours=25)


def test_one_decision_through_the_api(api, project, workspace, member, monkeypatch):
    workspace.time_zone, url = "Asia/Tokyo", f"/api/v1/projects/{project.pk}/unattended/"
    workspace.save()
    day = (timezone.now() + timedelta(days=2)).date()
    with pytest.raises(Forbidden):
        shifts.start(member(MemberRole.DEVELOPER), project, "07:30", "5")
    for field, typed in (("until", "soon"), ("until", "2020-01-01 07:00"), ("until", "2999-01-01"), ("budget", "0")):
        assert list(api.post(url, {"until": "07:30", "budget": 5, field: typed}).json()) == [field]
    assert api.get(url).json()["until"] is None
    monkeypatch.setenv("XDG_CURRENT_DESKTOP", "GNOME")
    shown = api.post(url, {"until": f"{day} 18:00", "budget": "$12.50"}).json()
    assert datetime.fromisoformat(shown["until"]) == datetime.fromisoformat(f"{day}T09:00Z") and shown["budget"] == 12.5
    assert shown["warning"] == suspend_warning.warning() and "may sleep" in shown["warning"]
    assert api.post(url, {"until": "07:30", "budget": 5}).status_code == 409


def test_the_api_says_when_no_agent_will_read_a_message(start, api):
    asking, stopped = start(dev=[QUESTION]), start(title="Another", dev=[STOP])
    sent = [api.post(f"/api/v1/sessions/{w.task.session_id}/messages/", {"text": "Hello"}) for w in (asking, stopped)]
    assert sent[0].json()["warning"] is None and "No agent" in sent[1].json()["warning"]


def test_on_an_extended_cap_a_used_up_budget_waits_at_its_card(start, leave):
    leave("0.0003")
    work = start(dev=[*(write(name, "x") for name in "ABCD"), STOP], max_steps=2)
    assert work.task.run.steps == 3
    work.approve("spend")
    assert "That is all" in work.failure[1]
