"""The whole team, from the brief to the last merge, with only the model scripted."""

import subprocess
from pathlib import Path

from playwright.sync_api import expect

from apps.actions.models import Action
from apps.delivery.checks import lead
from apps.delivery.models import Verdict
from apps.llm.models import Call
from apps.onboarding.demo import model_endpoint, script
from apps.projects.models import Project
from tests.support import repos, tour
from tests.support.browser import assert_accessible_everywhere


def test_a_person_takes_the_tour_from_the_brief_to_the_last_merge(page, live_worker, monkeypatch):
    monkeypatch.setattr(model_endpoint, "WORD_SECONDS", 0)
    page.goto("/")
    page.get_by_role("link", name="Connect a model").click()
    page.get_by_role("button", name="Take the scripted tour").click()
    expect(page.get_by_role("heading", name="Your brief")).to_be_visible()
    for moment in tour.play(page):
        expect(page.locator("#tour-banner")).to_contain_text("Scripted tour")
        if moment in ("start", "end"):
            assert_accessible_everywhere(page)

    project = Project.objects.get()
    folder = Path(project.repository.location)
    assert [task.status for task in project.tasks.all()] == ["merged"] * tour.PULL_REQUESTS
    authors = set(repos.git(folder, "log", "--format=%an").splitlines())
    assert authors >= {f"{name}[bot]" for name in ("dev-ledger", "dev-ledger-2", "dev-cli", "architect", "infra")}
    assert subprocess.run(script.load().test_command, shell=True, cwd=folder, capture_output=True).returncode == 0
    printed = subprocess.check_output(["python3", "-m", "settle", "examples/trip.csv"], cwd=folder, text=True)
    assert printed == "Cy pays Ana 85.58\nBo pays Ana 51.09\n"

    objection = Verdict.objects.get(approved=False)
    outputs = objection.run.session.events.filter(type="tool_returned").values_list("data__output", flat=True)
    assert objection.gate == "qa" and any("adds up to 1\n" in output for output in outputs)
    [doubted] = [one for task in project.tasks.all() if (one := lead.of_round(task.change.latest_round)).concerns]
    [doubt], [reason] = doubted.concerns, doubted.reasons
    assert [one.text for one in doubt.places] == ["No test ran `return 130`."] and "Only Ctrl-C" in reason
    assert "actionlint on 1 file" in Verdict.objects.filter(gate="secops").latest("pk").summary
    assert Action.objects.exclude(decided_by=None).count() == 11
    assert set(Call.objects.values_list("model", "cost")) == {("scripted:tour", 0)}
