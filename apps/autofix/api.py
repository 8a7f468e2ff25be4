"""A project's check and schedule, its autofix runs, and their reports."""

from django.urls import path
from drf_spectacular.utils import extend_schema
from pydantic import BaseModel
from rest_framework import serializers, status
from rest_framework.request import Request
from rest_framework.response import Response
from rest_framework.views import APIView

from apps.accounts.authentication import person
from apps.autofix import reports, triggers
from apps.autofix.models import AutofixRun, Schedule
from apps.core.rest import Pages, valid
from apps.projects.lookups import project_of, row_of

SOURCES = {"api": "the API", "command": "brabo autofix"}


class NewAutofixRunSerializer(serializers.Serializer[None]):
    check = serializers.CharField(required=False, help_text="By default the project's.")
    protect = serializers.ListField(child=serializers.CharField(), required=False, help_text="Besides the project's.")
    invoked_from = serializers.ChoiceField(list(SOURCES), default="api")


class AutofixScheduleSerializer(serializers.Serializer[Schedule]):
    check = serializers.CharField(source="command", required=False, allow_blank=True)
    protect = serializers.ListField(child=serializers.CharField(), required=False)
    cron = serializers.CharField(required=False, allow_blank=True, help_text="Five fields. Blank: no schedule.")
    time_zone = serializers.CharField(required=False)
    next_at = serializers.DateTimeField(read_only=True, allow_null=True)


class ReportPage(BaseModel):
    next: str | None
    previous: str | None
    results: list[reports.Report]


def _shown(run: AutofixRun) -> dict[str, object]:
    return reports.of(run).model_dump(mode="json")


class ProjectSchedule(APIView):
    serializer_class = AutofixScheduleSerializer

    def get(self, request: Request, pk: int) -> Response:
        """The project's check, its protected paths and its schedule."""
        return Response(AutofixScheduleSerializer(Schedule.of(project_of(request, pk).pk)).data)

    def patch(self, request: Request, pk: int) -> Response:
        """Changes the fields that are given."""
        project, body = project_of(request, pk), valid(AutofixScheduleSerializer, request)
        saved = triggers.configure(person(request), project, check=body.pop("command", None), **body)
        return Response(AutofixScheduleSerializer(saved).data)


class ProjectRuns(APIView):
    @extend_schema(responses=ReportPage)
    def get(self, request: Request, pk: int) -> Response:
        """Each run's report, oldest first."""
        pages = Pages()
        runs = pages.paginate_queryset(project_of(request, pk).autofix_runs.all(), request) or []
        return pages.get_paginated_response([_shown(run) for run in runs])

    @extend_schema(request=NewAutofixRunSerializer, responses={201: reports.Report})
    def post(self, request: Request, pk: int) -> Response:
        """Starts a run. Its `outcome` is null until it has ended."""
        project, body = project_of(request, pk), valid(NewAutofixRunSerializer, request)
        run = triggers.start(person(request), project, SOURCES[body.pop("invoked_from")], **body)
        return Response(_shown(run), status.HTTP_201_CREATED)


class OneRun(APIView):
    @extend_schema(responses=reports.Report)
    def get(self, request: Request, pk: int) -> Response:
        """The run's report."""
        return Response(_shown(row_of(request, AutofixRun, pk)))


urlpatterns = [
    path("projects/<int:pk>/autofix/", ProjectSchedule.as_view(), name="autofix-schedule"),
    path("projects/<int:pk>/autofix/runs/", ProjectRuns.as_view(), name="autofix-runs"),
    path("autofix-runs/<int:pk>/", OneRun.as_view(), name="autofix-run"),
]
