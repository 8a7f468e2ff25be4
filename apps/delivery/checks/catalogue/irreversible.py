"""What would a revert not undo? It is listed for the person, and is no doubt: the task may well call for it."""

from dataclasses import asdict

from apps.analysis.inspection import irreversible
from apps.delivery.checks.interface import Check, Item, Result, Subject


class Irreversible(Check):
    name = "irreversible"
    title = "Irreversible changes"
    position = 60
    # The card and the pull request lead with `round.irreversible`.
    has_row = has_status = False

    def run(self, subject: Subject) -> Result:
        found = irreversible.changes(subject.files, subject.read)
        subject.round.irreversible = [asdict(one) for one in found]
        items = [Item(text=f"{one.what} {one.text}".strip(), path=one.path, line=one.line) for one in found]
        summary = (
            "Irreversible, so make sure that the task calls for it." if found else "Nothing irreversible was seen."
        )
        return Result(outcome="passed", summary=summary, items=items)
