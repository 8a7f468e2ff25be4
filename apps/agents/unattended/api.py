"""Working unattended, and what was assumed meanwhile, as the API takes and gives them."""

from typing import Any

from django.db.models import QuerySet
from django.urls import path
from drf_spectacular.utils import extend_schema
from rest_framework import generics, serializers, status
from rest_framework.request import Request
from rest_framework.response import Response
from rest_framework.views import APIView

from apps.accounts.authentication import person
from apps.agents.models import Assumption
from apps.agents.unattended import shifts, suspend_warning
from apps.core.rest import valid
from apps.llm import money
from apps.llm.spending import budgets
from apps.projects.lookups import project_of
from apps.projects.models import Project


class NewShiftSerializer(serializers.Serializer[None]):
    until = serializers.CharField(
        help_text="`07:30`, or a date and time. With no offset, in the workspace's time zone."
    )
    budget = serializers.CharField(help_text="In US dollars.")


class ShiftSerializer(serializers.Serializer[dict[str, Any]]):
    until = serializers.DateTimeField(allow_null=True, help_text="Null while the project does not work unattended.")
    budget = serializers.FloatField(allow_null=True, help_text="In US dollars.")
    spent = serializers.FloatField(allow_null=True)
    warning = serializers.CharField(allow_null=True, help_text="Set when the machine may sleep.")


def _shown(project: Project) -> Any:
    state: dict[str, Any] = {"warning": suspend_warning.warning()}
    if shift := budgets.shift_of(project.pk):
        shared = budgets.of_shift(shift)
        state |= {
            "until": shift.until,
            "budget": money.in_dollars(shared.limit),
            "spent": money.in_dollars(shared.used),
        }
    return ShiftSerializer(state).data


class Unattended(APIView):
    @extend_schema(responses=ShiftSerializer)
    def get(self, request: Request, pk: int) -> Response:
        return Response(_shown(project_of(request, pk)))

    @extend_schema(request=NewShiftSerializer, responses={201: ShiftSerializer})
    def post(self, request: Request, pk: int) -> Response:
        """Until then, step caps are extended while the work progresses, and questions take their recommended answer."""
        shifts.start(person(request), project := project_of(request, pk), **valid(NewShiftSerializer, request))
        return Response(_shown(project), status.HTTP_201_CREATED)

    @extend_schema(responses={204: None})
    def delete(self, request: Request, pk: int) -> Response:
        """Ends it early. The work goes on, and asks as usual."""
        shifts.end(person(request), project_of(request, pk))
        return Response(status=status.HTTP_204_NO_CONTENT)


class AssumptionSerializer(serializers.ModelSerializer[Assumption]):
    task = serializers.IntegerField(source="run.task_id", allow_null=True)
    session = serializers.IntegerField(source="run.session_id")
    agent = serializers.CharField(source="run.agent.name")

    class Meta:
        model = Assumption
        fields = ["id", "task", "session", "agent", "question", "answer", "why", "created_at"]


class Assumptions(generics.ListAPIView[Assumption]):
    queryset = Assumption.objects.none()
    serializer_class = AssumptionSerializer

    def get_queryset(self) -> QuerySet[Assumption]:
        project = project_of(self.request, self.kwargs["pk"])
        return Assumption.objects.filter(run__agent__project=project).select_related("run__agent")


urlpatterns = [
    path("projects/<int:pk>/unattended/", Unattended.as_view(), name="unattended"),
    path("projects/<int:pk>/assumptions/", Assumptions.as_view(), name="assumptions"),
]
