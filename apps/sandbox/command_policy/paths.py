"""Paths as targets for rules, and which words lead out of the checkout. Links are not followed."""

import posixpath
import re
from dataclasses import dataclass
from unicodedata import normalize

from pathspec import GitIgnoreSpec

from apps.actions.proposals import Target
from apps.core.text import one_line
from apps.sandbox.command_policy.commands import Reading
from apps.sandbox.interface import WORKSPACE

HARMLESS = re.compile(r"/dev/(null|zero|stdin|stdout|stderr|u?random|fd/\d)")


def in_checkout(path: str) -> str:
    """Relative to the checkout if it lies there, and otherwise absolute."""
    absolute = posixpath.normpath(re.sub("^/+", "/", posixpath.join(WORKSPACE, path)))
    return absolute.removeprefix(f"{WORKSPACE}/")


def spec(pattern: str) -> GitIgnoreSpec:
    """Compiles a path pattern. Raises ValueError with the cause and the cure."""
    if (
        pattern.startswith(("!", "#", "~"))
        or ".." in pattern.split("/")
        or re.search(r"\\(\w|\*\*|\*\.)|:\*$", pattern)
    ):
        raise ValueError("Write a path in the checkout as in .gitignore, with forward slashes, such as docs/**.")
    return GitIgnoreSpec.from_lines([re.sub(rf"^(\.|{WORKSPACE})/", "/", pattern)])


def check(pattern: str) -> None:
    """Also refuses what would be read as one odd name, and so guard nothing."""
    spec(pattern)
    if re.search(r"""(?<!\\)(?:\{[^{}]*,[^{}]*\}|, )|^(["'`]).*\1$""", pattern):
        raise ValueError("Write one path for each rule, with no quotes, list or {a,b}, such as *.pem.")


@dataclass(frozen=True)
class File(Target):
    path: str = ""

    @classmethod
    def of(cls, path: str) -> "File":
        return cls(f"`{one_line(path, 80)}`", path=in_checkout(path))

    def covered_by(self, pattern: str) -> bool:
        """A name that was copied on macOS has its accents as characters of their own."""
        return not self.path.startswith("/") and spec(normalize("NFC", pattern)).match_file(normalize("NFC", self.path))

    def narrowest_pattern(self) -> str | None:
        return "/" + re.sub(r"[][*?\\{,]", r"\\\g<0>", self.path)


def is_outside(path: str) -> bool:
    if HARMLESS.fullmatch(path):
        return False
    return path.startswith(("/", "~")) or posixpath.normpath(path).split("/")[0] == ".."


def way_out(reading: Reading) -> str | None:
    """What in a command leads out of the checkout, or may."""
    for word in reading.words:
        # A path may also follow an option's letter, or stand in a list: -I/usr, --out=../x, @/tmp/a, file:///etc.
        text = re.sub(r"\b(?!file)\w+://", "", word.text)
        parts = [text, re.sub(r"^-[A-Za-z]+", "", text), *re.split(r"[=:,@]", text)]
        if any(map(is_outside, parts)) or (word.glob and re.search(r"(^|/)\.[*?[][^/]*/", text)):
            return f"`{one_line(word.text, 80)}` is outside the checkout"
        if not word.known:
            return f"`{one_line(word.text, 80)}` may lead outside the checkout"
    for command in reading.commands:
        name, *arguments = command.words
        if not name.known:
            return "a part of the command cannot be read"
        if name.text in ("cd", "pushd") and all(word.text.startswith("-") for word in arguments):
            return f"{command.label} leaves the checkout"
    return None
