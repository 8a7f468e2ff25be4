"""Jobs, the machines that work on them, and the abstract models that other apps build on."""

from datetime import timedelta
from typing import Self

from django.contrib.postgres.fields import ArrayField
from django.contrib.postgres.indexes import GinIndex
from django.db import models
from django.db.models import Q
from django.db.models.functions import Now

from apps.core.failures import ORIGINS, Failure
from apps.core.text import storable

LEASE = timedelta(seconds=15)


class JobQuerySet(models.QuerySet["Job"]):
    def open(self) -> "JobQuerySet":
        return self.filter(ended_at=None)

    def leased(self) -> "JobQuerySet":
        return self.filter(lease_until__gt=Now())

    def live(self) -> "JobQuerySet":
        """Open jobs, and stopped ones whose holder has not let go yet."""
        return self.filter(Q(ended_at=None) | Q(lease_until__gt=Now()))

    def due(self) -> "JobQuerySet":
        return self.open().filter(Q(lease_until=None, due_at__lte=Now()) | Q(lease_until__lte=Now()))


class Job(models.Model):
    """A piece of slow work on one row. Whoever holds its lease, with the current fence, may do it."""

    kind = models.CharField(max_length=40)
    subject = models.BigIntegerField(help_text="The id of the row that the job works on.")
    session_id = models.BigIntegerField(null=True, db_index=True)
    machine = models.CharField(max_length=40, blank=True, help_text="The machine that last held the lease.")
    due_at = models.DateTimeField(null=True)
    waiting_for = models.TextField(blank=True)
    remote = models.TextField(blank=True, db_default="", help_text="The address that it waits for an answer from.")
    topics = ArrayField(models.TextField(), default=list, help_text="News on any of these makes the job due.")
    lease_until = models.DateTimeField(null=True)
    fence = models.BigIntegerField(default=0)
    created_at = models.DateTimeField(db_default=Now())
    ended_at = models.DateTimeField(null=True)

    objects = JobQuerySet.as_manager()

    class Meta:
        constraints = [
            models.UniqueConstraint(fields=["kind", "subject"], name="one_job_per_subject"),
            # Makes the fence a key column: a holder's FOR KEY SHARE then holds off a takeover, but not a heartbeat.
            models.UniqueConstraint(fields=["id", "fence"], name="job_fence_is_a_key"),
        ]
        indexes = [
            GinIndex(fields=["topics"], name="job_topics", condition=Q(ended_at=None)),
            models.Index(fields=["due_at"], name="job_due", condition=Q(due_at__isnull=False)),
            models.Index(fields=["lease_until"], name="job_leased", condition=Q(lease_until__isnull=False)),
        ]

    def __str__(self) -> str:
        return f"{self.kind} {self.subject}"

    @property
    def topic(self) -> str:
        """Announced when the job ends."""
        return f"job:{self.pk}"


class News(models.Model):
    """A topic that was announced, until a reconciler has woken the jobs that watch it."""

    topic = models.TextField()

    class Meta:
        verbose_name_plural = "news"


class MachineQuerySet(models.QuerySet["Machine"]):
    def alive(self) -> "MachineQuerySet":
        return self.filter(reconciled_at__gt=Now() - LEASE)


class Machine(models.Model):
    """A data folder with its worker."""

    name = models.CharField(max_length=40, primary_key=True)
    reconciled_at = models.DateTimeField(null=True)

    objects = MachineQuerySet.as_manager()

    def __str__(self) -> str:
        return self.name


class Defaultable(models.Model):
    """A row that shares its owner's id, and is stored only once something differs from its defaults."""

    class Meta:
        abstract = True

    @classmethod
    def of(cls, owner_id: int | None) -> Self:
        """The stored row, or an unsaved one with the defaults."""
        return next(iter(cls._default_manager.filter(pk=owner_id)), None) or cls(pk=owner_id)


class Failable(models.Model):
    """A row that can fail. Give it the constraint `failure_when` for the states that are failures."""

    failure_origin = models.CharField(max_length=10, blank=True, choices=[(origin, origin) for origin in ORIGINS])
    failure_reason = models.TextField(blank=True)

    class Meta:
        abstract = True

    @property
    def failure(self) -> Failure | None:
        return Failure.of(self.failure_origin, self.failure_reason) if self.failure_origin else None

    def set_failure(self, failure: Failure | None) -> None:
        self.failure_origin = failure.origin if failure else ""
        self.failure_reason = storable(str(failure)) if failure else ""


def failure_when(failed: Q, name: str) -> models.CheckConstraint:
    """A row has an origin and a reason exactly when it has failed."""
    explained = Q(failure_origin__in=ORIGINS) & ~Q(failure_reason="")
    return models.CheckConstraint(condition=(failed & explained) | (~failed & Q(failure_origin="")), name=name)
