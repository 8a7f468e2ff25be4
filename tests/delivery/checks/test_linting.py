import pytest

from apps.analysis.inspection import linter_detection
from apps.delivery.commands import check_settings
from apps.repos.mirror import Mirror
from tests.support import repos, shop
from tests.support.model import together
from tests.support.shop import DONE, terminal, write

# As a pre-commit hook does, it fails when it has fixed something.
TRIM = """! grep -q ' $' {files} || { sed -i 's/ *$//' {files}; exit 1; }"""
NO_TODO = "! grep -Hn TODO {files}"
HOOK = '. "$(dirname "$0")/_/husky.sh"\ngit diff --cached --name-only | xargs sed -i s/colour/color/\n'
OLD = {"log.txt": "first \n", "old.txt": "old colour \n", "todo.txt": "TODO\n", ".husky/pre-commit": HOOK}


@pytest.fixture
def store(tmp_path):
    return repos.bare(tmp_path / "store.git", shop.FILES | OLD)


@pytest.fixture
def linted(owner, adopted, go_on, without_suite):
    def run(dev, *linters, **rules):
        entries = [{"paths": ["*.txt"], "command": command} for command in linters]
        check_settings.configure(owner, adopted, linters=entries or None, **rules)
        return go_on(dev)

    return run


def committed(work, path):
    return Mirror.of(work.task.project_id).read(work.round.commit, path).decode()


def test_fixes_are_kept_and_a_failure_costs_no_round(linted, scripts):
    dev = [together(write("-a b.txt", "TODO  \n"), DONE), together(terminal("sed -i s/TODO/done/ ./-a*"), DONE)]
    work = linted(dev, TRIM, NO_TODO, "absent-linter {files}")
    assert "-a b.txt:1:TODO" in scripts.seen("dev")[1].results[-1] and work.card("pr_open")
    assert (work.round.number, work.task.failed_rounds) == (1, 0)
    assert (committed(work, "-a b.txt"), committed(work, "old.txt")) == ("done\n", OLD["old.txt"])
    assert [one["outcome"] for one in work.round.linters] == ["passed", "passed", "not_installed"]
    assert f"The linter `{NO_TODO}` passed" in scripts.seen("qa")[0].text
    assert work.round.warnings == ["Not run, because it is not installed: absent-linter {files}"]


@pytest.mark.parametrize(("added", "times_told"), [("fine", 0), ("TODO more", 1)])
def test_what_fails_on_the_base_too_does_not_trap_the_agent(linted, scripts, added, times_told):
    work = linted([together(terminal(f"sed -i '1i {added}' todo.txt"), DONE), DONE], NO_TODO)
    assert scripts.seen("dev")[-1].text.count("It fails without your change too") == times_told
    assert "Fails, as on the base" in work.round.warnings[0] and work.card("pr_open")
    assert "todo.txt:2:TODO" in scripts.seen("qa")[0].text.partition("fails on the base too")[2]


def test_fixes_outside_the_change_and_against_a_rule_are_undone(linted):
    dev = [together(terminal("echo 'new ' > new.txt; echo second >> log.txt"), DONE)]
    work = linted(dev, "sed -i 's/ *$//' *.txt", append_only=["log.txt"])
    kept = [committed(work, f"{name}.txt") for name in ("new", "old", "log")]
    assert kept == ["new\n", OLD["old.txt"], "first \nsecond\n"]


def test_a_husky_hook_is_detected_and_finds_the_changed_files_staged(linted):
    work = linted([together(terminal("echo colour > new.txt; git add -A; git commit -qm Mine"), DONE)])
    assert (committed(work, "new.txt"), committed(work, "old.txt")) == ("color\n", OLD["old.txt"])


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
