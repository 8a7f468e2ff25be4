"""Finding a session for a page or the API. One that the person may not see is a 404."""

from django.http import HttpRequest
from django.shortcuts import get_object_or_404
from rest_framework.request import Request

from apps.accounts.authentication import person
from apps.timeline.models import Session


def session_of(request: HttpRequest | Request, pk: int) -> Session:
    return get_object_or_404(Session.objects.visible_to(person(request)), pk=pk)
