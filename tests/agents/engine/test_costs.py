"""What a step costs and what a waiting run holds, counted. `make bench` has the times."""

import threading

import psutil
from django.db import connection

from apps.agents.models import Entry
from apps.core.models import Job
from apps.core.worker import Worker
from apps.delivery.commands import tasks
from apps.llm.messages import AssistantMessage, ToolCall, ToolResult
from apps.sandbox.channel import Channel
from tests.support.model import Reply, call, together
from tests.support.shop import terminal
from tests.support.tinkerer import BLOCK

MOST_QUERIES = 27


def lengthen(run, steps):
    messages = []
    for number in range(steps):
        made = ToolCall(id=f"earlier-{number}", name="terminal", arguments=f'{{"command": "echo {number}"}}')
        messages += [AssistantMessage(calls=(made,)), ToolResult(call_id=made.id, name=made.name, text=str(number))]
    Entry.objects.bulk_create(
        Entry(run=run, position=position, message=message.model_dump_json())
        for position, message in enumerate(messages, run.entries.count())
    )


def test_a_step_takes_as_many_queries_after_500_steps_and_holds_no_connection_while_it_waits(
    start, scripts, monkeypatch
):
    ours, queries, marks, held = connection.cursor().db, [], [], []

    def step(seen):
        marks.append(len(queries))
        held.append(ours.connection)
        return together(Reply("Next."), terminal(f"echo step {len(marks)}"))

    def counted(execute, sql, *rest):
        queries.append(sql)
        return execute(sql, *rest)

    def ask(*arguments, ask=Channel.ask):
        held.append(ours.connection)
        return ask(*arguments)

    monkeypatch.setattr(Channel, "ask", ask)
    with connection.execute_wrapper(counted):
        work = start([step, step, step, BLOCK] * 2, test_command="")
        lengthen(work.task.run, 500)
        work.do(tasks.retry)

    early, late = queries[marks[1] : marks[2]], queries[marks[4] : marks[5]]
    assert len(scripts.seen("dev")[-1].results) > 500
    assert early == late and len(late) <= MOST_QUERIES
    assert len(held) > 2 * len(marks) and not any(held)


def test_runs_that_wait_for_a_person_hold_no_thread_process_connection_or_lease(start, monkeypatch):
    kept = []

    def perform(*arguments, perform=Worker.perform):
        perform(*arguments)
        kept.append(connection.connection)

    monkeypatch.setattr(Worker, "perform", perform)

    def wait_and_count(titles):
        # Reading opens the sandbox, which the card must then end.
        replies = [call("read_file", path="README.md"), terminal("make")]
        works = [start(replies, title=title, autonomy="supervised", test_command="") for title in titles]
        assert all(work.card("terminal") and work.events("tool_returned")[0].ok for work in works)
        threads = {thread for thread in threading.enumerate() if "process_request" not in thread.name}  # the model's
        return threads, set(psutil.Process().children())

    threads, processes = wait_and_count(["Task A"])
    later_threads, later_processes = wait_and_count(["Task B", "Task C"])
    assert later_threads <= threads and later_processes <= processes
    assert kept and not any(kept)
    assert not Job.objects.open().filter(kind__in=["run", "task"]).exclude(lease_until=None, due_at=None).exists()
