"""Analyses, hypotheses, instruction versions, precedents, the caller's profile and the analysts' switches."""

from typing import Any

from django.db.models import Q, QuerySet
from django.urls import path
from drf_spectacular.utils import extend_schema
from rest_framework import generics, status
from rest_framework.request import Request
from rest_framework.response import Response
from rest_framework.views import APIView

from apps.accounts.authentication import person
from apps.core.rest import valid
from apps.insights import analyses, answers, budgets, instructions, patches, precedents, profiles
from apps.insights import serializers as shapes
from apps.insights.models import Analysis, Analyst, Hypothesis, Precedent, Privacy, Version
from apps.llm import money
from apps.projects.lookups import ListInProject, project_of, row_of
from apps.projects.models import Agent
from apps.timeline.models import Session

CREATED = status.HTTP_201_CREATED


class Analyses(ListInProject):
    """The Psychologist's, and the Anamnesis's of the caller."""

    queryset = Analysis.objects.all()
    serializer_class = shapes.AnalysisSerializer
    filterset_fields = ["status"]

    def filter_queryset(self, queryset: QuerySet[Any]) -> QuerySet[Any]:
        return super().filter_queryset(queryset.filter(Q(person=None) | Q(person=person(self.request))))


class Analyse(APIView):
    @extend_schema(request=None, responses={201: shapes.AnalysisSerializer})
    def post(self, request: Request, pk: int) -> Response:
        """Has the Psychologist read a finished session."""
        analysis = analyses.analyse(person(request), row_of(request, Session, pk))
        return Response(shapes.AnalysisSerializer(analysis).data, CREATED)


class Hypotheses(ListInProject):
    queryset = Hypothesis.objects.prefetch_related("events", "patches__card", "patches__agent__versions")
    serializer_class = shapes.HypothesisSerializer
    project_lookup = "analysis__project"
    filterset_fields = ["status"]


class Accept(APIView):
    @extend_schema(request=shapes.AcceptanceSerializer, responses=shapes.HypothesisSerializer)
    def post(self, request: Request, pk: int) -> Response:
        """Its diff is then proposed as a `patch_instructions` action."""
        hypothesis = row_of(request, Hypothesis, pk, "agent__project")
        patches.accept(person(request), hypothesis, **valid(shapes.AcceptanceSerializer, request))
        return Response(shapes.HypothesisSerializer(hypothesis).data)


class Dismiss(APIView):
    @extend_schema(request=None, responses=shapes.HypothesisSerializer)
    def post(self, request: Request, pk: int) -> Response:
        patches.dismiss(person(request), hypothesis := row_of(request, Hypothesis, pk, "agent__project"))
        return Response(shapes.HypothesisSerializer(hypothesis).data)


class Instructions(generics.ListAPIView[Version]):
    """The last version is in force."""

    queryset = Version.objects.select_related("created_by")
    serializer_class = shapes.InstructionVersionSerializer

    def filter_queryset(self, queryset: QuerySet[Any]) -> QuerySet[Any]:
        return queryset.filter(agent=row_of(self.request, Agent, self.kwargs["pk"]))

    @extend_schema(request=shapes.NewInstructionsSerializer, responses={201: shapes.InstructionVersionSerializer})
    def post(self, request: Request, pk: int) -> Response:
        agent = row_of(request, Agent, pk)
        version = instructions.edit(person(request), agent, **valid(shapes.NewInstructionsSerializer, request))
        return Response(shapes.InstructionVersionSerializer(version).data, CREATED)


class RollBack(APIView):
    @extend_schema(request=shapes.RollbackSerializer, responses={201: shapes.InstructionVersionSerializer})
    def post(self, request: Request, pk: int) -> Response:
        """Makes an earlier version's text a new version. Version 0 adds nothing to the built-in instructions."""
        agent = row_of(request, Agent, pk)
        version = instructions.roll_back(person(request), agent, valid(shapes.RollbackSerializer, request)["version"])
        return Response(shapes.InstructionVersionSerializer(version).data, CREATED)


class Answers(APIView):
    @extend_schema(responses=shapes.GivenAnswersSerializer)
    def get(self, request: Request, pk: int) -> Response:
        """The latest answers that could be kept as precedents."""
        found = answers.recent(project_of(request, pk))
        return Response(shapes.GivenAnswersSerializer({"results": found, "next": None}).data)


