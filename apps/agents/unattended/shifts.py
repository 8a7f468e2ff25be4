"""“Work unattended until…”: one decision, with an end time and a budget that all the project's agents share."""

from datetime import datetime, timedelta
from zoneinfo import ZoneInfo

from django import forms
from django.core.exceptions import ValidationError
from django.utils import timezone

from apps.accounts import access
from apps.accounts.models import MemberRole, User
from apps.agents.events import ShiftChanged
from apps.core import schedule
from apps.core.locks import project_lock
from apps.core.refusals import Conflict, Refusal
from apps.llm import money
from apps.llm.models import Shift
from apps.llm.providers import choice
from apps.llm.spending import budgets
from apps.projects.models import Project
from apps.timeline import sessions
from apps.timeline.vocabulary import Actor

ROLE_NEEDED = MemberRole.MAINTAINER
LONGEST = timedelta(days=7)
TIMES = ["%H:%M", "%H:%M:%S", "%H.%M", "%I:%M%p", "%I%p"]


def applies(project_id: int) -> bool:
    """Whether the project works unattended now, and has budget left to."""
    shift = budgets.shift_of(project_id)
    return shift is not None and not budgets.of_shift(shift).is_used_up


def start(user: User, project: Project, until: str, budget: str) -> Shift:
    """Starts unattended work. `until` and `budget` are as the person typed them."""
    access.require(user, project.workspace_id, ROLE_NEEDED)
    zone = ZoneInfo(project.workspace.time_zone)
    end, amount = read_end(until, zone), money.read(budget, "budget")
    if not amount:
        raise Refusal("Give a budget above zero, in US dollars.", "budget")
    with project_lock(project.pk):
        if budgets.shift_of(project.pk):
            raise Conflict("This project already works unattended. End that first.")
        shift = Shift.objects.create(project=project, started_by=user, until=end, budget=int(amount * money.DOLLAR))
        _note(user, project, ShiftChanged(until=as_typed(shift), budget=money.dollars(shift.budget)))
    return shift


def end(user: User, project: Project) -> None:
    """Ends unattended work early. The work goes on, and asks as usual."""
    access.require(user, project.workspace_id, ROLE_NEEDED)
    with project_lock(project.pk):
        if not (shift := budgets.shift_of(project.pk)):
            raise Conflict("This project does not work unattended now.")
        shift.until = timezone.now()
        shift.save()
        _note(user, project, ShiftChanged())


def _note(user: User, project: Project, event: ShiftChanged) -> None:
    sessions.note(project, event, Actor.of(user))
    schedule.announce(choice.topic(project.workspace_id))


def as_typed(shift: Shift) -> str:
    name = shift.project.workspace.time_zone
    return f"{shift.until.astimezone(ZoneInfo(name)):%a %d %b, %H:%M} ({name})"


def read_end(text: str, zone: ZoneInfo) -> datetime:
    """Reads the end. A time of day is its next occurrence, and with no offset it is in the workspace's time zone."""
    now = timezone.now().astimezone(zone)
    try:
        end = datetime.combine(now.date(), forms.TimeField(input_formats=TIMES).clean("".join(text.split())), zone)
        end += timedelta(days=end <= now)
    except ValidationError:
        try:
            end = datetime.fromisoformat(text.strip())
        except ValueError:
            raise Refusal("Type a time such as 07:30, or a date and time such as 2031-03-09 07:30.", "until") from None
        end = end if end.tzinfo else end.replace(tzinfo=zone)
    if end <= now:
        raise Refusal(f"That time has passed. It is {now:%H:%M on %d %b} in {zone.key}.", "until")
    if end > now + LONGEST:
        raise Refusal(f"A project works unattended for at most {LONGEST.days} days at a time.", "until")
    return end
