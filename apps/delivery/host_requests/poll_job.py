"""Polls a project's issues and pull requests, with one list of what changed, and keeps Brabo's comments up to date."""

from collections.abc import Iterator
from contextlib import contextmanager
from datetime import datetime, timedelta

from django.db import transaction
from django.db.models import Exists, OuterRef
from django.utils import timezone

from apps.core import schedule
from apps.core.failures import Failure
from apps.core.leases import Lease, Wait
from apps.core.models import Job
from apps.delivery.flow import polling
from apps.delivery.host_requests import checks, comments, following, starting
from apps.delivery.host_requests.reader import Reader, labelled_projects
from apps.delivery.models import IssueCursor
from apps.delivery.state import job_names
from apps.projects.models import Project
from apps.repos.hosts import connections, pacing
from apps.repos.hosts.http import Rejected
from apps.repos.hosts.interface import HostBusy
from apps.repos.hosts.trackers.interface import Topic

AT_ONCE = 30
OVERLAP = timedelta(minutes=2)
"""What changed this lately is read again. Lists lag, and GitLab dates an issue by a comment only once a minute."""
_UNPOLLED = labelled_projects().filter(
    ~Exists(Job.objects.open().filter(kind=job_names.ISSUES, subject=OuterRef("pk")))
)


def start_where_due() -> None:
    """A label that lay unused, since its project had no host, counts as named now."""
    for project_id in _UNPOLLED.values_list("pk", flat=True):
        with transaction.atomic():
            unused = IssueCursor.objects.filter(pk=project_id, named_at__lt=timezone.now() - IssueCursor.LOOKS_BACK)
            if unused.exists():
                IssueCursor.start(project_id)
            schedule.start(job_names.ISSUES, project_id, None)


def poll(lease: Lease) -> None:
    """When the label is cleared, it goes on until the tasks that came from the host have ended."""
    project = Project.objects.select_related("repository").get(pk=lease.subject)
    if not (host := connections.of(project.pk)):
        return
    cursor = IssueCursor.objects.get(project=project)
    reader = Reader(project, host.tracker, cursor.named_at, lease)
    unsettled = reader.requests.filter(project=project, settled=False).order_by("pk")
    if not reader.label and not unsettled.exists():
        return
    troubles: list[Failure] = []
    with pacing.metered() as meter:
        with _noting(troubles):
            _read(reader, cursor, meter, troubles)
        for request in unsettled:
            with _noting(troubles):
                comments.keep_up(reader, request)
    reason = f"the host's issues. {troubles[0]}" if troubles else ""
    raise Wait(reason, seconds=polling.rest(project.pk, meter))


@contextmanager
def _noting(troubles: list[Failure]) -> Iterator[None]:
    """One issue's trouble does not hide the others."""
    try:
        yield
    except HostBusy:
        raise
    except Failure as failure:
        troubles.append(failure)


def _read(reader: Reader, cursor: IssueCursor, meter: pacing.Meter, troubles: list[Failure]) -> None:
    """Takes what changed, and moves the cursor up to the first thing that is left to read.

    While nothing changes it stays, so that the request is the same, and the host can answer "not modified".
    """
    changed, unread = _changed(reader, cursor.read_to)
    for topic in changed:
        known = len(troubles)
        with _noting(troubles):
            _take(reader, topic)
        unread += [topic.updated_at] * (len(troubles) > known)
    if changed and meter.began:
        read_to = max(cursor.read_to, min([meter.began - OVERLAP, *unread]))
        with reader.lease.atomic():
            IssueCursor.objects.filter(pk=cursor.pk, named_at=cursor.named_at).update(read_to=read_to)


def _changed(reader: Reader, since: datetime) -> tuple[list[Topic], list[datetime]]:
    """What to take in this poll, and the time of the next after it. A poll always gets past its first second."""
    changed: list[Topic] = []
    for topic in reader.tracker.changed_since(since):
        if len(changed) >= AT_ONCE and topic.updated_at > changed[0].updated_at + timedelta(seconds=1):
            return changed, [topic.updated_at]
        changed.append(topic)
    return changed, []


def _take(reader: Reader, topic: Topic) -> None:
    try:
        if topic.is_pull:
            checks.take(reader, topic)
            return
        request = reader.requests.filter(number=topic.number, check_comment="").first()
        is_under_way = request and request.task and not request.task.is_finished
        if request and request.project_id != reader.project.pk and (is_under_way or not request.project.archived_at):
            return
        if request and is_under_way:
            following.take(reader, topic, request)
        else:
            starting.take(reader, topic, request)
    except Rejected as error:
        if error.status not in comments.GONE:
            raise
