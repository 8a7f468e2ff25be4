"""A question about work that waits at a card is answered, and only a changed tree passes the gates again."""

import pytest

from apps.actions import decisions
from apps.agents import control
from apps.core.refusals import Conflict
from apps.delivery.commands import asking, reviews, tasks
from apps.delivery.flow import answer_job
from apps.delivery.models import Exchange
from apps.repos.mirror import Mirror
from apps.timeline.vocabulary import Actor
from tests.faults.stops import Death, Stops
from tests.support.model import Reply, call, together
from tests.support.shop import terminal, write
from tests.support.waiting import drain

HESITATES = together(write("HALF", "made"), call("ask_person", questions=[{"question": "Go?", "recommended": "Yes"}]))
LINE = {"path": "store/shipping.py", "line": 5}


def say(work, text):
    work.do(asking.say, work.task.session, text)


def outcomes(work):
    return list(work.task.exchanges.values_list("status", "reply", "changed"))


def pending(work):
    return sorted(work.task.session.actions.pending().values_list("kind", flat=True))


def test_a_message_and_a_line_each_get_their_reply_and_the_card_stays(passed, scripts, api, client_of, owner):
    card, task = passed.card("pr_open"), passed.task
    scripts.set(dev=[Reply(text="Each parcel costs."), call("report_done", summary="Zero gives <b>0</b>.")])
    asked = api.post(f"/api/v1/tasks/{task.pk}/ask/", {"text": "And zero?", **LINE})
    sent = api.post(f"/api/v1/sessions/{task.session_id}/messages/", {"text": "Why multiply?"})
    assert (asked.status_code, sent.json()["warning"]) == (201, None)
    assert "line" in api.post(f"/api/v1/tasks/{task.pk}/ask/", {"text": "Here?", "path": "x"}).json()
    drain()
    listed = api.get(f"/api/v1/tasks/{task.pk}/questions/").json()["results"]
    assert {(one["text"], one["line"], one["reply"]) for one in listed} == {
        ("And zero?", 5, "Zero gives <b>0</b>."),
        ("Why multiply?", None, "Each parcel costs."),
    }
    assert passed.card("pr_open") == card and passed.round.number == 1 and not reviews.drafts(owner, task).exists()
    assert "Handed in." in scripts.seen("dev")[-1].results, "it is the agent's own conversation"
    diff = client_of(owner).get(f"/tasks/{task.pk}/diff/").text
    assert diff.index("return") < diff.index("And zero?") < diff.index("Zero gives") and "<b>0" not in diff


def test_a_changed_tree_withdraws_the_card_and_passes_the_gates(published, without_suite, scripts):
    card = published.card("git_merge")
    done = call("report_done", summary="I added it.")
    scripts.set(dev=[write("NOTE", "x"), Reply(text="Done."), done])
    asking.ask(published.task, "Add a note.", Actor("person", "octocat"))
    drain()
    card.refresh_from_db()
    assert "differ from the commit that passed: NOTE" in scripts.seen("dev")[-1].messages[-1]["content"]
    assert card.status == "voided" and outcomes(published) == [("answered", "I added it.", True)]
    assert published.round.number == 2 and published.round.summary.startswith("Shipping now grows")
    assert "NOTE" in Mirror.of(published.task.project_id).paths(published.card("git_merge").payload["commit"])


def test_stopping_an_answer_keeps_the_card_and_drops_its_edits(passed, scripts):
    card = passed.card("pr_open")
    scripts.set(dev=[HESITATES, terminal("git status --short"), Reply(text="Because.")])
    say(passed, "Why?")
    passed.do(control.stop, passed.task.session)
    assert passed.card("pr_open") == card and outcomes(passed)[0][0] == "unanswered"
    say(passed, "Why, again?")
    status = scripts.seen("dev")[-1].messages[-1]["content"]
    assert "shipping.py" in status and "HALF" not in status
    assert outcomes(passed)[1] == ("answered", "Because.", False) and passed.card("pr_open") == card


def test_a_merge_that_is_approved_meanwhile_lands_what_was_approved(published, scripts, owner):
    card = published.card("git_merge")
    scripts.set(dev=[HESITATES])
    say(published, "Why?")
    assert pending(published) == ["git_merge", "question"]
    published.do(decisions.decide, card, approve=True)
    task = published.task
    assert task.status == "merged" and task.change.merged_commit == card.payload["commit"] and not pending(published)
    assert outcomes(published)[0][0] == "unanswered" and "was merged before" in outcomes(published)[0][1]
    with pytest.raises(Conflict, match="has ended"):
        asking.ask(task, "Still there?", Actor.of(owner))


def test_a_question_that_a_denial_cut_short_is_put_again_at_the_next_card(passed, scripts):
    card = passed.card("pr_open")
    scripts.set(dev=[HESITATES, Reply(text="Because.")])
    say(passed, "Why?")
    passed.do(decisions.decide, card, approve=False)
    assert Exchange.objects.get().status == "waiting"
    passed.do(tasks.retry)
    assert outcomes(passed) == [("answered", "Because.", False)]
    assert passed.card("pr_open").payload["commit"] == card.payload["commit"]


def test_a_worker_that_dies_at_each_step_of_an_answer_still_gives_it_once(passed, scripts, monkeypatch):
    Stops((), monkeypatch)
    card, left = passed.card("pr_open"), {"_begin", "_collect"}

    def dying_once(step):
        def take(*arguments):
            step(*arguments)
            if step.__name__ in left:
                left.remove(step.__name__)
                raise Death

        return take

    for name in list(left):
        monkeypatch.setattr(answer_job, name, dying_once(getattr(answer_job, name)))
    scripts.set(dev=[Reply(text="Because.")])
    say(passed, "Why?")
    assert not left and outcomes(passed) == [("answered", "Because.", False)] and len(passed.events("answered")) == 1
    assert passed.card("pr_open") == card and scripts.seen("dev")[-1].text.count("has passed its gates") == 1
