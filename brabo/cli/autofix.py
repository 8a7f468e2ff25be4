"""`brabo autofix`."""

import json
import time

import click

from apps.core.failures import Failure
from apps.core.text import head_and_tail, typed
from brabo.client import projects, sitting
from brabo.client.api import Api, Json
from brabo.client.task_follower import PAUSE_SECONDS, Exit
from brabo.client.terminal import tell

OUTCOMES = {
    "clean": (Exit.READY, "green"),
    "fixed": (Exit.READY, "green"),
    "queued": (Exit.BLOCKED, "yellow"),
    "unavailable": (Exit.MISSING, "red"),
    "halted": (Exit.HALTED, "red"),
}


@click.command("autofix")
@click.option("--repo", required=True, metavar="PATH_OR_URL", help="The same repository is always the same project.")
@click.option("--check", required=True, metavar="CMD", help="The command that must pass, run in the sandbox.")
@click.option("--protect", multiple=True, metavar="GLOB", help="What no fix may change, as in .gitignore. Repeatable.")
@click.option("--json", "as_json", is_flag=True, help="Print the report as JSON on stdout at the end.")
def command(repo: str, check: str, protect: tuple[str, ...], as_json: bool) -> None:
    """Run a check on the committed code and, if it is red, open a pull request that repairs it. It asks nothing.

    \b
    Exit codes: 0 clean or fixed, 1 queued in the inbox, 2 wrong usage or input,
    3 no model, sandbox or instance, 4 halted because the repository diverged.
    """
    sitting.conclude(lambda: _autofix(repo, check, protect, as_json))


def _autofix(repo: str, check: str, protect: tuple[str, ...], as_json: bool) -> Exit:
    repository = projects.locate(typed(repo, "repository", limit=4096, required=True))
    body = {
        "check": typed(check, "check", limit=10_000, required=True),
        "protect": [typed(glob, "glob", limit=100_000, required=True) for glob in protect],
        "invoked_from": "command",
    }
    report: Json = {"agent_ran": False, "branch": None}
    try:
        with sitting.reached() as at:
            project = projects.adopt(at.api, repository, {})
            report = at.api.send("POST", f"projects/{project}/autofix/runs/", body)
            _follow(at.api, report)
    except Failure as failure:
        if as_json:
            click.echo(json.dumps(report | {"outcome": "unavailable", "reason": str(failure)}))
        raise
    _summarise(report)
    tell(f"The report is kept. Read it {at.where('/autofix-runs/{id}/'.format(**report))}", dim=True)
    if as_json:
        click.echo(json.dumps(report))
    return OUTCOMES[report["outcome"]][0]


def _follow(api: Api, report: Json) -> None:
    """Keeps the report up to date until the run has ended."""
    seen, waited_for = 0, None
    while not report["outcome"]:
        try:
            time.sleep(PAUSE_SECONDS)
            report.update(api.get(f"autofix-runs/{report['id']}/"))
            for event in api.listed(f"sessions/{report['session']}/events/", after=seen) if report["agent_ran"] else ():
                seen = event["seq"]
                tell(f"· {head_and_tail(event['sentence'], 2000)}")
        except KeyboardInterrupt:
            tell(f"Stopped following. Run {report['id']} is not cancelled.", fg="yellow", bold=True)
            raise
        if report["waiting_for"] not in (None, waited_for):
            tell(f"… {report['waiting_for']}", dim=True)
        waited_for = report["waiting_for"]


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
