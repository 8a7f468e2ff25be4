"""Providers, their models, which model applies, budgets and spend."""

from typing import Any

from django.db.models import QuerySet
from django.shortcuts import get_object_or_404
from django.urls import path
from drf_spectacular.utils import extend_schema
from rest_framework import generics, status
from rest_framework.request import Request
from rest_framework.response import Response
from rest_framework.serializers import Serializer
from rest_framework.views import APIView

from apps.accounts import access
from apps.accounts.authentication import person
from apps.accounts.models import Workspace
from apps.core.refusals import Refusal
from apps.core.rest import valid
from apps.llm import editing, money, preferences
from apps.llm.models import Model, Provider
from apps.llm.spending import ledger
from apps.llm.web import serializers as shapes
from apps.projects.lookups import project_of
from apps.projects.models import Project
from apps.timeline.lookups import session_of


def _typed(request: Request, shape: type[Serializer[Any]]) -> dict[str, str]:
    """The body as a form would have sent it, with null as blank."""
    return {name: "" if value is None else str(value) for name, value in valid(shape, request).items()}


def _provider(request: Request, pk: int) -> Provider:
    return get_object_or_404(Provider.objects.visible_to(person(request)), pk=pk)


def _model(request: Request, pk: int) -> Model:
    return get_object_or_404(Model, pk=pk, provider__in=Provider.objects.visible_to(person(request)))


def _place(request: Request, pk: int | None) -> tuple[Workspace, Project | None]:
    if pk is None:
        return access.workspace_of(person(request)), None
    project = project_of(request, pk)
    return project.workspace, project


class Providers(generics.ListAPIView[Provider]):
    queryset = Provider.objects.none()
    serializer_class = shapes.ProviderSerializer

    def get_queryset(self) -> QuerySet[Provider]:
        return Provider.objects.visible_to(person(self.request))

    @extend_schema(request=shapes.NewProviderSerializer, responses={201: shapes.ProviderSerializer})
    def post(self, request: Request) -> Response:
        """Adds a provider and fetches its list of models. The key is never returned."""
        added = editing.add(person(request), _place(request, None)[0], **_typed(request, shapes.NewProviderSerializer))
        return Response(shapes.ProviderSerializer(added).data, status.HTTP_201_CREATED)


@extend_schema(request=shapes.ConnectionSerializer, responses=shapes.ProviderSerializer)
class OneProvider(APIView):
    def as_read(self, request: Request, pk: int) -> Response:
        return Response(shapes.ProviderSerializer(_provider(request, pk)).data)

    def patch(self, request: Request, pk: int) -> Response:
        """Replaces the key or the address, and fetches the list of models again."""
        typed: dict[str, Any] = _typed(request, shapes.ConnectionSerializer)
        return Response(
            shapes.ProviderSerializer(editing.change(person(request), _provider(request, pk), **typed)).data
        )

    @extend_schema(responses={204: None})
    def delete(self, request: Request, pk: int) -> Response:
        editing.remove(person(request), _provider(request, pk))
        return Response(status=status.HTTP_204_NO_CONTENT)


class Models(generics.ListAPIView[Model]):
    queryset = Model.objects.none()
    serializer_class = shapes.ModelSerializer

    def get_queryset(self) -> QuerySet[Model]:
        return _provider(self.request, self.kwargs["pk"]).offered.for_chat()

    @extend_schema(request=shapes.NameSerializer, responses={201: shapes.ModelSerializer})
    def post(self, request: Request, pk: int) -> Response:
        """Adds a model that the provider does not list."""
        name = _typed(request, shapes.NameSerializer)["model"]
        added = editing.add_model(person(request), _provider(request, pk), name)
        return Response(shapes.ModelSerializer(added).data, status.HTTP_201_CREATED)


class OneModel(APIView):
    def as_read(self, request: Request, pk: int) -> Response:
        return Response(shapes.ModelSerializer(_model(request, pk)).data)

    @extend_schema(request=shapes.FiguresSerializer, responses=shapes.ModelSerializer)
    def patch(self, request: Request, pk: int) -> Response:
        editing.describe(person(request), model := _model(request, pk), **_typed(request, shapes.FiguresSerializer))
        return Response(shapes.ModelSerializer(model).data)


class ModelTest(APIView):
    @extend_schema(request=None, responses=shapes.ModelTestSerializer)
    def post(self, request: Request, pk: int) -> Response:
        """Makes one small, metered call. If it fails, the answer is a 400 with the cause."""
        return Response(shapes.ModelTestSerializer(editing.test(person(request), _model(request, pk))).data)


