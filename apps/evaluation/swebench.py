"""SWE-bench's named tests: running them, and finding each one's result in the output. Imports no Django."""

import json
import re
import shlex
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

from apps.core.refusals import Refusal
from apps.core.text import storable

PYTHON = "PYTHONPATH=.:src python3"
PASSED, SKIPPED = {"PASSED", "XFAIL", "ok", "expected failure"}, {"SKIPPED", "skipped"}
_PYTEST_SUMMARY = re.compile(r"(?P<status>PASSED|FAILED|ERROR|XFAIL) (?P<name>\S+::.+)")
_PYTEST_PROGRESS = re.compile(r"(?P<name>\S+::.+?) (?P<status>SKIPPED)( .*)?")
_SYMPY = re.compile(r"(?P<name>test_\w+) (?P<status>ok|F|E)\b.*")
_UNITTEST_NAME = re.compile(r"(\w+) \(([\w.]+?)(?:\.\1)?\)")
_UNITTEST_STATUS = re.compile(r"(ok|FAIL|ERROR|expected failure|skipped(?= ))( ['\"].*)?")


@dataclass(frozen=True)
class Expected:
    fail_to_pass: tuple[str, ...]
    pass_to_pass: tuple[str, ...]

    @classmethod
    def of(cls, row: dict[str, Any]) -> "Expected":
        found = cls(_names(row, "FAIL_TO_PASS"), _names(row, "PASS_TO_PASS"))
        if not found.fail_to_pass:
            raise Refusal("`FAIL_TO_PASS` names no test, so nothing could show that the task is resolved.")
        return found

    def command(self, repo: str, test_patch: bytes) -> str:
        """The command that runs the tests. It names whole files, because the data set cuts some names short."""
        patched = re.findall(r"^\+\+\+ b/(\S+\.py)\b", test_patch.decode(), re.MULTILINE)
        match repo.removesuffix(".git").rstrip("/").rpartition("/")[2]:
            case "django":
                labels = [path.removeprefix("tests/").removesuffix(".py").replace("/", ".") for path in patched]
                return f"{PYTHON} tests/runtests.py --verbosity 2 --parallel 1 {shlex.join(labels)}"
            case "sympy":
                return f"{PYTHON} bin/test --no-colors --verbose {shlex.join(patched)}"
        named = {name.partition("::")[0] for name in self.fail_to_pass + self.pass_to_pass if ".py::" in name}
        return f"{PYTHON} -m pytest -vv -rA --tb=short --color=no {shlex.join(sorted(named) or patched)}"

    def unmet(self, output: str) -> tuple[list[str], list[str]]:
        """Those of each list that did not pass. Only a test that passed before may be skipped."""
        results: dict[str, set[str]] = {}
        for name, status in _results(output):
            results.setdefault(name, set()).add(status)

        def failing(names: tuple[str, ...], good: set[str]) -> list[str]:
            return [name for name in names if not results.get(name, {"missing"}) <= good]

        return failing(self.fail_to_pass, PASSED), failing(self.pass_to_pass, PASSED | SKIPPED)


def _names(row: dict[str, Any], field: str) -> tuple[str, ...]:
    value = row.get(field)
    if isinstance(value, str):
        with suppress(ValueError, RecursionError):
            value = json.loads(value)
    if not isinstance(value, list) or not all(isinstance(name, str) for name in value):
        raise Refusal(f"`{field}` must be a list of tests' names, or such a list as JSON in a string.")
    return tuple(map(storable, value))


def _results(output: str) -> Iterator[tuple[str, str]]:
    """Yields each test's status, under each name that the data set may know it by."""
    waiting: list[str] = []
    for line in map(str.strip, output.split("\n")):
        if found := _PYTEST_SUMMARY.fullmatch(line) or _PYTEST_PROGRESS.fullmatch(line) or _SYMPY.fullmatch(line):
            name = found["name"] if found["status"] == "PASSED" else found["name"].partition(" - ")[0]
            yield from ((alias, found["status"]) for alias in (name, name.split()[0]))
            continue
        # unittest prints a test's name, then perhaps its docstring, then whatever the test prints, then its result.
        title, dots, rest = line.partition(" ... ") if " ... " in line else line.partition(" ...")
        if test := _UNITTEST_NAME.fullmatch(title):
            waiting = [title, f"{test[1]} ({test[2]})"]
        elif dots:
            waiting.append(title)
        if status := _UNITTEST_STATUS.fullmatch(rest if dots else line):
            yield from ((name, status[1]) for name in waiting)
            waiting = []
