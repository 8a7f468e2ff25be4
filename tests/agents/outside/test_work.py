"""An outside agent's way through a task: the thread, the gates, steering and its session."""

import shutil
import threading

from django.conf import settings
from django.db import connection

from apps.actions import decisions
from apps.agents import control
from apps.agents.unattended import shifts
from apps.delivery.commands import reviews, takeover, tasks
from apps.environments import configuring
from apps.llm.models import Budget, Call
from apps.onboarding import adoption
from apps.repos.mirror import Mirror
from apps.timeline import live, sessions
from tests.support import acp, shop
from tests.support.model import Reply, call, together
from tests.support.shop import APPROVE, DONE, FIX, terminal, write
from tests.support.tinkerer import BLOCK
from tests.support.waiting import drain


def last_prompt(scripts):
    return next(one["content"] for one in reversed(scripts.seen("dev")[-1].messages) if one["role"] == "user")


def meanwhile(act, **reply):
    """A reply during which a person acts."""

    def respond(seen):
        act()
        connection.close()
        return Reply("Half of a thought", **reply)

    return respond


def test_a_task_goes_through_a_correction_to_merged_and_the_thread_tells_all(
    hire, scripts, model, owner, adopted, monkeypatch, client_of
):
    shown = []
    monkeypatch.setattr(live.Bubble, "show", lambda bubble, text: shown.append((bubble.message_id, bubble.agent)))
    configuring.give(owner, adopted, "variable", "PAYMENTS", "sk-live-0123456789", secret=True)
    plan = call("update_plan", plan=[{"step": "Multiply", "status": "in_progress"}])
    look = terminal(f"echo $PAYMENTS; env | grep -c {model.key[:9]}[0-9a-f]; exit 3")
    dev = [
        together(Reply("I will look at the cost first."), plan, look, FIX, DONE),
        write("NOTES", "x"),
        Reply("Noted."),
    ]

    work = hire(dev, [shop.objection("Add the notes."), APPROVE])
    work.deliver()

    first, *_, last = scripts.seen("dev")
    assert {"report_done", "report_blocked", "ask_person", "look_at_page"} < set(first.tools)
    assert "read_file" not in first.tools and "read_command" not in first.text
    assert last.text.count(shop.TITLE) == first.text.count(shop.TITLE) and "Add the notes." in last_prompt(scripts)
    assert (work.round.number, work.round.reply) == (2, "Noted.") and "grows with" in work.round.summary
    said = [one for one in work.events("agent_message") if one.text]
    assert [one.text for one in said] == ["I will look at the cost first.", "Noted."]
    assert (said[0].message_id, "dev") in shown
    assert [(one.tool, one.summary) for one in work.events("tool_called")][:3] == [
        ("terminal", f"echo $PAYMENTS; env | grep -c {model.key[:9]}[0-9a-f]; exit 3"),
        ("edit_files", "store/shipping.py"),
        ("report_done", "Shipping now grows with the number of parcels."),
    ]
    returned = work.events("tool_returned")[0]
    assert (returned.ok, returned.output) == (False, "[masked secret]\n0\n") and "sk-live" not in last.text
    assert work.task.run.plan == [{"step": "Multiply", "status": "in_progress"}]
    assert list(work.task.session.actions.order_by("pk").values_list("kind", "status"))[:2] == [
        ("terminal", "executed"),
        ("write_file", "executed"),
    ]
    assert [one.steps for one in work.events("run_finished") if one.run == work.task.run_id] == [1, 2]
    assert Call.objects.filter(agent="dev", outcome="answered", input_tokens=100).count() == 3
    assert "works with the custom worker" in client_of(owner).get(work.task.get_absolute_url()).text


