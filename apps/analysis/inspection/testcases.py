"""Finding tests, and the marks that switch them off, in the source of each language."""

import re
from collections import Counter
from dataclasses import dataclass, field
from itertools import takewhile

from apps.analysis.inspection.paths import is_test

_DECORATOR = re.compile(r"\s*(?:@|#\[)")
_BASES = re.compile(r"^[ \t]*class \w+\(([^)]{0,1000})", re.MULTILINE)


@dataclass(frozen=True)
class Case:
    name: str
    body: str
    """Without white space, so that it compares equal after a move."""
    source: str = field(compare=False)
    """With its decorators or attributes."""


@dataclass(frozen=True)
class Language:
    declaration: str
    skip: str
    only: str = r"(?!)"
    comment: str = r"//(?!go:)"
    overlooked: str = r"(?!)"
    """A class that no runner looks into, unless another inherits from it."""

    def cases(self, text: str) -> list[Case]:
        lines, row, offset, cases = text.split("\n"), 0, 0, []
        for found in re.finditer(rf"^[ \t]*+(?:{self.declaration})", text, re.MULTILINE):
            row, offset = row + text.count("\n", offset, found.end()), found.end()
            rest_of_line = text[offset : offset + len(lines[row])].partition("\n")[0]
            body = f"{rest_of_line}\n{_block(lines, row)}"
            above = takewhile(_DECORATOR.match, reversed(lines[max(row - 20, 0) : row]))
            cases.append(Case(found["name"], "".join(body.split()), "\n".join([*above, found[0] + body])))
        return cases

    def gains(self, mark: str, before: str, after: str) -> bool:
        """Whether there are more of the mark than before, or one has moved onto a test that had none."""
        if self._count(mark, after) > self._count(mark, before):
            return True
        return bool(self._marked(mark, after) & {case.name for case in self.cases(before)} - self._marked(mark, before))

    def hides(self, before: str, after: str) -> bool:
        """Whether a test that ran is now in an overlooked class."""
        hidden = self._overlooked(after) - self._overlooked(before)
        return not {case.name for case in self.cases(before)}.isdisjoint(hidden)

    def _overlooked(self, text: str) -> Counter[str]:
        lines, inherited = text.split("\n"), set(re.findall(r"\w+", " ".join(_BASES.findall(text))))
        classes = ((row, re.match(self.overlooked, line)) for row, line in enumerate(lines))
        blocks = (_block(lines, row) for row, found in classes if found and found["name"] not in inherited)
        return Counter(case.name for block in blocks for case in self.cases(block))

    def _count(self, mark: str, text: str) -> int:
        lines = (line.strip() for line in text.split("\n"))
        return sum(1 for line in lines if re.search(mark, line) and not re.match(self.comment, line))

    def _marked(self, mark: str, text: str) -> set[str]:
        return {case.name for case in self.cases(text) if self._count(mark, case.source)}


def _block(lines: list[str], row: int) -> str:
    """The lines below a declaration that are indented further."""
    inside = re.compile(rf"\s*$|\s{{{len(lines[row]) - len(lines[row].lstrip())}}}(?:\s|\).*[:{{]$)")
    return "\n".join(takewhile(inside.match, (lines[below] for below in range(row + 1, len(lines)))))


_PYTHON = Language(
    declaration=r"(?:async )?def (?P<name>test\w*)",
    skip=r"\bmark\.(?:skip|skipif|xfail)\b|\bpytest\.(?:skip|xfail|importorskip)\(|\.skipTest\(|\braise [\w.]*SkipTest"
    r"|^@[\w.]*?\b(?:skip\w*|xfail|expectedFailure)\b|\b__test__ *= *False",
    comment="#",
    overlooked=r"class (?!Test)(?P<name>\w+)(?:\((?:object)?\))?:",
)
_RUBY = Language(
    declaration=r"(?:def (?=test_)|[xf]?(?:it|test|specify|scenario)[ (](?P<quote>['\"]))"
    r"(?P<name>(?(quote)[^\n]{1,300}?|\w+))(?(quote)(?<!\\)(?P=quote))",
    skip=r"^(?:skip|pending)(?:$|\(| +['\"]| +(?:if|unless)\b)|^x(?:it|specify|scenario|describe|context)\b"
    r"|^(?:RSpec\.)?(?:it|specify|scenario|describe|context)\b.{0,300}, *(?::(?:skip|pending)\b|(?:skip|pending):)",
    only=r"^f(?:it|describe|context)[ (]['\"]|^(?:it|describe|context)\b.{0,300}, *(?::focus\b|focus: *true)",
    comment="#",
)
_JAVASCRIPT = Language(
    declaration=r"[xf]?(?:it|test|specify)(?:\.\w+)*(?:\(\[[^\n]{0,500}?\]\)|\(\w+\))?"
    r"\(\s*(?P<quote>['\"`])(?P<name>[^\n]{1,300}?)(?<!\\)(?P=quote)",
    skip=r"\b(?:it|test|describe|suite|context|specify|this|t)(?:\.\w+)?\.(?:skip|skipIf|todo|fixme|failing|fails)\b"
    r"|^x(?:it|test|describe|context)[(.]|\b(?:it|test|describe)\(.{0,300}\{ *(?:skip|todo): *(?!false| )",
    only=r"\b(?:it|test|describe|suite|context|specify)(?:\.\w+)?\.only\b|^f(?:it|describe)\(['\"`]",
)
_RUST = Language(
    declaration=r"#\[(?:\w+::)*(?:test|rstest)\b[^\n]{0,200}?\](?:\s*(?:#\[|//)[^\n]*){0,20}"
    r"\s*(?:pub )?(?:async )?fn (?P<name>\w+)",
    skip=r"#\[(?:ignore\b|cfg_attr\(.{0,200}, *ignore\b)",
)
_GO = Language(
    declaration=r"func (?:\([^)\n]*\) )?(?P<name>(?:Test|Fuzz|Example)(?!Main\b)\w*)",
    skip=r"(?:\b(?:t|tb|b|f)|\.T\(\))\.Skip(?:f|Now)?\(|^//go:build ignore\b",
)
_JAVA = Language(
    declaration=r"(?:@(?:\w+\.)*(?:Parameterized|Repeated)?Test\b[^;]{0,1000}?\b(?:void|fun) |public void (?=test))"
    r"(?P<name>\w+|`[^`\n]+`)",
    skip=r"@(?:\w+\.){0,5}(?:Disabled\w*|Ignore)\b|@Test\(.{0,200}enabled *= *false|\bassumeTrue\(false",
)
_LANGUAGES = {
    "py": _PYTHON,
    "rb": _RUBY,
    "go": _GO,
    "java": _JAVA,
    "kt": _JAVA,
    **dict.fromkeys(("js", "jsx", "mjs", "cjs", "ts", "tsx", "mts", "cts"), _JAVASCRIPT),
}


def language_of(path: str) -> Language | None:
    """The language of a file's tests, or None if it holds none. Rust keeps them beside the code."""
    extension = path.rpartition(".")[2]
    if extension == "rs":
        return _RUST
    return _LANGUAGES.get(extension) if is_test(path) else None
