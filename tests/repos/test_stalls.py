"""A remote that accepts a connection and says nothing holds up its own projects only, and says so."""

import random
import threading
from datetime import timedelta

import pytest
from django.db import connection
from django.db.models import F
from filelock import FileLock

from apps.autofix import triggers
from apps.core import leases, remote_call, remotes, schedule
from apps.core.failures import HostBusy
from apps.core.models import Job
from apps.core.worker import Worker
from apps.onboarding import trials
from apps.oversight import repositories
from apps.repos import checkout_backup, mirror_folder, process, source
from apps.repos.hosts.http import Api
from apps.repos.mirror import Mirror
from apps.repos.models import Repository
from apps.repos.source import Source
from tests.support import repos
from tests.support.polling import wait_for
from tests.support.relay import Relay
from tests.support.waiting import drain, skip_timers


@pytest.fixture
def relay(tmp_path, monkeypatch):
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    monkeypatch.setattr(process, "LOOK_SECONDS", 0.1)
    with Relay(tmp_path) as server:
        yield server


@pytest.fixture
def silent(relay):
    relay.silent = True
    return relay


@pytest.mark.parametrize("scheme", ["http", "https", "ssh", "git"])
def test_every_transport_has_a_stall_limit(silent, scheme, monkeypatch):
    monkeypatch.setattr(source, "STALL_SECONDS", 0.5)
    monkeypatch.setenv("GIT_SSH_COMMAND", "ssh -F /dev/null -o BatchMode=yes")
    with pytest.raises(HostBusy, match=r"did not answer for 0\.5 seconds") as raised:
        Source(url := f"{scheme}://{silent.address}/shop.git").reach("/", "ls-remote")
    assert raised.value.remote == url


def test_a_slow_transfer_that_outlasts_the_stall_limit_is_left_to_finish(relay, tmp_path, mirror_of, monkeypatch):
    noise = random.Random(1).randbytes(30_000).hex()
    repos.bare(tmp_path / "big.git", {"noise": noise})
    monkeypatch.setattr(source, "STALL_SECONDS", 1.5)
    relay.pause = 0.1
    mirror = mirror_of(f"git://{relay.address}/big.git")
    assert mirror.read(mirror.tip("main"), "noise") == noise.encode()


def test_nobody_queues_behind_a_long_fetch(mirror, monkeypatch):
    monkeypatch.setattr(mirror_folder, "TURN_SECONDS", 0.1)
    with FileLock(mirror.path.with_suffix(".lock")):
        with pytest.raises(HostBusy, match="still fetching"):
            mirror.fetch()
        assert mirror.tip("main")
    mirror.fetch()


@pytest.mark.parametrize("through", ["git", "api"])
def test_jobs_that_wait_for_a_silent_remote_make_way_and_are_reported(silent, through, project, monkeypatch):
    def work(lease):
        if lease.subject == 0:
            done.set()
        elif through == "git":
            Source(url).reach("/", "ls-remote")
        else:
            Api("Gitea", url, "token").get("/user")

    def send(job, fence, kind):
        threads.append(threading.Thread(target=worker.perform, args=[job, fence]))
        threads[-1].start()

    url, done, threads, worker = f"http://{silent.address}/shop.git", threading.Event(), [], Worker(send)
    Repository.objects.create(project=project, location=url, default_branch="main")
    monkeypatch.setattr(remote_call, "SILENT_SECONDS", 0.5)
    leases.JobKind("sample", "git", work)
    for subject in range(worker.pools["git"], -1, -1):
        schedule.start("sample", subject, None)
    worker.start()
    try:
        assert done.wait(20)
        stuck = Job.objects.leased().filter(waiting_for=f"the git host. {url} does not answer.")
        wait_for("the jobs to say why", lambda: stuck.count() == worker.pools["git"])
        (finding,) = repositories.unanswered([project.workspace_id])
        assert f"{url} does not answer" in finding.sentence
        assert not list(repositories.unanswered([project.workspace_id + 1]))
    finally:
        worker.stop()
        silent.hang_up()
        for thread in threads:
            thread.join()
        worker.only_worker.release()
        del leases.KINDS["sample"]


def test_one_remote_keeps_only_so_many_threads(silent, monkeypatch):
    def ask():
        with pytest.raises(HostBusy):
            api.get("/user")
        connection.close()

    monkeypatch.setattr(remote_call, "SLOW_SECONDS", 0)
    monkeypatch.setattr(remotes, "MOST_SLOW_CALLS", 1)
    api = Api("Gitea", f"http://{silent.address}/api/v1", "token")
    (first := threading.Thread(target=ask)).start()
    assert silent.asked.wait(20)
    with pytest.raises(HostBusy, match="earlier requests"):
        api.get("/user")
    silent.hang_up()
    first.join()


def test_a_task_waits_for_a_silent_remote_and_goes_on_when_it_is_back(start, relay, adopted, monkeypatch):
    Repository.objects.update(location=f"git://{relay.address}/store.git")
    work = start()
    with monkeypatch.context() as brief:
        brief.setattr(source, "STALL_SECONDS", 0.5)
        relay.silent = True
        work.approve("pr_open")
    assert "did not answer" in work.waiting_for
    assert "did not answer" in next(repositories.unanswered([adopted.workspace_id])).sentence
    relay.silent = False
    skip_timers()
    drain()
    assert not list(repositories.unanswered([adopted.workspace_id]))
    work.approve("git_merge")
    assert work.task.status == "merged"


def test_a_backup_does_not_wait_for_a_silent_remote(desk, silent, monkeypatch):
    desk.run("touch page")
    Repository.objects.update(location=f"git://{silent.address}/shop.git")
    (Mirror(desk.mirror.project_id).path / "brabo-ready").unlink()
    monkeypatch.setattr(source, "STALL_SECONDS", 0.5)
    (checkout,) = checkout_backup.store_all()
    assert "did not answer" in checkout.not_stored


def test_a_trial_waits_out_an_outage_and_autofix_does_for_a_while(silent, owner, adopted, scripts, monkeypatch):
    Repository.objects.update(location=f"git://{silent.address}/store.git")
    monkeypatch.setattr(source, "STALL_SECONDS", 0.5)
    trials.start(owner, adopted)
    run = triggers.start(owner, adopted, "a test", "true")
    drain()
    run.refresh_from_db()
    assert not run.outcome and "did not answer" in trials.outage(adopted.pk)
    Job.objects.update(created_at=F("created_at") - timedelta(minutes=16))
    skip_timers()
    drain()
    run.refresh_from_db()
    assert run.outcome == "unavailable" and trials.state(adopted.pk).is_running
