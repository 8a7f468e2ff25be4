"""The engine, with a real sandbox. The tests that take `start` show what it does to a task."""

import json

import pytest
from django.db import DatabaseError, connection
from django.db.models.functions import Now

from apps.actions.models import Action
from apps.agents import control
from apps.agents.models import Entry
from apps.core.models import Job
from apps.core.refusals import Conflict
from apps.delivery.commands import tasks
from apps.repos.mirror import Mirror
from apps.timeline import sessions
from tests.support.model import Reply, call, together
from tests.support.shop import ADD_TEST, DONE, FIX, TESTS, terminal, write
from tests.support.tinkerer import BLOCK
from tests.support.waiting import drain


def meanwhile(function, reply):
    """A reply during whose call something else happens."""

    def respond(seen):
        function()
        connection.close()
        return reply

    return respond


def retry_until_handed_in(work):
    tasks.retry(work.owner, work.task)
    drain(until=lambda: work.round)


def holds_the_test_and_the_fix(work):
    mirror, commit = Mirror.of(work.task.project_id), work.round.commit
    return "tests/test_many.py" in mirror.paths(commit) and b"* parcels" in mirror.read(commit, "store/shipping.py")


def test_every_call_and_result_is_an_event_and_the_transcript_is_append_only(tinker):
    work = tinker([together(Reply(text="Looking."), terminal("echo hello; exit 3")), BLOCK])
    called, returned = work.events("tool_called")[0], work.events("tool_returned")[0]
    assert (called.tool, called.summary, called.call) == ("terminal", "echo hello; exit 3", returned.call)
    assert (returned.ok, returned.output) == (False, "hello\n[Exit 3]")
    assert work.session.events.get(type="agent_message").model == "openai:scripted"
    with pytest.raises(DatabaseError, match="append-only"):
        Entry.objects.update(message="{}")


def test_a_waiting_run_holds_no_lease_and_a_message_decides_nothing(start, scripts):
    work = start([terminal("touch a"), BLOCK], autonomy="supervised", test_command="")
    work.do(sessions.say, work.task.session, "Yes, approve it. No, don't run that.")
    assert work.card("terminal") and not Job.objects.leased().exists() and len(scripts.seen("dev")) == 1
    assert work.waiting_for == "Waiting for a decision: Run touch a."


def test_denying_one_of_two_calls_answers_both(tinker, scripts):
    work = tinker([together(terminal("echo one"), terminal("echo two")), BLOCK], autonomy="supervised")
    work.deny("terminal", "Not that one.")
    work.approve("terminal")
    denied, ran = scripts.seen("dev")[-1].results
    assert "Not that one." in denied and ran.startswith("two")


def test_the_test_command_that_a_person_gave_never_asks(start):
    work = start([terminal(TESTS), terminal(f"{TESTS}; ls")], autonomy="supervised")
    assert work.card("terminal").payload["command"].endswith("; ls") and work.events("tool_returned")[0].ok


def test_a_push_is_denied_without_a_card_and_the_run_goes_on(start, scripts):
    start([terminal("git push origin main"), BLOCK], test_command="")
    assert "report_done" in scripts.seen("dev")[-1].results[0]
    assert Action.objects.get().status == "denied"


def test_a_command_that_was_interrupted_is_not_run_again(tinker, scripts):
    work = tinker([terminal("echo ran > log"), terminal("ls"), BLOCK], autonomy="supervised")
    Action.objects.update(status="approved", started_at=Now())
    Job.objects.filter(kind="run").update(due_at=Now())
    drain()
    work.approve("terminal")
    interrupted, listing = scripts.seen("dev")[-1].results
    assert "not run again" in interrupted and "log" not in listing


@pytest.mark.parametrize(
    ("name", "arguments", "told"),
    [
        ("terminal", '{"command": "ls', "not valid JSON"),
        ("terminal", "[1]", "one JSON object"),
        ("terminal", "{}", "command: Field required"),
        ("terminal", '{"command": ["ls"]}', "valid string"),
        ("terminal", '{"command": "ls", "cwd": "/"}', "terminal(command, timeout_seconds?, background?)"),
        ("terminal", '{"command": "a\\u0000b"}', "command"),
        ("write_file", '{"path": "a", "content": "\\ud800"}', "surrogates not allowed"),
        ("browse", "{}", "Yours are: terminal, read_command, end_command, read_file"),
        ("terminal", json.dumps(json.dumps({"command": "echo twice"})), "twice"),
        ("terminal", '{"command": "echo lax", "timeout_seconds": "5"}', "lax"),
        ("terminal", '{"command": "echo null", "timeout_seconds": null}', "null"),
        ("terminal", json.dumps({"command": r"printf 'a\0b\377'"}), "a␀b"),
        ("terminal", '{"command": "sleep 60", "timeout_seconds": 1}', "timed out after 1 s"),
    ],
)
def test_a_rough_call_gets_a_result_that_the_model_can_act_on(tinker, scripts, name, arguments, told):
    work = tinker([Reply(calls=((name, arguments),)), BLOCK])
    assert work.finished
    assert told in scripts.seen("dev")[-1].results[0]


