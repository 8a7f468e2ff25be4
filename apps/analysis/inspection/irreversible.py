"""What a revert of a change would not undo: dropped tables and columns, data migrations, and deleted files."""

import re
from collections.abc import Iterator
from dataclasses import dataclass

from apps.analysis.inspection.contents import Read, text_of
from apps.analysis.inspection.paths import is_doc, is_named_as_test, name_of
from apps.core.text import one_line
from apps.repos.changes import FileDiff

TABLE, COLUMN, DATA, FILE = "Drops a table", "Drops a column", "Changes or deletes data", "Deletes the file"
TYPE, WHOLE = "Changes a column's type", "Drops a schema or a database"
_MIGRATION = re.compile(
    r"(?:^|/)(?:[\w.-]*migrat[\w.-]*|alembic|versions|drizzle|flyway|liquibase|changelog|db/data)/|\.sql$",
    re.IGNORECASE,
)
_FIXTURE = re.compile(r"(?:^|/)(?:tests?|spec|__tests__|testdata)/|(?:^|/)(?:fixtures|queries)/(?!.*migrat)")
_NUMBERED = re.compile(r"(?!.*(?:\.test\.|\.spec\.|_test\.go))[Vv]?\d.*")
"""Such a name is a migration's, even `0009_remove_order_is_test.py`."""
_UNDOING_FILE = re.compile(r"(?:^|[/._-])(?:down|undo|rollback|revert)(?:\.sql$|/)|(?:^|/)U\d[\d._]*__")
_SQL = {
    TABLE: r"\bdrop\s+table\b",
    WHOLE: r"\bdrop\s+(?:schema|database)\b",
    COLUMN: r"\bdrop\s+column\b|(?:\balter\s+table\s+(?:if\s+exists\s+|only\s+)*\S+|,)\s+drop\s+"
    r"(?!column|constraint|index|key|foreign|primary|default|not\s|check|partition|table|identity)[\w\"`\[]",
    TYPE: r"\balter\s+column\s+\S+\s+(?:set\s+data\s+)?type\b|\bmodify\s+column\b",
    DATA: r"\bdelete\s+from\b|(?:^|[;\"'`(])[ \t]*truncate\s+\w"
    r"|\bupdate\s+(?:only\s+)?\S+\s+(?:(?:as\s+)?\w+\s+)?set\b",
}
# Django, Alembic, Rails, Laravel, Knex, Sequelize, TypeORM, Ecto, Entity Framework and Liquibase.
_CALLS = {
    TABLE: r"\b(?:DeleteModel|drop_?(?:join_)?table(?:IfExists)?|Schema::drop(?:IfExists)?)\b"
    r"|\bdrop(?:_if_exists)?[ (]table\b",
    COLUMN: r"\b(?:RemoveField|(?:drop|remove)_?columns?|remove_(?:reference|belongs_to|timestamps))\b"
    r"|\bt\.remove(?:_references)?\b|^[ \t]*remove[ (]:",
    TYPE: r"\bchange_?column\b|\btype_=",
    DATA: r"\bRunPython\((?!\s*[\w.=]*noop)|\b(?:(?:update|delete|destroy)_all|update_columns?|bulk_?(?:Update|Delete)"
    r"|(?:Update|Delete)Data)\b|\.(?:update!?|delete|del|destroy!?|truncate)\(",
}
_SIGNS = [(what, re.compile(sign, re.I | re.M)) for signs in (_SQL, _CALLS) for what, sign in signs.items()]
_COMMENT = re.compile(r"/\*.*?\*/|^[ \t]*(?:#|//|--)[^\n]*", re.DOTALL | re.MULTILINE)
_UNDOING = re.compile(
    r"""
      # A section of an SQL file, to the next or to the end.
      ^--[ ]*(?:\+goose[ ]|\+migrate[ ]|migrate:)down\b(?s:.*?)(?=^--[ ]*(?:\+goose[ ]|\+migrate[ ]|migrate:)up\b|\Z)
    | \breverse_sql=(?P<quote>"{3}|'{3}|["'])(?s:.*?)(?P=quote)
      # A function or a block, with all that is indented under it.
    | ^(?P<indent>[ \t]*)(?:
          (?:(?:export|public|protected|override|async|static|function|const|void|def)[ ]+)*(?:self\.|exports\.|dir\.)?
          (?:down|downgrade\w*|backwards?\w*|reverse_\w+)\b
      )[^\n]*(?:\n(?:(?P=indent)[ \t{][^\n]*|[ \t]*$))*
    """,
    re.IGNORECASE | re.MULTILINE | re.VERBOSE,
)
_NAMED = re.compile(r"""\s*(?:[\w.]+\s*[=:]\s*)?["'][^"'\n]+["'],?\s*""")


@dataclass(frozen=True)
class Irreversible:
    what: str
    path: str
    line: int | None = None
    text: str = ""


def changes(files: list[FileDiff], read: Read) -> list[Irreversible]:
    """What a revert would not undo. Those that lose data come first."""
    migrations = [file for file in files if file.added and _is_migration(file.path)]
    deleted = [Irreversible(FILE, file.path) for file in files if file.status == "deleted"]
    return [*(found for file in migrations for found in _in_migration(file, text_of(file.path, read))), *deleted]


def _is_migration(path: str) -> bool:
    is_test = is_named_as_test(path) and not _NUMBERED.fullmatch(name_of(path))
    passed_over = is_doc(path) or is_test or _FIXTURE.search(path) or _UNDOING_FILE.search(path)
    return bool(_MIGRATION.search(path)) and not passed_over


def _in_migration(file: FileDiff, text: str) -> Iterator[Irreversible]:
    """What a migration does for good. Its undoing part drops only what the rest made, and is left out."""
    forward = _COMMENT.sub(_blanked, _UNDOING.sub(_blanked, text))
    added, lines = {line.new for line in file.added}, forward.split("\n")
    found = {
        (forward.count("\n", 0, sign.end() - 1) + 1, what): forward.count("\n", 0, sign.start())
        for what, pattern in _SIGNS
        for sign in pattern.finditer(forward)
    }
    for (number, what), start in sorted(found.items()):
        if number in added:
            yield Irreversible(what, file.path, number, _statement(lines, start, number))


def _blanked(found: re.Match[str]) -> str:
    return "\n" * found[0].count("\n")


def _statement(lines: list[str], start: int, end: int) -> str:
    """A statement, with the names that follow on lines of their own, as Django writes them."""
    while end < len(lines) and _NAMED.fullmatch(lines[end]):
        end += 1
    closing = [")"] if end < len(lines) and lines[end].strip().rstrip(",") == ")" else []
    return one_line(" ".join([*lines[start:end], *closing]), 200)
