"""Does the commit drop what others changed, where their commits were merged into the work?"""

from collections.abc import Iterator
from functools import cache

from apps.delivery.checks.interface import Check, Result, Subject
from apps.delivery.models import Change, Round
from apps.repos import lines, merges, names
from apps.repos.merges import SYMLINK
from apps.repos.mirror import GITLINK, Entry, Mirror


class Conflicts(Check):
    name = "conflicts"
    title = "Conflicts"
    position = 40
    needs_task = True
    has_row = has_status = False

    def run(self, subject: Subject) -> Result:
        change = subject.round.change
        if not change.merged_in:
            return Result(outcome="not_run", summary="Nothing was merged into the work.")
        return Result.of_warnings(warnings(change, subject.round, subject.mirror), "It keeps what was merged into it.")


def warnings(change: Change, round: Round, mirror: Mirror) -> list[str]:
    """Says what the commit drops. It goes by the commit's files alone, whatever its author says of them."""
    found = []
    for noted in change.merged_in:
        is_push = noted["pushed"]
        whose = f"what was pushed to {noted['source']}" if is_push else f"a change from {noted['source']}"
        merge = _Merge(mirror, noted["ours"], noted["theirs"], round.commit)
        # A file that is as the target now has it takes nothing from the target.
        judged = None if is_push else merges.differing(mirror.entries(round.base), merge.files)
        dropped = {
            path: how
            for path, how in merge.dropped()
            if path not in noted["settled"] and (judged is None or names.to_bytes(path) in judged)
        }
        if dropped:
            found.append(f"It drops {whose}: {names.listed((f'{path} ({how})' for path, how in dropped.items()), 30)}.")
        if strays := merge.strays():
            found.append(f"It keeps what git set aside in a conflict: {names.listed(strays)}.")
    return list(dict.fromkeys(found))


class _Merge:
    """A merge beside the commit that was made of it."""

    def __init__(self, mirror: Mirror, ours: str, theirs: str, commit: str) -> None:
        self.mirror, self.ours, self.theirs = mirror, ours, theirs
        self.trial, self.files = merges.trial(mirror, ours, theirs), mirror.entries(commit)

    def strays(self) -> list[str]:
        aside = (one.path for one in self.trial.conflicts if one.path != one.home)
        return [path for path in aside if names.to_bytes(path) in self.files]

    def dropped(self) -> Iterator[tuple[str, str]]:
        """Each file that lacks the other side's change, and how."""
        shared = self.mirror.merge_base(self.ours, self.theirs)
        base = self.mirror.entries(shared) if shared else {}
        ours, theirs = self.mirror.entries(self.ours), self.mirror.entries(self.theirs)
        touched = merges.differing(self.mirror.entries(self.trial.tree), self.files)
        versions = {path: (base.get(path), ours.get(path), theirs.get(path)) for path in touched}
        for one in self.trial.conflicts:
            path = names.to_bytes(one.home)
            # Only git's own account follows a file through a rename.
            was, their = one.base or base.get(path), one.theirs or theirs.get(path)
            if one.kind == merges.Kind.RENAMED and path in theirs:
                was, their = base.get(path), theirs[path]
            versions[path] = (was, one.ours or ours.get(path), their)
        for path, (was, our, their) in sorted(versions.items()):
            if how := self._how_dropped(was, our, their, self.files.get(path)):
                yield names.to_text(path), how

    def _how_dropped(self, was: Entry | None, ours: Entry | None, theirs: Entry | None, now: Entry | None) -> str:
        if theirs in (was, now):
            return ""
        if not theirs:
            return "they deleted it, and it is back"
        if not now:
            return "they changed it, and it is gone" if was else "they put it there, and it is gone"
        if {theirs.mode, now.mode} & {SYMLINK, GITLINK}:
            return "their version is replaced"
        if theirs.mode != now.mode and not (was and was.mode == theirs.mode):
            return "their file mode is undone"
        if theirs.sha == now.sha or (was and was.sha == theirs.sha):
            return ""
        return self._how_lines_dropped(was, ours, theirs, now)

    def _how_lines_dropped(self, was: Entry | None, ours: Entry | None, theirs: Entry, now: Entry) -> str:
        """Lines that blend both sides are a resolution. Nothing, or only what this side had before, is not."""

        @cache
        def text(entry: Entry | None) -> list[bytes]:
            is_file = entry and entry.mode != GITLINK
            return [line.strip() for line in lines.of(self.mirror, entry.sha)] if entry and is_file else []

        if (later := lines.edits(self.mirror, theirs.sha, now.sha)) is None:
            return "their version is replaced"
        undoing = lines.edits(self.mirror, theirs.sha, was.sha) if was and was.mode != GITLINK else None
        changed = [lines.Edit(0, len(text(theirs)), ())] if undoing is None else undoing
        known, present = {b"", *text(ours), *text(was), *text(theirs)}, {b"", *text(now)}
        added = {number for one in changed for number in range(one.start, one.end)}
        removed_at = {one.start for one in changed if one.start == one.end}
        for edit in later:
            written = {line.strip() for line in edit.lines}
            lost = {text(theirs)[number] for number in added.intersection(range(edit.start, edit.end))}
            is_back = removed_at.intersection(range(edit.start, edit.end + 1)) and written - {b"", *text(theirs)}
            if written <= known and (lost - present or is_back):
                return f"their edit at line {edit.start + 1} is undone"
        return ""
