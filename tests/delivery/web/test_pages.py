import html
import re
import shutil

import pytest
from django.test import Client

from apps.accounts.models import MemberRole, User
from apps.actions.templatetags.cards import render_card
from apps.delivery.models import Comment, Round, Suite, Task
from apps.delivery.web.pages import checks, diff_layout, highlighting
from apps.repos.mirror import Mirror
from tests.support import repos
from tests.support.model import together
from tests.support.shop import DONE, FIX, HONEST, terminal, unit_test, write

HTMX = {"HX-Request": "true"}


def client_of(user):
    client = Client()
    client.force_login(user)
    return client


def words(markup):
    markup = markup if isinstance(markup, str) else markup.text
    return " ".join(html.unescape(re.sub(r"<[^>]*>", "", markup)).split())


@pytest.fixture
def with_diff(start, store):
    """A task whose commit holds these files, made with no agent. Gives the URL of its diff."""

    def hand_in(before, after):
        work = start(go=False)
        base, commit = repos.commit(store, before), repos.commit(store, after)
        Mirror.of(work.task.project_id).fetch()
        Round.objects.create(change=work.task.change, number=1, base=base, commit=commit)
        return work, f"/tasks/{work.pk}/diff/"

    return hand_in


def test_each_role_gets_only_its_buttons_and_drafts_are_private(passed, owner, member):
    work = passed
    Task.objects.update(description="Three parcels cost <b>three</b> times as much.")
    url, line = f"/tasks/{work.pk}/", {"path": "store/shipping.py", "text": "Why not a table?"}
    mine, developer, viewer = (
        client_of(user) for user in (owner, member(MemberRole.DEVELOPER), member(MemberRole.VIEWER))
    )
    page = mine.get(url)
    assert "<b>three</b>" in words(page) and "without the change Fail, for a reason that is not known" in words(page)
    ids = re.findall(r' id="([^"]+)"', page.text)
    assert len(ids) == len(set(ids))
    for client, expected in ((mine, 3), (developer, 2), (viewer, 0)):
        page = client.get(url).text
        assert sum(button in page for button in ("data-approve", "Request changes", "Cancel task")) == expected

    assert developer.post(f"{url}comments/new/?line=5", line).status_code == 200
    assert "Why not a table?" in developer.get(f"{url}diff/").text
    assert "Why not a table?" not in mine.get(f"{url}diff/").text + mine.get(f"{url}comments/").text
    mine.post(f"{url}comments/{Comment.objects.get().pk}/remove/")
    assert Comment.objects.exists() and "<button" not in viewer.get(f"{url}diff/").text
    for action in ("comments/new/?line=5", "request-changes/", "retry/", "cancel/"):
        assert viewer.post(url + action, line).status_code == 403
    stranger = client_of(User.objects.create_user("stranger"))
    assert {stranger.get(url + part).status_code for part in ("", "changes/", "diff/", "diff.txt", "comments/")} == {
        404
    }

    for query, cause in (("line=99", "no line 99"), ("line=x", "whole number"), ("line=6&side=old", "no line 6")):
        assert cause in mine.post(f"{url}comments/new/?{query}", line, headers=HTMX).json()["message"]
    assert "Say what should change" in mine.post(f"{url}request-changes/", headers=HTMX).json()["message"]
    assert mine.get(f"{url}diff/?since={'0' * 40}").status_code == 404

    mine.post(f"{url}cancel/")
    page = words(mine.get(url))
    assert "Nothing reached the repository" in page and "Cancel task" not in page and "Request changes" not in page


@pytest.mark.usefixtures("new_tests_checked")
def test_a_red_card_holds_both_outputs_in_few_queries_and_without_git(
    start, store, owner, settings, django_assert_max_num_queries
):
    repos.commit(store, {"tests/test_old.py": unit_test("cost(1)", 1)})
    action = start([together(*HONEST), DONE]).card("pr_open")
    shutil.rmtree(mirrors := settings.BRABO_HOME / "mirrors")
    with django_assert_max_num_queries(11):
        card = render_card(owner, action)
    assert not mirrors.exists() and f"commit={action.payload['commit']}" in card
    assert card.count("490 != 1\n") == 2 and len(re.findall('<details class="check"[^>]* open>', card)) == 2
    assert "New tests without the change Not run It needs a green commit and base." in words(card)


def test_untested_work_says_so_and_a_task_that_waits_names_what_for(untested, start, owner):
    first = untested
    second = start(title="Write a note", after=[first.pk])
    client = client_of(owner)
    assert "Tests Not run There is no test command." in words(client.get(f"/tasks/{first.pk}/"))
    page = client.get(f"/tasks/{second.pk}/changes/", follow=True)
    assert second.waiting_for in words(page) and f'href="/tasks/{first.pk}/"' in page.text


