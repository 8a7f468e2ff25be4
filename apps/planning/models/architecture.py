"""The stack, the module map, the decisions behind them, and who works on what."""

from django.db import models
from django.db.models.functions import Now

from apps.core.models import Defaultable
from apps.delivery.models import Task
from apps.planning.models.briefs import Brief
from apps.planning.models.titled import Titled
from apps.projects.models import Project


class Architecture(Defaultable):
    project = models.OneToOneField(Project, models.PROTECT, primary_key=True, related_name="architecture")
    stack = models.TextField(blank=True)
    outsiders = models.JSONField(
        default=list, help_text="People and systems: `name`, `kind`, `description`, `modules`."
    )
    confirmed = models.CharField(max_length=64, blank=True, help_text="The digest of the card that a person approved.")
    foundation = models.OneToOneField(Task, models.PROTECT, null=True, related_name="+")


class Module(models.Model):
    project = models.ForeignKey(Project, models.PROTECT, related_name="modules")
    name = models.SlugField(db_index=False)
    description = models.TextField()
    path = models.TextField(blank=True)
    technology = models.TextField(blank=True)
    container = models.TextField(blank=True, help_text="The process or store that it runs in. Blank: its own.")
    depends_on = models.ManyToManyField("self", symmetrical=False, related_name="dependants")
    priority = models.PositiveIntegerField(default=0, help_text="Its place in the Dev Lead's order.")

    class Meta:
        ordering = ["pk"]
        constraints = [models.UniqueConstraint(fields=["project", "name"], name="module_names_are_unique")]

    def __str__(self) -> str:
        return self.name


class Adr(Titled):
    prefix = "ADR "

    context = models.TextField()
    decision = models.TextField()
    consequences = models.TextField()
    modules = models.ManyToManyField(Module, related_name="adrs", help_text="None means the whole project.")
    task = models.ForeignKey(Task, models.PROTECT, null=True, related_name="adrs")

    class Meta(Titled.Meta):
        verbose_name = "ADR"


class Plan(models.Model):
    brief = models.ForeignKey(Brief, models.PROTECT, related_name="plans")
    reasons = models.TextField()
    staffing = models.JSONField(help_text="In order: each `module`, with its `agents` by name.")
    at_once = models.PositiveSmallIntegerField()
    infra = models.ForeignKey(Task, models.PROTECT, null=True, related_name="+")
    created_at = models.DateTimeField(db_default=Now())

    class Meta:
        ordering = ["pk"]
