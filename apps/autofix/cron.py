"""Reading a cron expression and a time zone, and finding the next tick."""

from datetime import UTC, datetime
from functools import cache
from zoneinfo import ZoneInfo, available_timezones

from cronsim import CronSim, CronSimError

from apps.core.refusals import Refusal
from apps.core.text import one_line, typed

LIMIT = 200
FORM = "Write minute, hour, day of the month, month and day of the week, such as 0 3 * * mon-fri."
NICKNAMES = {
    "@hourly": "0 * * * *",
    "@daily": "0 0 * * *",
    "@midnight": "0 0 * * *",
    "@weekly": "0 0 * * 0",
    "@monthly": "0 0 1 * *",
    "@yearly": "0 0 1 1 *",
}


@cache
def zones() -> list[str]:
    return sorted(available_timezones() - {"localtime", "Factory"})


def checked_zone(text: str) -> str:
    name = typed(text, "time_zone", limit=LIMIT) or "UTC"
    if found := next((zone for zone in zones() if zone.lower() == name.lower().replace(" ", "_")), None):
        return found
    raise Refusal(f"There is no time zone “{one_line(name)}”. Name one such as Europe/Lisbon, or UTC.", "time_zone")


def checked(text: str) -> str:
    """Tidies or refuses an expression. Blank stays blank. A sixth field is refused: it may be seconds or a year."""
    cron = " ".join(typed(text, "cron", limit=LIMIT).split())
    if not (cron := NICKNAMES.get(cron.lower(), cron)):
        return ""
    if (count := len(cron.split())) != 5:
        raise Refusal(f"A schedule has 5 fields, and this has {count}. {FORM}", "cron")
    try:
        next(CronSim(cron, datetime.now(UTC)))
    except CronSimError as error:
        raise Refusal(f"{error}. {FORM}", "cron") from error
    except StopIteration:
        raise Refusal(f"This schedule never comes round. {FORM}", "cron") from None
    return cron


def next_tick(cron: str, zone: str, now: datetime) -> datetime | None:
    """The first tick after `now`. In the hour that the clocks repeat, cronsim offers ticks that are already over."""
    ticks = (tick.astimezone(UTC) for tick in CronSim(cron, now.astimezone(ZoneInfo(zone)))) if cron else ()
    return next((tick for tick in ticks if tick > now), None)


def in_words(cron: str) -> str:
    return CronSim(cron, datetime.now(UTC)).explain()
