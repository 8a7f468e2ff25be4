"""Scope audits and their items, and what the watch over the loop remembers between its looks."""

from django.db import models
from django.db.models import F, Q
from django.db.models.functions import Now
from django.urls import reverse

from apps.accounts.models import User, Workspace
from apps.core.models import Failable
from apps.delivery.models import Task
from apps.projects.models import Project


class Watch(models.Model):
    """One row for the installation, so that only one machine looks at a time."""

    looked_at = models.DateTimeField(db_default=Now())
    awake_since = models.DateTimeField(
        db_default=Now(), help_text="The end of the last gap, such as a machine's sleep."
    )

    class Meta:
        verbose_name_plural = "watches"


class Alarm(models.Model):
    """A finding, from the look that first saw it until it has cleared."""

    workspace = models.ForeignKey(Workspace, models.CASCADE, related_name="+", db_index=False)
    key = models.TextField()
    seen_at = models.DateTimeField(db_default=Now())
    told = models.BooleanField(default=False)

    class Meta:
        constraints = [models.UniqueConstraint(fields=["workspace", "key"], name="one_alarm_per_finding")]


class AuditQuerySet(models.QuerySet["Audit"]):
    def open(self) -> "AuditQuerySet":
        return self.filter(closed_at=None)


class Audit(Failable):
    """The whole population of a job, as a scan of the target finds it. Its failure is that of the last scan."""

    project = models.ForeignKey(Project, models.PROTECT, related_name="audits")
    title = models.TextField()
    instruction = models.TextField(blank=True, help_text="What its tasks are to do with each item.")
    command = models.TextField(blank=True, help_text="Prints one item a line.")
    glob = models.TextField(blank=True, help_text="Each file that it matches is an item.")
    commit = models.CharField(max_length=64, blank=True, help_text="Of the last scan that worked.")
    scanned_at = models.DateTimeField(null=True, help_text="When that scan began.")
    asked_at = models.DateTimeField(db_default=Now(), help_text="When a scan was last asked for.")
    groups = models.PositiveIntegerField(default=0, help_text="How many tasks were made from it.")
    created_by = models.ForeignKey(User, models.PROTECT, related_name="+")
    created_at = models.DateTimeField(db_default=Now())
    closed_at = models.DateTimeField(null=True)

    objects = AuditQuerySet.as_manager()

    class Meta:
        constraints = [
            models.CheckConstraint(condition=Q(command="") ^ Q(glob=""), name="an_audit_has_a_command_or_a_glob")
        ]

    def __str__(self) -> str:
        return self.title

    def get_absolute_url(self) -> str:
        return reverse("audit", args=[self.pk])


DONE = Q(found=False)
EXCEPTED = Q(found=True, excepted_by__isnull=False)
GAP = Q(found=True, excepted_by=None)
STATES = {"gap": GAP, "excepted": EXCEPTED, "done": DONE}
UNATTENDED = GAP & (
    Q(task=None)
    | Q(task__status=Task.Status.CANCELLED)
    | Q(task__status=Task.Status.MERGED, task__moved_at__lt=F("audit__scanned_at"))
)
"""A gap that no task will close. A merged task counts until a scan has seen what it did."""


class Item(models.Model):
    audit = models.ForeignKey(Audit, models.CASCADE, related_name="items", db_index=False)
    name = models.TextField(db_collation="C")
    found = models.BooleanField(default=True, help_text="By the last scan. Nothing else writes this.")
    task = models.ForeignKey(Task, models.PROTECT, null=True, related_name="+")
    excepted_by = models.ForeignKey(User, models.PROTECT, null=True, related_name="+")
    reason = models.TextField(blank=True)

    class Meta:
        constraints = [
            models.UniqueConstraint(fields=["audit", "name"], name="item_names_are_unique"),
            models.CheckConstraint(
                condition=Q(excepted_by__isnull=False) ^ Q(reason=""), name="an_exception_has_a_person_and_a_reason"
            ),
        ]

    def __str__(self) -> str:
        return self.name

    @property
    def state(self) -> str:
        if not self.found:
            return "done"
        return "excepted" if self.excepted_by_id else "gap"
