"""Workers and a web server with separate data folders, which share only the database and the repository."""

from datetime import timedelta
from types import SimpleNamespace

import pytest
from django.db.models.functions import Now
from django.urls import reverse

from apps.actions import decisions
from apps.core.models import Job, Machine
from apps.core.worker import Worker
from apps.delivery.commands import takeover
from apps.repos import checkout_backup
from apps.repos.models import Checkout, Repository
from tests.support import repos, shop
from tests.support.installations import on_machine
from tests.support.model import call
from tests.support.waiting import drain, skip_timers

ASK = call("ask_person", questions=[{"question": "Per parcel?", "recommended": "Yes"}])


@pytest.fixture
def on(tmp_path):
    return lambda name: on_machine(name, tmp_path)


def last_seen(name, **ago):
    Machine.objects.update_or_create(name=name, defaults={"reconciled_at": Now() - timedelta(**ago)})


def test_a_task_stays_with_its_checkout_until_its_worker_is_gone_for_good(on, start, scripts, store, owner, client):
    def work_on(name):
        last_seen("one", seconds=-3600 if name == "two" and one_is_up else 60)
        with on(name):
            drain()

    client.force_login(owner)
    dev = [shop.ADD_TEST, ASK, shop.write("lost.txt", "Never stored"), ASK, shop.DONE, shop.FIX, shop.DONE]
    with on("one"):
        work = start(dev)
    code = reverse("code", args=[work.task.project_id])
    with on("web"):
        assert client.get(code).status_code == 200
        takeover.take_over(owner, work.task)

    # The task's own job is on another machine than its checkout, which alone has the new test.
    one_is_up = True
    Job.objects.filter(kind="task").update(machine="two")
    work_on("two")
    assert not work.task.handed_commit and "worker one" in Job.objects.get(kind="task").waiting_for
    work_on("one")
    with on("web"):
        assert client.get(code, {"ref": work.task.handed_commit[:10], "path": "tests/test_many.py"}).status_code == 200
        takeover.hand_back(owner, work.task)
    work_on("one")
    decisions.decide(owner, work.card("question"), approve=True)

    one_is_up = False
    work_on("two")
    assert "to come back" in work.waiting_for and Checkout.objects.get().machine == "one"
    last_seen("one", hours=1)
    skip_timers()
    with on("two"):
        drain()
        assert "checkout was lost" in scripts.seen("dev")[-1].text
        work.deliver()
    assert repos.git(store, "ls-tree", "--name-only", "main", "lost.txt", "tests/test_many.py") == "tests/test_many.py"

    with on("web"):
        assert client.get(code, {"path": "tests/test_many.py"}).status_code == 200
        store.rename(store.with_name("away.git"))
        Repository.objects.update(fetched="what another machine has seen")
        assert client.get(code).status_code == 200


def test_a_backup_names_the_checkouts_that_it_could_not_store(on, start, monkeypatch):
    with on("one"):
        start([shop.FIX, ASK])
        start([shop.terminal("git init -q nested && touch nested/file"), ASK], title="Nest a repository")
        [refused] = checkout_backup.store_all()
    assert "nested repository" in refused.not_stored and Checkout.objects.exclude(pk=refused.pk).get().snapshot

    def work_elsewhere(seconds):
        with on("one"):
            Worker(send=lambda job, fence, kind: Worker(print).perform(job, fence)).dispatch()

    monkeypatch.setattr(checkout_backup, "time", SimpleNamespace(sleep=work_elsewhere))
    with on("web"):
        last_seen("one", seconds=-3600)
        assert list(checkout_backup.store_all()) == [refused]
        last_seen("one", seconds=60)
        assert [one.not_stored for one in checkout_backup.store_all()] == [checkout_backup.AWAY] * 2
    assert not Job.objects.open().filter(kind=checkout_backup.KIND)


def test_a_web_server_without_a_worker_says_where_agents_work(owner, client):
    client.force_login(owner)
    last_seen("one", seconds=-3600)
    assert "On the workers" in client.get(reverse("sandbox-settings")).text
    assert "on one machine" in client.post(reverse("tour"), headers={"HX-Request": "true"}).text
