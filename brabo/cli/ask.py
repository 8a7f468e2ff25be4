"""`brabo ask`."""

import json
import time

import click

from apps.core.text import typed
from brabo.client import attach_option, cards, projects
from brabo.client.api import Api, Json, connected
from brabo.client.exit_codes import Exit, exit_with
from brabo.client.progress import PAUSE_SECONDS, Progress
from brabo.client.terminal import tell, visible

SHOWN_EVENTS = ("run_started", "tool_called")


@click.command("ask")
@click.argument("question")
@projects.option
@attach_option.option
@click.option("--json", "as_json", is_flag=True, help="Print the question and its answer as JSON on stdout.")
def command(question: str, repo: str, files: attach_option.Files, as_json: bool) -> None:
    """Answer a QUESTION about the code, with files and lines. Nothing is changed.

    \b
    Exit codes: 0 answered, 1 the agent stopped, 2 wrong usage or input,
    3 no model, sandbox or instance, 5 a decision is waiting.
    """
    exit_with(lambda: _ask(question, files, repo, as_json))


def _ask(question: str, files: attach_option.Files, repo: str, as_json: bool) -> Exit:
    repository = projects.locate(repo)
    question = typed(question, "question", limit=100_000, required=True)
    with connected() as api:
        api.require_model_and_sandbox()
        body = {"question": question, "attachments": api.upload(files)}
        project = projects.adopt(api, repository, {})
        inquiry = _follow(api, api.send("POST", f"projects/{project}/inquiries/", body))
        if inquiry["failure"]:
            tell("Stopped ({origin}): {reason}".format(**inquiry["failure"]), fg="red", bold=True)
        if as_json or inquiry["answer"]:
            click.echo(json.dumps(inquiry) if as_json else visible(inquiry["answer"]))
        where = api.where(f"/inquiries/{inquiry['id']}/")
        tell(f"The question is kept. Take it up {where}", dim=True)
        return {"answered": Exit.READY, "failed": Exit.BLOCKED, "working": Exit.UNDECIDED}[inquiry["status"]]


def _follow(api: Api, inquiry: Json) -> Json:
    """Shows the inquiry until it ends, or a spent budget's card waits for someone who is not there."""
    progress = Progress(api)
    while True:
        inquiry = api.get(f"inquiries/{inquiry['id']}/")
        progress.show_events(inquiry["session"], only=SHOWN_EVENTS)
        if inquiry["status"] != "working":
            return inquiry
        progress.show_wait(inquiry["waiting_for"])
        pending = api.listed("actions/", status="pending") if inquiry["decision"] else []
        if card := next((card for card in pending if card["id"] == inquiry["decision"]), None):
            cards.show(card, None)
            if not (cards.can_ask() and cards.ask(api, card)):
                return inquiry
        time.sleep(PAUSE_SECONDS)
