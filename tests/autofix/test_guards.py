import pytest

from apps.actions.policy import Settings, judge
from apps.analysis import globs
from apps.autofix import protected_paths
from apps.core.refusals import Refusal
from apps.delivery.kinds import GitMerge, PrOpen
from apps.projects import agent_roles
from apps.sandbox.kinds import Terminal

DENIED = [
    "git add -A",
    "git add .",
    "git add ./",
    "git add -u",
    "git add --all",
    "git add -vA docs",
    "git -C docs add -- .",
    "cd docs && git add . && git status",
    "bash -c 'git add -A'",
    "git commit --no-verify -m x",
    "git commit -n -m x",
    "git commit -nm x",
    "git push",
    "git push --force origin main",
    "git merge main",
    "git rebase -i HEAD~2",
    "git reset --hard",
    "git reset HEAD~1 --hard",
    "git checkout --ours docs/x.md",
]
ALLOWED = [
    "git add docs/x.md",
    "git add .gitignore",
    'git commit -m "Drop -n and --no-verify, then git push"',
    "git commit -m -n",
    "git status",
    "git diff -u",
    "git log -n 3 --merges",
    "git merge-base main HEAD",
    "git reset docs/x.md",
    "git checkout -- docs/x.md",
    'grep "add -A" f',
    "$PYTHON check.py",
]


def verdict(proposal, **settings):
    return judge(proposal, Settings(role_rules=agent_roles.named("autofix").rules, **settings)).verdict


@pytest.mark.parametrize("command", DENIED)
def test_its_rules_deny_by_subcommand_and_arguments_whatever_the_project_allows(command):
    assert verdict(Terminal(command=command), project_rules={"allow": ["Terminal()"]}) == "deny"


@pytest.mark.parametrize("command", ALLOWED)
def test_its_rules_let_everyday_commands_through(command):
    assert verdict(Terminal(command=command)) == "allow"


def test_its_rules_bind_no_other_role():
    assert judge(Terminal(command="git add -A"), Settings()).verdict == "allow"


def test_it_opens_a_pull_request_unasked_but_lifts_no_rule_or_ceiling():
    about = {"round": 1, "commit": "c", "branch": "b", "target": "main", "red": False}
    opening = PrOpen(**about, workflows=[], instructions=[])
    assert verdict(opening, autonomy="supervised") == "allow"
    assert verdict(opening, project_rules={"ask": ["PrOpen()"]}) == "ask"
    assert verdict(PrOpen(**about, workflows=["ci.yml"], instructions=[])) == "ask"
    assert verdict(GitMerge(**about), autonomy="autonomous") == "ask"


FILES = {
    "ci/lint.sh": "ruff check src\npython3 src/app.py\n",
    "ci/audit": "#!/bin/sh\nmake audit\n",
    **dict.fromkeys(["ci/a {1,2}.py", "src/app.py", "README.md", "Makefile", "ruff.toml", "rules.yml"], ""),
    **dict.fromkeys(["tests/test_app.py", "package.json"], ""),
}


@pytest.mark.parametrize(
    ("check", "own"),
    [
        ("bash -eo pipefail ci/lint.sh README.md", ["ci/lint.sh", "ruff.toml"]),
        ("cd ci && timeout 60 ./audit", ["ci/audit", "Makefile"]),
        ("uv run python3 'ci/a {1,2}.py' src/app.py", ["ci/a {1,2}.py"]),
        ("python -m src.app --check", ["src/app.py"]),
        ("yamllint --config-file=rules.yml README.md", ["rules.yml"]),
        ("python3 -m pytest -q", ["tests/test_app.py"]),
        ("npm test", ["tests/test_app.py", "package.json"]),
        ("uv run src/app.py", ["src/app.py"]),
        ("deno run --allow-read src/app.py", ["src/app.py"]),
        ("uv run manage.py test", ["tests/test_app.py"]),
        ("./gradlew test", ["tests/test_app.py"]),
        ("coverage run -m pytest", ["tests/test_app.py"]),
        ("node --test", ["tests/test_app.py"]),
        ("black --check src test && yarn ruff test && pip install pytest", ["ruff.toml", "package.json"]),
        ("npm --prefix web test", ["tests/test_app.py", "package.json"]),
        ("make lint test", ["Makefile", "tests/test_app.py"]),
        ("npx playwright test", ["tests/test_app.py"]),
        ("php artisan test", ["tests/test_app.py"]),
        ("npx eslint test", []),
        ("pnpm ruff", ["ruff.toml", "package.json"]),
        ("ruff check test && grep -r x test", ["ruff.toml"]),
        ("test -f README.md && grep -c x src/app.py", []),
    ],
)
def test_the_checks_own_files_are_protected_and_what_it_checks_is_not(check, own):
    assert globs.matching(protected_paths.own_files(check, FILES, lambda path: FILES[path].encode()), FILES) == own


def test_a_path_is_protected_however_it_is_typed():
    typed = ["./a.txt", "/srv/repo/b/c.txt", " d/** \r\n\r\n*.lock\r\n", "d/**"]
    assert protected_paths.checked(typed, "/srv/repo") == ["/a.txt", "/b/c.txt", "d/**", "*.lock"]


@pytest.mark.parametrize("glob", ["!keep.txt", "../other", r"docs\list.txt", "a\0b", "x" * 501])
def test_a_glob_that_would_protect_nothing_is_refused(glob):
    with pytest.raises(Refusal) as refused:
        protected_paths.checked([glob], "/srv/repo")
    assert refused.value.field == "protect"
