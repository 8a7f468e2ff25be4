"""The button on a paused agent."""

from django.http import HttpRequest, HttpResponse
from django.views.decorators.http import require_POST

from apps.accounts.authentication import person
from apps.delivery.state import developers
from apps.planning.web.pages.shared import changed
from apps.projects.lookups import row_of
from apps.projects.models import Agent


@require_POST
def rearm(request: HttpRequest, pk: int) -> HttpResponse:
    developers.rearm(person(request), row_of(request, Agent, pk))
    return changed()
