"""What every page needs, so that no view has to: its answer to a refusal, and where its socket starts."""

from collections.abc import Callable
from typing import Any

from django.conf import settings
from django.http import HttpRequest, HttpResponse, HttpResponseRedirect, JsonResponse
from django.shortcuts import render, resolve_url
from django_htmx.http import HttpResponseClientRedirect
from django_htmx.middleware import HtmxDetails

from apps.accounts.authentication import person
from apps.core.refusals import Refusal
from apps.timeline.models import Session


class PageMiddleware:
    def __init__(self, get_response: Callable[[HttpRequest], HttpResponse]) -> None:
        self.get_response = get_response

    def __call__(self, request: HttpRequest) -> HttpResponse:
        """Has htmx load a whole page for a boosted form's redirect, and for any to the sign-in page."""
        response, htmx = self.get_response(request), HtmxDetails(request)
        if htmx and isinstance(response, HttpResponseRedirect):
            if response.url.startswith(f"{resolve_url(settings.LOGIN_URL)}?"):
                return HttpResponse(headers={"HX-Refresh": "true"})
            if htmx.boosted:
                whole_page = HttpResponseClientRedirect(response.url)
                whole_page.cookies = response.cookies
                return whole_page
        return response

    def process_view(self, request: Any, view: Callable[..., HttpResponse], *arguments: Any) -> None:
        """Counts the events before a page reads anything, so that its socket tells it only of what it may lack."""
        if "text/html" in request.headers.get("Accept", "") and getattr(view, "login_required", True):
            request.events_seen = Session.objects.visible_to(person(request)).count_events()

    def process_exception(self, request: HttpRequest, error: Exception) -> HttpResponse | None:
        """Answers a refusal so that the page keeps what was typed, and shows the message beside the field."""
        if not isinstance(error, Refusal):
            return None
        if HtmxDetails(request):
            refusal = {"message": str(error), "field": error.field}
            return JsonResponse(refusal, status=error.status, headers={"Brabo-Refusal": "true"})
        return render(request, "web/refused.html", {"refusal": error}, status=error.status)
