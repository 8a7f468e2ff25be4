"""This app's prompts."""

from pathlib import Path
from typing import Any

from apps.agents import templating


def render(name: str, /, **values: Any) -> str:
    return templating.render([Path(__file__).parent / "prompts"], name, **values)
