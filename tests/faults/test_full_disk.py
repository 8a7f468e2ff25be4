"""A full disk holds work up and says so, and the work goes on when there is room."""

import subprocess
import sys

import pytest
from django.db import connection

from apps.actions import decisions
from apps.core import conda, disk
from apps.core.failures import InfraFailure
from apps.delivery.commands import tasks
from apps.delivery.models import Suite
from apps.repos.mirror import Mirror
from apps.sandbox.egress import trusted_commands
from brabo import ROOT
from brabo.embedded.servers import BUBBLEWRAP
from tests.support import shop
from tests.support.model import together
from tests.support.waiting import drain, skip_timers


def test_work_waits_for_room_at_each_stage_and_nothing_is_held_against_it(start, scripts, owner):
    def fill():
        full.setattr(disk, "RESERVE_BYTES", 10**18)

    def wait_and_free():
        assert work.task.status != "blocked" and "is full. Free some space" in work.waiting_for
        full.undo()
        skip_timers()
        drain()

    def run_out_of_room(box, command, *arguments, **options):
        fill()
        return box.run("false")

    def fetch_in_vain(mirror):
        raise InfraFailure("git could not write.")

    full = pytest.MonkeyPatch()
    work = start([together(shop.write("page", "x"), shop.DONE)], test_command="true", go=False)
    try:
        fill()
        drain()
        assert not scripts.requests
        wait_and_free()

        decisions.decide(owner, work.card("pr_open"), approve=True)
        fill()
        full.setattr(Mirror, "fetch", fetch_in_vain)
        drain()
        wait_and_free()

        decisions.decide(owner, work.card("git_merge"), approve=True)
        fill()
        full.setattr(Mirror, "fetch", fetch_in_vain)
        drain()
        wait_and_free()
        assert work.task.status == "merged"

        full.setattr(trusted_commands, "run", run_out_of_room)
        work = start([together(shop.write("other", "x"), shop.DONE)], title="Another")
        assert not Suite.objects.filter(outcome="failed").exists()
        full.undo()
        skip_timers()
        drain()
        assert work.card("pr_open") and (work.round.number, work.round.warnings) == (1, [])
    finally:
        full.undo()


def test_a_request_is_told_that_the_databases_disk_is_full(api, project, monkeypatch):
    def refuse(*arguments, **options):
        with connection.cursor() as cursor:
            cursor.execute("DO $$ BEGIN RAISE disk_full; END $$")

    monkeypatch.setattr(tasks, "create", refuse)
    api.raise_request_exception = False
    answer = api.post(f"/api/v1/projects/{project.pk}/tasks/", {"title": "A page"})
    assert answer.status_code == 507 and answer.json()["detail"].startswith("The disk of Brabo's database is full.")


@pytest.mark.slow
def test_an_instance_on_a_small_disk_that_fills_up_finishes_its_tasks(tmp_path):
    small = [
        "--dev-bind",
        "/",
        "/",
        "--unshare-user",
        "--die-with-parent",
        "--size",
        str(400 << 20),
        "--tmpfs",
        tmp_path / "home",
    ]
    command = [conda.ensure(BUBBLEWRAP, print) / "bin/bwrap", *small, sys.executable, "-m", "tests.faults.small_disk"]
    done = subprocess.run([*command, tmp_path], cwd=ROOT, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr
