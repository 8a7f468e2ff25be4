"""The command, the page, the API and the metrics show one list, and a session's figures come from its record."""

import json
from datetime import timedelta

from click.testing import CliRunner
from django.test import Client
from django.utils import timezone
from prometheus_client.parser import text_string_to_metric_families

from apps.accounts.models import Workspace
from apps.agents import control
from apps.core.leases import Lease, LeaseLost
from apps.core.models import Job, Machine
from apps.delivery.commands import tasks
from apps.delivery.models import DeliverySettings
from apps.llm.models import Call
from apps.oversight import session_figures
from apps.projects.models import Project
from apps.timeline import sessions
from apps.timeline.vocabulary import BRABO
from brabo.cli import commands, measure
from tests.support.instance import Instance
from tests.support.model import Reply
from tests.support.shop import ADD_TEST, APPROVE, DONE, FIX, TESTS, objection
from tests.support.waiting import drain

PROMETHEUS = "application/openmetrics-text;version=1.0.0,text/plain;version=0.0.4;q=0.5"


def samples(api):
    families = text_string_to_metric_families(api.get("/metrics").text)
    return {(one.name, *one.labels.values()): one.value for family in families for one in family.samples}


def test_a_dead_reconciler_is_shown_alike_everywhere(api, owner, client_of, found):
    assert not found()
    assert CliRunner().invoke(commands, ["health"]).exit_code == 0 and samples(api)["brabo_healthy",] == 1
    assert "Everything holds" in client_of(owner).get("/health/").text

    Machine.objects.update(reconciled_at=timezone.now() - timedelta(days=3))
    health, said = api.get("/api/v1/health/").json(), "No reconciler has run for 3 days"
    plain, as_json = (CliRunner().invoke(commands, ["health", *options]) for options in ([], ["--json"]))
    assert (plain.exit_code, as_json.exit_code) == (1, 1) and json.loads(as_json.stdout) == health
    assert [one["name"] for one in health["invariants"] if not one["ok"]] == ["reconciler", "workers"]
    assert "No worker is silent" not in plain.stdout + client_of(owner).get("/health/").text
    assert f"FIX   reconciler   {said}" in plain.stdout and said in client_of(owner).get("/health/").text
    scraped = samples(api)
    assert all(scraped["brabo_invariant_ok", one["name"]] == one["ok"] for one in health["invariants"])
    assert scraped["brabo_healthy",] == scraped["brabo_worker_up", health["workers"][0]["name"]] == 0
    assert api.get("/metrics", HTTP_ACCEPT=PROMETHEUS).content.endswith(b"# EOF\n")
    assert Client().get("/metrics").status_code == 401


def test_another_workspaces_findings_reach_only_the_command(api, found):
    theirs = Project.objects.create(workspace=Workspace.objects.create(name="Theirs"), name="Secret")
    DeliverySettings.objects.create(project=theirs, target="main")
    task = tasks.add(theirs, BRABO, title="Sum up")
    Job.objects.all().delete()
    assert not found() and api.get("/api/v1/health/").data["ok"] and samples(api)["brabo_tasks", "todo"] == 0
    assert api.get(f"/api/v1/sessions/{task.session_id}/measure/").status_code == 404
    assert "the agents of Secret" in CliRunner().invoke(commands, ["health"]).stdout


def test_a_brabo_that_is_not_running_is_a_finding(tmp_path):
    done = Instance(tmp_path / "home").run("health", "--json")
    (database,) = json.loads(done.stdout)["invariants"]
    assert done.returncode == 1 and "brabo up" in database["findings"][0]["sentence"]


def test_a_healthy_loop_is_green_at_each_step_and_is_measured(start, api, owner, client_of, found, monkeypatch):
    findings, empty, work_off = [], Reply(usage=(100, 0)), Lease.work
    work = start(
        dev=[ADD_TEST, empty, FIX, DONE], qa=[objection("Name it better."), APPROVE], go=False, test_command=TESTS
    )
    sessions.say(owner, work.task.session, "Keep it small.")
    monkeypatch.setattr(Lease, "work", lambda lease: findings.append(found()) or work_off(lease))
    drain()
    work.deliver()
    assert len(findings) > 10 and not any(findings) and not found()

    session = work.task.session
    figures = api.get(f"/api/v1/sessions/{session.pk}/measure/").json()
    turns = {one["name"]: (one["calls"], one["tool_calls"], one["silent_turns"]) for one in figures["agents"]}
    assert turns == {"dev": (5, 4, 1), "qa": (2, 2, 0)}
    assert (figures["total"]["input_tokens"], figures["total"]["output_tokens"]) == (700, 120)
    assert figures["gate_rounds"] == {"total": 2, "passed": 1, "failed": 1}
    assert (figures["events"], figures["silent_turns"], figures["restarts"]) == (session.last_seq, 1, 0)
    assert {kind: n for kind, n in figures["interventions_by_kind"].items() if n} == {"decisions": 2, "messages": 1}
    assert 0 < figures["duration_seconds"] <= (timezone.now() - session.created_at).total_seconds()
    assert "Interventions  3 (decisions: 2, messages: 1)" in measure.as_text(figures)
    assert "1 passed, 1 failed" in client_of(owner).get(f"/sessions/{session.pk}/measure/").text

    Call.objects.update(cost=250_000)
    assert [one.cost_usd for one in session_figures.measure(session).agents] == [1.25, 0.5]
    scraped = samples(api)
    assert scraped["brabo_decisions_last_hour",] == 2 and scraped["brabo_integration_wait_seconds",] > 0


def test_a_step_that_a_closing_worker_cut_off_is_a_restart_and_a_stop_is_not(start, owner, monkeypatch):
    def cut_off(*arguments):
        if not Call.objects.filter(outcome="interrupted").exists():
            raise LeaseLost
        control.stop(owner, work.task.session)
        raise LeaseLost

    monkeypatch.setattr("apps.llm.wire.exchange.Exchange.run", cut_off)
    work = start(go=False)
    drain()
    figures = session_figures.measure(work.task.session)
    assert (figures.total.calls, figures.restarts, figures.interventions_by_kind["stops"]) == (2, 1, 1)
