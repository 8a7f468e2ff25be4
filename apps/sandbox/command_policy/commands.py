"""Every command that a script would run, as a target for rules."""

import re
import shlex
from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import lru_cache

from apps.actions.proposals import Target
from apps.core.text import one_line
from apps.sandbox.command_policy import patterns, syntax, wrappers
from apps.sandbox.command_policy.syntax import Call, Word

# Setting one of these makes an allowed command run other code, so it needs allowing like a command.
STEERING = re.compile(r"(PATH|CDPATH|HOME|ENV|BASH_ENV|NODE_OPTIONS|PAGER|EDITOR|(LD|DYLD|GIT)_\w+)\+?=")

# Reading and checking commands, whose arguments change from call to call. "Always allow" adds `:*` to these alone.
ROUTINE = re.compile(
    r"""(
      cat | cd | cut | diff | du | echo | grep | head | ls | nl | printf | pwd | rg | stat | tail | tr | wc | which
    | git\ (blame | diff | grep | log | ls-files | rev-parse | show | status)
    | (npm | pnpm | yarn | bun)\ (test | run\ \w[\w:.-]*)
    | (cargo | go)\ (build | check | clippy | fmt | test | vet)
    | ((uv | poetry)\ run\ )? (python3?\ -m\ )? (pytest | unittest | mypy | ruff\ (check | format) | flake8)
    | python3?\ manage\.py\ test
    | (npx\ )? (eslint | jest | tsc | vitest)
    )(?=\ |$)""",
    re.VERBOSE,
)

# With no file to run, these run whatever they are fed, so even the exact command is too wide a rule.
FED = re.compile(r"(^|[ /])(python[\d.]*|node|perl|php|ruby)( -\S*)*$")


@dataclass(frozen=True)
class Command(Target):
    words: tuple[Word, ...] = ()

    @classmethod
    def of(cls, words: tuple[Word, ...], needs_allowing: bool = True) -> "Command":
        return cls(f"`{one_line(' '.join(word.text for word in words), 80)}`", needs_allowing, words)

    def covered_by(self, pattern: str) -> bool:
        return patterns.parse(pattern).covers(self.words)

    def caught_by(self, pattern: str) -> bool | None:
        return patterns.parse(pattern).catches(self.words)

    def narrowest_pattern(self) -> str | None:
        if routine := ROUTINE.match(shlex.join(word.text for word in patterns.without_git_folder(self.words))):
            return f"{routine[0]}:*"
        exact = shlex.join(word.text for word in self.words)
        if not all(word.known for word in self.words) or not self.words[0].text or FED.search(exact):
            return None
        if assignment := re.fullmatch(r"(\w+=)(.*)", self.words[0].text):
            return assignment[1] + shlex.quote(assignment[2])
        return exact


UNREADABLE = Command("a part of this command that cannot be read", words=(wrappers.UNKNOWN,))


@dataclass
class Reading:
    commands: list[Command] = field(default_factory=list)
    words: list[Word] = field(default_factory=list)
    """All that may name a file."""

    def add_script(self, source: Word, depth: int, needs_allowing: bool) -> None:
        script = syntax.parse(source.text if source != wrappers.UNKNOWN else "")
        self.words += script.mentions
        self.add_assignments(script.assignments)
        for call in script.calls:
            self.add_call(call, depth, needs_allowing)
        if not (script.understood and source.known):
            self.commands.append(UNREADABLE)

    def add_assignments(self, assignments: Sequence[Word]) -> None:
        self.words += assignments
        self.commands += [Command.of((word,)) for word in assignments if STEERING.match(word.text)]

    def add_call(self, call: Call, depth: int, needs_allowing: bool) -> None:
        if depth > syntax.NESTING_LIMIT:
            self.commands.append(UNREADABLE)
            return
        wrapped = wrappers.unwrap(call)
        self.commands.append(Command.of(call.words, needs_allowing and not wrapped.transparent))
        self.words += [word for word in call.words[wrapped.transparent :] if word not in wrapped.scripts]
        self.add_assignments(wrapped.assignments)
        for inner in wrapped.calls:
            self.add_call(inner, depth + 1, needs_allowing and not wrapped.launched)
        for source in wrapped.scripts:
            self.add_script(source, depth + 1, needs_allowing and not wrapped.launched)


@lru_cache(maxsize=32)
def read(script: str) -> Reading:
    reading = Reading()
    reading.add_script(Word(script), 0, True)
    reading.commands = list(dict.fromkeys(reading.commands))
    if not any(command.needs_allowing for command in reading.commands):
        # No command, as in `> file`, can still have an effect.
        reading.commands.append(Command(f"`{one_line(script, 80)}`", words=(Word(""),)))
    return reading
