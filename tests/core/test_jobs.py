import threading
from datetime import timedelta

import pytest
from django.db import connection, transaction
from django.db.models.functions import Now

from apps.core import leases, schedule
from apps.core.failures import PolicyFailure
from apps.core.leases import Lease, LeaseLost, Wait
from apps.core.models import Job, Machine
from apps.core.worker import Worker
from tests.support.polling import wait_for
from tests.support.waiting import drain, skip_timers


@pytest.fixture
def kind(db):
    failures = []

    def declare(work):
        leases.JobKind("sample", "git", work, lambda subject, failure: failures.append(failure))
        schedule.start("sample", 1, None)
        return failures

    yield declare
    del leases.KINDS["sample"]


def raises(error):
    def work(lease):
        raise error

    return work


def test_a_waiting_job_holds_nothing_and_wakes_on_its_topic(kind):
    ready = []
    kind(lambda lease: lease.wait_for("news", lambda: bool(ready), "the news"))
    drain()
    job = Job.objects.get()
    assert (job.waiting_for, job.lease_until, job.due_at, job.ended_at) == ("the news", None, None, None)
    ready.append(True)
    schedule.announce("other news")
    drain()
    assert Job.objects.open().exists()
    schedule.announce("news")
    drain()
    assert not Job.objects.open().exists()


def test_news_that_comes_just_before_the_wait_is_not_lost(kind):
    rounds = []

    def work(lease):
        rounds.append(1)
        if len(rounds) == 1:
            lease.watch("news")
            schedule.announce("news")
            raise Wait("the news")

    kind(work)
    drain()
    assert len(rounds) == 2


def test_a_job_that_starts_watching_before_an_announcer_commits_is_woken(lease):
    def watch():
        lease.watch("news")
        connection.close()

    with transaction.atomic():
        schedule.announce("news")
        (watcher := threading.Thread(target=watch)).start()
        watcher.join()
    schedule.deliver_news()
    assert Job.objects.get().due_at


def test_a_kind_with_nothing_to_fail_says_why_and_tries_again(kind):
    kind(work := raises(OSError(28, "No space left")))
    leases.JobKind("sample", "git", work)
    drain()
    job = Job.objects.open().get()
    assert "No space left" in job.waiting_for and job.due_at


def test_a_timer_brings_the_job_back(kind):
    rounds = []

    def work(lease):
        rounds.append(1)
        raise Wait("the provider", seconds=60)

    kind(work)
    drain()
    drain()
    assert len(rounds) == 1
    skip_timers()
    drain()
    assert len(rounds) == 2


@pytest.mark.parametrize(
    ("error", "origin"),
    [(PolicyFailure("No."), "policy"), (KeyError("/secret/path"), "code"), (OSError(28, "No space left"), "infra")],
)
def test_every_failure_has_an_origin(kind, error, origin):
    failures = kind(raises(error))
    drain()
    assert [failure.origin for failure in failures] == [origin]
    assert "/secret/path" not in str(failures[0])
    assert not Job.objects.live().exists()


def test_a_message_delivered_twice_is_worked_once(db):
    job = schedule.start("test", 1, None)
    assert Lease.take(job.pk, 0)
    assert Lease.take(job.pk, 0) is None


def test_a_holder_that_lost_its_lease_cannot_write(lease):
    with lease.atomic():
        pass
    Lease.take(lease.job.pk, lease.job.fence)
    with pytest.raises(LeaseLost), lease.atomic():
        pass


def test_a_stopped_job_is_live_until_its_holder_lets_go(kind):
    def work(lease):
        schedule.stop(Job.objects.all())
        assert Job.objects.live().exists()
        lease.check()

    failures = kind(work)
    drain()
    assert not failures and not Job.objects.live().exists()


def test_a_lost_message_only_delays(kind):
    done = []
    kind(done.append)
    Worker(send=lambda *message: None).dispatch()
    drain()
    assert not done
    Job.objects.update(lease_until=Now())
    drain()
    assert len(done) == 1


def test_a_job_stays_with_its_machine_while_that_lives(kind):
    done = []
    kind(done.append)
    Job.objects.update(machine="other")
    Machine.objects.create(name="other", reconciled_at=Now())
    drain()
    assert not done
    Machine.objects.filter(name="other").update(reconciled_at=Now() - timedelta(minutes=1))
    drain()
    assert len(done) == 1


def test_no_more_jobs_are_sent_than_the_pool_has_threads(kind):
    kind(lambda lease: None)
    for subject in range(2, 10):
        schedule.start("sample", subject, None)
    worker = Worker(send=lambda *message: None)
    assert (worker.dispatch(), worker.dispatch()) == (worker.pools["git"], 0)


def test_a_running_worker_starts_jobs_and_interrupts_stopped_ones(kind):
    started, interrupted = threading.Event(), threading.Event()

    def work(lease):
        started.set()
        if lease.lost.wait(30):
            interrupted.set()
            raise LeaseLost

    worker = Worker(send=lambda job, fence, name: threading.Thread(target=worker.perform, args=[job, fence]).start())
    worker.start()
    try:
        kind(work)
        assert started.wait(30)
        schedule.stop(Job.objects.all())
        assert interrupted.wait(30)
        wait_for("the holder to let go", lambda: not Job.objects.live().exists())
    finally:
        worker.stop()
