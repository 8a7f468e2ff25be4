"""Each workspace's choice of back end, and each project's hosts."""

from django.db import models

from apps.accounts.models import User, Workspace
from apps.actions.models import Action
from apps.projects.models import Project
from apps.timeline.models import Session


class Containment(models.Model):
    """A workspace's choice of back end. A workspace with no row is contained."""

    workspace = models.OneToOneField(Workspace, models.CASCADE, primary_key=True, related_name="+")
    uncontained = models.BooleanField(default=False)


class Host(models.Model):
    """What a person has said of a host, for all of a project's sandboxes."""

    class Effect(models.TextChoices):
        ALLOWED = "allowed"
        NEVER = "never"
        PRIVATE = "private", "Allowed, though private"

    project = models.ForeignKey(Project, models.CASCADE, related_name="+", db_index=False)
    name = models.TextField(help_text="A host alone stands for its ports 80 and 443.")
    effect = models.CharField(max_length=10, choices=Effect)
    set_by = models.ForeignKey(User, models.PROTECT, related_name="+")
    set_at = models.DateTimeField(auto_now=True)

    class Meta:
        constraints = [models.UniqueConstraint(fields=["project", "name"], name="a_host_is_listed_once")]

    def __str__(self) -> str:
        return self.name


class HostRequest(models.Model):
    """A job's share in a host's card."""

    action = models.ForeignKey(Action, models.CASCADE, related_name="host_requests")
    job_id = models.BigIntegerField()
    session = models.ForeignKey(Session, models.CASCADE, null=True, related_name="+", help_text="Not a standing one.")
    awaited = models.BooleanField(help_text="The job has yet to take in the answer.")

    class Meta:
        constraints = [models.UniqueConstraint(fields=["job_id", "action"], name="a_job_asks_once_on_a_card")]
