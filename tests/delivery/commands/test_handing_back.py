import subprocess

from apps.delivery.commands import takeover
from tests.delivery.commands.test_people import fetch_command, fetched
from tests.support.model import call, together
from tests.support.repos import commit, git
from tests.support.shop import write
from tests.support.waiting import drain

STUCK = call("report_blocked", reason="Stuck.")


def test_handing_back_nothing_says_so_and_a_second_take_over_builds_on_the_first(
    go_on, store, site, tmp_path, client, owner
):
    work = go_on([together(write("NOTE", text), STUCK) for text in ("one\n", "two\n")], test_command="")
    work.do(takeover.take_over)
    commit(clone := fetched(work, store, site, tmp_path), {"MINE": "not pushed"})
    client.force_login(owner)
    assert "Nothing new was pushed" in client.post(f"/tasks/{work.pk}/hand-back/", follow=True).text
    assert "nothing new pushed" in work.events("handed_back")[0].sentence("owner")
    drain()
    work.do(takeover.take_over)
    subprocess.run(fetch_command(work, site), shell=True, cwd=clone, check=True)
    git(clone, "push", "-q", "origin", "HEAD")
    work.do(takeover.hand_back)
    work.deliver()
    assert git(store, "show", "main:NOTE", "main:MINE") == "two\nnot pushed"
