"""What a person says after the hand-in reaches the dev agent, and their own Stop is no failure."""

import re

import pytest
from django.db import connection

from apps.actions import decisions
from apps.agents import control
from apps.delivery.commands import reviews, takeover, tasks
from apps.notifications.models import Notification
from apps.timeline import sessions
from tests.support.model import together
from tests.support.shop import APPROVE, ASK, DONE, NOTE, write
from tests.support.waiting import drain


def amends(text):
    return together(write("NOTE", text), DONE)


def test_the_reason_for_each_denied_card_reaches_the_agent_once(untested, scripts, client_of, owner):
    work = untested
    scripts.set(dev=map(amends, "123"))
    work.deny("pr_open", "Not before I have stopped the run.")
    assert work.failure[0] == "policy" and work.task.status_label == "Blocked"
    assert "back to dev with that reason" in client_of(owner).get(work.task.get_absolute_url()).text
    work.do(tasks.retry)
    assert scripts.seen("dev")[-1].text.count("Not before I have") == 1
    assert "Not before I have" in scripts.seen("qa")[-1].text
    work.approve("pr_open")
    decisions.decide(owner, work.card("git_merge"), approve=False, reason="Name the constant.")
    work.do(reviews.request_changes, None, "And add a note.")
    told = scripts.seen("dev")[-1].text
    assert told.count("Name the constant.") == told.count("Not before I have") == 1 and work.round.number == 3


def test_a_message_sent_during_qa_reaches_the_dev_agent_before_any_card(handed_in, without_suite, scripts, owner):
    work = handed_in
    session = work.task.session

    def approve_as_the_person_writes(seen):
        sessions.say(owner, session, "Add a note too.")
        connection.close()
        return APPROVE

    scripts.set(dev=[amends("x")], qa=[approve_as_the_person_writes, APPROVE])
    drain()
    assert "Add a note too." in scripts.seen("dev")[-1].messages[-1]["content"]
    assert work.card("pr_open").payload["round"] == work.round.pk and work.round.number == 2


@pytest.mark.parametrize(("label", "dev"), [("Stopped", [ASK]), ("Stopped", NOTE), ("Taken over", [ASK])])
def test_a_task_that_the_person_paused_reads_as_no_failure(start, client_of, owner, label, dev):
    work = start(dev, [ASK], test_command="")
    task = work.task
    work.do(*((control.stop, task.session) if label == "Stopped" else (takeover.take_over,)))
    assert work.failure[0] == "policy" and not Notification.objects.filter(task=task).exists()
    project, client = task.project_id, client_of(owner)
    pages = ["/", "/inbox/", f"/projects/{project}/", task.get_absolute_url(), f"/sessions/{task.session_id}/"]
    for url in [*pages, f"/insights/?project={project}&tab=sessions"]:
        shown = client.get(url).text
        assert label in shown, url
        assert not re.findall(r"Blocked|\d blocked|blocked \(|(?:badge|notice|line|dot) bad|linked stopped", shown), url


def test_retry_brings_the_agent_a_message_that_was_left_after_a_denial(untested, scripts):
    work = untested
    scripts.set(dev=[amends("x")])
    work.deny("pr_open")
    work.do(sessions.say, work.task.session, "Add a note first.")
    work.do(tasks.retry)
    assert "Add a note first." in scripts.seen("dev")[-1].messages[-1]["content"] and work.card("pr_open")
