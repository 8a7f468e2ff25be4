"""What a person does with an audit: start it, scan again, make tasks of its gaps, except items, close it."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from datetime import timedelta
from pathlib import Path

from django.db import transaction
from django.db.models import Exists, OuterRef, Q
from django.db.models.functions import Now
from django.utils import timezone

from apps.accounts import access
from apps.accounts.models import MemberRole, User
from apps.agents.templating import render
from apps.core import schedule
from apps.core.locks import project_lock
from apps.core.models import Job
from apps.core.refusals import Conflict, Refusal
from apps.core.text import one_line, typed
from apps.delivery.commands import check_settings, tasks
from apps.delivery.models import Task
from apps.delivery.state.project_settings import COMMAND_LIMIT
from apps.oversight.events import AuditChanged
from apps.oversight.models import UNATTENDED, Audit, Item
from apps.oversight.wording import counted
from apps.projects.models import Project
from apps.repos import names
from apps.timeline import sessions
from apps.timeline.vocabulary import Actor

JOB = "audit"
ROLE_NEEDED = MemberRole.MAINTAINER
"""To say what is in scope. A developer can scan, and make tasks."""
STALE = timedelta(hours=1)
TEXT_LIMIT = 10_000
GROUP, LARGEST_GROUP, MOST_TASKS = 10, 200, 200


def create(user: User, project: Project, title: str, instruction: str = "", command: str = "", glob: str = "") -> Audit:
    access.require(user, project.workspace_id, ROLE_NEEDED)
    fields = {
        "title": tasks.checked_words(title, "")["title"],
        "instruction": typed(instruction, "instruction", limit=TEXT_LIMIT),
        "command": typed(command, "command", limit=COMMAND_LIMIT),
        "glob": "\n".join(check_settings.checked_globs(glob.splitlines(), "glob")),
    }
    if bool(fields["command"]) == bool(fields["glob"]):
        raise Refusal(f"Give a command or a glob{', and not both' * bool(fields['glob'])}.", "command")
    with project_lock(project.pk):
        audit = Audit.objects.create(project=project, created_by=user, **fields)
        _tell(user, audit, "started")
        _ask_for_scan(audit.pk)
    return audit


def _tell(user: User, audit: Audit, deed: str, reason: str = "") -> None:
    sessions.note(
        audit.project, AuditChanged(audit=audit.pk, title=audit.title, deed=deed, reason=reason), Actor.of(user)
    )


@contextmanager
def _changing(user: User, audit: Audit, role: MemberRole = ROLE_NEEDED) -> Iterator[None]:
    access.require(user, audit.project.workspace_id, role)
    with project_lock(audit.project_id):
        audit.refresh_from_db()
        if audit.closed_at:
            raise Conflict("This audit is closed. Start a new one.")
        yield


def _ask_for_scan(audit_id: int) -> None:
    Audit.objects.filter(pk=audit_id).update(asked_at=timezone.now())
    schedule.start(JOB, audit_id, None)


def rescan(user: User, audit: Audit) -> None:
    with _changing(user, audit, MemberRole.DEVELOPER):
        _ask_for_scan(audit.pk)


def rescan_stale() -> None:
    """Scans open audits again after each merge, and hourly for what was pushed from elsewhere."""
    if not Audit.objects.open().exists():
        return
    merged = Task.objects.filter(
        project=OuterRef("project"), status=Task.Status.MERGED, moved_at__gt=OuterRef("asked_at")
    )
    stale = Audit.objects.open().filter(Q(asked_at__lt=Now() - STALE) | Exists(merged), project__archived_at=None)
    for audit_id in stale.values_list("pk", flat=True):
        with transaction.atomic():
            _ask_for_scan(audit_id)


def being_scanned(audits: Sequence[Audit]) -> set[int]:
    jobs = Job.objects.open().filter(kind=JOB, subject__in=[audit.pk for audit in audits])
    return set(jobs.values_list("subject", flat=True))


def make_tasks(user: User, audit: Audit, group_size: int = GROUP) -> list[Task]:
    """Makes tasks of the gaps that have none. They go by name, so that a group's files lie near each other."""
    with _changing(user, audit, MemberRole.DEVELOPER):
        if not 1 <= group_size <= LARGEST_GROUP:
            raise Refusal(f"Give a whole number from 1 to {LARGEST_GROUP}.", "group_size")
        if not (gaps := list(audit.items.filter(UNATTENDED).order_by("name"))):
            raise Conflict("There is no gap without a task.")
        groups = [gaps[at : at + group_size] for at in range(0, len(gaps), group_size)]
        if len(groups) > MOST_TASKS:
            cause = f"That would make {len(groups):,} tasks, and the limit is {MOST_TASKS} at once."
            raise Refusal(f"{cause} Put at least {-(-len(gaps) // MOST_TASKS)} items in each.", "group_size")
        made = [_task_for(user, audit, group) for group in groups]
        audit.save(update_fields=["groups"])
        _tell(user, audit, f"made {counted(len(made), 'task')} from")
    return made


def _task_for(user: User, audit: Audit, group: list[Item]) -> Task:
    audit.groups += 1
    description = render([Path(__file__).parent], "task.md", audit=audit, items=group)
    if len(description.encode()) > tasks.DESCRIPTION_LIMIT:
        raise Refusal("The names of this many items do not fit in one task. Put fewer in each.", "group_size")
    title = f"{one_line(audit.title, tasks.TITLE_LIMIT - 20)} (part {audit.groups})"
    task = tasks.add(audit.project, Actor.of(user), title=title, description=description, created_by=user)
    audit.items.filter(pk__in=[item.pk for item in group]).update(task=task)
    return task


def _chosen(audit: Audit, item_ids: Sequence[int]) -> list[Item]:
    if not item_ids:
        raise Refusal("Choose at least one item.", "items")
    found = list(audit.items.filter(pk__in=item_ids).order_by("name"))
    if unknown := set(item_ids) - {item.pk for item in found}:
        raise Refusal(f"Item {min(unknown)} is not in this audit.", "items")
    return found


def except_items(user: User, audit: Audit, item_ids: Sequence[int], reason: str) -> None:
    with _changing(user, audit):
        chosen, reason = _chosen(audit, item_ids), typed(reason, "reason", limit=TEXT_LIMIT, required=True)
        audit.items.filter(pk__in=item_ids).update(excepted_by=user, reason=reason)
        _tell(user, audit, f"excepted {names.listed(item.name for item in chosen)} from", reason)


def restore_items(user: User, audit: Audit, item_ids: Sequence[int]) -> None:
    with _changing(user, audit):
        chosen = _chosen(audit, item_ids)
        audit.items.filter(pk__in=item_ids).update(excepted_by=None, reason="")
        _tell(user, audit, f"put {names.listed(item.name for item in chosen)} back into")


def close(user: User, audit: Audit) -> None:
    """Keeps the audit as it stands, and stops scanning it. Its tasks go on."""
    with _changing(user, audit):
        audit.closed_at = timezone.now()
        audit.save(update_fields=["closed_at"])
        _tell(user, audit, "closed")
        schedule.stop(Job.objects.filter(kind=JOB, subject=audit.pk))
