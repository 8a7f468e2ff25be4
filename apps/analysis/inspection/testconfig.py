"""Whether a change alters which tests run, or how."""

import re
from typing import Any

from apps.analysis.inspection import makefiles
from apps.analysis.inspection.contents import Read, before_and_after, dig, parsed
from apps.analysis.inspection.paths import name_of
from apps.repos.changes import FileDiff

_WHOLE_FILES = re.compile(
    r"\.?pytest\.(?:ini|toml)|tox\.(?:ini|toml)|conftest\.py|noxfile\.py|\.coveragerc|run_?tests\.(?:py|sh)"
    r"|(?:jest|vitest|playwright|cypress|ava|karma)\.(?:[\w-]+\.)?(?:conf|config|setup|workspace)\.\w+"
    r"|\.mocharc(?:\.\w+)?|mocha\.opts|jasmine\.json|\.nycrc(?:\.\w+)?|\.rspec|phpunit\.xml(?:\.dist)?"
    r"|nextest\.toml|testng\.xml|junit-platform\.properties"
)
_SECTIONS: dict[str, list[tuple[str, ...]]] = {
    "pyproject.toml": [
        *(("tool", tool) for tool in ("pytest", "tox", "coverage")),
        ("tool", "hatch", "envs", "test", "scripts"),
        ("tool", "pdm", "scripts", "test"),
        ("tool", "poe", "tasks", "test"),
    ],
    "setup.cfg": [(name,) for name in ("tool:pytest", "pytest", "tox:tox", "testenv", "coverage:report")],
    "package.json": [(name,) for name in ("jest", "mocha", "ava", "nyc", "c8")],
    "Cargo.toml": [("test",), ("lib", "test"), ("lib", "doctest"), ("lib", "harness"), ("package", "autotests")],
    "bunfig.toml": [("test",)],
}
_RUNNER = re.compile(r"(?:^|/)(?:(?:run[_-]?)?tests?\.(?:ba)?sh|(?:bin|scripts?)/(?:run[_-]?)?tests?)$")
_SCRIPTS = re.compile(r"(?:^|[(;&|]|\brun )\s*(?:(?:(?:ba|z)?sh|python3?|node|ruby) +)?(?:\./)?([\w./-]+)")
_TEST_SCRIPT = re.compile(r"(?:pre|post)?test(?:$|[:_-])")
_CALLED = re.compile(r"\b(?:run|yarn|pnpm)\s+([\w:.-]+)")
_BLOCKS = {
    "pom.xml": re.compile(
        r"<(?:skipTests|maven\.test\.\w+|testFailureIgnore)>[^<]*"
        r"|(?<=surefire-plugin</artifactId>)(?:(?!</plugin>).){0,5000}",
        re.DOTALL,
    ),
    # A block ends at the first closing brace that is indented like its opening line.
    "build.gradle": re.compile(
        r"^([ \t]*+)(?:test|tasks\.test|tasks\.\w+[(<]['\"]?[Tt]est\b[^{\n]{0,80})"
        r"(?:\.[^\n]*| ?\{[^\n]*\}$| ?\{.{0,5000}?^\1\})",
        re.DOTALL | re.MULTILINE,
    ),
    "vite.config": re.compile(r"^([ \t]*+)test: ?\{(?:[^\n]*\},?$|.{0,5000}?^\1\})", re.DOTALL | re.MULTILINE),
}


def is_changed(file: FileDiff, read: Read | None, command: str = "") -> bool:
    """Whether the diff changes how tests run. The script of the test `command` counts, whatever it is called."""
    if _RUNNER.search(file.path) or file.path in _SCRIPTS.findall(command):
        return True
    names = {name_of(file.path), name_of(file.old_path)}
    if any(_WHOLE_FILES.fullmatch(name) for name in names):
        return True
    return any(_differs(name, file, read) for name in names if _holds_settings(name))


def _holds_settings(name: str) -> bool:
    return name in _SECTIONS or name in makefiles.NAMES or name.startswith(tuple(_BLOCKS))


def _differs(name: str, file: FileDiff, read: Read | None) -> bool:
    before, after = (_settings(name, text) for text in before_and_after(file, read))
    if before is None or after is None:
        return any(re.search(r"test|jest|mocha|addopts", line.text) for line in file.added + file.removed)
    return before != after or (bool(before) and file.path != file.old_path)


def _settings(name: str, text: str) -> list[Any] | None:
    """The parts of a manifest that concern tests, or None if it cannot be parsed."""
    if name in makefiles.NAMES:
        rule = makefiles.all_that_test_runs(text)
        used = set(re.findall(r"\$[({](\w+)", rule))
        variables = re.findall(r"^(?:export )?(\w+)[ \t]*[:?+]?=(.*)", text, re.MULTILINE)
        return [rule, *(variable for variable in variables if variable[0] in used)] if rule else []
    if name not in _SECTIONS:
        pattern = next(pattern for start, pattern in _BLOCKS.items() if name.startswith(start))
        return [re.sub(r"<version>[^<]*|\s", "", found[0]) for found in pattern.finditer(text)]
    if (data := parsed(name, text)) is None:
        return None
    settings = [(keys, value) for keys in _SECTIONS[name] if (value := dig(data, *keys)) is not None]
    if name == "package.json" and isinstance(scripts := data.get("scripts"), dict):
        run = list(filter(_TEST_SCRIPT.match, scripts))
        for script in run:  # The list grows by the scripts that these call.
            run += sorted({*_CALLED.findall(str(scripts[script]))} & scripts.keys() - {*run})
        settings += sorted((script, scripts[script]) for script in run)
    return settings
