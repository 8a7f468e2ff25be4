"""Finding a row for a page or the API, among those that the person may see."""

from typing import TypeVar

from django.db.models import Model
from django.http import HttpRequest
from django.shortcuts import get_object_or_404
from rest_framework.request import Request

from apps.accounts.authentication import person
from apps.insights.models import Hypothesis
from apps.projects.models import Project

M = TypeVar("M", bound=Model)


def find(request: HttpRequest | Request, model: type[M], pk: int) -> M:
    project = {Project: "pk", Hypothesis: "analysis__project"}.get(model, "project")
    return get_object_or_404(model, pk=pk, **{f"{project}__in": Project.objects.visible_to(person(request))})
