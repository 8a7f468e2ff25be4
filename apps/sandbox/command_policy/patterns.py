"""The pattern of a `Terminal` rule, and how it is matched against one command.

An `allow` rule is matched to the letter. An `ask` or `deny` rule also catches other spellings of the same command.
"""

import posixpath
import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from fnmatch import fnmatchcase
from functools import lru_cache

from apps.sandbox.command_policy import syntax
from apps.sandbox.command_policy.syntax import Word
from apps.sandbox.command_policy.wrappers import UNKNOWN, program

GIT_VALUED = ("-C", "-c", "--git-dir", "--work-tree", "--namespace", "--config-env", "--attr-source")


@dataclass(frozen=True)
class Pattern:
    start: tuple[Word, ...]
    open_ended: bool = False
    anywhere: tuple[Word, ...] = ()
    """The words after `:*`, each of which must be among the remaining arguments."""

    def covers(self, words: Sequence[Word]) -> bool:
        return self._covers(words) or self._covers(without_git_folder(words))

    def _covers(self, words: Sequence[Word]) -> bool:
        start, rest = words[: len(self.start)], words[len(self.start) :]
        return (
            len(start) == len(self.start)
            and all(map(_fits, self.start, start))
            and (self.open_ended or not rest)
            and all(any(_fits(wanted, word) for word in rest) for wanted in self.anywhere)
        )

    def catches(self, words: Sequence[Word]) -> bool | None:
        """Whether it matches the command. None when it depends on a word whose value is not known."""
        if not self.anywhere and self.covers(words):
            return True
        if not words[0].known or words[0].glob:
            return None
        if not _fits(Word(program(self.start), glob=self.start[0].glob), Word(name := program(words))):
            return False
        arguments = _git_arguments(words[1:]) if name == "git" else words[1:]
        options = [word for word in self.start[1:] if _is_option(word)]
        subcommand = [word for word in self.start[1:] if not _is_option(word)]
        found = [_leads(subcommand, arguments)]
        found += [_among(wanted, arguments, abbreviated=name == "git") for wanted in (*options, *self.anywhere)]
        if not self.open_ended:
            found.append(sum(word.known and not _is_option(word) for word in arguments) <= len(subcommand))
        return False if False in found else None if None in found else True


@lru_cache(maxsize=4096)
def parse(pattern: str) -> Pattern:
    """Reads a pattern. Raises ValueError with the cause and the cure."""
    script = syntax.parse(pattern)
    if script.assignments and not script.calls and len(script.assignments) == 1:
        words = tuple(script.assignments)
    elif len(script.calls) == 1 and not script.mentions and not script.calls[0].stdin:
        words = script.calls[0].words
        if script.assignments and words[0].text != "export":
            raise ValueError("Leave out the variable before the command.")
    else:
        raise ValueError("A rule names one command, with no chain, pipe or redirect. Write one rule for each command.")
    if not script.understood or not all(word.known for word in words):
        raise ValueError("Write plain words, with every quote closed and no variable. Use * for what varies.")
    return _split(words)


def _split(words: tuple[Word, ...]) -> Pattern:
    for at, word in enumerate(words):
        if word.glob and word.text.endswith(":*"):
            last = word.text.removesuffix(":*")
            if not (start := (*words[:at], Word(last, glob="*" in last)) if last else words[:at]):
                raise ValueError("Name a command before :*, or write Terminal() for every command.")
            return Pattern(start, True, words[at + 1 :])
    if len(words) > 1 and words[-1] == Word("*", glob=True):
        return Pattern(words[:-1], True)
    return Pattern(words)


def _is_option(word: Word) -> bool:
    return word.text.startswith("-") and word.text != "-"


def _fits(wanted: Word, word: Word) -> bool:
    if wanted.glob and word.known:
        return fnmatchcase(word.text, re.sub(r"[?[]", r"[\g<0>]", wanted.text))
    return word.known and word.text == wanted.text


def _resembles(wanted: Word, word: Word) -> bool | None:
    if not word.known:
        return None
    tidied = Word(posixpath.normpath(wanted.text), glob=wanted.glob), Word(posixpath.normpath(word.text or '""'))
    return _fits(wanted, word) or _fits(*tidied)


def _any(answers: Iterable[bool | None]) -> bool | None:
    seen = set(answers)
    return True if True in seen else None if None in seen else False


def _leads(subcommand: Sequence[Word], arguments: Sequence[Word]) -> bool | None:
    """Whether the arguments begin with these words, options aside. A word after an option may be its value."""
    waiting, maybe_a_value = list(subcommand), False
    for word in arguments:
        if not waiting:
            break
        if not _is_option(word):
            if resembles := _resembles(waiting[0], word):
                del waiting[0]
            elif not maybe_a_value:
                return resembles
        maybe_a_value = _is_option(word) and "=" not in word.text
    return not waiting or (False if all(word.known for word in arguments) else None)


def _among(wanted: Word, arguments: Sequence[Word], *, abbreviated: bool) -> bool | None:
    if re.fullmatch(r"-[A-Za-z]{1,3}", wanted.text):
        letters = "".join(word.text for word in arguments if word.known and re.fullmatch(r"-[A-Za-z]+\d*", word.text))
        if set(wanted.text) <= set(letters):
            return True
    for name in (word.text.partition("=")[0] for word in arguments if re.match(r"--\w", word.text)):
        if name == wanted.text or (abbreviated and wanted.text.startswith(name)):
            return True
    return _any(_resembles(wanted, word) for word in arguments)


def without_git_folder(words: Sequence[Word]) -> Sequence[Word]:
    """`git -C src --no-pager log` is `git log`. Other options, such as `-c`, can make git run anything."""
    at = 1
    while words[0].text == "git" and at < len(words) and words[at].text in ("-C", "--no-pager", "-P"):
        at += 2 if words[at].text == "-C" else 1
    return (words[0], *words[at:])


def _git_arguments(arguments: Sequence[Word]) -> Sequence[Word]:
    """From the subcommand on, and without a commit's message."""
    at = 0
    while at < len(arguments) and _is_option(arguments[at]):
        at += 2 if arguments[at].text in GIT_VALUED else 1
    if any("alias." in word.text.lower() for word in arguments[:at]):
        return [UNKNOWN]
    if at >= len(arguments) or arguments[at].text != "commit":
        return arguments[at:]
    kept, remaining = [], iter(arguments[at:])
    for word in remaining:
        message = re.fullmatch(r"(-[A-Za-z]*?m|--message)(.*)", word.text, re.DOTALL)
        kept.append(Word(message[1]) if message else word)
        if message and not message[2]:
            next(remaining, None)
    return kept
