"""Finds migrations that share a number, which git merges without a conflict."""

import re
from collections import defaultdict
from dataclasses import dataclass

from apps.repos import names
from apps.repos.mirror import Mirror

# A file, or a folder as Prisma and Diesel have it, anywhere under a folder of migrations. Flyway's begin with V.
_MIGRATION = re.compile(
    r"(?P<folder>(?:.*?/)??(?:migrations?|migrate|versions)/(?:[^/]+/)*?)"
    r"V?(?P<number>\d+(?:[._-]\d+)*)(?:[_-]+(?P<name>[^/.]+)|(?=\.[^/]+$))",
    re.IGNORECASE,
)
DATE_DIGITS = 8


@dataclass(frozen=True)
class Migration:
    path: str
    folder: str
    number: tuple[int, ...]
    name: str
    """The same for its up and its down."""


def _migrations(paths: list[str]) -> list[Migration]:
    """The numbered migrations, without those named by their day or squashed, which share a number by design."""
    found = []
    for match in filter(None, map(_MIGRATION.match, paths)):
        parts, name = re.findall(r"\d+", match["number"]), match["name"] or ""
        is_date = len("".join(parts)) == DATE_DIGITS and parts[0].startswith("20")
        if not is_date and not name.startswith("squashed"):
            found.append(Migration(match.string, match["folder"], tuple(map(int, parts)), name))
    return found


def duplicates(added: list[str], everything: list[str]) -> list[str]:
    """A sentence for each added migration whose number an earlier one has, unless a merge migration joins them."""
    new, earlier = _migrations(added), defaultdict(list)
    for one in _migrations(sorted(set(everything) - set(added))):
        earlier[one.folder, one.number].append(one)
    joined = {one.folder for one in new if re.fullmatch(r"merge(_\d.*)?", one.name)}
    sentences = {
        (one.folder, one.number): f"{one.path} has the same number as {other.path}."
        for one in new
        for other in earlier[one.folder, one.number]
        if one.name != other.name and one.folder not in joined
    }
    return list(sentences.values())


def added_twice(mirror: Mirror, before: str, after: str) -> list[str]:
    mirror.need(before, after)
    listing = ("diff-tree", "-r", "-z", "--name-only", "--no-renames", "--diff-filter=A", before, after)
    added = [names.to_text(path) for path in mirror.git(*listing).fields]
    return duplicates(added, mirror.paths(after)) if _migrations(added) else []
