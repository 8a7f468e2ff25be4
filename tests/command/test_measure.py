import json

from tests.command.test_run import DONE, WRITE, team
from tests.support.repos import bare


def test_a_running_brabo_is_healthy_and_measures_a_session(running, shared_model, tmp_path):
    shared_model.respond = team(WRITE, DONE)
    repo = bare(tmp_path / "shop.git", {"README.md": "# Shop\n"})
    task = json.loads(running.run("run", "Write a note", "--repo", repo, "--json").stdout)
    figures = json.loads(running.run("measure", task["session"], "--json").stdout)
    assert [(one["name"], one["calls"]) for one in figures["agents"]] == [("dev", 2), ("qa", 1)]
    unknown = running.run("measure", 999_999)
    assert unknown.returncode == 2 and "no session 999999" in unknown.stderr
    health = running.run("health")
    assert health.returncode == 0 and "ok    reconciler" in health.stdout, health.stdout
