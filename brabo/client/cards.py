"""Showing a card on a terminal, and asking for its decision."""

import json
import sys
import termios

import click

from apps.core.refusals import Conflict, Refusal
from brabo.client.api import Api, Json
from brabo.client.terminal import tell

TESTS = {"passed": ("passed", "green"), "failed": ("FAILED", "red"), "none": ("not run: no test command", "yellow")}
ON_BASE = {True: "fail without the change", False: "pass without the change too", None: "not checked against the base"}
ITEMS_SHOWN = 10


def can_ask() -> bool:
    return sys.stdin.isatty() and sys.stderr.isatty()


def show(card: Json, evidence: Json | None) -> None:
    tell()
    tell(f"Decision: {card['sentence']}", bold=True)
    tell(f"  {card['policy_reason']}", dim=True)
    _show_fields(card["payload"], "  ")
    if evidence and card["kind"] in ("pr_open", "git_push", "git_merge"):
        _show_evidence(evidence)


def _show_fields(fields: Json, indent: str) -> None:
    """Prints the fields, and those of each record in a list: as JSON, an edit's lines of code would run together."""
    for name, value in fields.items():
        if value and isinstance(value, list) and all(isinstance(one, dict) for one in value):
            for number, one in enumerate(value, 1):
                tell(f"{indent}{name}, {number} of {len(value)}:")
                _show_fields(one, f"{indent}  ")
        else:
            text = value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)
            tell(f"{indent}{name}:" + ("\n" if "\n" in text else " ") + text)


def _show_evidence(evidence: Json) -> None:
    outcome, colour = TESTS[evidence["tests"]]
    tell(f"Brabo's own evidence for {evidence['commit'][:12]}", bold=True)
    tell(f"  Tests: {outcome}", fg=colour)
    tell(f"  New tests: {ON_BASE[evidence['new_tests_fail_on_base']]}")
    for check in evidence["checks"]:
        # The tests have their lines above, and a doubt's sentence comes below.
        if check["name"] not in ("tests", "new_tests") and check["result"] != "not_run":
            said = "" if check["result"] == "doubt" else f" {check['summary']}"
            tell(f"  {check['name'].replace('_', ' ').capitalize()}: {check['result']}.{said}")
            for item in check["items"][:ITEMS_SHOWN]:
                place = ":".join(str(part) for part in (item["path"], item["line"]) if part)
                tell(f"    {place}  {item['text']}" if place else f"    {item['text']}")
            if (more := len(check["items"]) - ITEMS_SHOWN) > 0:
                tell(f"    And {more} more.")
    for warning in evidence["warnings"]:
        tell(f"  Warning: {warning}", fg="yellow")


def ask(api: Api, card: Json) -> bool:
    """Asks for the decision, with no default and ignoring keys pressed earlier. False if it is left for later."""
    termios.tcflush(sys.stdin, termios.TCIFLUSH)
    words, prompt = ["approve", "deny", "later"], "[a]pprove, [d]eny or [l]ater"
    if card["kind"] == "git_push" and card["payload"].get("offers_merge"):
        words, prompt = (
            [*words, "merge"],
            "[a]pprove the push, push and [m]erge when the checks pass, [d]eny or [l]ater",
        )
    choices = click.Choice([*words, *(word[0] for word in words)], case_sensitive=False)
    while True:
        answer = click.prompt(prompt, type=choices, show_choices=False, err=True)[0]
        if answer == "l":
            return False
        reason = click.prompt("Why (optional)", default="", show_default=False, err=True) if answer == "d" else ""
        questions = card["payload"]["questions"] if answer == "a" and card["kind"] == "question" else []
        body = {"reason": reason, "answer": ["merge"] if answer == "m" else [_answer(one) for one in questions]}
        try:
            api.send("POST", f"actions/{card['id']}/{'deny' if answer == 'd' else 'approve'}/", body)
        except Conflict as conflict:
            tell(str(conflict), fg="yellow")
        except Refusal as refusal:
            tell(str(refusal), fg="red")
            continue
        return True


def _answer(query: Json) -> str:
    tell(f"{query['question']} (Enter for “{query['recommended']}”)")
    return str(click.prompt("Your answer", default="", show_default=False, err=True))
