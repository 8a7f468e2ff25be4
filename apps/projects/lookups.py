"""Finding a project, or a row of one, for a page or the API. What the person may not see is a 404."""

from functools import cached_property
from typing import Any, TypeVar

from django.db.models import Model, QuerySet
from django.http import HttpRequest
from django.shortcuts import get_object_or_404
from rest_framework import generics, mixins, viewsets
from rest_framework.request import Request

from apps.accounts.authentication import person
from apps.accounts.models import User
from apps.projects.models import Project

M = TypeVar("M", bound=Model)


def project_of(request: HttpRequest | Request, pk: int) -> Project:
    return get_object_or_404(Project.objects.visible_to(person(request)), pk=pk)


def visible(model: type[M], user: User, via: str = "project") -> QuerySet[M]:
    """The model's rows in the person's projects. `via` is the path from a row to its project."""
    return model._default_manager.filter(**{f"{via}__workspace__memberships__user": user}).select_related(via)


def row_of(request: HttpRequest | Request, model: type[M], pk: int, via: str = "project") -> M:
    return get_object_or_404(visible(model, person(request), via), pk=pk)


class InProject(generics.GenericAPIView[Any]):
    """Under `projects/ID/`."""

    project_lookup = "project"

    @cached_property
    def project(self) -> Project:
        return project_of(self.request, self.kwargs["pk"])

    def filter_queryset(self, queryset: QuerySet[Any]) -> QuerySet[Any]:
        return super().filter_queryset(queryset.filter(**{self.project_lookup: self.project}))


class ListInProject(InProject, generics.ListAPIView[Any]):
    pass


class Rows(mixins.RetrieveModelMixin, viewsets.GenericViewSet[Any]):
    lookup_value_converter = "int"

    def filter_queryset(self, queryset: QuerySet[Any]) -> QuerySet[Any]:
        return queryset.filter(project__in=Project.objects.visible_to(person(self.request)))
