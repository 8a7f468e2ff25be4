"""What an agent is told of a red check, and what a repair must meet."""

from collections.abc import Sequence
from pathlib import Path

from apps.agents.templating import render
from apps.autofix.models import AutofixRun

CRITERIA = (
    "The check passes when Brabo runs it on the commit, in a fresh sandbox.",
    "No protected path is added, changed, moved or deleted.",
    "The check asks as much as before: no new exception, suppression, skip, baseline or lower threshold.",
    "The commit holds the fix of the cause, and nothing else.",
)


def goal(run: AutofixRun) -> str:
    """The repair's description. It holds the criteria, since a task's own are those that QA must map to tests."""
    opening = f"Autofix found the check red on {run.target}. Fix its cause. The check is the test, so none is added."
    return f"{opening} A repair must meet these criteria:\n\n" + "\n".join(f"- {one}" for one in run.criteria)


def failure(run: AutofixRun, *, protected: Sequence[str] = (), account: str = "") -> str:
    assert run.before
    about = {"check": run.command, "target": run.target, "commit": run.commit, "output": run.before.output}
    return render([Path(__file__).parent / "prompts"], "failure.md", **about, protected=protected, account=account)
