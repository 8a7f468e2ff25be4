"""Views of the rows that the caller may see."""

from functools import cached_property
from typing import Any

from django.db.models import QuerySet
from django.shortcuts import get_object_or_404
from rest_framework import generics, mixins, serializers, viewsets

from apps.accounts.authentication import person
from apps.projects.models import Project


def id_list(**options: Any) -> serializers.ListField:
    return serializers.ListField(child=serializers.IntegerField(), max_length=1000, **options)


class InProject(generics.GenericAPIView[Any]):
    """Under `projects/ID/`."""

    project_lookup = "project"

    @cached_property
    def project(self) -> Project:
        return get_object_or_404(Project.objects.visible_to(person(self.request)), pk=self.kwargs["pk"])

    def filter_queryset(self, queryset: QuerySet[Any]) -> QuerySet[Any]:
        return super().filter_queryset(queryset.filter(**{self.project_lookup: self.project}))


class Listing(InProject, generics.ListAPIView[Any]):
    pass


class Rows(mixins.RetrieveModelMixin, viewsets.GenericViewSet[Any]):
    lookup_value_converter = "int"

    def filter_queryset(self, queryset: QuerySet[Any]) -> QuerySet[Any]:
        return queryset.filter(project__in=Project.objects.visible_to(person(self.request)))
