"""Reading an evaluation's file: one task a line, in Brabo's form or in SWE-bench's. Imports no Django."""

import difflib
import json
import os
import re
from collections.abc import Collection
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from apps.core.encodings import is_unicode
from apps.core.refusals import Refusal
from apps.core.text import decoded, one_line, typed
from apps.evaluation import swebench

Json = dict[str, Any]
FIELDS = (
    *("id", "repository", "commit", "description", "hidden_test_command"),
    *("test_command", "test_patch", "solution_commit"),
)
MOST_COMPLAINTS = 20
DESCRIPTION_LIMIT, COMMAND_LIMIT, NAME_LIMIT = 100_000, 10_000, 2000


@dataclass(frozen=True)
class Case:
    line: int
    id: str
    repository: str
    commit: str
    description: str
    hidden_test_command: str
    test_command: str | None = None
    """The one that the agent is told. None is detected, as in any project."""
    test_patch: bytes = b""
    solution_patch: bytes = b""
    solution_commit: str = ""
    expected: swebench.Expected | None = None
    """Without it, the hidden command's exit code decides."""


def read(file: Path) -> list[Case]:
    """Every task, or a refusal that names each bad line."""
    cases: dict[str, Case] = {}
    complaints = []
    for number, line in enumerate(_lines(file), 1):
        try:
            if line.strip():
                case = _case(number, _object(line), file.parent)
                if (first := cases.setdefault(case.id, case)) is not case:
                    raise Refusal(f"Line {first.line} has the id {case.id} too. Give each task its own.")
        except Refusal as refusal:
            complaints.append(f"Line {number}: {refusal}")
    refuse(complaints)
    if not cases:
        raise Refusal(f"{file} holds no task. Write one JSON object a line.")
    return list(cases.values())


def refuse(complaints: list[str]) -> None:
    if complaints:
        more = [f"… and {len(complaints) - MOST_COMPLAINTS} more."] if len(complaints) > MOST_COMPLAINTS else []
        raise Refusal("\n".join(["Nothing was run or spent.", *complaints[:MOST_COMPLAINTS], *more]))


def select(cases: list[Case], ids: Collection[str]) -> list[Case]:
    known = [case.id for case in cases]
    refuse([f"The file has no task {one}.{_near(one, known)}" for one in ids if one not in known])
    return [case for case in cases if not ids or case.id in ids]


def _near(word: str, known: Collection[str]) -> str:
    return "".join(f" Did you mean {one}?" for one in difflib.get_close_matches(word[:300].lower(), known, 1))


def _lines(file: Path) -> list[str]:
    text = decoded(raw := file.read_bytes())
    if not is_unicode(raw):
        line = text.count("\n", 0, text.find("\ufffd")) + 1
        raise Refusal(f"Line {line} of {file} is not UTF-8 text. Save the file as JSON Lines, in UTF-8.")
    if re.match(r"\s*(\[|\{\s*\n)", text):
        raise Refusal(f"{file} must hold one JSON object a line. `jq -c 'arrays[], objects'` converts it.")
    # splitlines() would also split at characters that JSON allows inside a string.
    return re.split(r"\r\n?|\n", text)


def _object(line: str) -> Json:
    try:
        found = json.loads(line)
    except json.JSONDecodeError as error:
        raise Refusal(f"It is not JSON ({error.msg.removesuffix(' at')} at column {error.colno}).") from None
    except (ValueError, RecursionError):
        raise Refusal("It is nested too deeply, or holds a number that is too long.") from None
    if not isinstance(found, dict):
        raise Refusal("It is not a JSON object. Write each task as {…}.")
    return found


def _string(row: Json, name: str, required: bool = False) -> str:
    value = row.get(name)
    if not isinstance(value, str | None):
        raise Refusal(f"`{name}` must be text, in quotes.")
    if required and not (value or "").strip():
        raise Refusal(f"`{name}` is missing or blank.")
    return value or ""


def _text(row: Json, name: str, limit: int, required: bool = True) -> str:
    return typed(_string(row, name, required), name, limit=limit)


def _name(row: Json, name: str, required: bool = True) -> str:
    if not (text := _text(row, name, NAME_LIMIT, required)).isprintable():
        raise Refusal(f"`{name}` holds a line break or an invisible character.")
    return text


def _patch(row: Json, name: str) -> bytes:
    """Reads a patch as it is, since its spaces and line endings are part of it."""
    text = _string(row, name)
    if text.strip() and not re.search(r"^(diff --git|\+\+\+) ", text, re.MULTILINE):
        raise Refusal(f"`{name}` is not a patch. Give the text that `git diff` prints.")
    return (text.removesuffix("\n") + "\n").encode(errors="replace") if text.strip() else b""


def _test_command(row: Json) -> str | None:
    return None if row.get("test_command") is None else _text(row, "test_command", COMMAND_LIMIT, required=False)


def _location(repository: str, folder: Path) -> str:
    """Resolves a path from the file's folder. As for git, a colon before the first slash makes an address."""
    if re.match("[^/]+:", repository):
        return repository
    try:
        return str((folder / os.path.expanduser(repository)).absolute())  # noqa: PTH111
    except RuntimeError:
        raise Refusal(f"{repository} names a home folder that this machine does not have.") from None


def _case(line: int, row: Json, folder: Path) -> Case:
    if row.keys() & {"instance_id", "base_commit", "problem_statement"}:
        return _from_swebench(line, row, folder)
    if unknown := [name for name in row if name not in FIELDS]:
        hint = _near(unknown[0], FIELDS) or f" The fields are {', '.join(FIELDS)}."
        raise Refusal(f"`{one_line(unknown[0], 60)}` is not a field of a task.{hint}")
    return Case(
        line,
        str(row["id"]) if type(row.get("id")) is int else _name(row, "id", required=False) or f"line-{line}",
        _location(_name(row, "repository"), folder),
        _name(row, "commit"),
        _text(row, "description", DESCRIPTION_LIMIT),
        _text(row, "hidden_test_command", COMMAND_LIMIT),
        _test_command(row),
        _patch(row, "test_patch"),
        solution_commit=_name(row, "solution_commit", required=False),
    )


def _from_swebench(line: int, row: Json, folder: Path) -> Case:
    instance, repo, test_patch = _name(row, "instance_id"), _name(row, "repo"), _patch(row, "test_patch")
    expected = swebench.Expected.of(row)
    on_github = re.fullmatch(r"\w[\w.-]*/[\w.-]+", repo) and not any(folder.glob(repo))
    return Case(
        line,
        instance,
        f"https://github.com/{repo}" if on_github else _location(repo, folder),
        _name(row, "base_commit"),
        _text(row, "problem_statement", DESCRIPTION_LIMIT),
        _text(row, "hidden_test_command", COMMAND_LIMIT, required=False) or expected.command(repo, test_patch),
        _test_command(row),
        test_patch,
        solution_patch=_patch(row, "patch"),
        expected=expected,
    )
