"""The loop's health, its workers, and a session's figures."""

from django.shortcuts import get_object_or_404
from django.urls import path
from drf_spectacular.utils import extend_schema
from rest_framework import status
from rest_framework.exceptions import NotFound
from rest_framework.request import Request
from rest_framework.response import Response
from rest_framework.views import APIView

from apps.accounts import access
from apps.accounts.authentication import person
from apps.core.models import Machine
from apps.oversight import invariants, session_figures, workers
from apps.oversight.audits import api as audits
from apps.timeline.models import Session


class LoopHealth(APIView):
    @extend_schema(responses=invariants.Health)
    def get(self, request: Request) -> Response:
        """Each invariant with its findings, and each worker and agent. A finding is still a 200, with `ok` false."""
        return Response(invariants.health([access.workspace_of(person(request)).pk]).model_dump(mode="json"))


class OneWorker(APIView):
    @extend_schema(responses={204: None})
    def delete(self, request: Request, name: str) -> Response:
        """Forgets a silent worker that is gone for good."""
        workers.forget(person(request), get_object_or_404(Machine, name=name))
        return Response(status=status.HTTP_204_NO_CONTENT)


class Measure(APIView):
    @extend_schema(responses=session_figures.Measurement)
    def get(self, request: Request, pk: int) -> Response:
        """The session's figures, from the stored record."""
        if not (session := Session.objects.visible_to(person(request)).filter(pk=pk).first()):
            raise NotFound(f"You have no session {pk}. A session's number is in its page's address.")
        return Response(session_figures.measure(session).model_dump(mode="json"))


urlpatterns = [
    path("health/", LoopHealth.as_view(), name="health"),
    path("workers/<slug:name>/", OneWorker.as_view(), name="worker"),
    path("sessions/<int:pk>/measure/", Measure.as_view(), name="measure"),
    *audits.urlpatterns,
]
