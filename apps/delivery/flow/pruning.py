"""Gives back the database's room that the bundles and LFS contents of finished work take, once a day."""

from datetime import timedelta

from django.db import transaction
from django.db.models import Exists, Min, OuterRef, Q
from django.db.models.functions import Now
from django.utils import timezone

from apps.core import schedule
from apps.core.leases import Lease
from apps.core.models import Job
from apps.delivery.models import Round, Task
from apps.projects.models import Project
from apps.repos.mirror import Mirror
from apps.repos.models import Bundle, LfsObject, Repository

JOB = "prune_bundles"
KEPT = timedelta(days=30)
EVERY = timedelta(days=1)
_LATELY = Job.objects.filter(Q(ended_at=None) | Q(ended_at__gt=Now() - EVERY), kind=JOB, subject=OuterRef("pk"))
_OLD = Q(project=OuterRef("pk"), created_at__lt=Now() - KEPT)
_DUE = Project.objects.filter(
    ~Exists(_LATELY), Exists(Bundle.objects.filter(_OLD)) | Exists(LfsObject.objects.filter(_OLD))
)


def start_where_due() -> None:
    for project_id in _DUE.values_list("pk", flat=True):
        with transaction.atomic():
            schedule.start(JOB, project_id, None)


def prune(lease: Lease) -> None:
    """Deletes old bundles. One does not say whose it is, so it goes only if no unfinished work can need it."""
    mirror, bundles = Mirror.of(lease.subject), Bundle.objects.filter(project=lease.subject)
    if not (tip := mirror.fresh_tip(Repository.objects.get(project=lease.subject).default_branch)):
        return
    unfinished = Task.objects.unfinished().filter(project=lease.subject)
    begun = unfinished.exclude(status=Task.Status.TODO, checkout=None)
    first_began = begun.aggregate(at=Min("created_at", default=timezone.now()))["at"]
    old = bundles.filter(created_at__lt=timezone.now() - KEPT)
    merged = set(old.values_list("commit", flat=True)) & set(mirror.history([tip]))
    finished = old.filter(Q(created_at__lt=first_began) | Q(checkout__discarded=True) | Q(commit__in=merged))
    in_use = {
        *bundles.exclude(pk__in=finished).values_list("commit", flat=True),
        *begun.exclude(checkout=None).values_list("checkout__commit", flat=True),
        *Round.objects.filter(change__task__in=begun).values_list("commit", flat=True),
    }
    beneath = mirror.history(in_use, without=tip)
    with lease.atomic():
        finished.exclude(commit__in=beneath).delete()
        unused_since = min(first_began, timezone.now() - KEPT)
        LfsObject.objects.filter(project=lease.subject, created_at__lt=unused_since).delete()
