"""Sessions, their append-only events, and the files that people attach."""

from functools import cached_property

from django.db import models
from django.db.models import Q
from django.db.models.functions import Now

from apps.accounts.access import workspaces_of
from apps.accounts.models import User, Workspace
from apps.projects.models import Project
from apps.timeline.vocabulary import TYPES, Payload, Unknown


class SessionQuerySet(models.QuerySet["Session"]):
    def visible_to(self, user: User) -> "SessionQuerySet":
        return self.filter(workspace__memberships__user=user, project__removed_at=None)

    def count_events(self) -> int:
        return int(self.aggregate(count=models.Sum("last_seq", default=0))["count"])


class Session(models.Model):
    class Kind(models.TextChoices):
        TASK = "task"
        BRIEF = "brief"
        ASK = "ask"
        ANALYSIS = "analysis"
        SET_UP = "set_up"
        STANDING = "standing"

    class Status(models.TextChoices):
        CREATED = "created"
        ACTIVE = "active"
        CLOSING = "closing"
        CLOSED = "closed"
        CLOSED_ABNORMALLY = "closed_abnormally"

    workspace = models.ForeignKey(Workspace, models.PROTECT, related_name="sessions")
    project = models.ForeignKey(Project, models.PROTECT, null=True, related_name="sessions")
    kind = models.CharField(max_length=10, choices=Kind)
    task_id = models.BigIntegerField(null=True, help_text="For the apps below tasks, which cannot follow the relation.")
    title = models.TextField()
    status = models.CharField(max_length=20, choices=Status, default=Status.CREATED, db_index=True)
    cut_short = models.BooleanField(default=False)
    last_seq = models.PositiveIntegerField(default=0)
    created_at = models.DateTimeField(db_default=Now())

    objects = SessionQuerySet.as_manager()

    class Meta:
        constraints = [
            models.UniqueConstraint(
                fields=["workspace", "project"],
                condition=Q(kind="standing"),
                nulls_distinct=False,
                name="one_standing_session",
            )
        ]

    def __str__(self) -> str:
        return self.title

    @property
    def topic(self) -> str:
        """Announced when a person writes in the session, and when one of its runs ends."""
        return f"session:{self.pk}"

    @property
    def is_open(self) -> bool:
        return self.status in (self.Status.CREATED, self.Status.ACTIVE)


class Event(models.Model):
    session = models.ForeignKey(Session, models.PROTECT, related_name="events", db_index=False)
    seq = models.PositiveIntegerField()
    type = models.CharField(max_length=60)
    actor_kind = models.CharField(max_length=10)
    actor_name = models.TextField()
    user_id = models.BigIntegerField(
        null=True, help_text="Of an actor with an account. A name can be shared or changed."
    )
    model = models.TextField(blank=True, help_text="The model that the actor used at that moment.")
    data = models.JSONField()
    created_at = models.DateTimeField(db_default=Now())

    class Meta:
        constraints = [models.UniqueConstraint(fields=["session", "seq"], name="event_numbers_are_unique")]
        indexes = [models.Index(fields=["session", "type", "seq"], name="event_by_type")]

    def __str__(self) -> str:
        return self.sentence

    @cached_property
    def payload(self) -> Payload:
        return TYPES[self.type].model_validate(self.data) if self.type in TYPES else Unknown(name=self.type)

    @property
    def sentence(self) -> str:
        return self.payload.sentence(self.actor_name)


class AttachmentManager(models.Manager["Attachment"]):
    def get_queryset(self) -> models.QuerySet["Attachment"]:
        return super().get_queryset().defer("content", "picture")

    def visible_to(self, user: User) -> models.QuerySet["Attachment"]:
        return self.filter(Q(workspace__in=workspaces_of(user)) | Q(workspace=None, uploaded_by=user))


class Attachment(models.Model):
    """A person's file. It is the uploader's alone until it is attached to something, and then the workspace's."""

    workspace = models.ForeignKey(Workspace, models.PROTECT, null=True, related_name="+")
    uploaded_by = models.ForeignKey(User, models.SET_NULL, null=True, related_name="+")
    name = models.CharField(max_length=255)
    size = models.PositiveIntegerField()
    content = models.BinaryField()
    picture = models.BinaryField(default=bytes, help_text="Of an image, the copy that models and pages are given.")
    picture_type = models.CharField(max_length=20, blank=True)
    created_at = models.DateTimeField(db_default=Now())

    objects = AttachmentManager()

    def __str__(self) -> str:
        return self.name
