"""What a person brings: an idea to build, or a question about the code."""

from django.db import models
from django.db.models.functions import Now

from apps.accounts.models import User
from apps.delivery.models import Task
from apps.projects.models import Project
from apps.timeline.models import Session


class Brief(models.Model):
    project = models.ForeignKey(Project, models.PROTECT, related_name="briefs")
    session = models.OneToOneField(Session, models.PROTECT, related_name="brief")
    text = models.TextField(help_text="In the person's own words.")
    summary = models.TextField(blank=True, help_text="The product brief that the Creative recorded.")
    from_nothing = models.BooleanField(default=False, help_text="The repository had no code when the Architect began.")
    groundwork = models.ManyToManyField(Task, related_name="groundwork_of", help_text="Its tasks that have no story.")
    created_by = models.ForeignKey(User, models.PROTECT, related_name="+")
    created_at = models.DateTimeField(db_default=Now())
    ready_at = models.DateTimeField(null=True, help_text="When the person said “Ready to build”.")

    class Meta:
        ordering = ["pk"]

    def __str__(self) -> str:
        return self.session.title


class Inquiry(models.Model):
    project = models.ForeignKey(Project, models.PROTECT, related_name="inquiries")
    session = models.OneToOneField(Session, models.PROTECT, related_name="inquiry")
    question = models.TextField()
    commit = models.CharField(max_length=64, blank=True, help_text="What the answer's files and lines refer to.")
    tasks = models.ManyToManyField(Task, related_name="inquiries", help_text="Those that were made from it.")
    created_by = models.ForeignKey(User, models.PROTECT, related_name="+")
    created_at = models.DateTimeField(db_default=Now())

    class Meta:
        verbose_name_plural = "inquiries"

    def __str__(self) -> str:
        return self.session.title
