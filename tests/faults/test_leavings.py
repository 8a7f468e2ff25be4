"""What a kill or a pause leaves behind, built by hand."""

import time

from django.db import connection
from django.db.models.functions import Now

from apps.core import leases, schedule
from apps.core.models import Job
from apps.repos import mirror_folder
from apps.repos.mirror import Mirror
from apps.repos.models import Bundle
from tests.support import repos, shop
from tests.support.model import together
from tests.support.waiting import drain


def test_a_job_that_was_paused_inside_a_transaction_resumes_instead_of_failing(db, monkeypatch):
    turns, failures = [], []

    def work(lease):
        turns.append(lease.job.fence)
        with lease.atomic(), connection.cursor() as cursor:
            if len(turns) == 1:
                cursor.execute("SET LOCAL idle_in_transaction_session_timeout = 1")
                while True:
                    time.sleep(0.02)
                    lease.check()

    monkeypatch.setattr(leases, "KINDS", {})
    leases.JobKind("paused", "git", work, lambda subject, failure: failures.append(failure))
    schedule.start("paused", 1, None)
    drain()
    Job.objects.leased().update(lease_until=Now())
    drain()
    assert (len(turns), failures, Job.objects.open().count()) == (2, [], 0)


def test_locks_that_a_killed_git_has_only_just_left_in_the_mirror_hold_nothing_up(adopted, store, monkeypatch):
    monkeypatch.setattr(mirror_folder, "LOCK_SECONDS", 0.1)
    mirror = Mirror.of(adopted.pk)
    (mirror.path / "refs/remotes/origin/main.lock").touch()
    tip = repos.commit(store, {"NEWS": "x"})
    mirror.fetch()
    assert mirror.tip("main") == tip

    mirror.keep(mirror.tree(tip), [tip])
    [stored] = (mirror.path / "refs/stored").iterdir()
    stored.rename(stored.with_suffix(".lock"))
    Bundle.objects.all().delete()
    mirror.keep(mirror.tree(tip), [tip])
    assert stored.exists() and Bundle.objects.count() == 1


def test_the_draft_of_a_write_that_was_killed_is_not_committed(start, adopted):
    left = shop.terminal("echo half > store/.brabo-draft-7; echo whole > page")
    work = start([together(left, shop.DONE)], test_command="")
    assert set(Mirror.of(adopted.pk).paths(work.round.commit)) == {*shop.FILES, "page"}