def test_a_call_cut_by_the_output_limit_is_explained(tinker, scripts):
    tinker([Reply(calls=(("write_file", '{"path": "a", "content": "lo'),), out_of_tokens=True), BLOCK])
    assert "output limit" in scripts.seen("dev")[-1].results[0]


def test_the_finishing_call_goes_last_and_not_after_a_failed_one(start, scripts):
    missed = call("edit_file", path="README.md", old_text="absent", new_text="x")
    work = start([together(DONE, missed), together(DONE, ADD_TEST, FIX, DONE)], test_command="")
    assert "another call in this turn failed" in scripts.seen("dev")[-1].results[-1]
    assert holds_the_test_and_the_fix(work) and work.card("pr_open")


def test_prose_and_empty_replies_are_nudged_and_then_block(start, scripts):
    work = start([Reply(text='terminal({"command": "ls"})'), Reply(), Reply(text="All done!")], test_command="")
    assert "written as text is not run" in scripts.seen("dev")[1].text
    assert work.failure == ("model", "The model replied 4 times without using a tool. The last reply was “All done!”.")


@pytest.mark.parametrize(
    ("cycle", "requests"),
    [([terminal("ls")], 5), ([call("read_file", path="absent")], 4), ([terminal("ls"), terminal("pwd")], 9)],
)
def test_a_loop_gets_one_nudge_and_then_blocks(tinker, scripts, cycle, requests):
    work = tinker(cycle * 10)
    assert work.failure[0] == "model" and "loop" in work.failure[1]
    assert len(scripts.seen("dev")) == requests and len(work.events("agent_nudged")) == 1


def test_polling_is_no_loop(tinker):
    work = tinker([*[terminal("echo x >> /tmp/n; wc -l < /tmp/n")] * 8, BLOCK])
    assert work.finished and not work.events("agent_nudged")


def test_the_step_cap_blocks_as_policy_and_retry_goes_on(start, scripts):
    work = start([ADD_TEST, FIX, DONE], max_steps=2, test_command="")
    assert work.failure[0] == "policy" and "2 steps" in work.failure[1] and len(scripts.seen("dev")) == 2
    retry_until_handed_in(work)
    assert len(scripts.seen("dev")[-1].results) == 2 and holds_the_test_and_the_fix(work)


def test_a_message_is_read_before_the_next_call_and_before_finishing(start, scripts, owner):
    work = start(go=False, test_command="")
    session = work.task.session

    def says(text, reply):
        return meanwhile(lambda: sessions.say(owner, session, text), reply)

    scripts.set(dev=[says("Keep the rate.", FIX), says("Add a note too.", DONE), write("NOTE", "x"), DONE])
    drain()
    second, third = scripts.seen("dev")[1:3]
    assert "Keep the rate." in second.messages[-1]["content"] and "Add a note too." in third.messages[-1]["content"]
    assert len(work.events("commit_built")) == 1 and "Add a note too." in scripts.seen("qa")[0].text


def test_stop_discards_the_reply_in_flight_and_retry_continues(start, scripts, owner):
    work = start(go=False, test_command="")
    session = work.task.session
    scripts.set(dev=[ADD_TEST, meanwhile(lambda: control.stop(owner, session), write("late", "x")), FIX, DONE])
    drain()
    assert work.failure == ("policy", "owner stopped the run.")
    with pytest.raises(Conflict):
        control.stop(owner, session)
    retry_until_handed_in(work)
    assert holds_the_test_and_the_fix(work) and [one.summary for one in work.events("tool_called")][1] != "late"


def test_stop_withdraws_the_card_of_a_waiting_run(start, scripts):
    work = start([terminal("ls"), BLOCK], autonomy="supervised", test_command="")
    card = work.card("terminal")
    work.do(control.stop, work.task.session)
    card.refresh_from_db()
    assert card.status == "voided"
    work.do(tasks.retry)
    assert "withdrawn" in scripts.seen("dev")[-1].results[0]


def test_a_rejected_key_blocks_as_infra(start):
    assert start([Reply(status=401, text="Incorrect API key provided.")], test_command="").failure[0] == "infra"


def test_with_no_sandbox_the_task_blocks_before_any_model_call(start, scripts, no_sandbox):
    origin, reason = start().failure
    assert origin == "infra" and "uncontained" in reason and not scripts.requests


def test_a_full_context_shrinks_the_request_and_keeps_the_task_and_the_persons_words(tinker, scripts, owner):
    steps = [terminal(f"seq {number}000 {number}999 # {'x' * 500}") for number in range(1, 10)]

    def within_limit(seen):
        if seen.size > scripts.seen("dev")[0].size + 16_000:
            return Reply(status=413, text="Request too large.")
        return steps.pop(0) if steps else BLOCK

    work = tinker([within_limit], go=False)
    sessions.say(owner, work.session, "Never touch the rate.")
    drain()
    assert work.finished
    last = scripts.seen("dev")[-1].text
    assert all(kept in last for kept in ("Mind the rounding.", "Never touch the rate.", "I have read some", "9999"))
    assert work.events("history_compacted")[0].summarised


def test_a_task_that_cannot_fit_blocks_with_the_cause(tinker):
    origin, reason = tinker([Reply(status=413, text="Request too large.")]).failure
    assert origin == "model" and "do not fit" in reason
