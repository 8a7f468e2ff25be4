"""The repository's rules: append-only files, protected paths, and commands that must pass.

They come from the project's settings, so no commit can loosen the rules that it is judged by.
"""

import hashlib
from collections.abc import Iterable, Iterator

from apps.analysis import globs
from apps.core.encodings import as_utf8
from apps.core.leases import Lease
from apps.core.text import one_line, storable
from apps.delivery.checks import suites, tree_runs, verdicts
from apps.delivery.models import Finding, Round, Task, Verdict
from apps.delivery.models.checks import CheckSettings
from apps.repos import names
from apps.repos.changes import FileDiff
from apps.repos.mirror import Mirror
from apps.timeline.vocabulary import Actor

GATE = "rules"
KEEPER = Actor("system", "The rules check")
WHOLE_FILE = 1 << 31


def review(task: Task, round: Round, files: list[FileDiff], lease: Lease) -> Verdict | None:
    """None when the project has no rules."""
    if verdict := round.verdicts.filter(gate=GATE).first():
        return verdict
    settings, mirror = CheckSettings.of(task.project_id), Mirror.of(task.project_id)
    protected = protected_globs(task)
    rules = {"Append-only": settings.append_only, "Protected": protected, "Must pass": settings.required_commands}
    if not any(rules.values()):
        return None
    findings = [
        *_failing(task, round, settings.required_commands, lease),
        *_touched(mirror, round, protected, files),
        *shortened(mirror, round.base, round.commit, settings.append_only, files),
    ]
    checked = " ".join(f"{kind}: {names.listed(listed)}." for kind, listed in rules.items() if listed)
    return verdicts.give(round, GATE, findings, lease, all_clear=f"Nothing blocks. {checked}", actor=KEEPER)


def protected_globs(task: Task) -> list[str]:
    return [*dict.fromkeys([*CheckSettings.of(task.project_id).protected, *task.protected])]


def protected_changes(protected: Iterable[str], files: list[FileDiff]) -> list[str]:
    """Added, changed and deleted paths count, and both names of a rename."""
    return globs.matching(protected, sorted({path for file in files for path in (file.path, file.old_path)}))


def _finding(rule: str, path: str, message: str, *particulars: object) -> Finding:
    """A waiver holds only while the particulars stay the same."""
    fingerprint = hashlib.sha256(repr((rule, path, particulars)).encode()).hexdigest()
    return Finding(rule=rule, path=path, message=storable(message), blocks=True, fingerprint=fingerprint)


def _touched(mirror: Mirror, round: Round, protected: list[str], files: list[FileDiff]) -> list[Finding]:
    paths = protected_changes(protected, files)
    entries = mirror.entries(round.commit) if paths else {}
    message = "This path is protected, so no change may touch it."
    return [_finding("protected path", path, message, entries.get(names.to_bytes(path))) for path in paths]


def shortened(
    mirror: Mirror, base: str, commit: str, append_only: list[str], files: list[FileDiff]
) -> Iterator[Finding]:
    covered = set(globs.matching(append_only, {path for file in files for path in (file.path, file.old_path)}))
    for file in files:
        if file.status == "added" or file.old_path not in covered:
            continue
        if fate := _fate(file, covered):
            yield _finding("append-only", file.old_path, f"This file is append-only, and {fate}.", fate)
        elif (file.removed or file.binary) and (lost := _first_lost(mirror, base, commit, file)):
            text = one_line(lost[1].decode(errors="replace"))
            message = f"This file is append-only, and its line {lost[0]} was removed, changed or moved: “{text}”"
            yield _finding("append-only", file.old_path, message, lost[1], [line.text for line in file.removed])


def _fate(file: FileDiff, covered: set[str]) -> str:
    """Each of these would let a later change drop lines unseen."""
    if file.status == "deleted":
        return "it was deleted"
    if file.path not in covered:
        return f"it was moved to {file.path}, which is not"
    return "" if file.mode.startswith("100") else "it is now a link, or leads elsewhere"


def _first_lost(mirror: Mirror, base: str, commit: str, file: FileDiff) -> tuple[int, bytes] | None:
    """The old lines must all be there, in order. New ones may lie between them, as after a merge of two appends."""
    old, new = mirror.read(base, file.old_path, WHOLE_FILE) or b"", mirror.read(commit, file.path, WHOLE_FILE) or b""
    if file.binary and new.startswith(old):
        return None
    remaining, lines = iter(as_utf8(new).splitlines()), enumerate(as_utf8(old).splitlines(), 1)
    return next(((number, line) for number, line in lines if line not in remaining), None)


def _failing(task: Task, round: Round, commands: list[str], lease: Lease) -> list[Finding]:
    asked = {suite.command for suite in round.required.all()}
    if fresh := [suites.request(task.project_id, round.commit, one) for one in commands if one not in asked]:
        with lease.atomic():
            round.required.add(*fresh)
    ran = list(round.required.order_by("pk"))
    tree_runs.wait(lease, ran, "the commands that must pass")
    return [
        _finding("must pass", "", f"`{one_line(suite.command)}` must pass, and does not.", suite.command)
        for suite in ran
        if suite.red
    ]
