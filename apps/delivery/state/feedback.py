"""What the dev agent is told when its work comes back. The wording is in `feedback_prompts/`."""

from pathlib import Path
from typing import Any

from apps.agents.templating import render


def word(name: str, **values: Any) -> str:
    return render([Path(__file__).parent / "feedback_prompts"], f"{name}.md", **values)
