"""Durations and counts, as sentences and pages give them."""

from datetime import timedelta

UNITS = ((2 * 86_400, 86_400, "days"), (5400, 3600, "h"), (90, 60, "min"))


def duration(span: timedelta | float | None) -> str:
    """A span, or a number of seconds, in the unit that suits it."""
    if span is None:
        return "–"
    seconds = max(span.total_seconds() if isinstance(span, timedelta) else span, 0)
    size, unit = next(((size, unit) for least, size, unit in UNITS if seconds >= least), (1, "s"))
    return f"{round(seconds / size, 0 if unit == 's' and seconds >= 10 else 1):g} {unit}"


def counted(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'s' * (number != 1)}"