class Precedents(ListInProject):
    queryset = Precedent.objects.all()
    serializer_class = shapes.PrecedentSerializer
    filterset_fields = ["status"]

    @extend_schema(request=shapes.NewPrecedentSerializer, responses={201: shapes.PrecedentSerializer})
    def post(self, request: Request, pk: int) -> Response:
        kept = precedents.keep(person(request), self.project, **valid(shapes.NewPrecedentSerializer, request))
        return Response(shapes.PrecedentSerializer(kept).data, CREATED)


class Confirm(APIView):
    @extend_schema(request=None, responses=shapes.PrecedentSerializer)
    def post(self, request: Request, pk: int) -> Response:
        confirmed = precedents.confirm(person(request), row_of(request, Precedent, pk))
        return Response(shapes.PrecedentSerializer(confirmed).data)


class Overrule(APIView):
    @extend_schema(request=shapes.OverrulingSerializer, responses=shapes.PrecedentSerializer)
    def post(self, request: Request, pk: int) -> Response:
        """Gives the precedent that takes its place or, with no other answer, the overruled one."""
        precedent = row_of(request, Precedent, pk)
        outcome = precedents.overrule(person(request), precedent, **valid(shapes.OverrulingSerializer, request))
        return Response(shapes.PrecedentSerializer(outcome).data)


@extend_schema(request=shapes.ProfileSerializer, responses=shapes.ProfileSerializer)
class Profile(APIView):
    def get(self, request: Request) -> Response:
        """The caller's own. Nobody else's can be read."""
        user = person(request)
        profile = {"opted_out": Privacy.of(user.pk).opted_out, "traits": profiles.of(user)}
        return Response(shapes.ProfileSerializer(profile).data)

    def patch(self, request: Request) -> Response:
        """Opting out also erases."""
        profiles.opt_out(person(request), **valid(shapes.ProfileSerializer, request))
        return self.get(request)

    @extend_schema(responses={204: None})
    def delete(self, request: Request) -> Response:
        profiles.erase(person(request))
        return Response(status=status.HTTP_204_NO_CONTENT)


class UpdateProfile(APIView):
    @extend_schema(request=None, responses={201: shapes.AnalysisSerializer})
    def post(self, request: Request, pk: int) -> Response:
        """Has the Anamnesis read the caller's latest words in the project."""
        analysis = analyses.update_profile(person(request), project_of(request, pk))
        return Response(shapes.AnalysisSerializer(analysis).data, CREATED)


@extend_schema(request=shapes.AnalystSerializer, responses=shapes.AnalystSerializer)
class Switches(APIView):
    analyst = ""

    def get(self, request: Request, pk: int) -> Response:
        switch = budgets.switch_of(project_of(request, pk), self.analyst)
        amounts = {name: money.plain(money.in_dollars(getattr(switch, name))) for name in ("each", "month")}
        return Response({"automatic": switch.automatic, **amounts})

    def patch(self, request: Request, pk: int) -> Response:
        project, typed = project_of(request, pk), valid(shapes.AnalystSerializer, request)
        analyses.configure(person(request), project, self.analyst, typed.pop("automatic", None), typed)
        return self.get(request, pk)


urlpatterns = [
    path("projects/<int:pk>/analyses/", Analyses.as_view(), name="analyses"),
    path("sessions/<int:pk>/analyse/", Analyse.as_view(), name="session-analyse"),
    path("projects/<int:pk>/hypotheses/", Hypotheses.as_view(), name="hypotheses"),
    path("hypotheses/<int:pk>/accept/", Accept.as_view(), name="hypothesis-accept"),
    path("hypotheses/<int:pk>/dismiss/", Dismiss.as_view(), name="hypothesis-dismiss"),
    path("agents/<int:pk>/instructions/", Instructions.as_view(), name="instructions"),
    path("agents/<int:pk>/instructions/roll-back/", RollBack.as_view(), name="instructions-roll-back"),
    path("projects/<int:pk>/answers/", Answers.as_view(), name="answers"),
    path("projects/<int:pk>/precedents/", Precedents.as_view(), name="precedents"),
    path("precedents/<int:pk>/confirm/", Confirm.as_view(), name="precedent-confirm"),
    path("precedents/<int:pk>/overrule/", Overrule.as_view(), name="precedent-overrule"),
    path("profile/", Profile.as_view(), name="profile"),
    path("projects/<int:pk>/profile/update/", UpdateProfile.as_view(), name="profile-update"),
    *(path(f"projects/<int:pk>/{one}/", Switches.as_view(analyst=one), name=one) for one in Analyst.values),
]
