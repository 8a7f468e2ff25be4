"""What a pull request's page on the host says of a batch's tasks, and of what was assumed."""

from collections.abc import Callable
from pathlib import Path

from apps.agents.templating import render
from apps.delivery.models import Task
from apps.delivery.state import batch_contents


def section(task: Task, inert: Callable[[str], str]) -> str:
    items = batch_contents.items(task.carried_batch) if task.carried_batch else []
    values = {"items": items, "assumptions": list(batch_contents.assumptions_of(task)), "inert": inert}
    return render([Path(__file__).parent], "batch_section.md", **values).strip()
