"""Batches, as the API takes and gives them."""

from typing import Any

from django.db.models import QuerySet
from django.urls import path
from drf_spectacular.utils import extend_schema, extend_schema_field
from rest_framework import generics, serializers, status
from rest_framework.decorators import action
from rest_framework.request import Request
from rest_framework.response import Response
from rest_framework.routers import SimpleRouter

from apps.accounts.authentication import person
from apps.agents.unattended.api import AssumptionSerializer
from apps.core.rest import valid
from apps.delivery.batches import control
from apps.delivery.checks import evidence
from apps.delivery.models import Batch
from apps.delivery.state import batch_contents
from apps.delivery.web.api.serializers import EvidenceSerializer
from apps.projects.lookups import Rows, project_of
from apps.projects.models import Project


class TaskIdsSerializer(serializers.Serializer[None]):
    tasks = serializers.ListField(child=serializers.IntegerField(min_value=1, max_value=2**63 - 1), max_length=1000)


class NewBatchSerializer(TaskIdsSerializer):
    title = serializers.CharField(default="", allow_blank=True)


class DropSerializer(serializers.Serializer[None]):
    task = serializers.IntegerField(min_value=1)


class BatchItemSerializer(serializers.Serializer[batch_contents.Item]):
    id = serializers.IntegerField(source="task.pk")
    title = serializers.CharField(source="task.title")
    status = serializers.CharField(source="task.status")
    waiting_for = serializers.CharField(allow_null=True)
    is_being_dropped = serializers.BooleanField()
    evidence = serializers.SerializerMethodField()
    assumptions = AssumptionSerializer(many=True)

    @extend_schema_field(EvidenceSerializer(allow_null=True))
    def get_evidence(self, item: batch_contents.Item) -> dict[str, Any] | None:
        return evidence.summary(item.round) if item.round and item.round.has_evidence else None


class BatchSerializer(serializers.ModelSerializer[Batch]):
    class Meta:
        model = Batch
        fields = ["id", "project", "title", "branch", "target", "status", "pull", "planned_in", "created_at"]


class WholeBatchSerializer(BatchSerializer):
    waiting_for = serializers.SerializerMethodField()
    tasks = serializers.SerializerMethodField()

    class Meta(BatchSerializer.Meta):
        fields = [*BatchSerializer.Meta.fields, "waiting_for", "tasks"]

    def get_waiting_for(self, batch: Batch) -> str | None:
        return batch_contents.trouble(batch)

    @extend_schema_field(BatchItemSerializer(many=True))
    def get_tasks(self, batch: Batch) -> Any:
        return [BatchItemSerializer(item).data for item in batch_contents.items(batch)]


class ProjectBatches(generics.ListAPIView[Batch]):
    queryset = Batch.objects.none()
    serializer_class = BatchSerializer

    @property
    def project(self) -> Project:
        return project_of(self.request, self.kwargs["pk"])

    def get_queryset(self) -> QuerySet[Batch]:
        return self.project.batches.all()

    @extend_schema(request=NewBatchSerializer, responses={201: WholeBatchSerializer})
    def post(self, request: Request, pk: int) -> Response:
        """Runs these tasks on a branch of their own, where they merge with no card."""
        body = valid(NewBatchSerializer, request)
        batch = control.create(person(request), self.project, body["tasks"], body["title"])
        return Response(WholeBatchSerializer(batch).data, status.HTTP_201_CREATED)


class Batches(Rows):
    queryset = Batch.objects.all()
    serializer_class = WholeBatchSerializer

    @extend_schema(request=TaskIdsSerializer)
    @action(detail=True, methods=["post"])
    def add(self, request: Request, pk: int) -> Response:
        """Moves further tasks into the batch."""
        control.add(person(request), self.get_object(), valid(TaskIdsSerializer, request)["tasks"])
        return self.retrieve(request)

    @extend_schema(request=DropSerializer)
    @action(detail=True, methods=["post"])
    def drop(self, request: Request, pk: int) -> Response:
        """Cancels a task and its dependants, and reverts their work on the batch's branch."""
        control.drop(person(request), self.get_object(), valid(DropSerializer, request)["task"])
        return self.retrieve(request)

    @extend_schema(request=None)
    @action(detail=True, methods=["post"], url_path="pull-request")
    def pull_request(self, request: Request, pk: int) -> Response:
        """Opens the pull request without waiting for the remaining tasks."""
        control.open_pull(person(request), self.get_object())
        return self.retrieve(request)

    @extend_schema(request=None)
    @action(detail=True, methods=["post"])
    def cancel(self, request: Request, pk: int) -> Response:
        """Cancels its tasks and its pull request. The branch stays."""
        control.cancel(person(request), self.get_object())
        return self.retrieve(request)


router = SimpleRouter(use_regex_path=False)
router.register("batches", Batches, "batch")

urlpatterns = [path("projects/<int:pk>/batches/", ProjectBatches.as_view(), name="project-batches"), *router.urls]
