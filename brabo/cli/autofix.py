"""`brabo autofix`."""

import json
import time

import click

from apps.core.failures import Failure
from apps.core.text import head_and_tail, typed
from brabo.client import projects
from brabo.client.api import Api, Json, connected
from brabo.client.exit_codes import Exit, exit_with
from brabo.client.progress import PAUSE_SECONDS, Progress
from brabo.client.terminal import tell

OUTCOMES = {
    "clean": (Exit.READY, "green"),
    "fixed": (Exit.READY, "green"),
    "queued": (Exit.BLOCKED, "yellow"),
    "unavailable": (Exit.MISSING, "red"),
    "halted": (Exit.HALTED, "red"),
}


@click.command("autofix")
@projects.option
@click.option("--check", required=True, metavar="CMD", help="The command that must pass, run in the sandbox.")
@click.option("--protect", multiple=True, metavar="GLOB", help="What no fix may change, as in .gitignore. Repeatable.")
@click.option("--json", "as_json", is_flag=True, help="Print the report as JSON on stdout at the end.")
def command(repo: str, check: str, protect: tuple[str, ...], as_json: bool) -> None:
    """Run a check on the committed code and, if it is red, open a pull request that repairs it. It asks nothing.

    \b
    Exit codes: 0 clean or fixed, 1 queued in the inbox, 2 wrong usage or input,
    3 no model, sandbox or instance, 4 halted because the repository diverged.
    """
    exit_with(lambda: _autofix(repo, check, protect, as_json))


def _autofix(repo: str, check: str, protect: tuple[str, ...], as_json: bool) -> Exit:
    repository = projects.locate(repo)
    body = {
        "check": typed(check, "check", limit=10_000, required=True),
        "protect": [typed(glob, "glob", limit=100_000, required=True) for glob in protect],
        "invoked_from": "command",
    }
    report: Json = {"agent_ran": False, "branch": None}
    try:
        with connected() as api:
            project = projects.adopt(api, repository, {})
            report = api.send("POST", f"projects/{project}/autofix/runs/", body)
            _follow(api, report)
    except Failure as failure:
        if as_json:
            click.echo(json.dumps(report | {"outcome": "unavailable", "reason": str(failure)}))
        raise
    _summarise(report)
    tell(f"The report is kept. Read it {api.where('/autofix-runs/{id}/'.format(**report))}", dim=True)
    if as_json:
        click.echo(json.dumps(report))
    return OUTCOMES[report["outcome"]][0]


def _follow(api: Api, report: Json) -> None:
    """Keeps the report up to date until the run has ended."""
    progress = Progress(api)
    while not report["outcome"]:
        try:
            time.sleep(PAUSE_SECONDS)
            report.update(api.get(f"autofix-runs/{report['id']}/"))
            if report["agent_ran"]:
                progress.show_events(report["session"])
        except KeyboardInterrupt:
            tell(f"Stopped following. Run {report['id']} is not cancelled.", fg="yellow", bold=True)
            raise
        progress.show_wait(report["waiting_for"])


def _summarise(report: Json) -> None:
    for entry in report["guard"]:
        if entry["verdict"] == "warn":
            tell("Warning: {subject}: {reason}".format(**entry), fg="yellow")
    tell(f"{report['outcome'].capitalize()}: {report['reason']}", fg=OUTCOMES[report["outcome"]][1], bold=True)
    for when in ("before", "after"):
        if result := report[f"check_{when}"]:
            tell(f"  Check {when}: {result['result'].replace('_', ' ')} on {result['commit'][:8]}")
    if report["outcome"] == "queued" and (output := (report["check_before"] or {}).get("output", "").strip()):
        tell(f"  It printed:\n{head_and_tail(output, 2000)}")
    words = report["agent"] or {}
    facts = {
        "Cause, says the agent": words.get("cause"),
        "It recommends": words.get("recommendation"),
        "Branch": report["branch"],
        "Pull request": report["pull_request_url"],
        "Cost": report["cost"],
    }
    for name, fact in facts.items():
        if fact:
            tell(f"  {name}: {head_and_tail(fact, 2000)}")
