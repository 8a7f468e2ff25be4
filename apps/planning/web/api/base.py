"""Views of the rows that the caller may see."""

from typing import Any

from django.db.models import QuerySet
from rest_framework import mixins, serializers, viewsets

from apps.accounts.authentication import person
from apps.projects.models import Project


def id_list(**options: Any) -> serializers.ListField:
    return serializers.ListField(child=serializers.IntegerField(), max_length=1000, **options)


class Rows(mixins.RetrieveModelMixin, viewsets.GenericViewSet[Any]):
    lookup_value_converter = "int"

    def filter_queryset(self, queryset: QuerySet[Any]) -> QuerySet[Any]:
        return queryset.filter(project__in=Project.objects.visible_to(person(self.request)))
