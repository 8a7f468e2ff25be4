"""The values in a secret file, as each program that may read it would find them.

python-dotenv, a shell and Node differ over quotes, escapes and comments, so every reading counts.
"""

import io
import re
from collections.abc import Iterator, Mapping

from dotenv.parser import parse_stream
from dotenv.variables import parse_variables

_NAME = r"^[ \t]*(?:export[ \t]+)?"
_DOUBLE_QUOTED = r'"((?:\\.|[^"\\])*)"'
_SHELL_PIECE = re.compile(rf"""'([^']*)'|{_DOUBLE_QUOTED}|\\(.)|([^\s'"\\;&|<>]+)""", re.DOTALL)
_SHELL = re.compile(rf"{_NAME}(\w+)=((?:{_SHELL_PIECE.pattern})*)", re.MULTILINE | re.DOTALL)
_SHELL_EXPANSION = re.compile(r'\\([$`"\\\n])|\$(\w+)|\$\{(\w+)\}')
_NODE = re.compile(rf"""{_NAME}[\w.-]+[ \t]*=[ \t]*(?:(["'`])(.*?)\1|([^#\n]*))""", re.MULTILINE | re.DOTALL)
_JSON_VALUE = re.compile(rf'"[ \t]*:[ \t]*{_DOUBLE_QUOTED}')
_SETTING = re.compile(r"""(?:export\s+)?(?:["']?[\w./@:-]+?["']?\s*(?:=(?!=*$)|:(?!\w|/))\s*)?(.*?),?""")
_QUOTED = re.compile(rf"{_DOUBLE_QUOTED}|'((?:''|[^'])*)'")
_BLANK = re.compile(r"(?:export\s+)?(?:[A-Z\d_]+|[a-z\d_.]+)=")
"""A name with no value. In mixed case it is taken for the end of some base64."""
_LONGEST_KEPT = 1_000
"""Of a value that others refer to. Values that each repeat the one before would otherwise grow without end."""


def in_file(text: str, variables: Mapping[str, str]) -> Iterator[str]:
    """The file's values. `variables` are those that the file may refer to. A value may come more than once."""
    text = text.replace("\r\n", "\n")
    yield from _as_python_dotenv(text, dict(variables))
    yield from _as_a_shell(text, dict(variables))
    yield from _as_node(text)
    yield from (_setting(line.strip()) for line in text.splitlines())
    yield from _JSON_VALUE.findall(text)


def _as_python_dotenv(text: str, known: dict[str, str]) -> Iterator[str]:
    """The values as python-dotenv reads them. `dotenv_values` would forget earlier ones, and add Brabo's own."""
    for binding in parse_stream(io.StringIO(text)):
        if binding.key and binding.value:
            value = "".join(atom.resolve(known) for atom in parse_variables(binding.value))
            known[binding.key] = value[:_LONGEST_KEPT]
            yield from (binding.value, value)


def _as_a_shell(text: str, known: dict[str, str]) -> Iterator[str]:
    """The values as a shell reads them. `shlex` expands no variable, and keeps a quoted dollar sign's backslash."""

    def expanded(part: str) -> str:
        return _SHELL_EXPANSION.sub(
            lambda found: (found[1] or "").strip("\n") or known.get(found[2] or found[3], ""), part
        )

    for assignment in _SHELL.finditer(text):
        pieces = _SHELL_PIECE.findall(assignment[2])
        value = "".join(
            single + escaped.strip("\n") + expanded(double + bare) for single, double, escaped, bare in pieces
        )
        known[assignment[1]] = value[:_LONGEST_KEPT]
        yield value


def _as_node(text: str) -> Iterator[str]:
    for quote, quoted, bare in _NODE.findall(text):
        yield quoted.replace(r"\n", "\n") if quote == '"' else quoted or bare


def _setting(line: str) -> str:
    """The value in a line of YAML, JSON, TOML or INI. A line that is no setting, as in a key's file, is all value."""
    found = None if line.startswith(("#", "[")) or _BLANK.fullmatch(line) else _SETTING.fullmatch(line)
    text = found[1] if found else ""
    quoted = _QUOTED.match(text)
    return (quoted[1] or quoted[2] or "") if quoted else re.split(r"\s#", text)[0]
