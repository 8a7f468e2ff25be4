"""Business rules, and the epics, stories and tasks that cover them."""

from django.db import models

from apps.delivery.models import Task
from apps.planning.models.architecture import Module
from apps.planning.models.briefs import Brief
from apps.planning.models.titled import Titled


class Editable(Titled):
    """What both a planner and a person write."""

    edits = models.JSONField(
        default=dict, db_default={}, help_text="The statements that people put in (true) or took out (false)."
    )

    class Meta(Titled.Meta):
        abstract = True


class Rule(Editable):
    prefix = "R"

    text = models.TextField(blank=True)


class Epic(Titled):
    prefix = "E"


class Story(Editable):
    prefix = "S"

    class Status(models.TextChoices):
        DRAFT = "draft"
        RETURNED = "returned"
        PROMOTED = "promoted"

    brief = models.ForeignKey(Brief, models.PROTECT, related_name="stories")
    epic = models.ForeignKey(Epic, models.PROTECT, related_name="stories")
    description = models.TextField(blank=True)
    functional = models.JSONField(default=list)
    non_functional = models.JSONField(default=list, help_text="Each has a `kind` and a `text`.")
    criteria = models.JSONField(default=list)
    rules = models.ManyToManyField(Rule, related_name="stories")
    modules = models.ManyToManyField(Module, related_name="stories")
    status = models.CharField(max_length=10, choices=Status, default=Status.DRAFT)
    return_reason = models.TextField(blank=True)

    class Meta(Titled.Meta):
        verbose_name_plural = "stories"

    def undelivered(self) -> set[int]:
        """The numbers of the criteria that no task has, as they are worded now."""
        tasks = self.tasks.all()
        return {at for at, text in enumerate(self.criteria, 1) if not any(task.delivers(at, text) for task in tasks)}


class PlannedTask(Titled):
    """Promotion gives it a task, which follows it until the work starts."""

    prefix = "T"

    story = models.ForeignKey(Story, models.CASCADE, related_name="tasks")
    description = models.TextField(blank=True)
    criteria = models.JSONField(default=list, help_text="Numbers of its story's criteria. Empty means all.")
    after = models.ManyToManyField("self", symmetrical=False, related_name="dependants")
    module = models.ForeignKey(Module, models.SET_NULL, null=True, related_name="tasks")
    task = models.OneToOneField(Task, models.PROTECT, null=True, related_name="planned")

    @property
    def has_started(self) -> bool:
        return bool(self.task and Task.Status.TODO not in (self.task.status, self.task.blocked_in))

    def delivers(self, number: int, criterion: str) -> bool:
        """Work that has started delivers the words that it was given, whatever the story says since."""
        if self.task and self.has_started:
            return criterion.split() in (given.split() for given in self.task.criteria)
        return not self.criteria or number in self.criteria
