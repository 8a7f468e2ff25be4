"""What a pull request's page on the host says of a batch's tasks, and of what was assumed."""

from collections.abc import Callable
from pathlib import Path

from apps.agents.templating import render
from apps.delivery.batches import contents
from apps.delivery.models import Task


def section(task: Task, inert: Callable[[str], str]) -> str:
    items = contents.items(task.carried_batch) if task.carried_batch else []
    values = {"items": items, "assumptions": list(contents.assumptions_of(task)), "inert": inert}
    return render([Path(__file__).parent], "batch_section.md", **values).strip()
