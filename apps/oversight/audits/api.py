"""A project's audits, their items, and what people do with them."""

from collections.abc import Sequence
from datetime import datetime
from typing import Literal

from django.urls import path
from drf_spectacular.utils import extend_schema
from pydantic import BaseModel, ConfigDict
from rest_framework import serializers, status
from rest_framework.request import Request
from rest_framework.response import Response
from rest_framework.views import APIView

from apps.accounts.authentication import person
from apps.core.rest import Pages, valid
from apps.oversight.audits import control, tally
from apps.oversight.models import STATES, Audit
from apps.projects.lookups import project_of, row_of


class NewAuditSerializer(serializers.Serializer[None]):
    title = serializers.CharField()
    instruction = serializers.CharField(default="", allow_blank=True, help_text="What to do with each item.")
    command = serializers.CharField(default="", allow_blank=True, help_text="Prints one item a line.")
    glob = serializers.CharField(default="", allow_blank=True, help_text="In place of a command.")


class AuditGroupsSerializer(serializers.Serializer[None]):
    group_size = serializers.IntegerField(default=control.GROUP, help_text="Items in each task.")


class AuditItemsSerializer(serializers.Serializer[None]):
    items = serializers.ListField(child=serializers.IntegerField(min_value=1, max_value=2**63 - 1), max_length=20_000)


class AuditExceptionSerializer(AuditItemsSerializer):
    reason = serializers.CharField()


class ItemFilterSerializer(serializers.Serializer[None]):
    state = serializers.ChoiceField(list(STATES), required=False)


class ScopeAudit(BaseModel):
    model_config = ConfigDict(use_attribute_docstrings=True)

    id: int
    project: int
    title: str
    instruction: str
    command: str
    glob: str
    closed: bool
    scanning: bool
    commit: str | None
    """Of the last scan that worked."""
    scanned_at: datetime | None
    problem: str | None
    """Why the last scan failed."""
    done: int
    excepted: int
    gaps: int
    gaps_with_no_task: int


class ScopeItem(BaseModel):
    id: int
    name: str
    state: Literal["gap", "excepted", "done"]
    task: int | None
    excepted_by: str | None
    reason: str


class ScopeAuditPage(BaseModel):
    next: str | None
    previous: str | None
    results: list[ScopeAudit]


class ScopeItemPage(BaseModel):
    next: str | None
    previous: str | None
    results: list[ScopeItem]


class AuditTasks(BaseModel):
    tasks: list[int]


def _shown(audits: Sequence[Audit]) -> list[dict[str, object]]:
    tallies, scanning = tally.of(audits), control.being_scanned(audits)
    return [
        ScopeAudit(
            id=audit.pk,
            project=audit.project_id,
            title=audit.title,
            instruction=audit.instruction,
            command=audit.command,
            glob=audit.glob,
            closed=bool(audit.closed_at),
            scanning=audit.pk in scanning,
            commit=audit.commit or None,
            scanned_at=audit.scanned_at,
            problem=audit.failure_reason or None,
            done=tallies[audit.pk].done,
            excepted=tallies[audit.pk].excepted,
            gaps=tallies[audit.pk].gap,
            gaps_with_no_task=tallies[audit.pk].unattended,
        ).model_dump(mode="json")
        for audit in audits
    ]


class ProjectAudits(APIView):
    @extend_schema(responses=ScopeAuditPage)
    def get(self, request: Request, pk: int) -> Response:
        """The project's scope audits, oldest first."""
        pages = Pages()
        audits = pages.paginate_queryset(Audit.objects.filter(project=project_of(request, pk)), request) or []
        return pages.get_paginated_response(_shown(audits))

    @extend_schema(request=NewAuditSerializer, responses={201: ScopeAudit})
    def post(self, request: Request, pk: int) -> Response:
        """Starts an audit, and its first scan."""
        audit = control.create(person(request), project_of(request, pk), **valid(NewAuditSerializer, request))
        return Response(_shown([audit])[0], status.HTTP_201_CREATED)


class OneAudit(APIView):
    @extend_schema(responses=ScopeAudit)
    def get(self, request: Request, pk: int) -> Response:
        """The audit, with its counts."""
        return Response(_shown([row_of(request, Audit, pk)])[0])


class Items(APIView):
    @extend_schema(parameters=[ItemFilterSerializer], responses=ScopeItemPage)
    def get(self, request: Request, pk: int) -> Response:
        """Every item that a scan ever found."""
        items, wanted = row_of(request, Audit, pk).items.all(), ItemFilterSerializer(data=request.query_params)
        wanted.is_valid(raise_exception=True)
        if state := wanted.validated_data.get("state"):
            items = items.filter(STATES[state])
        pages = Pages()
        shown = [
            {
                "id": item.pk,
                "name": item.name,
                "state": item.state,
                "task": item.task_id,
                "excepted_by": item.excepted_by.display_name if item.excepted_by else None,
                "reason": item.reason,
            }
            for item in pages.paginate_queryset(items.select_related("excepted_by"), request) or []
        ]
        return pages.get_paginated_response(shown)


class Scan(APIView):
    @extend_schema(request=None, responses=ScopeAudit)
    def post(self, request: Request, pk: int) -> Response:
        """Scans the head of the target again. `scanning` is true until that has ended."""
        control.rescan(person(request), audit := row_of(request, Audit, pk))
        return Response(_shown([audit])[0])


class Tasks(APIView):
    @extend_schema(request=AuditGroupsSerializer, responses={201: AuditTasks})
    def post(self, request: Request, pk: int) -> Response:
        """Makes tasks of the gaps that have none."""
        made = control.make_tasks(person(request), row_of(request, Audit, pk), **valid(AuditGroupsSerializer, request))
        return Response({"tasks": [task.pk for task in made]}, status.HTTP_201_CREATED)


class Except(APIView):
    @extend_schema(request=AuditExceptionSerializer, responses=ScopeAudit)
    def post(self, request: Request, pk: int) -> Response:
        """Excepts these items, for this reason."""
        audit, body = row_of(request, Audit, pk), valid(AuditExceptionSerializer, request)
        control.except_items(person(request), audit, body["items"], body["reason"])
        return Response(_shown([audit])[0])


class Restore(APIView):
    @extend_schema(request=AuditItemsSerializer, responses=ScopeAudit)
    def post(self, request: Request, pk: int) -> Response:
        """Takes back the exception of these items."""
        audit = row_of(request, Audit, pk)
        control.restore_items(person(request), audit, valid(AuditItemsSerializer, request)["items"])
        return Response(_shown([audit])[0])


class Close(APIView):
    @extend_schema(request=None, responses=ScopeAudit)
    def post(self, request: Request, pk: int) -> Response:
        """Keeps the audit as it stands, and stops scanning it."""
        control.close(person(request), audit := row_of(request, Audit, pk))
        return Response(_shown([audit])[0])


urlpatterns = [
    path("projects/<int:pk>/audits/", ProjectAudits.as_view(), name="audits"),
    path("audits/<int:pk>/", OneAudit.as_view(), name="scope-audit"),
    path("audits/<int:pk>/items/", Items.as_view(), name="audit-items"),
    path("audits/<int:pk>/scan/", Scan.as_view(), name="audit-scan"),
    path("audits/<int:pk>/tasks/", Tasks.as_view(), name="audit-tasks"),
    path("audits/<int:pk>/except/", Except.as_view(), name="audit-except"),
    path("audits/<int:pk>/restore/", Restore.as_view(), name="audit-restore"),
    path("audits/<int:pk>/close/", Close.as_view(), name="audit-close"),
]
