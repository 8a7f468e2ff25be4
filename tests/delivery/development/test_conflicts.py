"""Each kind of conflict is named to the agent, and what its resolution drops is told to the reviewers."""

import shutil
from pathlib import Path

import pytest

from apps.actions.templatetags.cards import render_card
from apps.delivery.checks.catalogue.conflicts import warnings
from apps.delivery.commands import reviews
from apps.delivery.development import conflicts, round_diff
from apps.delivery.models import Change, Round
from apps.delivery.publishing import host_report
from apps.delivery.state import feedback
from apps.repos.mirror import Mirror
from tests.support import repos
from tests.support.model import together
from tests.support.repos import commit, git
from tests.support.shop import DONE, terminal, write
from tests.support.states import stored

TEXT = "".join(f"line {number}\n" for number in range(12))
PNG = b"\x89PNG\0\0\0"
FIVE = {side: TEXT.replace("line 5", side) for side in ("ours", "theirs", "ours and theirs")}
KINDS = {
    "text": ("text", {"f": TEXT}, {"f": FIVE["ours"]}, {"f": FIVE["theirs"]}),
    "removed lines": ("text", {"f": TEXT}, {"f": FIVE["ours"]}, {"f": TEXT.replace("line 5\n", "")}),
    "both added": ("text", {}, {"f": "ours\n"}, {"f": "theirs\n"}),
    "binary": ("binary", {"f": PNG}, {"f": PNG + b"ours"}, {"f": PNG + b"theirs"}),
    "they deleted": ("modify/delete", {"f": TEXT}, {"f": FIVE["ours"]}, {}),
    "we deleted": ("modify/delete", {"f": TEXT}, {}, {"f": FIVE["theirs"]}),
    "both renamed": ("rename", {"f": TEXT}, {"ours": TEXT}, {"theirs": TEXT}),
    "renamed, they deleted": ("rename", {"f": TEXT}, {"g": TEXT}, {}),
    "deleted, they renamed": ("rename", {"f": TEXT}, {}, {"g": TEXT}),
    "their folder": ("file/directory", {}, {"f": "ours"}, {"f/g": "theirs"}),
    "their file": ("file/directory", {}, {"f/g": "ours"}, {"f": "theirs"}),
    "links": ("symlink", {"f": Path("a")}, {"f": Path("ours")}, {"f": Path("theirs")}),
    "their link": ("symlink", {"f": TEXT}, {"f": FIVE["ours"]}, {"f": Path("theirs")}),
    "our link": ("symlink", {"f": TEXT}, {"f": Path("ours")}, {"f": FIVE["theirs"]}),
    "submodule": ("submodule", {"f": ("160000", "1" * 40)}, {"f": ("160000", "2" * 40)}, {"f": ("160000", "3" * 40)}),
    "mode": ("mode", {}, {"f": ""}, {"f": ("100755", "e69de29bb2d1d6434b8b29ae775ad8c2e48c5391")}),
}


@pytest.fixture
def snapshot(mirror, tmp_path):
    """Makes a commit with just these files. A pair is a mode and an object's id."""

    made = {}

    def once(files, *parents):
        if (key := repr((files, parents))) not in made:
            made[key] = make(files, *parents)
        return made[key]

    def make(files, *parents):
        shutil.rmtree(folder := tmp_path / "files", ignore_errors=True)
        repos.write(folder, {"same": "", **{name: one for name, one in files.items() if not isinstance(one, tuple)}})
        (index := tmp_path / "index").unlink(missing_ok=True)
        own = {"env": {"GIT_INDEX_FILE": str(index), "GIT_WORK_TREE": str(folder)}}
        mirror.git("add", "--all", **own)
        for name, one in files.items():
            if isinstance(one, tuple):
                mirror.git("update-index", "--add", "--cacheinfo", *one, name, **own)
        return mirror.commit(mirror.git("write-tree", **own).text, parents, author="dev", message="Files")

    return once


@pytest.fixture
def merged(mirror, snapshot):
    """Gives what the agent is told of a merge, and a function that gives the warnings for a resolution."""

    def merge(base, ours, theirs, source="topic"):
        base, change = snapshot(base), Change(branch="topic")
        ours, theirs = snapshot(ours, base), snapshot(theirs, base)
        told = feedback.word("conflicts", conflicts=conflicts.remember(change, mirror, ours, theirs, source=source))
        start = base if source == "topic" else theirs
        return told, lambda files: warnings(change, Round(base=start, commit=snapshot(files)), mirror)

    return merge


