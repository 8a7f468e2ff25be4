"""What a browser showed of a commit, beside what it showed of the base. Only what got worse counts."""

import re
from dataclasses import dataclass

from apps.delivery.models import Round
from apps.delivery.models.checks import Look, Shot

# Line numbers, times, ids, queries and the hashes in bundles' names differ between two builds of the same fault.
_INCIDENTAL = re.compile(r"\?\S+|[-.][\w-]{8,}(?=\.(?:m?js|css)\b)|\b[0-9a-f-]{8,}\b|(?<!answered )\b\d+")


@dataclass(frozen=True)
class Pair:
    before: Shot | None
    after: Shot

    @property
    def emptied(self) -> str:
        """How it lost its content, if it did."""
        if self.after.blank and not (self.before and self.before.blank):
            return "The page is blank."
        if self.before and self.after.characters < self.before.characters / 10:
            return (
                f"The page lost its text: it has {self.after.characters} characters, and had {self.before.characters}."
            )
        return ""

    @property
    def new_errors(self) -> list[str]:
        return _beyond(self.before.errors if self.before else [], self.after.errors)

    @property
    def new_failed_requests(self) -> list[str]:
        return _beyond(self.before.failed_requests if self.before else [], self.after.failed_requests)

    @property
    def old_problems(self) -> list[str]:
        new = {*self.new_errors, *self.new_failed_requests}
        return [text for text in (*self.after.errors, *self.after.failed_requests) if text not in new]

    @property
    def sides(self) -> list[tuple[str, Shot | None]]:
        return [("Before", self.before), ("After", self.after)]


def pairs(round: Round) -> list[Pair]:
    before = {shot.path: shot for shot in _shots(round.base_look)}
    return [Pair(before.get(shot.path), shot) for shot in _shots(round.look)]


def gist(problem: str) -> str:
    return _INCIDENTAL.sub("", problem.partition("\n")[0])


def _shots(look: Look | None) -> list[Shot]:
    return list(look.shots.all()) if look else []


def _beyond(known: list[str], found: list[str]) -> list[str]:
    gists = set(map(gist, known))
    return [problem for problem in found if gist(problem) not in gists]
