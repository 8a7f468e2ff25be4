"""What counts as a loop, and what only looks like one."""

import json

import pytest

from apps.agents.engine import loop_detection
from apps.core.failures import ModelFailure
from apps.llm.messages import AssistantMessage, ToolCall, ToolResult, UserMessage
from tests.support.model import Reply, together
from tests.support.shop import terminal
from tests.support.tinkerer import BLOCK


def stopped_after(commands, output=lambda n: "Same.", waited=False, tool="terminal"):
    """The number of calls at which the cycle is stopped, with files that never change."""
    messages = []
    for n in range(1, 60):
        command = commands[n % len(commands)]
        arguments = json.dumps({"command": command} if tool == "terminal" else command)
        messages += [
            AssistantMessage(calls=(ToolCall(id=str(n), name=tool, arguments=arguments),)),
            ToolResult(call_id=str(n), name=tool, text=output(n), waited=waited),
        ]
        try:
            nudge = loop_detection.nudge_for(messages[-loop_detection.WINDOW :], None, lambda since: False)
        except ModelFailure:
            return n
        messages += [UserMessage(text=nudge)] if nudge else []
    return None


@pytest.mark.parametrize("waited", [False, True])
@pytest.mark.parametrize("cycle", ["a", "ab", "abc", "abcd", "abcde"])
def test_a_loop_is_stopped_within_a_dozen_calls_also_with_a_server_left_running(cycle, waited):
    assert stopped_after(cycle, waited=waited) <= 12


@pytest.mark.parametrize(
    "output",
    [
        "1 failed in 0.{n}s",
        "Ran 3 tests in {n}.004s",
        "real\t{n}m0.{n}s",
        "Time: {n} ms",
        "took {n} seconds",
        "duration_ms: {n}.25",
        "Wed Dec 30 09:00:{n:02} UTC 2026",
        "2026-12-30T09:{n:02}:01.5Z",
        "17986212{n:02}123456789",
        "<Cart object at 0x7f3a2b{n:02}>",
        "100   6{n:02}  100   615    0     0   {n:2}3k      0 --:--:-- --:--:-- --:--:--  {n:2}0k",
    ],
)
def test_output_that_differs_only_in_a_time_is_the_same(output):
    assert stopped_after(["pytest"], lambda n: output.format(n=n)) == 5


@pytest.mark.parametrize("output", ["{n} passed in 0.3s", "{n}.5% done", "Compiling {n} modules"])
def test_output_with_news_is_no_loop(output):
    assert stopped_after(["make"], lambda n: output.format(n=n)) is None


def test_waiting_is_borne_for_long_but_not_for_ever():
    assert stopped_after(["sleep 20; tail build.log"], waited=True) == 31
    assert stopped_after(["sleep 20", "tail build.log"], waited=True) == 31
    assert stopped_after([{"id": 1}], waited=True, tool="read_command") == 31
    assert stopped_after(["curl localhost:8000"], waited=True) == 11
    assert stopped_after([{"id": 1, "wait_seconds": 0}], waited=True, tool="read_command") == 11
    assert stopped_after(["sleep 20; tail build.log"]) == 11


@pytest.mark.parametrize("cycle", [["echo x >> notes"], ["echo x >> notes", "true"]])
def test_a_command_that_keeps_changing_the_tree_is_no_loop(start, cycle):
    """In a task's checkout, where the tree is read with the help of git's index."""
    work = start([*map(terminal, cycle * 7), BLOCK], test_command="")
    assert "That is all." in work.failure[1] and not work.events("agent_nudged")


def test_the_same_tests_between_different_edits_are_no_loop(tinker):
    work = tinker([*(step for n in range(6) for step in (terminal(f"echo {n} > A"), terminal("false"))), BLOCK])
    assert work.finished and not work.events("agent_nudged")


@pytest.mark.parametrize("cycle", [["rm A 2>/dev/null || touch A"], ["echo 1 > A", "false", "echo 2 > A", "false"]])
def test_going_back_and_forth_between_trees_is_a_loop(tinker, scripts, cycle):
    work = tinker([*map(terminal, cycle * 20)])
    assert "loop" in work.failure[1] and len(scripts.seen("dev")) <= 12


def test_a_loop_is_noticed_across_waits_for_a_person(tinker):
    work = tinker([terminal("ls")], autonomy="supervised")
    for _ in range(5):
        work.approve("terminal")
    assert "loop" in work.failure[1]


def test_waiting_for_a_real_process_is_no_loop_but_repeating_a_call_beside_it_is(tinker, scripts):
    waits = [terminal("sleep 0.01; tail build.log")] * 13
    work = tinker([terminal("sleep 100 > build.log &"), *waits, terminal("ls")])
    assert "kept calling terminal" in work.failure[1] and len(scripts.seen("dev")) == 1 + len(waits) + 11


@pytest.mark.parametrize(
    ("reply", "why"),
    [
        (Reply(reasoning="Hmm.", out_of_tokens=True), "cut off at the output limit"),
        (Reply(status=400, text="tool_use_failed: Failed to call a function."), "refused by its provider"),
    ],
)
def test_replies_that_never_come_to_a_call_block_with_their_cause(tinker, scripts, reply, why):
    assert why in tinker([reply]).failure[1] and len(scripts.seen("dev")) == 4


@pytest.mark.parametrize("length", [6, 9, 20])
def test_a_long_cycle_is_stopped_once_it_has_come_twice(length):
    assert stopped_after([f"cat {n}" for n in range(length)]) == 2 * length + 1


def test_the_same_reply_of_many_calls_is_a_loop(tinker, scripts):
    work = tinker([*[together(*(terminal(f"echo {n}") for n in range(7)))] * 6, BLOCK])
    assert "loop" in work.failure[1] and len(scripts.seen("dev")) == 4


def test_the_same_many_checks_after_each_edit_are_no_loop(tinker):
    checks = [terminal("echo x >> notes"), *(terminal(f"echo {n}") for n in range(6))]
    work = tinker([*[together(*checks)] * 4, BLOCK])
    assert work.finished and not work.events("agent_nudged")
