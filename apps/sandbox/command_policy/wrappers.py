"""Commands that run other commands, and what each of them would run."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import takewhile

from apps.sandbox.command_policy.syntax import OPENERS, Call, Word

SHELLS = ("bash", "sh", "dash", "zsh", "ksh", "ash")
UNKNOWN = Word("…", known=False)


@dataclass(frozen=True)
class Wrapper:
    valued: str = ""
    """Its options that take a value."""
    operands: int = 0
    """How many words stand between its options and the command."""


# These only change how a command runs, so allowing the command is enough.
TRANSPARENT = {
    "builtin": Wrapper(),
    "command": Wrapper(),
    "coproc": Wrapper(),
    "env": Wrapper("-u --unset -C --chdir -a --argv0"),
    "exec": Wrapper("-a"),
    "ionice": Wrapper("-c --class -n --classdata"),
    "nice": Wrapper("-n --adjustment"),
    "nohup": Wrapper(),
    "setsid": Wrapper(),
    "stdbuf": Wrapper("-i --input -o --output -e --error"),
    "time": Wrapper("-f --format -o --output"),
    "timeout": Wrapper("-s --signal -k --kill-after", operands=1),
    "xargs": Wrapper("-a --arg-file -d --delimiter -E -I -L -n --max-args -P --max-procs -s --max-chars"),
    **dict.fromkeys(OPENERS, Wrapper()),
}
# A rule for one of these names its command too, as in `Terminal(uv run pytest:*)`.
LAUNCHERS = {
    "bundle exec": Wrapper(),
    "bunx": Wrapper("-p --package"),
    "busybox": Wrapper(),
    "doas": Wrapper("-u -C"),
    "flock": Wrapper("-w --timeout -E", operands=1),
    "npm exec": Wrapper("-p --package -w --workspace"),
    "npx": Wrapper("-p --package"),
    "pdm run": Wrapper(),
    "pipenv run": Wrapper(),
    "pipx run": Wrapper("--spec --python"),
    "pnpm dlx": Wrapper("--package"),
    "pnpm exec": Wrapper(),
    "poetry run": Wrapper(),
    "python -m": Wrapper(),
    "sudo": Wrapper("-u --user -g --group -h --host -p --prompt -C -D --chdir -R -T -U"),
    "uv run": Wrapper("--with -p --python --project --directory --package --extra --group --env-file"),
    "uvx": Wrapper("--from --with -p --python"),
    "watch": Wrapper("-n --interval"),
    "xvfb-run": Wrapper("-n -s --server-args -f -e"),
    "yarn dlx": Wrapper("-p --package"),
    "yarn exec": Wrapper(),
}


@dataclass(frozen=True)
class Wrapped:
    calls: Sequence[Call] = ()
    scripts: Sequence[Word] = ()
    assignments: Sequence[Word] = ()
    transparent: bool = False
    """The wrapper needs no allowing of its own."""
    launched: bool = False
    """What it runs needs no allowing of its own."""


def program(words: Sequence[Word]) -> str:
    """Its name, whatever folder it is called from."""
    return re.sub(r"^(python|pip)[\d.]+$", r"\1", words[0].text.rpartition("/")[2])


def unwrap(call: Call) -> Wrapped:
    name, arguments = program(call.words), call.words[1:]
    usual = re.fullmatch(r"((/usr)?/bin/)?[^/]+", call.words[0].text) is not None
    if name in SHELLS:
        scripts = _shell_scripts(arguments, call.stdin)
        return Wrapped(scripts=scripts, transparent=usual and bool(scripts))
    if name == "eval":
        return Wrapped(scripts=[_joined(arguments)], transparent=usual)
    if name == "trap":
        return Wrapped(scripts=[word for word in arguments if not word.text.startswith("-")][:1])
    if name == "find":
        return Wrapped(calls=list(_found_commands(arguments)))
    if name in TRANSPARENT:
        return _through(name, call, usual)
    for length, launcher in ((1, name), (2, f"{name} {arguments[0].text if arguments else ''}")):
        if launcher in LAUNCHERS:
            inner = _after_options(call.words[length:], LAUNCHERS[launcher])
            inner = inner[len(_assignments(inner)) :]
            if name == "watch":
                return Wrapped(scripts=[_joined(inner)], launched=True)
            return Wrapped(calls=[Call(inner, call.stdin)] if inner else [], launched=True)
    return Wrapped()


def _joined(words: Sequence[Word]) -> Word:
    return Word(" ".join(word.text for word in words), all(word.known for word in words))


def _assignments(words: Sequence[Word]) -> list[Word]:
    return list(takewhile(lambda word: re.match(r"\w+=", word.text), words))


def _after_options(words: tuple[Word, ...], wrapper: Wrapper) -> tuple[Word, ...]:
    valued, at = wrapper.valued.split(), 0
    while at < len(words) and (option := words[at].text).startswith("-"):
        letters = [f"-{letter}" for letter in option[1:]] if not option.startswith("--") else [option]
        takes_next = letters and letters[-1] in valued and not set(letters[:-1]) & set(valued)
        at += 2 if takes_next else 1
    return words[at + wrapper.operands :]


def _through(name: str, call: Call, usual: bool) -> Wrapped:
    inner = _after_options(call.words[1:], TRANSPARENT[name])
    options = [word.text for word in call.words[1 : len(call.words) - len(inner)]]
    if name == "command" and any(re.fullmatch(r"-p?[vV]", option) for option in options):
        return Wrapped()
    if name == "env" and any(re.match(r"-[iv0]*S|--split-string", option) for option in options):
        return Wrapped(scripts=[Word(_joined(inner).text, known=False)])
    assignments = _assignments(inner)
    if not (inner := inner[len(assignments) :]):
        return Wrapped()
    if name == "xargs":
        inner = _filled_in(inner, _placeholder(options))
    return Wrapped([Call(inner, call.stdin)], assignments=assignments, transparent=usual)


def _placeholder(options: list[str]) -> str | None:
    """What xargs replaces with its input, if it does not append it."""
    for option, following in zip(options, [*options[1:], ""], strict=False):
        if found := re.fullmatch(r"-[0rt]*([Ii])(.*)|--(r)eplace=?(.*)", option):
            return found[2] or found[4] or (following if found[1] == "I" else "{}")
    return None


def _filled_in(words: Sequence[Word], placeholder: str | None) -> tuple[Word, ...]:
    if placeholder is None:
        return (*words, UNKNOWN)
    return tuple(Word(word.text, known=False) if placeholder in word.text else word for word in words)


def _found_commands(arguments: Sequence[Word]) -> Iterator[Call]:
    remaining = iter(arguments)
    for word in remaining:
        if word.text in ("-exec", "-execdir", "-ok", "-okdir"):
            inner = list(takewhile(lambda word: word.text not in (";", "+"), remaining))
            yield Call(_filled_in(inner or [UNKNOWN], "{}"))


def _shell_scripts(arguments: tuple[Word, ...], stdin: Word | None) -> list[Word]:
    """The scripts that a shell would run. Empty when the shell runs a file, which makes it a command like any other."""
    dashed = tuple(Word(f"-{word.text[1:]}") if word.text.startswith("+") else word for word in arguments)
    operands = _after_options(dashed, Wrapper("-o -O --rcfile --init-file"))
    options = [word.text for word in arguments[: len(arguments) - len(operands)]]
    letters = "".join(option for option in options if re.fullmatch(r"-\w+", option))
    if "c" in letters:
        return list(operands[:1]) or [UNKNOWN]
    if {"--version", "--help"} & set(options):
        return []
    reads_stdin = not operands or "s" in letters or operands[0].text == "/dev/stdin"
    return [stdin or UNKNOWN] if reads_stdin else [UNKNOWN] * (not operands[0].known)
