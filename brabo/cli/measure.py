"""`brabo measure`."""

import json

import click

from apps.oversight.wording import duration
from brabo.client.api import Json, connected
from brabo.client.exit_codes import Exit, exit_with
from brabo.client.terminal import visible

COLUMNS = {
    "calls": "calls",
    "tool_calls": "tool calls",
    "silent_turns": "silent",
    "input_tokens": "tokens in",
    "cached_tokens": "cached",
    "output_tokens": "tokens out",
}


@click.command("measure")
@click.argument("session", type=click.IntRange(1, 2**63 - 1))
@click.option("--json", "as_json", is_flag=True, help="Print the figures as JSON.")
def command(session: int, as_json: bool) -> None:
    """Report the figures of a SESSION, from the stored record.

    Its number is in its page's address, and under `session` in a task's JSON.
    """
    exit_with(lambda: _measure(session, as_json))


def _measure(session: int, as_json: bool) -> Exit:
    with connected() as api:
        figures = api.get(f"sessions/{session}/measure/")
    click.echo(json.dumps(figures) if as_json else visible(as_text(figures)))
    return Exit.READY


def as_text(figures: Json) -> str:
    kinds = ", ".join(f"{kind}: {count}" for kind, count in figures["interventions_by_kind"].items() if count)
    facts = {
        "Duration": duration(figures["duration_seconds"]),
        "Events": f"{figures['events']:,}",
        "Gate rounds": "{total} ({passed} passed, {failed} failed)".format(**figures["gate_rounds"]),
        "Silent turns": figures["silent_turns"],
        "Restarts": figures["restarts"],
        "Interventions": f"{figures['interventions']}" + (f" ({kinds})" if kinds else ""),
    }
    rows = [["agent", *COLUMNS.values(), "cost"]]
    for one in [*figures["agents"], {**figures["total"], "name": "total"}]:
        rows.append([one["name"], *(f"{one[column]:,}" for column in COLUMNS), one["spent"]])
    first, *widths = (max(map(len, column)) for column in zip(*rows, strict=True))
    table = ["  ".join([name.ljust(first), *map(str.rjust, cells, widths)]) for name, *cells in rows]
    heading = f"Session {figures['session']} ({figures['status'].replace('_', ' ')}): {figures['title']}"
    return "\n".join([heading, "", *(f"{name:<15}{value}" for name, value in facts.items()), "", *table])
