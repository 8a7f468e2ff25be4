from apps.analysis.inspection.sensitive import conflict_markers, instructions, workflows
from tests.analysis.inspection.commits import commit


def added(*paths):
    return commit(dict.fromkeys(paths, "a"))[0]


def test_ci_configuration_is_known_in_any_letter_case():
    paths = [
        *(".github/workflows/a.yml", ".GitHub/Workflows/a.YML", ".github/actions/a/run.sh", ".github", "a/action.yml"),
        *(".gitlab-ci.yml", "ci/a.gitlab-ci.yml", ".gitlab/ci/a.yml", ".gitea/workflows/a", ".forgejo/workflows/a"),
        *(".circleci/config.yml", "Jenkinsfile", ".travis.yml", "azure-pipelines.yml", ".woodpecker/a.yml"),
    ]
    assert workflows(added(*paths)) == sorted(paths)
    assert workflows(added(".github/CODEOWNERS", "app/workflows/a.yml", "transaction.yml", ".gitignore")) == []


def test_renaming_or_deleting_a_workflow_counts():
    before = {".github/workflows/a.yml": "a", ".gitlab-ci.yml": "b"}
    files, _ = commit({"a.yml": "a"}, before, {"a.yml": ".github/workflows/a.yml"})
    assert workflows(files) == list(before)


def test_instructions_count_at_any_depth():
    assert instructions(added("AGENTS.md", "a/b/claude.md", "USER_AGENTS.md")) == ["AGENTS.md", "a/b/claude.md"]


def test_conflict_markers_count_on_added_lines_and_headings_do_not():
    conflict = f"{'<' * 7} {'a' * 40}\r\na\r\n{'=' * 7}\r\nb\r\n{'>' * 7} {'b' * 40}\r\n"
    manual = f"Install\n=======\n{'<' * 7} HEAD"
    after = {"a.py": conflict, "half.py": f"{'>' * 7} {'b' * 40}", "a.rst": manual, "old": conflict + "c"}
    assert conflict_markers(commit(after, {"old": conflict})[0]) == ["a.py", "half.py"]
