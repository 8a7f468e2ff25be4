"""An agent that sits silent for three days, and the other ways in which work can stall unseen."""

from datetime import timedelta

import pytest
from django.conf import settings
from django.utils import timezone

from apps.accounts.models import MemberRole
from apps.core import schedule
from apps.core.leases import Lease, LeaseLost
from apps.core.models import Job, Machine
from apps.delivery.commands import tasks
from apps.delivery.development import team
from apps.delivery.models import Developer
from apps.delivery.state import developers, job_names
from apps.llm.models import Call
from apps.notifications.models import Notification
from apps.oversight import alarms, invariants, session_figures
from apps.oversight.models import Alarm, Watch
from apps.timeline import sessions
from apps.timeline.vocabulary import BRABO
from tests.support.model import call
from tests.support.shop import QUICK
from tests.support.states import stored
from tests.support.waiting import drain

ASK = call("ask_person", questions=[{"question": "Per parcel?", "recommended": "Yes"}])


def take(kind):
    job = Job.objects.get(kind=kind)
    return Lease.take(job.pk, job.fence)


@stored
def begun(start):
    """A task whose agent has just been given it."""
    work = start(QUICK, go=False)
    take("team").work()
    return work


def states(workspace):
    return {agent.name: agent.state for agent in invariants.health([workspace.pk]).agents}


def test_an_agent_that_is_silent_for_three_days_is_caught_and_its_work_requeued(begun, found, watch, age, workspace):
    hung = take("run")
    age(minutes=60)
    assert not found() and not watch() and states(workspace) == {"dev": "working"}

    age(days=3)
    sessions.say(begun.owner, begun.task.session, "Are you there?")
    assert found() == {"agents": ["dev in store has been silent on “Charge shipping per parcel” for 3 days."]}
    assert states(workspace) == {"dev": "silent"}
    hung.check()

    (told,) = watch()
    assert "silent" in told and "back in the queue" in told and len(begun.events("work_requeued")) == 1
    with pytest.raises(LeaseLost):
        hung.check()
    Job.objects.filter(kind="run").update(lease_until=timezone.now())
    drain()
    begun.card("pr_open")
    assert session_figures.measure(begun.task.session).restarts == 1

    age(days=3)
    assert not found() and watch() == [told] and set(states(workspace).values()) == {"idle"}


@pytest.mark.parametrize("kind", ["run", "task"])
@pytest.mark.parametrize("fate", ["ended", "asleep with nothing to wake it"])
def test_work_whose_job_is_lost_gets_a_new_one(begun, found, watch, kind, fate):
    Job.objects.filter(kind=kind).update(due_at=None, ended_at=timezone.now() if fate == "ended" else None)
    assert list(found()) == ["agents"]
    assert len(watch()) == 1 and Job.objects.due().filter(kind=kind).exists() and not found()


@pytest.mark.parametrize("lost", [{"ended_at": timezone.now()}, {"topics": ["team:0"]}])
def test_idle_agents_that_are_handed_nothing_are_caught(start, found, watch, lost):
    work = start(go=False)
    assert not found()
    Job.objects.filter(kind="team").update(due_at=None, **lost)
    assert found() == {"agents": ["Nothing is handed to the agents of store, with 1 task to do."]}
    watch()
    take("team").work()
    assert work.task.status == "in_progress" and not found()


def test_a_paused_agent_is_a_finding_only_while_tasks_wait_for_it(owner, adopted, found, workspace):
    (agent,) = developers.staff(adopted.pk, "cart", 1)
    Developer.objects.update(blocked_in_a_row=Developer.PAUSE_AFTER)
    assert not found() and states(workspace) == {"dev-cart": "paused"}
    tasks.add(adopted, BRABO, title="Sum up", module="cart")
    assert "dev-cart in store is paused, with 1 task to do" in found()["agents"][0]
    developers.rearm(owner, agent)
    assert not found()