@extend_schema(request=shapes.AssignmentSerializer, responses=shapes.SlotsSerializer)
class Choices(APIView):
    def _slots(self, request: Request, pk: int | None) -> list[preferences.Slot]:
        workspace, project = _place(request, pk)
        return preferences.project_slots(project) if project else preferences.workspace_slots(workspace)

    def get(self, request: Request, pk: int | None = None) -> Response:
        """Each place where a model can be chosen, with the one that applies there and why."""
        return Response(shapes.SlotsSerializer({"results": self._slots(request, pk), "next": None}).data)

    def post(self, request: Request, pk: int | None = None) -> Response:
        """Chooses `provider:name` and its effort for a target, or with null lets it inherit."""
        typed, slots = _typed(request, shapes.AssignmentSerializer), self._slots(request, pk)
        if typed["target"] not in (targets := [slot.target for slot in slots]):
            raise Refusal(f"The target must be one of: {', '.join(targets)}.", "target")
        slot = slots[targets.index(typed["target"])]
        fields = {slot.target: "model", slot.effort_field: "effort"}
        chosen = {field: typed[name] for field, name in fields.items() if name in typed}
        try:
            preferences.choose(person(request), _place(request, pk)[0].pk, slots, chosen)
        except Refusal as refusal:
            refusal.field = fields.get(refusal.field, refusal.field)
            raise
        return self.get(request, pk)


@extend_schema(request=shapes.ChosenSerializer, responses=shapes.SlotSerializer)
class SessionModel(APIView):
    def get(self, request: Request, pk: int) -> Response:
        return Response(shapes.SlotSerializer(preferences.session_slot(session_of(request, pk))).data)

    def post(self, request: Request, pk: int) -> Response:
        typed = _typed(request, shapes.ChosenSerializer)
        preferences.choose_for_session(person(request), session_of(request, pk), typed["model"], typed.get("effort"))
        return self.get(request, pk)


@extend_schema(request=shapes.BudgetSerializer, responses=shapes.BudgetSerializer)
class Budgets(APIView):
    def get(self, request: Request, pk: int | None = None) -> Response:
        """In US dollars. Null is no limit for the workspace, and the workspace's limit for a project."""
        workspace, project = _place(request, pk)
        budget = preferences.budget_of(workspace, project)
        limits = {scope: money.in_dollars(getattr(budget, scope)) for scope in preferences.scopes_of(None)}
        if project:
            limits["month"] = money.in_dollars(preferences.budget_of(workspace, None).month)
        shown = {scope: money.plain(amount) or None for scope, amount in limits.items()}
        return Response({**shown, "time_zone": workspace.time_zone})

    def patch(self, request: Request, pk: int | None = None) -> Response:
        typed = _typed(request, shapes.BudgetSerializer)
        if pk is not None:
            now = self.get(request, pk).data
            for name in ("month", "time_zone"):
                if typed.get(name) and typed[name] != now[name]:
                    raise Refusal("This is the whole workspace's. Change it with `PATCH budgets/`.", name)
        preferences.set_budget(person(request), *_place(request, pk), typed)
        return self.get(request, pk)


class Spend(APIView):
    @extend_schema(parameters=[shapes.SpendQuerySerializer], responses=shapes.SpentSerializer)
    def get(self, request: Request) -> Response:
        query = shapes.SpendQuerySerializer(data=request.query_params)
        query.is_valid(raise_exception=True)
        calls = ledger.settled(**query.validated_data).filter(workspace__in=access.workspaces_of(person(request)))
        return Response(shapes.SpentSerializer(ledger.total(calls)).data)


urlpatterns = [
    path("providers/", Providers.as_view(), name="providers"),
    path("providers/<int:pk>/", OneProvider.as_view(), name="provider"),
    path("providers/<int:pk>/models/", Models.as_view(), name="models"),
    path("models/<int:pk>/", OneModel.as_view(), name="model"),
    path("models/<int:pk>/test/", ModelTest.as_view(), name="test-model"),
    path("model-choices/", Choices.as_view(), name="model-choices"),
    path("projects/<int:pk>/model-choices/", Choices.as_view(), name="project-model-choices"),
    path("sessions/<int:pk>/model/", SessionModel.as_view(), name="session-model"),
    path("budgets/", Budgets.as_view(), name="budgets"),
    path("projects/<int:pk>/budgets/", Budgets.as_view(), name="project-budgets"),
    path("spend/", Spend.as_view(), name="spend"),
]
