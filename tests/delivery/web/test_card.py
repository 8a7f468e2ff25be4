"""What a round's evidence looks like on the card, in the diff, in the pull request and on a terminal."""

import html
import random
import re

import pytest
from markdown_it import MarkdownIt

from apps.accounts.models import MemberRole
from apps.delivery.batches import control
from apps.delivery.checks import evidence, lead
from apps.delivery.checks.interface import Item
from apps.delivery.models import Batch, Finding, Round, Task
from apps.delivery.publishing import host_report, host_text
from apps.delivery.web.pages import checks, diff_layout
from brabo.client import cards
from tests.delivery.web.test_pages import client_of, words
from tests.support import notes_check, shop, stored_results
from tests.support.stored_results import NOT_RUN, SHIPPING, result, store

SLY = "t<img src=x>@ann\x1b]0;x\x07\u202e [a](http://a.test) www.a.test\r# Fixes GH-4\n---\n```\n/close $x$ #4"
pytestmark = pytest.mark.usefixtures("with_notes")


@pytest.fixture
def with_notes(monkeypatch):
    stored_results.install(monkeypatch)


def links(page):
    return [html.unescape(one) for one in re.findall(r'class="place" href="([^"]+)"', page.text)]


def test_every_view_leads_with_the_title_and_the_same_sentence(passed, owner, api, capsys):
    round, client, action = passed.round, client_of(owner), passed.card("pr_open")
    round.title, round.checks = "Multiply the rate", []
    store(round, notes=result("passed", "Fine.", headline="214 tests pass, 3 of them new"))
    sentence = "214 tests pass, 3 of them new."
    for url in ("/inbox/", action.get_absolute_url(), "/admin/actions/action/"):
        assert f"Multiply the rate {action.sentence} Review and decide ↑ {sentence}" in words(client.get(url))
    page = client.get(action.get_absolute_url()).text
    assert "Multiply the rate" in re.search("<title>(.*)</title>", page)[1] and f"Action {action.pk}" not in page
    assert f"{action.sentence} {sentence}" in words(client.get(f"/tasks/{passed.pk}/"))
    assert host_report.body(passed.task, round).startswith(f"**{sentence}**")
    cards.show(api.get(f"/api/v1/actions/{action.pk}/").json(), api.get(f"/api/v1/tasks/{passed.pk}/").json())
    assert re.match(f"\nMultiply the rate\n.*\n{sentence}\n", capsys.readouterr().err)


def test_a_doubt_links_to_its_line_which_the_diff_marks(passed, owner, monkeypatch):
    unnoticed = Item(text="`1470` became `1471`.", path="tests/test_many.py", line=8, mark="unnoticed", kind="note")
    elsewhere = Item(text="It is old.", path="tests/test_one.py", line=7)
    store(passed.round, notes=result("doubt", "Two lines are in doubt.", NOT_RUN, unnoticed, elsewhere))
    client = client_of(owner)
    first, second = links(client.get("/inbox/"))[:2]
    for limit in ("FILES_AT_ONCE", "LINES_AT_ONCE"):
        monkeypatch.setattr(diff_layout, limit, 0)

    def diff(link):
        return client.get(html.unescape(re.search(r'hx-get="([^"]*/diff/[^"]*)"', client.get(link).text)[1]))

    shown = diff(first)
    assert f'<div class="row added not-run" id="{first.partition("#")[2]}">' in shown.text
    assert "1 line not run" in words(shown) and "return RATE * parcelsNo test ran this" in words(shown)
    monkeypatch.undo()
    stored_results.install(monkeypatch)
    shown = diff(second)
    assert "tests/test_one.py:7 is not part of this diff" in words(shown) and 'test_one.py#L7"' in shown.text
    assert "1 break unnoticed" in words(shown) and "1470) Unnoticed break. 1470 became 1471." in words(shown)


def test_the_reason_is_the_reply_to_a_doubt_that_remains(passed, owner):
    kept, mended = Item(text="Kept", path=SHIPPING), Item(text="Mended", path=SHIPPING)
    history = [
        ("doubted", "", [mended]),
        ("failed", "I mended it.", [kept]),
        ("passed", "It only logs.", [kept]),
        ("passed", "Renamed, as you asked.", [kept]),
    ]
    for number, (outcome, reply, items) in enumerate(history, 1):
        values = {"outcome": outcome, "reply": reply, "has_evidence": True, "commit": f"{number}" * 40}
        round, _ = Round.objects.update_or_create(change=passed.task.change, number=number, defaults=values)
        store(round, notes=result("doubt", "One line.", *items, advice="Test it."))
    found = lead.of_round(round := passed.round)
    assert (found.reasons, found.other_replies) == (["It only logs."], [("", "Renamed, as you asked.")])
    assert evidence.summary(round)["reasons"] == ["It only logs."]
    assert "not evidence:\n\n> It only logs." in host_report.body(passed.task, round)
    assert "not evidence It only logs." in words(client_of(owner).get(f"/tasks/{passed.pk}/"))


def test_hundreds_of_failures_stay_short_and_each_keeps_its_message(passed, owner):
    failing = [Item(text=f"test_{number} fails.", detail=f"{number} != -1") for number in range(250)]
    store(passed.round, notes=result("failed", "250 tests fail.", Item(text="A note.", kind="note"), *failing))
    client = client_of(owner)
    card = client.get("/inbox/")
    assert "test_9 fails. Details9 != -1" in words(card) and "test_10 " not in words(card)
    more = html.unescape(re.search(r'href="([^"]+)">Show all 251', card.text)[1])
    assert "test_249 fails. Details249 != -1 A note." in words(client.get(f"{more}&page=3"))
    assert client.get(f"/tasks/{passed.pk}/evidence/?check=none").status_code == 404
    assert "And 241 more" in host_report.body(passed.task, passed.round)


