"""The architecture, the plans, and the team that works to them."""

from drf_spectacular.utils import extend_schema
from rest_framework import status
from rest_framework.request import Request
from rest_framework.response import Response
from rest_framework.views import APIView

from apps.accounts.authentication import person
from apps.delivery.state import developers
from apps.planning import roster
from apps.planning.backlog import module_map
from apps.planning.models import Adr, Architecture, Plan
from apps.planning.web import serializers
from apps.projects.lookups import InProject, ListInProject, row_of
from apps.projects.models import Agent


class ProjectArchitecture(InProject):
    serializer_class = serializers.ArchitectureSerializer

    def get(self, request: Request, pk: int) -> Response:
        """The stack, the module map, and the people and systems around it."""
        architecture = Architecture.of(self.project.pk)
        whole = {
            "stack": architecture.stack,
            "modules": self.project.modules.prefetch_related("depends_on", "stories"),
            "empty_modules": module_map.empty_modules(pk),
            "outsiders": architecture.outsiders,
            "foundation": architecture.foundation_id,
        }
        return Response(self.get_serializer(whole).data)


class Adrs(ListInProject):
    queryset = Adr.objects.select_related("task").prefetch_related("modules")
    serializer_class = serializers.AdrSerializer


class Plans(ListInProject):
    queryset = Plan.objects.all()
    serializer_class = serializers.PlanSerializer
    project_lookup = "brief__project"


class Team(ListInProject):
    queryset = Agent.objects.all()
    serializer_class = serializers.MemberSerializer

    def list(self, request: Request, pk: int) -> Response:
        page = set(self.paginate_queryset(self.filter_queryset(self.get_queryset())) or [])
        members = [member for member in roster.of(self.project) if member.agent in page]
        return self.get_paginated_response(self.get_serializer(members, many=True).data)


class Rearm(APIView):
    @extend_schema(request=None, responses={204: None})
    def post(self, request: Request, pk: int) -> Response:
        """Lets a paused agent claim tasks again."""
        developers.rearm(person(request), row_of(request, Agent, pk))
        return Response(status=status.HTTP_204_NO_CONTENT)