def test_a_question_ends_the_process_and_a_broken_session_is_told_where_the_work_stands(hire, scripts):
    ask = call("ask_person", questions=[{"question": "Euros or dollars?", "recommended": "Euros"}])
    work = hire([together(FIX, ask), call("look_at_page"), BLOCK])
    assert work.task.run.status == "waiting"

    work.do(decisions.decide, work.card("question"), approve=True, answer=["Pesos"])
    assert "→ Pesos" in last_prompt(scripts) and shop.TITLE not in last_prompt(scripts)
    assert "no start command" in scripts.seen("dev")[-1].results[-1]
    assert work.failure == ("model", "dev cannot go on: That is all.")

    [session] = settings.BRABO_HOME.glob("**/home/session.json")
    session.write_text("Half of a fi")
    work.do(tasks.retry)
    [told] = scripts.seen("dev")[-1].messages
    for part in ("You are dev", shop.TITLE, "→ Pesos", " M store/shipping.py", "asks you to go on"):
        assert part in told["content"]
    assert [one.afresh for one in work.events("worker_started")] == [False, True]


def test_a_message_interrupts_the_turn_and_stop_and_take_over_keep_the_files(hire, scripts, owner):
    work = hire(go=False)
    session = work.task.session
    says = meanwhile(lambda: sessions.say(owner, session, "Use the constant."), hold=threading.Event())
    stops = meanwhile(lambda: control.stop(owner, session))
    takes_over = meanwhile(lambda: takeover.take_over(owner, work.task))
    scripts.set(dev=[FIX, says, stops, write("NOTES", "x"), takes_over])

    drain()
    assert "writes:\n\nUse the constant." in last_prompt(scripts) and work.task.status_label == "Stopped"

    work.do(tasks.retry)
    assert work.task.status_label == "Taken over" and len(work.events("worker_started")) == 1
    handed = Mirror.of(work.task.project_id).paths(work.task.handed_commit)
    assert "NOTES" in handed and not Call.objects.filter(outcome="running").exists()


def test_the_budget_and_the_step_cap_stop_it_and_the_built_in_agent_can_go_on(hire, scripts, workspace, owner, adopted):
    Budget.objects.create(workspace=workspace, task=1)
    work = hire([FIX, terminal("true"), terminal("false"), DONE], max_steps=3)
    assert len(scripts.seen("dev")) == 1 and work.task.run.status == "waiting"

    Budget.objects.update(task=10**7)
    work.approve("spend")
    assert len(scripts.seen("dev")) == 3 and "Go on with the task" in last_prompt(scripts)
    assert work.failure == ("policy", "The agent reached its cap of 3 steps. Retry gives it as many again.")

    adoption.configure(owner, adopted, worker="builtin")
    work.do(tasks.retry)
    assert "read_file" in scripts.seen("dev")[-1].tools and work.card("pr_open")
    assert control.TAKEN_ON in scripts.seen("dev")[-1].text


def test_two_messages_in_a_row_are_two_paragraphs(hire):
    chunk = "update('agent_message_chunk', messageId=id, content={'type': 'text', 'text': text})"
    work = hire([together(acp.misbehave(f"for id, text in ('1A', '1b', '2C'): {chunk}"), BLOCK)])
    assert [one.text for one in work.events("agent_message")] == ["Ab\n\nC"]


def test_work_that_was_reported_done_with_the_last_step_is_handed_in(hire):
    work = hire([together(FIX, DONE)], worker_command=f"CHATTY=1 {acp.COMMAND}", max_steps=1)
    assert work.card("pr_open") and "grows with" in work.round.summary


def test_unattended_its_cap_is_extended_only_while_the_files_change(hire, owner, adopted):
    shifts.start(owner, adopted, "07:30", "5")
    work = hire([FIX, terminal("true")], max_steps=1)
    assert [one.cap for one in work.events("cap_extended")] == [2] and "made no new edit" in work.failure[1]


def test_a_review_after_the_checkout_was_lost_reaches_a_new_session(hire, scripts):
    work = hire([together(FIX, DONE), BLOCK])
    shutil.rmtree(settings.BRABO_HOME / "checkouts")
    work.do(reviews.request_changes, None, "Name the constant.")
    told = last_prompt(scripts)
    assert shop.TITLE in told and "Name the constant." in told and "checkout was lost" in told
