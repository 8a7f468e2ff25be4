import pytest

from apps.analysis.inspection import linter_detection
from apps.delivery.commands import check_settings
from apps.repos.mirror import Mirror
from tests.support import repos
from tests.support.shop import DONE, terminal, write

# As a pre-commit hook does, it fails when it has fixed something.
TRIM = """! grep -q ' $' {files} || { sed -i 's/ *$//' {files}; exit 1; }"""
NO_TODO = "! grep -Hn TODO {files}"


@pytest.fixture
def linted(owner, adopted, start):
    def run(dev, *linters, **rules):
        entries = [{"paths": ["*.txt"], "command": command} for command in linters]
        check_settings.configure(owner, adopted, linters=entries or None, **rules)
        return start(dev, test_command="true")

    return run


def committed(work, path):
    return Mirror.of(work.task.project_id).read(work.round.commit, path).decode()


def test_fixes_are_kept_and_a_failure_costs_no_round(linted, store, scripts):
    repos.commit(store, {"old.txt": "untouched \n"})
    dev = [write("-a b.txt", "TODO  \n"), DONE, terminal("sed -i s/TODO/done/ ./-a*"), DONE]
    work = linted(dev, TRIM, NO_TODO, "absent-linter {files}")
    assert "-a b.txt:1:TODO" in scripts.seen("dev")[2].results[-1] and work.card("pr_open")
    assert (work.round.number, work.task.failed_rounds) == (1, 0)
    assert (committed(work, "-a b.txt"), committed(work, "old.txt")) == ("done\n", "untouched \n")
    assert [one["outcome"] for one in work.round.linters] == ["passed", "passed", "not_installed"]
    assert work.round.warnings == ["Not run, because it is not installed: absent-linter {files}"]


@pytest.mark.parametrize(("added", "times_told"), [("fine", 0), ("TODO more", 1)])
def test_what_fails_on_the_base_too_does_not_trap_the_agent(linted, store, scripts, added, times_told):
    repos.commit(store, {"old.txt": "TODO\n"})
    work = linted([terminal(f"sed -i '1i {added}' old.txt"), DONE], NO_TODO)
    assert scripts.seen("dev")[-1].text.count("It fails without your change too") == times_told
    assert "Fails, as on the base" in work.round.warnings[0] and work.card("pr_open")


def test_fixes_outside_the_change_and_against_a_rule_are_undone(linted, store):
    repos.commit(store, {"old.txt": "old \n", "log.txt": "first \n"})
    dev = [terminal("echo 'new ' > new.txt; echo second >> log.txt"), DONE]
    work = linted(dev, "sed -i 's/ *$//' *.txt", append_only=["log.txt"])
    assert [committed(work, f"{name}.txt") for name in ("new", "old", "log")] == ["new\n", "old \n", "first \nsecond\n"]


def test_a_husky_hook_is_detected_and_finds_the_changed_files_staged(linted, store):
    hook = '. "$(dirname "$0")/_/husky.sh"\ngit diff --cached --name-only | xargs sed -i s/colour/color/\n'
    repos.commit(store, {".husky/pre-commit": hook, "old.txt": "colour\n"})
    work = linted([terminal("echo colour > new.txt; git add -A; git commit -qm Mine"), DONE])
    assert (committed(work, "new.txt"), committed(work, "old.txt")) == ("color\n", "colour\n")


def found(files):
    return [str(one) for one in linter_detection.linters(list(files), lambda path: files[path].encode())]


@pytest.mark.parametrize(
    ("files", "tools"),
    [
        ({"pyproject.toml": "[tool.ruff]"}, ["ruff check"]),
        ({"ruff.toml": "", "Makefile": "lint:\n\truff format --check"}, ["ruff check", "ruff format"]),
        ({"pyproject.toml": "[tool.black]\n[tool.isort]", "setup.cfg": "[flake8]"}, ["isort", "black", "flake8"]),
        ({"package.json": "{}", ".prettierrc": "", "eslint.config.js": ""}, ["eslint", "prettier"]),
        ({"package.json": '{"lint-staged": {}}', ".prettierrc": ""}, ["lint-staged"]),
        ({"package.json": '{"lint-staged": {}}', ".husky/pre-commit": "npx lint-staged"}, ["sh -e .husky"]),
        ({"Cargo.toml": "", "a/Cargo.toml": "", ".pre-commit-config.yaml": ""}, ["cargo fmt", "pre-commit run"]),
        ({"api/go.mod": ""}, ["api/**/*.go: cd ./api && gofmt -w {files}"]),
        ({"pyproject.toml": "broken [", "package.json": "{"}, []),
    ],
)
def test_linters_are_detected_where_they_are_in_use(files, tools):
    assert all(tool in line for tool, line in zip(tools, found(files), strict=True))
