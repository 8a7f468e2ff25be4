"""Numbers and titles: finding a row by either, refusing the same title twice, and flagging near matches."""

import difflib
import re
import unicodedata
from collections.abc import Iterable
from typing import Any, TypeVar

from django.db.models import Max

from apps.core.refusals import Refusal
from apps.planning.models.titled import Titled

T = TypeVar("T", bound=Titled)
NEAR = 0.85
LISTED = 80


def key_of(title: str) -> str:
    """The title without case, spaces or Latin accents. In Japanese or Hindi, a combining mark makes another word."""
    letters = unicodedata.normalize("NFKD", title.casefold())
    return "".join(one for one in letters if not one.isspace() and not "\u0300" <= one <= "\u036f").rstrip(".。")


def _valid(model: type[T], project_id: int) -> str:
    rows = list(model._default_manager.filter(project_id=project_id)[:LISTED])
    return f"The valid ones are: {', '.join(map(str, rows))}." if rows else "There are none yet."


def find(model: type[T], project_id: int, reference: int | str) -> T:
    """Finds a row by number (3, "3" or "S3"), or else by title, or else by both, as rows are shown."""
    rows, text = model._default_manager.filter(project_id=project_id), str(reference).strip()
    digits = text.upper().removeprefix(model.prefix.strip()).strip()
    by_number = rows.filter(number=int(digits)).first() if digits.isdecimal() and len(digits) < 10 else None
    if found := by_number or rows.filter(key=key_of(text)).first():
        return found
    labelled = re.match(rf"{model.prefix.strip()} ?(\d{{1,9}})\W", text, re.IGNORECASE)
    if labelled and (found := rows.filter(number=int(labelled[1])).first()):
        return found
    raise Refusal(f"There is no {model._meta.verbose_name} {reference!r}. {_valid(model, project_id)}")


def save(row: T, title: str, **fields: Any) -> T:
    """Saves the row under a title of its own, and numbers a new one. Call under the project's lock."""
    rows = type(row)._default_manager.filter(project_id=row.project_id)
    if same := rows.filter(key=key_of(title)).exclude(pk=row.pk).first():
        raise Refusal(f"{same} already has that title. Revise it, or choose another title.", "title")
    row.number = row.number or (rows.aggregate(last=Max("number"))["last"] or 0) + 1
    for name, value in {"title": title, "key": key_of(title), **fields}.items():
        setattr(row, name, value)
    row.save()
    return row


def near_matches(rows: Iterable[T]) -> dict[T, T]:
    """Each row whose title is nearly that of an earlier one, with that one."""
    earlier: dict[str, T] = {}
    found = {}
    for row in rows:
        if close := difflib.get_close_matches(row.key, earlier, n=1, cutoff=NEAR):
            found[row] = earlier[close[0]]
        earlier[row.key] = row
    return found