def test_waiting_for_a_person_or_a_seat_is_healthy_and_a_lost_answer_is_not(start, found, watch, age, workspace):
    work = start(dev=[ASK], max_parallel=1)
    age(days=3)
    assert not found() and states(workspace) == {"dev": "waiting"}
    work.task.session.actions.update(status="denied")
    assert "has got nowhere" in found()["agents"][0]
    assert "back in the queue" not in watch()[0] and Job.objects.due().filter(kind="run").exists()

    start(title="Another", go=False)
    take("team").work()
    Lease.take(*Job.objects.filter(kind="run", subject=work.task.run_id).values_list("pk", "fence").get()).work()
    assert work.waiting_for == f"Waiting for {team.Team(work.task.project_id).no_seat}."
    assert not found()


def test_a_long_reply_is_life_and_a_long_outage_is_not(begun, found, age):
    take("run")
    age(hours=3)
    asking = {"workspace": begun.task.project.workspace, "session": begun.task.session, "agent": "dev"}
    Call.objects.create(**asking)
    assert not found()
    Call.objects.update(outcome="failed")
    Call.objects.create(**asking)
    assert found()["agents"][0].endswith("for 3 h. It waits for its model to answer.")


def test_the_watch_keeps_its_pace_and_does_not_count_a_machines_sleep(begun, found, age):
    take("run")
    alarms.look_if_due()
    age(hours=8)
    assert found()
    alarms.look_if_due()
    assert not Alarm.objects.exists()
    Watch.objects.update(looked_at=timezone.now() - timedelta(seconds=31))
    alarms.look_if_due()
    assert Alarm.objects.count() == 1
    Watch.objects.update(looked_at=timezone.now() - timedelta(hours=8))
    alarms.look_if_due()
    assert not found() and not Alarm.objects.exists() and not Notification.objects.exists()


def test_a_finding_is_told_once_and_again_only_after_it_has_cleared(found, watch, api, member, client_of):
    other = Machine.objects.filter(name="other")
    Machine.objects.create(name="other", reconciled_at=timezone.now() - timedelta(days=3))
    assert "other has not been heard from for 3 days" in found()["workers"][0]
    alarms.look()
    assert not Notification.objects.exists()
    assert len(watch()) == len(watch()) == 1

    other.update(reconciled_at=timezone.now())
    alarms.look()
    other.update(reconciled_at=timezone.now() - timedelta(minutes=1))
    assert len(watch()) == 1

    other.update(reconciled_at=timezone.now())
    assert len(watch()) == 1 and api.delete("/api/v1/workers/other/").status_code == 409
    other.update(reconciled_at=timezone.now() - timedelta(minutes=1))
    assert len(watch()) == 2

    assert client_of(member(MemberRole.MAINTAINER)).post("/health/workers/other/forget/").status_code == 403
    assert api.delete("/api/v1/workers/other/").status_code == 204 and not found()


def test_due_work_that_nobody_takes_is_a_finding_unless_its_pool_is_full(found, settings):
    settings.BRABO_POOLS = {"agents": 1, "git": 1, "suites": 1}
    schedule.start(job_names.WATCH, 1, None)
    assert not found()
    Job.objects.update(due_at=timezone.now() - timedelta(minutes=6))
    assert "1 job (watch)" in found()["workers"][0]
    schedule.start(job_names.TEAM, 1, None)
    take("team")
    assert not found()


def test_a_broker_that_does_not_answer_is_a_finding(found, monkeypatch, tmp_path):
    monkeypatch.setattr(settings, "REDIS_URL", f"unix://{tmp_path}/none")
    assert "Redis does not answer" in found()["workers"][0]


def test_a_task_that_only_retries_is_named_with_what_it_waits_for(start, found, age):
    start(QUICK)
    retry = {"waiting_for": "the git host. It is down.", "due_at": timezone.now() + timedelta(seconds=30)}
    Job.objects.filter(kind="task").update(**retry)
    age(minutes=60)
    assert not found()
    age(minutes=60)
    said = "“Charge shipping per parcel” in store has got nowhere for 2 h. It waits for the git host. It is down."
    assert found() == {"agents": [said]}
