"""The paths that a repair may not change: those that a person names, and the check's own files."""

import posixpath
import re
from collections.abc import Callable, Collection, Iterable, Iterator
from itertools import pairwise

from apps.analysis import globs
from apps.core.refusals import Refusal
from apps.core.text import decoded, one_line, typed
from apps.sandbox.command_policy import commands, paths
from apps.sandbox.command_policy.commands import Command
from apps.sandbox.command_policy.wrappers import SHELLS, program

GLOB_LIMIT, MOST_GLOBS = 500, 200
INTERPRETERS = (
    *SHELLS,
    *("source", ".", "python", "node", "tsx", "ts-node", "bun", "deno", "go", "ruby", "perl", "php", "awk", "Rscript"),
    *("coverage", "uv", "pdm", "pipx", "poetry", "pipenv"),
)
PACKAGE_MANAGERS = ("npm", "pnpm", "yarn", "bun")
NAMES_SETTINGS = re.compile(r"--[\w-]*(config|rcfile|baseline|allow|ignore-?(file|path)|suppress)[\w-]*")
RUNS_TESTS = re.compile(r"pytest|unittest|tox|nox|jest|vitest|mocha|rspec|phpunit|(--)?test(:.*)?")
TAKES_DATA = re.compile(
    r"\[|cat|cd|diff|echo|find|git|[ef]?grep|ls|rg|sed|wc|install|add|"
    r"ruff|black|isort|flake8|mypy|pyright|prettier|rubocop|shellcheck|.+(?<![:-])(lint|fmt)"
)
TESTS = "test/ tests/ spec/ __tests__/ testdata/ test_* *_test.* *.test.* *.spec.* conftest.py tests.py"
SETTINGS = {
    "make": "Makefile makefile GNUmakefile *.mk",
    "just": "justfile Justfile",
    **dict.fromkeys(PACKAGE_MANAGERS, "package.json"),
    "pytest": "pytest.ini .pytest.ini pytest.toml pyproject.toml setup.cfg tox.ini",
    "tox": "tox.ini tox.toml pyproject.toml",
    "nox": "noxfile.py",
    "ruff": "ruff.toml .ruff.toml pyproject.toml",
    "mypy": "mypy.ini .mypy.ini pyproject.toml setup.cfg",
    "flake8": ".flake8 setup.cfg tox.ini",
    "pylint": "pylintrc .pylintrc pyproject.toml",
    "pre-commit": ".pre-commit-config.yaml",
    "eslint": ".eslintrc* eslint.config.* .eslintignore eslint-suppressions.json",
    "prettier": ".prettierrc* prettier.config.* .prettierignore",
    "tsc": "tsconfig*.json",
    "jest": "jest.config.*",
    "vitest": "vitest.config.*",
    "golangci-lint": ".golangci.*",
    "rubocop": ".rubocop*.yml",
}


def checked(texts: Iterable[str], location: str) -> list[str]:
    """Tidies or refuses typed globs. A full path into the repository counts from its root, or would match nothing."""
    given = [line.strip() for text in texts for line in typed(text, "protect", limit=100_000).splitlines()]
    tidied = [re.sub(rf"^(\.|{re.escape(location)})/", "/", glob) for glob in given if glob]
    if len(tidied) > MOST_GLOBS:
        raise Refusal(f"There are more than {MOST_GLOBS} protected paths. Use fewer and wider globs.", "protect")
    for glob in tidied:
        try:
            globs.matching([typed(glob, "protect", limit=GLOB_LIMIT)], [])
        except ValueError as error:
            raise Refusal(f"“{one_line(glob)}” cannot be protected. {error}", "protect") from error
    return list(dict.fromkeys(tidied))


def own_files(check: str, files: Collection[str], read: Callable[[str], bytes | None]) -> list[str]:
    """What the command runs or names as settings, and the settings and tests of the tools that it or its scripts call.

    Its other arguments are what it checks, and so are left open to repair.
    """
    called = commands.read(check).commands
    folders = ["", *(one.words[-1].text for one in called if program(one.words) == "cd")]
    named = (posixpath.join(folder, name) for one in called for name in _named_by(one) for folder in folders)
    own = [path for path in dict.fromkeys(map(paths.in_checkout, named)) if path in files]
    for path in own:
        text = decoded(read(path) or b"")
        if path.endswith((".sh", ".bash")) or re.match(r"#!.*sh\b", text):
            called = [*called, *commands.read(text).commands]
    exact = ["/" + re.sub(r"[][*{}\\]", "?", path) for path in own]
    return list(dict.fromkeys([*exact, *(glob for one in called for glob in _settings_of(one))]))


def _named_by(command: Command) -> Iterator[str]:
    first, *arguments = (word.text for word in command.words)
    if "/" in first:
        yield first
    if program(command.words) in INTERPRETERS:
        for before, word in pairwise(["", *arguments]):
            if before == "-m":
                yield from (word.replace(".", "/") + ending for ending in (".py", "/__main__.py"))
            if word != "run" and not word.startswith("-") and not re.fullmatch(r"-\w*o|-[WX]", before):
                yield word
                break
    for option, value in pairwise(part for word in arguments for part in word.split("=", 1)):
        if NAMES_SETTINGS.fullmatch(option):
            yield value


def _settings_of(command: Command) -> list[str]:
    """Globs for the settings and tests of the command's tools. After one that takes data, `test` is a folder."""
    if (name := program(command.words)) == "test":
        return []
    tools = []
    for word in (name, *(word.text for word in command.words[1:6])):
        tools.append(word)
        if TAKES_DATA.fullmatch(word):
            break
    runs_tests = any(map(RUNS_TESTS.fullmatch, tools))
    return [*(glob for tool in tools for glob in SETTINGS.get(tool, "").split()), *(TESTS.split() * runs_tests)]