@pytest.mark.parametrize("case", KINDS)
def test_each_kind_is_named_and_only_dropping_their_side_warns(merged, case):
    kind, base, ours, theirs = KINDS[case]
    for source, whose in (("topic", "what was pushed to topic"), ("main", "a change from main")):
        told, warnings = merged(base, ours, theirs, source)
        assert f" ({kind}): " in told
        assert [one.partition(": ")[0] for one in warnings(ours)] == [f"It drops {whose}"]
        assert warnings(theirs) == []


def test_keeping_both_sides_is_no_drop_but_overwriting_a_clean_merge_is(merged):
    _, warnings = merged({"f": TEXT, "g": TEXT}, {"f": FIVE["ours"], "g": TEXT}, dict.fromkeys("fg", FIVE["theirs"]))
    for both in (FIVE["ours and theirs"], TEXT.replace("line 5", "ours\ntheirs")):
        assert warnings({"f": both, "g": FIVE["theirs"]}) == []
    assert warnings({"f": both, "g": TEXT}) == [
        "It drops what was pushed to topic: g (their edit at line 6 is undone)."
    ]


def test_a_file_that_git_set_aside_is_named_and_may_not_stay_unnoticed(merged):
    told, warnings = merged({}, {"f": "ours"}, {"f/g": "theirs"})
    aside = told.partition("set aside as ")[2].partition(",")[0]
    assert warnings({aside: "ours", "f/g": "theirs"}) == [f"It keeps what git set aside in a conflict: {aside}."]


def draws(picture):
    return together(terminal(rf"printf '{picture}\0' > logo.png"), DONE)


@stored
def drawn(start, store):
    commit(store, {"logo.png": PNG})
    return start([draws("agent"), DONE], test_command="")


@pytest.mark.parametrize("event", ["push", "moved", "rewritten"])
def test_a_dropped_picture_reaches_qa_the_card_and_the_pull_request(drawn, store, scripts, owner, event):
    work = drawn
    if event == "rewritten":
        git(store, "update-ref", "refs/heads/main", "main~")
    else:
        work.approve("pr_open")
    commit(store, {"logo.png": PNG + b"person"}, branch=work.task.change.branch if event == "push" else None)
    if event == "push":
        scripts.set(dev=[draws("again"), DONE])
        work.do(reviews.request_changes, None, "Draw another logo.")
    else:
        work.approve("git_merge" if event == "moved" else "pr_open")
    assert "- logo.png (binary): both sides changed it." in scripts.seen("dev")[-1].messages[-1]["content"]
    card = render_card(owner, work.card("pr_open" if event == "rewritten" else "git_merge"))
    for shown in (scripts.seen("qa")[-1].text, card, host_report.body(work.task, work.round)):
        assert "logo.png (their version is replaced)" in shown


def test_since_the_last_review_shows_only_what_the_agent_did_since(untested, scripts, store, client, owner):
    work = untested
    scripts.set(dev=[together(write("B", "b\n"), DONE), DONE, together(write("NOTE", "agent\nperson\nboth\n"), DONE)])
    work.approve("pr_open")
    work.do(reviews.request_changes, None, "Add B.")
    work.do(reviews.request_changes, None, "Are you sure?")
    client.force_login(owner)
    reviewed, url = work.round, f"/tasks/{work.pk}/diff/"
    assert client.get(url).context["comparison"].last_review.text == "Are you sure?"
    assert "No file changed since that review" in client.get(url, {"since": reviewed.commit}).text

    commit(store, {"NOTE": "person\n", "C": "person\n"})
    work.approve("git_merge")
    [file] = round_diff.diff(Mirror.of(work.task.project_id), work.round, reviewed)
    assert (file.path, [line.text for line in file.added]) == ("NOTE", ["both"])
    assert client.get(url, {"since": reviewed.commit}).context["comparison"].diffs == [file]
    assert reviews.comment(owner, work.task, path="NOTE", line=3, text="Why?", since=reviewed.commit).quote == "both"
