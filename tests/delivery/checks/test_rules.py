from pathlib import Path

import pytest

from apps.delivery.checks.catalogue import rules
from apps.delivery.commands import reviews
from apps.delivery.models.checks import CheckSettings
from apps.repos import diffs
from tests.support import repos
from tests.support.model import together
from tests.support.shop import DONE, terminal

LOG = "first\nsecond\nthird\n"
KEPT = {
    "appended": (LOG, LOG + "fourth\n"),
    "two-appends-merged": (LOG + "theirs\n", LOG + "ours\ntheirs\n"),
    "no-last-newline": (LOG.strip(), LOG + "fourth"),
    "saved-on-windows": (LOG, "\ufeff" + LOG.replace("\n", "\r\n") + "fourth\r\n"),
    "utf-16": (LOG.encode("utf-16"), (LOG + "fourth\n").encode("utf-16")),
    "saved-by-powershell": (LOG, (LOG + "fourth\n").encode("utf-16")),
    "was-empty": ("", "first\n"),
}
LOST = {
    "removed": (LOG, "first\nthird\n", "line 2"),
    "edited": (LOG, LOG.replace("third", "3rd"), "line 3"),
    "glued-on": (LOG.strip(), LOG.strip() + "fourth\n", "line 3"),
    "reordered": (LOG, "second\nfirst\nthird\n", "line 2"),
    "one-of-two-alike": ("paid\npaid\n", "paid\n", "line 2"),
    "crlf": (LOG.replace("\n", "\r\n"), "first\r\nthird\r\n", "line 2"),
    "latin-1": (b"caf\xe9\n", b"caf\xe8\n", "line 1"),
    "odd\nname/x": (LOG, "", "line 1"),
    "deleted": ("gone\n", None, "deleted"),
}


def test_an_append_only_file_may_gain_lines_and_never_lose_one(origin, mirror):
    cases = KEPT | LOST
    moving = {"logs/rotated": "rotated\n", "logs/escaped": "escaped\n", "logs/linked": "linked\n", "free": LOG}
    base = repos.commit(origin, {f"logs/{name}": case[0] for name, case in cases.items()} | moving)
    moved = dict.fromkeys(moving) | {"logs/rotated.1": "rotated\n", "escaped": "escaped\n", "logs/new": "new\n"}
    repos.commit(origin, {f"logs/{name}": case[1] for name, case in cases.items()} | moved)
    commit = repos.commit(origin, {"logs/linked": Path("../copy"), "copy": "linked\n"})
    found = rules.shortened(mirror, base, commit, ["logs/**"], diffs.diff(mirror, base, commit))
    said = {one.path.removeprefix("logs/"): one.message for one in found}
    expected = {name: case[2] for name, case in LOST.items()} | {"escaped": "moved to escaped", "linked": "a link"}
    assert said.keys() == expected.keys() and all(expected[name] in said[name] for name in said), said


def test_a_protected_path_counts_when_added_deleted_or_renamed(origin, mirror):
    base = repos.commit(origin, {"ci/allow.txt": "a\n", "ci/gone.txt": "b\n", "loose.txt": "c\n", "ci/same": "d\n"})
    after = {"ci/allow.txt": None, "allow.txt": "a\n", "ci/gone.txt": None, "loose.txt": None, "ci/tight.txt": "c\n"}
    files = diffs.diff(mirror, base, repos.commit(origin, after | {"a/b.lock": "", "shop.py": ""}))
    touched = rules.protected_changes(["ci/", "*.{lock,sum}"], files)
    assert touched == ["a/b.lock", "ci/allow.txt", "ci/gone.txt", "ci/tight.txt"]


@pytest.fixture
def ruled(adopted, store, without_suite):
    repos.commit(store, {"LEDGER": LOG, "allowed.txt": "one\n"})
    settings = {"append_only": ["LEDGER"], "protected": ["allowed.txt"]}
    CheckSettings.objects.update(required_commands=["! grep -n TODO LEDGER"], **settings)
    return CheckSettings.of(adopted.pk)


def test_an_append_only_file_that_lost_a_line_is_caught_before_qa_and_a_healthy_change_passes(ruled, start, scripts):
    lose, mend = terminal("sed -i /second/d LEDGER; echo TODO >> LEDGER"), terminal("git checkout .; echo 4 >> LEDGER")
    work = start([together(lose, DONE), together(mend, DONE)])
    first, second = work.task.change.rounds.all()
    told = scripts.seen("dev")[1].messages[-1]["content"]
    assert "LEDGER: This file is append-only, and its line 2" in told and "3:TODO" in told
    assert [(one.gate, one.approved) for one in first.verdicts.all()] == [("rules", False), ("secops", True)]
    assert [one.gate for one in second.verdicts.filter(approved=True)] == ["rules", "secops", "qa"]
    assert work.card("pr_open") and len(scripts.seen("qa")) == 1
    assert [one.rule for one in first.verdicts.get(gate="rules").findings.order_by("pk")] == [
        "must pass",
        "append-only",
    ]


def test_only_a_persons_waiver_lets_a_protected_path_change(go_on, without_suite):
    CheckSettings.objects.update(protected=["README.md"])
    work = go_on([together(terminal("echo two >> README.md"), DONE), DONE])
    assert "README.md: This path is protected" in work.failure[1]
    work.do(reviews.waive, work.round.verdicts.get(gate="rules").findings.get(), "It is meant to grow here.")
    assert work.card("pr_open") and work.round.number == 3
