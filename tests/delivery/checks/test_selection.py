import pytest

from apps.analysis.globs import PathCommand
from apps.analysis.inspection import suite_detection
from apps.delivery.checks import tests_by_path
from apps.delivery.models.checks import CheckSettings
from tests.support import repos

NODE = '{"scripts": {"test": "node --test"}}'
ROUTES = [PathCommand(["api/**", "schema/**"], "api"), PathCommand(["web/**", "schema/**"], "web")]


@pytest.mark.parametrize(
    ("whole", "paths", "expected"),
    [
        ("all", ["api/a.py"], "api"),
        ("all", ["web/a.js", "README.md"], "web"),
        ("all", ["schema/a.json"], "(api) && (web)"),
        ("all", ["README.md"], "all"),
        ("all", ["web/a.js", "Makefile"], "(all) && (web)"),
        ("(api) && (web)", ["web/a.js", "Makefile"], "(api) && (web)"),
        ("", ["Makefile"], "(api) && (web)"),
    ],
)
def test_the_changed_paths_choose_the_command(whole, paths, expected):
    assert tests_by_path.choose(ROUTES, whole, paths) == expected


@pytest.mark.parametrize(
    ("files", "folders"),
    [
        ({"api/go.mod": "", "web/package.json": NODE}, ["api", "web"]),
        ({"go.mod": "", "web/package.json": NODE, "web/sub/package.json": NODE}, ["web"]),
        ({"services/a/go.mod": "", "services/b/go.mod": "", "tests/fixture/go.mod": ""}, ["services/a", "services/b"]),
        ({"package.json": '{"workspaces": ["packages/*"]}', "packages/a/package.json": NODE}, []),
    ],
)
def test_projects_in_subfolders_are_detected_unless_they_share_a_workspace(files, folders):
    assert list(suite_detection.separate_projects(list(files), lambda path: files[path].encode())) == folders


def test_detected_globs_count_both_names_of_a_rename_and_yield_to_a_given_command(origin, mirror):
    base = repos.commit(origin, {"api/go.mod": "", "api/a.txt": "a\n", "web/package.json": NODE, "job/go.mod": ""})
    commit = repos.commit(origin, {"api/a.txt": None, "web/a.txt": "a\n"})
    api, job, web = "(cd ./api && go test ./...)", "(cd ./job && go test ./...)", "(cd ./web && npm test)"
    assert tests_by_path.command_for(mirror.project_id, f"{api} && {job} && {web}", base, commit) == f"{api} && {web}"
    assert tests_by_path.command_for(mirror.project_id, "make check", base, commit) == "make check"


def test_the_evidence_runs_the_command_of_the_changed_paths(adopted, submit_files):
    routes = [{"paths": ["web/**"], "command": "echo web"}, {"paths": ["store/**"], "command": "false"}]
    CheckSettings.objects.update(tests_by_path=routes)
    work = submit_files({"web/app.txt": "x"})
    assert (work.round.tests.output, work.round.base_tests.command) == ("web\n", "echo web") and work.card("pr_open")
