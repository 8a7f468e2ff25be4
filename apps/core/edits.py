"""The guard against stale edits, which every editor of stored values uses.

A form carries, as `seen`, a mark of the values that it was filled with. Saving is refused once they have changed.
"""

import hashlib
import json
from collections.abc import Mapping
from typing import Any

from django import forms

from apps.core.refusals import Conflict


class Stale(Conflict):
    def __init__(self) -> None:
        super().__init__(
            "Someone changed this after you opened it, so nothing was saved. "
            "Copy what you typed, reload the page, and edit what is there now."
        )


def mark(stored: object) -> str:
    """A digest of what a form would overwrite. Give it no more, so that other changes refuse nothing."""
    return hashlib.sha256(json.dumps(stored, sort_keys=True, default=str).encode()).hexdigest()[:20]


def initial(form: forms.BaseForm) -> list[Any]:
    """The stored values that a form starts from, whether or not it is bound."""
    return [one.field.prepare_value(one.initial) for one in form]


def check(posted: Mapping[str, Any], stored: object) -> None:
    """Refuses a form that was filled from other values. Read `stored`, check and save under one lock."""
    if "seen" in posted and posted["seen"] != mark(stored):
        raise Stale
