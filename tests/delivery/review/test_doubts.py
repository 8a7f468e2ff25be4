"""A doubt is told to the agent once, and costs no round."""

from apps.delivery.models import Suite
from tests.support import notes_check
from tests.support.model import call
from tests.support.notes_check import hand_in
from tests.support.shop import APPROVE, objection


def outcomes(work):
    return [round.outcome for round in work.task.change.rounds.all()]


def told(scripts):
    return [seen.messages[-1]["content"] for seen in scripts.seen("dev")[1:]]


def test_an_answered_doubt_goes_to_qa_and_the_person_and_nothing_runs_again(go_on, scripts, monkeypatch, client):
    notes_check.install(monkeypatch, "tests")
    runs = []

    def answer(seen):
        runs.append(Suite.objects.update(kept=False))
        return call("report_done", summary="Shipping grows.", replies=["It is meant to stay."])

    work = go_on([hand_in("doubt one"), answer])
    [message] = told(scripts)
    assert all(part in message for part in ("NOTES:1: doubt one", "Take the note out.", "costs no round", "`replies`"))
    assert outcomes(work) == ["doubted", "passed"] and work.task.failed_rounds == 0
    assert runs == [Suite.objects.count()]
    client.force_login(work.owner)
    [review] = scripts.seen("qa")
    for shown in (review.text, client.get(f"/actions/{work.card('pr_open').pk}/").text):
        assert "doubt one" in shown and "It is meant to stay." in shown


def test_new_doubts_cannot_loop_and_go_along_with_objections(go_on, scripts, monkeypatch):
    notes_check.install(monkeypatch)
    dev = [
        hand_in("doubt a"),
        hand_in("doubt a", "doubt b"),
        hand_in("doubt b", "doubt c", "failure d"),
        hand_in("doubt c"),
    ]
    work = go_on(dev, qa=[objection("Edges."), APPROVE])
    first, second, third = told(scripts)
    assert "doubt a" in first and "Edges." in second and "doubt b" in second and "doubt a" not in second
    assert "failure d" in third and "doubt c" in third and "doubt b" not in third
    assert outcomes(work) == ["doubted", "failed", "failed", "passed"] and work.card("pr_open")


def test_a_doubt_that_the_agent_cannot_act_on_takes_no_turn(go_on, monkeypatch):
    notes_check.install(monkeypatch, "tests", "irreversible")
    work = go_on([hand_in("plain")], test_command="")
    assert outcomes(work) == ["passed"] and work.round.warnings


def test_doubts_about_what_a_person_pushed_go_to_no_agent(submit_files, monkeypatch):
    notes_check.install(monkeypatch)
    work = submit_files({"NOTES": "doubt mine\n"})
    assert outcomes(work) == ["passed"] and work.round.warnings == ["Notes: 1."]
