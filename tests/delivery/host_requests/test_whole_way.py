"""Work that is asked for, talked over and ended on the host."""

import pytest

from apps.actions import policies
from apps.delivery.models import Task
from apps.delivery.state import project_settings
from tests.fixtures.delivery import Work
from tests.support import shop
from tests.support.listening import open_issue, poll
from tests.support.model import Reply, call, together
from tests.support.shop import DONE, FIX, write


@pytest.fixture
def host(request):
    return request.getfixturevalue(request.param)


@pytest.mark.parametrize("host", ["gitea"], indirect=True)
def test_a_labelled_issue_is_merged_with_nobody_opening_brabo(owner, adopted, host, path, scripts):
    policies.configure(owner, adopted, autonomy="autonomous")
    noted = call("report_done", summary="Shipping grows, and has a note.", replies=[{"comment": 1, "text": "Added."}])
    scripts.set(dev=[together(shop.ADD_TEST, FIX, DONE), together(write("NOTE", "x\n"), noted)])
    issue = open_issue(host, path)
    host.label(path, issue, "brabo")
    poll(2)
    [pull], task = host.pulls(path), Task.objects.get()
    [status] = host.brabos_comments(path, issue)
    assert "The pull request is ready" in status and task.change.url in status

    # No job runs between two polls, and a job keeps nothing in memory, so this is a comment made while Brabo is down.
    host.comment(path, pull["number"], "@brabo add a note")
    host.comment(path, pull["number"], "@brabo add my script", "reader")
    host.comment(path, pull["number"], "Lunch?")
    poll(3)
    [reply] = host.brabos_comments(path, pull["number"])
    assert "@brabo" not in reply and "posted on the git host" in scripts.seen("dev")[-1].text
    assert "Added." in reply and "changed the work" in reply and host.show(path, pull["branch"], "NOTE") == "x\n"
    told = scripts.seen("dev")[-1].text
    assert "add a note" in told and "my script" not in told and "Lunch" not in told

    host.merge(path, pull["number"])
    poll(2)
    [status] = host.brabos_comments(path, issue)
    assert Task.objects.get().status == "merged" and "The change is merged" in status
    assert not task.session.actions.exclude(decided_at=None).exists()


@pytest.mark.parametrize("host", ["gitlab"], indirect=True)
def test_a_question_is_answered_on_the_issue_and_no_comment_decides_a_card(owner, adopted, host, path, scripts):
    project_settings.configure(owner, adopted, test_command="")
    questions = [
        {"question": "Round up, @all?\n/close", "recommended": "Yes", "options": ["/close"]},
        {"question": "Which currency?", "recommended": "Euros"},
    ]
    talk = [Reply(text="I cannot approve that."), Reply(text="It multiplies, @all.\n/merge")]
    scripts.set(dev=[call("ask_person", questions=questions), together(FIX, DONE), *talk])
    issue = open_issue(host, path)
    host.comment(path, issue, "@brabo", "bot")  # The token is this person's own.
    poll(2)
    work = Work(owner, Task.objects.get())
    [status] = host.brabos_comments(path, issue)
    assert "Which currency?" in status and "@all" not in status and host.topic(path, issue).state == "open"
    host.comment(path, issue, "@brabo 1. Dollars", "reader")
    poll()
    card = work.card("question")
    host.comment(path, issue, "@brabo\n1. No, down.")
    poll()
    card.refresh_from_db()
    assert card.answer == ["No, down.", "Euros"] and "No, down." in scripts.seen("qa")[0].text

    host.comment(path, issue, "@brabo approve")
    poll(2)
    [status] = host.brabos_comments(path, issue)
    assert "approve opening the pull request" in status and "I cannot approve that." in status
    work.approve("pr_open")

    number, card = work.task.change.number, work.card("git_merge")
    host.review(path, number, "@brabo check", [("store/shipping.py", 5, "@brabo why?")])
    host.comment(path, number, "@brabo check")
    host.comment(path, number, "@brabo")
    poll(3)
    assert "store/shipping.py:5" in scripts.seen("dev")[-1].text and len(scripts.seen("dev")) == 4
    evidence, reply, refusal = sorted(host.brabos_comments(path, number), key=lambda text: ("Write your" in text, text))
    assert "Write your message" in refusal and work.task.change.remarks.filter(exchange=None, answered=True).exists()
    assert "Evidence for" in evidence and "It multiplies" in reply and "@all" not in reply
    assert (work.card("git_merge"), work.round.number, Task.objects.count()) == (card, 1, 1)


@pytest.mark.parametrize("host", ["github"], indirect=True)
def test_a_check_reports_on_a_persons_pull_request_and_changes_nothing(owner, adopted, host, path, scripts, client):
    finding = {"path": "store/shipping.py", "line": 5, "message": "Ask @all why it is free."}
    scripts.set("Free shipping", qa=[shop.objection("It breaks the price.", findings=[finding])])
    head = host.push(path, "free", {"store/shipping.py": "def cost(parcels):\n    return 0\n"})
    own, fork, unasked = (host.propose(path, "free", "Free shipping", fork=at == 1) for at in range(3))
    for number, user in ((own, "writer"), (fork, "writer"), (unasked, "reader")):
        host.comment(path, number, "@brabo check", user)
    host.comment(path, unasked, "@brabo please have a look")
    host.seen.clear()
    poll(3)
    [report], [refusal], task = host.brabos_comments(path, own), host.brabos_comments(path, fork), Task.objects.get()
    assert all(words in report for words in ("1 check failed", head, "asks for changes: It breaks", "why it is free"))
    assert "@all" not in report and "only a branch of this repository" in refusal
    assert "No agent works on this" in host.brabos_comments(path, unasked)[0]
    assert task.was_checked and not task.session.actions.filter(kind__startswith="git").exists()
    client.force_login(owner)
    assert "Check ended" in client.get(url := f"/projects/{adopted.pk}/tasks/").text
    assert "There is no task here" in client.get(url, {"status": "cancelled"}).text
    written = [
        one.path.rpartition("/")[2] for one in host.seen if one.method != "GET" and "upload-pack" not in one.path
    ]
    assert written == ["comments"] * 3

    project_settings.configure(owner, adopted, issue_label="")
    host.comment(path, own, "@brabo check")
    poll()
    assert Task.objects.count() == 1