@pytest.mark.parametrize(
    ("tests", "status", "expected"),
    [
        (None, "in_review", ("Not run yet", "")),
        (None, "blocked", ("Not run", "")),
        ({}, "in_review", ("Running", "accent")),
        ({}, "cancelled", ("Not run", "")),
        ({"outcome": "passed", "first_output": ""}, "in_review", ("Flaky", "warning")),
        ({"outcome": "timed_out"}, "in_review", ("Timed out", "bad")),
        ({"outcome": "not_run"}, "blocked", ("Not run", "warning")),
    ],
)
def test_only_a_clean_pass_looks_green(start, tests, status, expected):
    task = start(go=False).task
    round = Round.objects.create(change=task.change, number=1)
    task.status, round.tests = status, None if tests is None else Suite(**tests)
    first, *others = checks.of_round(round)
    assert (first.result, first.tone) == expected
    assert others and all(check.result.startswith("Not run") for check in others)


def test_every_reviewer_is_shown_and_so_is_a_criterion_without_a_test(start, owner):
    work = start(go=False)
    Task.objects.update(context="Rule: **every** parcel is charged.")
    round = Round.objects.create(change=work.task.change, number=1, commit="a" * 40)
    coverage = [
        {"text": "Three cost 1470.", "test": "tests/test_many.py::test_cost", "why_untested": ""},
        {"text": "The README says so.", "test": "", "why_untested": "It is prose."},
    ]
    round.verdicts.create(gate="qa", approved=True, coverage=coverage)
    round.verdicts.create(gate="qa-security", approved=False)
    assert [(check.name, check.result, check.tone) for check in checks.of_round(round)[-3:]] == [
        ("SecOps", "Not run", ""),
        ("QA", "Approved, 1 of 2 criteria untested", "warning"),
        ("QA security", "Changes requested", "bad"),
    ]
    page = words(client_of(owner).get(f"/tasks/{work.pk}/"))
    assert "Three cost 1470. tests/test_many.py::test_cost The README says so. No test It is prose." in page
    assert "every parcel is charged" in page


def test_the_diff_shows_what_lines_alone_would_hide(start, store, owner):
    repos.commit(store, {"run.sh": "echo hi\n", "dos.txt": "one\ntwo\n"})
    edits = (
        "mv README.md ABOUT.md; chmod +x run.sh; printf 'one\\r\\ntwo\\r\\n' > dos.txt; ln -s run.sh link; "
        "head -c 999 /dev/zero > blob.bin; touch empty"
    )
    sly = write('a "<i>".py', "ok = '<script>\u202e\x1b'\rdef f(): pass\n")
    work = start([together(terminal(edits), sly, FIX, DONE)], test_command="", go=False).advance(rounds=1)
    diff = client_of(owner).get(f"/tasks/{work.pk}/diff/")
    for expected in (
        "README.md → ABOUT.md renamed",
        "run.sh ordinary file → executable",
        "dos.txt line endings or encoding only",
        "link added symbolic link",
        "blob.bin added binary",
        "empty added The file is empty.",
        'a "<i>".py added +1',
        "ok = '<script>U+202EU+001B'U+000Ddef f(): pass",
    ):
        assert expected in words(diff)
    assert '<span class="t-keyword">return</span>' in diff.text and "style=" not in diff.text


@pytest.mark.parametrize("name", ["a.py", "a.md", "a.html", "a.robot", "a.rst", "a.yml", "a.c", "a.sh-session", "a"])
def test_colouring_never_changes_the_text(name):
    lines = ["", "# One &amp; <b>", '"""open', "```python", "  x = 1\t", "```", "", '/* "', "$ ls \\", ""]
    assert [html.unescape(re.sub("<[^>]*>", "", line)) for line in highlighting.highlight(name, lines)] == lines


def test_a_large_diff_comes_in_bounded_parts_and_none_is_lost(with_diff, owner):
    long = "x" * diff_layout.LONGEST_LINE + "THE END"
    many = {f"many/{index:03}.txt": f"file {index}\n" for index in range(diff_layout.FILES_AT_ONCE)}
    work, url = with_diff({}, {"big.txt": "".join(f"row {n}\n" for n in range(1, 1501)), "long.txt": long, **many})
    client = client_of(owner)
    first = words(client.get(url))
    assert "202 files +1701" in first and "row 1" not in first and "Show more files (2 left)" in first
    assert "7 more characters" in first and long in client.get(f"/tasks/{work.pk}/diff.txt").text
    assert re.findall(r"many/(\d+)", words(client.get(f"{url}files/?start=200"))) == ["198", "199"]
    parts = [words(client.get(f"{url}lines/?path=big.txt&start={start}")) for start in (0, 1000)]
    assert "500 lines left" in parts[0] and "left" not in parts[1]
    assert re.findall(r"row (\d+)", " ".join(parts)) == [str(n) for n in range(1, 1501)]


def test_a_diff_that_cannot_be_read_shows_the_cause(with_diff, owner, store, settings):
    work, url = with_diff({}, {"NOTE": "x\n"})
    shutil.rmtree(settings.BRABO_HOME / "mirrors")
    shutil.rmtree(store)
    client = client_of(owner)
    shown = words(client.get(url))
    assert "The diff cannot be read (infra)" in shown and store.name in shown
    refused = client.post(f"/tasks/{work.pk}/comments/new/?line=1", {"path": "NOTE", "text": "Hm."}, headers=HTMX)
    assert "was not saved" in refused.json()["message"]
