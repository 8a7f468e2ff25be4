"""A commit as the checks see it, made from the files' text before and after."""

from difflib import SequenceMatcher

from apps.core.text import decoded, storable
from apps.repos.changes import FileDiff, Hunk, Line


def commit(after, before=None, renames=None):
    """Returns the diff and `read`. `renames` maps a new path to its old one."""
    after, before, renames = _bytes(after), _bytes(before or {}), renames or {}
    paths = [path for path in after | before if path not in renames.values()]
    files = [_diff(path, renames.get(path, path), before, after) for path in paths]
    return [file for file in files if file.hunks or file.binary or file.status != "modified"], after.get


def _bytes(files):
    return {path: text.encode() if isinstance(text, str) else text for path, text in files.items()}


def _diff(path, old_path, before, after):
    old, new = before.get(old_path), after.get(path)
    status = "added" if old is None else "deleted" if new is None else "modified" if path == old_path else "renamed"
    if b"\0" in (new or b"")[:8000]:
        return FileDiff(path, old_path, status, binary=True)
    old, new = _lines(old), _lines(new)
    hunks = []
    for group in SequenceMatcher(None, old, new).get_grouped_opcodes():
        lines = []
        for tag, a, a_end, b, b_end in group:
            if tag == "equal":
                lines += [Line(" ", old[i], i + 1, b + i - a + 1) for i in range(a, a_end)]
            else:
                lines += [Line("-", old[i], i + 1, None) for i in range(a, a_end)]
                lines += [Line("+", new[i], None, i + 1) for i in range(b, b_end)]
        hunks.append(Hunk("", tuple(lines)))
    return FileDiff(path, old_path, status, tuple(hunks))


def _lines(content):
    text = storable(decoded(content or b"")).replace("\r\n", "\n")
    return text.removesuffix("\n").split("\n") if text else []
