"""Walks the table of a task's transitions."""

import re
from itertools import product
from pathlib import Path

import pytest

from apps.core.failures import CodeFailure
from apps.delivery.models import Task
from apps.delivery.state import machine
from apps.delivery.state.machine import TABLE, Cause

STEPS = [(cause, before, after) for cause, befores, after in TABLE for before in befores]
STATES = {state for _, before, after in STEPS for state in (before, after)}
FINAL = {machine.MERGED, machine.CANCELLED}


def after(state, *causes):
    task = Task(**state._asdict())
    for cause in causes:
        machine.advance(task, cause)
    return machine.state_of(task)


def reached_from(start):
    found = {start}
    while more := {after for _, before, after in STEPS if before in found} - found:
        found |= more
    return found


def test_a_cause_leads_where_its_row_says_and_is_refused_in_every_other_state():
    rows = {(cause, before): after for cause, before, after in STEPS}
    assert len(rows) == len(STEPS) and {cause for cause, _ in rows} == set(Cause)
    for cause, state in product(Cause, STATES):
        if (cause, state) in rows:
            assert after(state, cause) == rows[cause, state]
        else:
            with pytest.raises(CodeFailure, match="cannot move because"):
                after(state, cause)


def test_a_new_task_can_reach_every_status():
    assert reached_from(machine.state_of(Task())) == STATES
    assert {state.status for state in STATES} == set(Task.Status)


def test_nothing_follows_an_end_and_every_other_state_can_reach_both():
    for state in STATES:
        assert (reached_from(state) == {state}) if state in FINAL else (reached_from(state) >= FINAL)


def test_only_a_round_that_passed_leads_to_a_card():
    beyond = {*machine.AT_A_CARD, *map(machine.blocked, machine.AT_A_CARD), machine.IN_BATCH}
    causes = {cause for cause, before, after in STEPS if after in machine.AT_A_CARD and before not in beyond}
    assert causes == {Cause.PASSED, Cause.PASSED_AS_PUBLISHED}


@pytest.mark.parametrize("state", machine.UNDER_WAY, ids=str)
def test_retry_goes_on_from_where_the_task_was_first_blocked(state):
    assert after(state, Cause.HALTED, Cause.HALTED, Cause.RETRIED) == state


def test_every_cause_is_used_and_only_the_machine_writes_a_status():
    sources = {path: path.read_text() for path in (Path(__file__).parents[3] / "apps").rglob("*.py")}
    others = "\n".join(text for path, text in sources.items() if path.name != "machine.py")
    assert set(Cause.__members__) <= set(re.findall(r"Cause\.(\w+)", others))
    assigned = r"^ *(?:[\w.]+, )*(?:[\w.]*(?:task|pull)\.status|[\w.]+\.blocked_in)(?:, [\w.]+)* = .*"
    passed = r"(?:tasks\.add|(?:Task\.objects|tasks)\b.*\.(?:update|create))\(.*\b(?:status|blocked_in)=.*"
    assert re.findall(f"{assigned}|{passed}", others, re.MULTILINE) == []
