"""Remembers what people changed in rules and stories, so that no planner undoes it by writing from memory."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager

from apps.core.refusals import Refusal
from apps.planning.models import Rule, Story


def _statements(row: Rule | Story) -> set[str]:
    """All that it says, in pieces that can each be kept or lost."""
    said = [("title", row.title)]
    if isinstance(row, Rule):
        said.append(("text", row.text))
    else:
        said += [("epic", row.epic.title), ("description", row.description)]
        said += [("requirement", text) for text in row.functional]
        said += [(f"{one['kind']} requirement", one["text"]) for one in row.non_functional]
        said += [("criterion", text) for text in row.criteria]
        said += [("covered rule", rule.label) for rule in row.rules.all()]
        for task in row.tasks.prefetch_related("after"):
            delivered = (text for number, text in enumerate(row.criteria, 1) if number in task.criteria)
            said += [("task", task.title), (f"description of the task “{task.title}”", task.description)]
            said += [(f"criterion of the task “{task.title}”", text) for text in delivered]
            said += [(f"prerequisite of the task “{task.title}”", other.label) for other in task.after.all()]
    return {f"{part}: {' '.join(text.split())}" for part, text in said if text}


def _store(row: Rule | Story, edits: dict[str, bool]) -> None:
    row.edits = edits
    row.save(update_fields=["edits"])


@contextmanager
def by_a_person(row: Rule | Story) -> Iterator[None]:
    """Notes how the row changes meanwhile."""
    before = _statements(row)
    yield
    row.refresh_from_db()
    after = _statements(row)
    _store(row, row.edits | {statement: statement in after for statement in before ^ after})


def note_written(rule: Rule) -> None:
    """Marks all of a rule that a person added as their own words."""
    _store(rule, dict.fromkeys(_statements(rule), True))


def check_revised(rows: Iterable[Rule | Story], overriding: bool) -> None:
    """Refuses a planner's revision that undid a person's edit, unless it says that it means to."""
    for row in (row for row in rows if row.edits):
        now = _statements(row)
        if undone := {statement: wanted for statement, wanted in row.edits.items() if wanted != (statement in now)}:
            if not overriding:
                raise _refusal(row, undone)
            _store(row, {statement: wanted for statement, wanted in row.edits.items() if statement not in undone})


def check_removal(rows: Iterable[Rule | Story], overriding: bool) -> None:
    for row in rows:
        if not overriding and (lost := {statement: True for statement, wanted in row.edits.items() if wanted}):
            raise _refusal(row, lost)


def _refusal(row: Rule | Story, undone: dict[str, bool]) -> Refusal:
    lines = sorted(f"- They {'wrote' if wanted else 'took out'} the {text}" for text, wanted in undone.items())
    cure = "Keep their edits. Only if what they have since asked for requires this, call again with `overrides_edits`."
    return Refusal("\n".join([f"This would undo the person's own edits to {row}:", *lines, cure]))
