"""Projects and their agents. Every other app keeps its own settings for them."""

from django.db import models
from django.db.models.functions import Now

from apps.accounts.models import User, Workspace


class ProjectQuerySet(models.QuerySet["Project"]):
    def visible_to(self, user: User) -> "ProjectQuerySet":
        """Those that the person can read, which include the archived ones."""
        return self.filter(workspace__memberships__user=user, removed_at=None)

    def in_use(self) -> "ProjectQuerySet":
        return self.filter(archived_at=None)

    def archived(self) -> "ProjectQuerySet":
        return self.filter(archived_at__isnull=False)


class Project(models.Model):
    workspace = models.ForeignKey(Workspace, models.PROTECT, related_name="projects")
    name = models.CharField(max_length=100)
    created_at = models.DateTimeField(db_default=Now())
    archived_at = models.DateTimeField(null=True, help_text="While it is set, no job of the project's is worked on.")
    removed_at = models.DateTimeField(null=True, help_text="It is archived too, and stays only for the records.")

    objects = ProjectQuerySet.as_manager()

    def __str__(self) -> str:
        return self.name


class Agent(models.Model):
    """A named member of a project's team. Its runs come and go."""

    project = models.ForeignKey(Project, models.PROTECT, related_name="agents")
    name = models.SlugField(max_length=60)
    role = models.CharField(max_length=40)

    class Meta:
        constraints = [models.UniqueConstraint(fields=["project", "name"], name="agent_names_are_unique")]

    def __str__(self) -> str:
        return self.name

    @classmethod
    def named(cls, project_id: int, name: str, role: str) -> "Agent":
        """Finds or makes the agent, since one joins the team when it first has work."""
        return cls.objects.get_or_create(project_id=project_id, name=name, defaults={"role": role})[0]