def test_checks_that_could_not_run_share_a_row_that_says_how_to_get_them(passed):
    why = result("not_run", "Name the report.")
    rows = checks.of_round(store(passed.round, new_tests=why, notes=why))
    assert [row.name for row in rows if row.why == why.summary][-1].lower().endswith("notes")
    passed.task.change.rounds.update(checks=[])
    rows = checks.of_round(store(passed.round, tests=result("failed", "1 test fails.")))
    held = next(row for row in rows if row.why == "The check “Tests” must pass first.")
    assert held.name.startswith("Old tests on the new code, ") and "added lines" in held.name
    off = result("not_run", "Switched off by Ada.", off=True)
    rows = checks.of_round(store(passed.round, conflicts=off, notes=off))
    assert ("Conflicts, notes", "Off") in [(row.name, row.result) for row in rows]


def test_a_tests_name_and_message_stay_text_everywhere(passed, owner, api, capsys):
    item = Item(text=SLY, path=f"{SLY}.py", line=1, detail=SLY)
    round = store(passed.round, notes=result("doubt", SLY, item, headline=SLY))
    for url in ("/inbox/", f"/tasks/{passed.pk}/evidence/?check=notes"):
        page = client_of(owner).get(url).text
        assert "t&lt;img" in page and not re.search("<img src=x|[\x1b\u202e]", page)
    body = host_report.body(passed.task, round)
    shown = MarkdownIt("commonmark").render(body)
    assert set(re.findall(r"<(\w+)", shown)) <= {"p", "strong", "ul", "li", "h3", "blockquote", "br", "code"}
    assert "t&lt;img src=x&gt;" in shown and not re.search(r"@ann|#4|GH-4|www\.|://|[\x1b\r\u202e]|(?<!\\)\$", body)
    cards.show_evidence(api.get(f"/api/v1/tasks/{passed.pk}/").json())
    printed = capsys.readouterr().err
    assert "t<img" in printed and not re.search("[\x1b\r\u202e]|^/close", printed, re.MULTILINE)


@pytest.mark.parametrize("text", ["- a", "+ a", "1. a", "12) a", "===", "1.5 is no list", "-"])
def test_a_line_starts_no_list_or_heading(text):
    assert MarkdownIt().render(f"a\n\n{host_text.line(text)}") == f"<p>a</p>\n<p>{text}</p>\n"


def test_a_maintainer_waives_one_failure_or_all_beside_them(go_on, owner, member, monkeypatch):
    notes_check.install(monkeypatch)
    work = go_on(
        [notes_check.hand_in("failure one", "failure two", "failure three"), shop.call("report_blocked", reason="No.")]
    )
    client, url = client_of(owner), f"/tasks/{work.pk}/"
    assert "Waive" not in client_of(member(MemberRole.DEVELOPER)).get(url).text
    forms = re.findall(r'action="([^"]+/waive/)"', client.get(url).text)
    assert len(forms) == 3 and all(form in client.get(f"{url}diff/").text for form in forms)
    page = words(client.post(forms[0], {"reason": "It is meant."}, follow=True))
    assert "failure one NOTES:1 owner waived it: It is meant." in page and "Waive all 2" in page
    assert "waive it first" in page
    assert "is now waived" in words(client.post(forms[2], {"reason": "So are these.", "all": ""}, follow=True))
    assert [one.waiver_reason for one in Finding.objects.all()] == ["It is meant.", "So are these.", "So are these."]


def test_a_batch_gathers_its_tasks_doubts_first_and_says_each_once(start, owner, adopted):
    first, second, pull = (start(title=title, go=False) for title in ("Add a cart", "Add a till", "Both"))
    batch = control.create(owner, adopted, [first.pk, second.pk])
    Task.objects.filter(batch=batch).update(status=Task.Status.IN_BATCH)
    Batch.objects.update(pull=pull.pk)
    for work, warnings in ((first, []), (second, ["The till is untested."]), (pull, ["New.", "The till is untested."])):
        round = Round.objects.create(change=work.task.change, number=1, commit="a" * 40, has_evidence=True)
        store(round, notes=result("doubt" if warnings else "passed", "Seen.", NOT_RUN, warnings=warnings))
    assert evidence.summary(pull.round)["warnings"] == ["Add a till: The till is untested.", "New."]
    assert host_report.body(pull.task, pull.round).startswith(
        "**2 doubts need a look.**\n\nIn “Add a till”:\n\n"
        "- **Doubt:** The till is untested. (store/shipping.py, line 5)"
        "\n\nIn the batch as a whole:\n\n- **Doubt:** New.\n"
    )
    page = client_of(owner).get(f"/tasks/{pull.pk}/")
    assert "Add a till The till is untested. store/shipping.py:5 In the batch as a whole New." in words(page)
    assert links(page)[0].startswith(f"/tasks/{second.pk}/changes/")


def test_only_what_stands_in_backticks_becomes_code():
    chance = random.Random(14)
    for _ in range(200):
        text = "".join(chance.choices(["`", "`", "``", "\\", "<b>", "*", "a", " ", "[", "](x)"], k=10))
        shown = MarkdownIt("commonmark").render(host_text.line(text))
        assert set(re.findall(r"<(\w+)", shown)) <= {"p", "code"} and shown.count("&lt;b&gt;") == text.count("<b>")
    assert host_text.line("`a_b` and c_d") == "`a_b` and c\\_d"
