"""A maintainer can waive a failure of any check."""

from apps.delivery.commands import reviews, tasks
from apps.delivery.publishing import host_report
from tests.support import notes_check
from tests.support.model import call, together
from tests.support.notes_check import hand_in
from tests.support.shop import DONE, terminal


def findings(work, gate="notes"):
    return list(work.round.verdicts.get(gate=gate).findings.all())


def test_a_waiver_holds_in_later_rounds_for_its_own_item_only(go_on, scripts, monkeypatch):
    notes_check.install(monkeypatch)
    blocked = call("report_blocked", reason="The task calls for it.")
    work = go_on([hand_in("failure a"), blocked, hand_in("failure b", "failure a"), hand_in("failure a")])
    work.do(reviews.waive, findings(work)[0], "It is wanted.")
    work.do(tasks.retry)
    assert "NOTES:1: failure a Their reason: It is wanted." in scripts.seen("dev")[2].messages[-1]["content"]
    _, second, third = work.task.change.rounds.all()
    assert (second.outcome, third.outcome) == ("failed", "passed")
    assert [one.stands for one in second.verdicts.get(gate="notes").findings.all()] == [True, False]
    assert third.warnings == [f"{work.owner.display_name} waived a failure (failure a): It is wanted."]
    assert "It is wanted." in host_report.body(work.task, third)


def test_a_blocked_task_goes_on_once_every_failure_is_waived(go_on, api, monkeypatch):
    notes_check.install(monkeypatch)
    work = go_on([hand_in("failure a", "failure b"), DONE])
    [verdict] = api.get(f"/api/v1/tasks/{work.pk}/rounds/").json()["results"][-1]["verdicts"]
    assert api.post(f"/api/v1/findings/{verdict['findings'][0]['id']}/waive/", {"reason": "Fine."}).status_code == 204
    assert work.task.status == "blocked"
    work.do(reviews.waive, findings(work)[1], "Fine.")
    assert work.card("pr_open") and work.round.number == 3


def test_waived_red_tests_are_still_red_work(go_on, monkeypatch):
    notes_check.install(monkeypatch, "tests")
    dev = [together(terminal("touch RED"), DONE), DONE]
    work = go_on(dev, autonomy="autonomous", test_command="test ! -e RED")
    work.do(reviews.waive, findings(work, "tests")[0], "The next task mends it.")
    assert "tests fail always asks" in work.card("pr_open").policy_reason
    work.approve("pr_open")
    assert "tests fail" in work.card("git_merge").policy_reason
    work.approve("git_merge")
    assert work.task.status == "merged"
