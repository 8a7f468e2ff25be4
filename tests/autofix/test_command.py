import json

import pytest

from tests.autofix.conftest import CHECK, FILES
from tests.support import repos
from tests.support.instance import Instance


def test_a_blank_check_is_wrong_input_and_starts_nothing(tmp_path):
    done = Instance(tmp_path / "home").run("autofix", "--repo", tmp_path, "--check", " ", "--json")
    assert (done.returncode, done.stdout) == (2, "") and "The check is blank" in done.stderr


@pytest.mark.slow
def test_with_no_model_it_exits_3_and_still_leaves_a_report(tmp_path, migrated):
    repo = repos.working_copy(tmp_path / "manual", FILES)
    with Instance(migrated) as brabo:
        done = brabo.run("autofix", "--repo", repo, "--check", CHECK, "--json")
    report = json.loads(done.stdout)
    assert (done.returncode, report["outcome"], report["agent_ran"]) == (3, "unavailable", False)
    assert report["invoked_from"] == "brabo autofix" and "No model is connected" in done.stderr
