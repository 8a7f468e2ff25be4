"""Changing a project's checks, and reading them as a person types them."""

import json
import re
from collections.abc import Callable, Iterable
from typing import Any

from apps.accounts import access
from apps.accounts.models import MemberRole, User
from apps.analysis import globs
from apps.core.locks import project_lock
from apps.core.refusals import Refusal
from apps.core.text import one_line, typed
from apps.delivery.checks import evidence
from apps.delivery.checks.browser.page_loader import MOST_PAGES
from apps.delivery.events import ChecksChanged
from apps.delivery.models.checks import CheckSettings
from apps.delivery.state.project_settings import COMMAND_LIMIT
from apps.projects.models import Project
from apps.timeline import sessions
from apps.timeline.vocabulary import Actor

ROLE_NEEDED = MemberRole.MAINTAINER
MOST_GLOBS, MOST_COMMANDS, LINE_LIMIT = 200, 30, 2000
Stored = list[dict[str, Any]]


def configure(user: User, project: Project, **changes: Any) -> CheckSettings:
    """Checks and stores changes to the fields of `CheckSettings`. After a refusal nothing has changed."""
    access.require(user, project.workspace_id, ROLE_NEEDED)
    checked = {name: None if value is None else _CHECKS[name](value, name) for name, value in changes.items()}
    with project_lock(project.pk):
        settings = CheckSettings.of(project.pk)
        if "switched_off" in checked:
            checked["switched_off"] = _signed(checked["switched_off"] or [], settings.switched_off, user)
        wanted = {"start_command": settings.start_command, "pages": settings.pages} | checked
        if checked.get("pages") and checked["pages"] != settings.pages and not wanted["start_command"]:
            raise Refusal("These pages need a start command that serves them.", "start_command")
        if wanted["start_command"] and not wanted["pages"]:
            checked["pages"] = ["/"]
        changed = {name: value for name, value in checked.items() if value != getattr(settings, name)}
        for name, value in changed.items():
            setattr(settings, name, value)
        settings.save()
        if changed:
            told = {name: json.dumps(value) for name, value in changed.items()}
            sessions.note(project, ChecksChanged(settings=told), Actor.of(user))
    return settings


def _lines(texts: Iterable[str], field: str, most: int, limit: int = LINE_LIMIT) -> list[str]:
    lines = list(dict.fromkeys(filter(None, (typed(text, field, limit=limit) for text in texts))))
    if len(lines) > most:
        raise Refusal(f"There are {len(lines)} entries, and the limit is {most}.", field)
    if several := next((line for line in lines if re.search("[\r\n]", line)), None):
        raise Refusal(f"“{one_line(several)}” has several lines. Join them with &&, or put them in a script.", field)
    return lines


def checked_globs(texts: list[str], field: str) -> list[str]:
    """Reads lines as globs. `a, b` is two, since as one it would match nothing and guard nothing."""
    parts = [part for line in _lines(texts, field, MOST_GLOBS) for part in re.split(r",(?![^{]*\})", line)]
    found = _lines((re.sub(r"""^\s*(["'`])(.*)\1\s*$""", r"\2", part) for part in parts), field, MOST_GLOBS)
    for glob in found:
        try:
            globs.matching([glob], [])
        except ValueError as error:
            raise Refusal(f"“{one_line(glob)}” is not a glob. {error}", field) from None
    return found


def _report_globs(texts: list[str], field: str) -> list[str]:
    found = checked_globs(texts, field)
    if outside := next((glob for glob in found if re.match(r"/(tmp|var|home)/|\$", glob)), None):
        raise Refusal(f"“{one_line(outside)}” is outside the checkout. Have the tests write their report in it.", field)
    return found


def _commands(texts: list[str], field: str) -> list[str]:
    return _lines(texts, field, MOST_COMMANDS, COMMAND_LIMIT)


def _path_commands(entries: Stored, field: str) -> Stored:
    if len(entries) > MOST_COMMANDS:
        raise Refusal(f"There are {len(entries)} entries, and the limit is {MOST_COMMANDS}.", field)
    return [_path_command(field, **entry) for entry in entries]


def _path_command(field: str, paths: list[str], command: str) -> dict[str, Any]:
    checked, commands = checked_globs(paths, field), _commands([command], field)
    if not checked or not commands:
        line = one_line(f"{', '.join(paths)} {command}")
        raise Refusal(f"“{line}” needs globs, a colon and a command, as in `*.py: ruff check {{files}}`.", field)
    return {"paths": checked, "command": commands[0]}


def _switches(entries: Stored, field: str) -> Stored:
    """Reads which checks are off. Each entry has a `check`, and `paths` unless it is off for the whole project."""
    known = [check.name for check in evidence.checks() if check.has_switch]
    found: dict[str, list[str]] = {}
    for entry in entries:
        name, given = entry["check"].strip().lower(), entry.get("paths", [])
        if name not in known:
            cause = f"“{one_line(name)}” is no check with a switch. Tests, rules and linters have their own settings."
            raise Refusal(f"{cause} Choose from: {', '.join(known)}.", field)
        if name in found:
            raise Refusal(f"“{name}” is there twice. Give it once, with all its paths.", field)
        found[name] = checked_globs(given, field)
        if given and not found[name]:
            raise Refusal(f"The paths of “{name}” are blank. To switch it off everywhere, give none.", field)
    return [{"check": name, "paths": found[name]} for name in known if name in found]


def _signed(wanted: Stored, stored: Stored, user: User) -> Stored:
    """Adds who set each switch. One that is unchanged keeps its name."""
    signers = {(one["check"], *one["paths"]): one["by"] for one in stored}
    return [one | {"by": signers.get((one["check"], *one["paths"]), user.display_name)} for one in wanted]


def _port(port: int, field: str) -> int:
    if not 1024 <= port < 2**16:
        raise Refusal("Give a port from 1024 to 65535, or none if the command uses $PORT.", field)
    return port


def _pages(texts: list[str], field: str) -> list[str]:
    return list(dict.fromkeys(_page(text, field) for text in _lines(texts, field, MOST_PAGES)))


def _page(text: str, field: str) -> str:
    """Reads a page's path. An address on the person's own machine, copied from the browser, stands for its path."""
    path = re.sub(r"^(?:https?://)?(?:localhost|127\.0\.0\.1)(?::\d+)?(?=/|$)", "", text, flags=re.IGNORECASE)
    if re.match(r"\w+://|//", path):
        raise Refusal(f"“{one_line(text)}” is another site's address. Give a path, such as /cart/.", field)
    return "/" + path.removeprefix("/")


_CHECKS: dict[str, Callable[[Any, str], Any]] = {
    "append_only": checked_globs,
    "protected": checked_globs,
    "required_commands": _commands,
    "linters": _path_commands,
    "tests_by_path": _path_commands,
    "junit_paths": _report_globs,
    "start_command": lambda text, field: typed(text, field, limit=COMMAND_LIMIT),
    "port": _port,
    "pages": _pages,
    "switched_off": _switches,
}
