"""A check is one file, and everything that shows evidence shows it."""

import sys
from importlib import import_module

import pytest
from django.apps import apps
from django.utils import timezone

from apps.delivery.checks import catalogue, evidence
from apps.delivery.checks.interface import Subject
from apps.delivery.models import Round, Suite
from apps.delivery.publishing import host_report
from apps.delivery.state import project_settings
from apps.repos import diffs
from apps.repos.mirror import Mirror
from brabo.client import cards
from tests.support import repos, shop
from tests.support.model import together
from tests.support.shop import DONE, write

TODOS = """
from apps.delivery.checks.interface import Check, Item, Result, Stage


class Todos(Check):
    name = "todos"
    title = "To-do notes"
    stage = Stage.BEFORE_TESTS

    def run(self, subject):
        found = [line.split(":", 2) for line in subject.run("git grep -n TODO; true").output.splitlines()]
        items = [Item(path=path, line=line, text=text) for path, line, text in found]
        if any("urgent" in item.text for item in items):
            return Result(outcome="failed", summary="Urgent work is left undone.", items=items)
        return Result(outcome="doubt", summary="Some work is left for later.", items=items)
"""


@pytest.fixture
def todos(tmp_path, monkeypatch):
    (folder := tmp_path / "catalogue").mkdir()
    (folder / "todos.py").write_text(TODOS)
    monkeypatch.setattr(catalogue, "__path__", [*catalogue.__path__, str(folder)])
    evidence.checks.cache_clear()
    yield
    evidence.checks.cache_clear()
    sys.modules.pop(f"{catalogue.__name__}.todos", None)


class TestOnAHost:
    @pytest.fixture
    def path(self, github):
        return github.new_repository(shop.FILES)

    @pytest.fixture
    def adopted(self, owner, project, github, path, hosted):
        hosted(github, path)
        project_settings.configure(owner, project, test_command="true")
        return project

    def test_a_new_check_is_one_file_and_is_shown_everywhere(
        self, todos, start, scripts, github, path, api, client, capsys
    ):
        work = start([together(write("NOTES", f"TODO {note}\n"), DONE) for note in ("urgent", "tidy")])
        first, second = work.task.change.rounds.all()
        assert first.objection == "To-do notes: Urgent work is left undone." and first.tests.passed
        assert "NOTES:1: TODO urgent" in scripts.seen("dev")[-1].text

        found = api.get(f"/api/v1/tasks/{work.pk}/").json()["evidence"]
        doubt, item = (
            "Some work is left for later.",
            {"text": "TODO tidy", "path": "NOTES", "line": 1},
        )
        todo = {"name": "todos", "title": "To-do notes", "listed": True, "result": "doubt", "summary": doubt}
        assert {**todo, "items": [{**item, "detail": "", "mark": ""}]} in found["checks"]
        assert doubt in found["warnings"]
        cards.show(api.get(f"/api/v1/actions/{work.card('pr_open').pk}/").json(), {"title": "", "evidence": found})
        client.force_login(work.owner)
        card = client.get(f"/actions/{work.card('pr_open').pk}/").text
        assert "To-do notes" in card and "In doubt" in card

        work.approve("pr_open")
        [pull] = github.pulls(path)
        for shown in (card, pull["body"], scripts.seen("qa")[0].text, capsys.readouterr().err):
            assert doubt in shown and "TODO tidy" in shown and "NOTES" in shown
        assert "**Tests: passed.** `true` passed on this commit." in pull["body"]
        assert github.statuses(path, second.commit) == {
            f"brabo/{name}": "success" for name in ("todos", "tests", "qa", "secops")
        }


def test_a_bare_commit_is_checked_without_a_task(adopted, store, lease):
    base = repos.git(store, "rev-parse", "main")
    mirror = Mirror.of(adopted.pk)
    commit = mirror.commit(mirror.with_entries(base, {"tests/test_one.py": None}), [base], author="a", message="Less")
    round = Round(base=base, commit=commit)
    subject = Subject(mirror, round, diffs.diff(mirror, base, commit), "", lease, timezone.now())
    assert evidence.run(subject) == []
    results = {check["name"]: check["result"] for check in evidence.summary(round)["checks"]}
    assert (results["tests"], results["secops"], results["rules"]) == ("not_run", "passed", "not_run")
    assert "Deleted test files: tests/test_one.py." in round.warnings and not Round.objects.exists()


@pytest.mark.parametrize(("outcome", "of_tests"), [("passed", "doubt"), ("", "failed")])
def test_a_round_that_was_stored_before_the_list_keeps_its_evidence(start, outcome, of_tests):
    task = start(go=False).task
    warnings = [
        "Fails, as on the base: lint",
        "The tests fail on this commit, and on its base too.",
        "Deleted test files: a.py.",
        "It drops a change from main.",
        "Not seen in a browser. It has no server.",
    ]
    red = Suite.objects.create(project=task.project, command="make test", outcome="failed")
    linters = [{"command": "tidy", "outcome": "passed"}, {"command": "lint", "outcome": "failed_before"}]
    stored = {"tests": red, "base_tests": red, "linters": linters, "warnings": warnings, "has_evidence": True}
    round = Round.objects.create(change=task.change, number=1, outcome=outcome, **stored)
    import_module("apps.delivery.migrations.0006_round_checks").fill(apps, None)
    round.refresh_from_db()
    results = evidence.stored(round)
    names = ("linters", "tests", "conflicts", "browser")
    assert [results[name].warnings for name in names] == [warnings[:1], warnings[1:3], warnings[3:4], warnings[4:]]
    assert results["tests"].outcome == of_tests
    body = host_report.body(task, round)
    assert all(f"- **Doubt:** {warning}\n" in body for warning in warnings)
    assert "`make test` failed on this commit." in body and "`tidy` passed" in body
