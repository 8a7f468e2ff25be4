"""A project's check and its schedule, where autofix last saw each target, and its runs."""

from django.db import models
from django.db.models import Q
from django.db.models.functions import Now
from django.urls import reverse

from apps.accounts.models import User
from apps.actions.models import Action
from apps.core.models import Defaultable, Failable, failure_when
from apps.delivery.models import Suite, Task
from apps.projects.models import Project


class Schedule(Defaultable):
    project = models.OneToOneField(Project, models.CASCADE, primary_key=True, related_name="autofix_schedule")
    command = models.TextField(blank=True, help_text="The check.")
    protect = models.JSONField(default=list, help_text="Globs that no repair in the project may change.")
    cron = models.TextField(blank=True, help_text="Blank: it runs only when someone starts it.")
    time_zone = models.TextField(default="UTC")
    next_at = models.DateTimeField(null=True, db_index=True)


class Mark(models.Model):
    """Where autofix last saw a target. It moves only forward, unless a person accepts a new history."""

    project = models.ForeignKey(Project, models.CASCADE, related_name="+", db_index=False)
    target = models.TextField()
    commit = models.CharField(max_length=64)

    class Meta:
        constraints = [models.UniqueConstraint(fields=["project", "target"], name="one_mark_per_target")]


class AutofixRunQuerySet(models.QuerySet["AutofixRun"]):
    def unfinished(self) -> "AutofixRunQuerySet":
        return self.filter(outcome="")


class AutofixRun(Failable):
    """One look at the check. Each step fills in its columns, and the outcome freezes the report."""

    class Outcome(models.TextChoices):
        CLEAN = "clean"
        FIXED = "fixed"
        QUEUED = "queued"
        UNAVAILABLE = "unavailable"
        HALTED = "halted"

    project = models.ForeignKey(Project, models.PROTECT, related_name="autofix_runs")
    invoked_by = models.ForeignKey(User, models.PROTECT, null=True, related_name="+", help_text="Null: the schedule.")
    invoked_from = models.TextField(help_text="The page, the command or the API, or else the schedule's tick.")
    command = models.TextField(help_text="The check.")
    target = models.TextField()
    protected = models.JSONField(help_text="Globs. The check's own files join them once the commit is known.")
    criteria = models.JSONField(default=list, help_text="Fixed before the check runs.")
    versions = models.JSONField(default=dict)
    model = models.TextField(blank=True, help_text="The one that a repair would start with.")
    last_seen = models.CharField(max_length=64, blank=True, help_text="The mark as the run found it.")
    commit = models.CharField(max_length=64, blank=True, help_text="The target's head, which the check runs on.")
    guard = models.JSONField(default=list, help_text="What the run's own guards found. A task's are on its rows.")
    before = models.ForeignKey(Suite, models.PROTECT, null=True, related_name="+")
    with_open_repair = models.ForeignKey(
        Suite, models.PROTECT, null=True, related_name="+", help_text="The check with an earlier pull request merged."
    )
    task = models.ForeignKey(Task, models.PROTECT, null=True, related_name="autofix_runs")
    same_as = models.ForeignKey("self", models.PROTECT, null=True, related_name="+", help_text="Whose work stands.")
    decision = models.ForeignKey(Action, models.PROTECT, null=True, related_name="+")
    outcome = models.CharField(max_length=12, choices=Outcome, blank=True)
    reason = models.TextField(blank=True)
    report = models.JSONField(null=True)
    created_at = models.DateTimeField(db_default=Now())
    ended_at = models.DateTimeField(null=True)

    objects = AutofixRunQuerySet.as_manager()

    class Meta:
        ordering = ["pk"]
        constraints = [failure_when(Q(outcome="unavailable"), "an_unavailable_run_has_an_origin")]

    def __str__(self) -> str:
        return f"autofix run {self.pk}"

    def get_absolute_url(self) -> str:
        return reverse("autofix-run", args=[self.pk])

    @property
    def earlier(self) -> AutofixRunQuerySet:
        """The runs before it of the same check on the same target."""
        return AutofixRun.objects.filter(
            project=self.project_id, target=self.target, command=self.command, pk__lt=self.pk
        )

    def log(self, verdict: str, subject: str, reason: str) -> None:
        self.guard.append({"verdict": verdict, "subject": subject, "reason": reason})
