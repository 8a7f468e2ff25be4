"""A message to the agent while its merge is in the queue, or its task is blocked."""

from apps.actions import decisions
from apps.agents import control
from apps.core import schedule
from apps.core.failures import InfraFailure
from apps.core.locks import session_lock
from apps.core.models import Job
from apps.delivery.commands import asking, tasks
from apps.delivery.state import job_names, transitions
from tests.support.listening import listen, poll, run_once
from tests.support.model import Reply, call, together
from tests.support.shop import DONE, write
from tests.support.states import stored
from tests.support.waiting import drain

ASKS = call("ask_person", questions=[{"question": "Where?", "recommended": "Here"}])


@stored
def opened(start):
    work = start([together(write("PAGE", "x\n"), DONE)], test_command="")
    work.approve("pr_open")
    return work


def test_a_later_message_holds_the_merge_and_no_answer_undoes_the_targets_commits(opened, scripts, owner, host, path):
    host.require(path, "main", up_to_date=True)
    work = opened
    host.push(path, "main", {"NEWS": "x\n"})

    # The agent has handed in, but the queue updates the branch before that is collected.
    scripts.set(dev=[together(write("NOTE", "x"), DONE), Reply(text="Nothing to add."), ASKS, Reply(text="Here.")])
    asking.say(owner, work.task.session, "Add a note.")
    for kind in (job_names.ANSWER, control.JOB):
        run_once(Job.objects.open().get(kind=kind))
    schedule.stop(Job.objects.filter(kind=job_names.ANSWER))
    work.do(decisions.decide, work.card("git_merge"), approve=True)
    assert len(work.events("branch_updated")) == 1
    schedule.start(job_names.ANSWER, work.pk, None)
    drain()
    assert work.round.number == 1 and work.task.exchanges.get().reply == "Nothing to add."

    work.do(asking.say, work.task.session, "Wait, is it in the right place?")
    poll(2)
    assert work.task.status == "ready_to_merge" and "agent's answer" in work.events("merge_waits")[-1].reason
    host.comment(path, work.task.change.number, "@brabo check")
    listen()
    [report] = host.brabos_comments(path, work.task.change.number)
    assert work.task.change.published != work.round.commit and "Evidence for" in report
    work.approve("question")
    poll(2)
    assert work.task.status == "merged" and work.task.exchanges.last().reply == "Here."
    assert host.show(path, "main", "NEWS") == "x\n"


def test_a_comment_on_a_blocked_task_is_told_so_once_and_answered_after_retry(opened, scripts, host, path):
    work = opened
    with session_lock(work.task.session_id):
        transitions.interrupt(task := work.task, "it failed")
        transitions.block(task, InfraFailure("The disk is full."))
    host.comment(path, number := task.change.number, "@brabo why?")
    poll(2)
    [notice] = host.brabos_comments(path, number)
    assert "The work has stopped" in notice and "disk" not in notice
    scripts.set(dev=[DONE, Reply(text="Because.")])
    work.do(tasks.retry)
    poll(2)
    assert "Because." in host.brabos_comments(path, number)[1]
