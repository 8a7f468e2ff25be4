"""The variables and ignored files that a person gives a project's sandboxes, and keeping them out of commits."""

import json
import re
import shlex
from pathlib import Path

from apps.core.failures import InfraFailure
from apps.core.text import decoded, one_line
from apps.repos import secret_values
from apps.repos.models import Given
from apps.sandbox.interface import Sandbox

SHORTEST_SECRET = 8
_NO_SECRET = {"localhost", "127.0.0.1", "development", "production"}
_SCHEME = re.compile(r"\w+://\W*")
"""What is left of an address whose parts are variables that Brabo does not know."""
_TAKE_BACK = "rm -f -- {path}; git --literal-pathspecs checkout --quiet HEAD -- {path}"
_PLACE = 'mkdir -p -- "$(dirname -- {path})" && rm -rf -- {path} && cat > {path}'


def of(project_id: int) -> list[Given]:
    return list(Given.objects.filter(project=project_id).order_by("-kind", "name"))


def digest(rows: list[Given]) -> str:
    return repr([(row.kind, row.name, row.ciphertext) for row in rows])


def variables(rows: list[Given]) -> dict[str, str]:
    return {row.name: row.value for row in rows if row.kind == Given.Kind.VARIABLE}


def secrets(rows: list[Given]) -> dict[str, Given]:
    """Each secret line, and where it is from. Of a file's `name = value`, only the value is secret."""
    found: dict[str, Given] = {}
    known = variables(rows)
    for row in (row for row in rows if row.secret):
        is_file = row.kind == Given.Kind.FILE
        values = secret_values.in_file(decoded(row.value.encode()), known) if is_file else [row.value]
        found |= {line: row for value in values for line in map(str.strip, value.splitlines()) if _is_secret(line)}
    return found


def _is_secret(line: str) -> bool:
    is_common = line in _NO_SECRET or line.startswith("-----") or _SCHEME.fullmatch(line)
    return len(line) >= SHORTEST_SECRET and not is_common


def placed(private: Path) -> dict[str, bool]:
    """Every file that this checkout was ever given, and whether it still has it. No sandbox sees this record."""
    record = private / "given.json"
    return dict(json.loads(record.read_bytes())) if record.exists() else {}


def place(box: Sandbox, rows: list[Given], private: Path) -> None:
    """Writes the given files, and removes those no longer given, since their secrets are no longer masked."""
    before, files = placed(private), [row for row in rows if row.kind == Given.Kind.FILE]
    now = dict.fromkeys(before, False) | {row.name: True for row in files}
    for name in (name for name, is_there in before.items() if is_there and not now[name]):
        box.exchange(_TAKE_BACK.format(path=shlex.quote(f"./{name}")), limit=0)
    if now != before:
        (private / "given.new").write_text(json.dumps(now))
        (private / "given.new").replace(private / "given.json")
    for row in files:
        done = box.exchange(_PLACE.format(path=shlex.quote(f"./{row.name}")), stdin=row.value.encode(), limit=0)
        if done.exit_code != 0:
            cure = "Change its path in the project’s settings, then retry."
            raise InfraFailure(f"The {row} could not be put in the checkout: {one_line(done.stderr, 300)} {cure}")
