"""What a project's code needs around it in order to run."""

from django.db import models

from apps.core.models import Defaultable
from apps.projects.models import Project


class Environment(Defaultable):
    project = models.OneToOneField(Project, models.CASCADE, primary_key=True, related_name="+")
    set_up_command = models.TextField(null=True, help_text="Null: detected for each commit. Blank: there is none.")  # noqa: DJ001
    packages = models.JSONField(default=list, help_text="System packages, as conda-forge names them.")
    postgresql = models.BooleanField(default=False)
    redis = models.BooleanField(default=False)
    services = models.JSONField(default=list, help_text="Each has a `name`, a `command` and perhaps a `port`.")
    generation = models.PositiveIntegerField(default=0, help_text="Raised to leave every cached set-up behind.")
