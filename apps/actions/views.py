"""One card, and deciding it."""

import json
from itertools import count, takewhile

from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, render
from django.views.decorators.http import require_GET, require_POST

from apps.accounts.authentication import person
from apps.actions import always_allow, decisions
from apps.actions.models import Action
from apps.actions.templatetags.cards import render_card
from apps.core.refusals import Refusal


@require_GET
def page(request: HttpRequest, pk: int) -> HttpResponse:
    """Shows one action, for the links in notifications and the audit log."""
    action = get_object_or_404(Action.objects.visible_to(person(request)), pk=pk)
    payload = json.dumps(action.payload, indent=2, ensure_ascii=False)
    return render(request, "actions/page.html", {"action": action, "payload": payload})


@require_GET
def card(request: HttpRequest, pk: int) -> HttpResponse:
    user = person(request)
    return HttpResponse(render_card(user, get_object_or_404(Action.objects.visible_to(user), pk=pk)))


def _answers(request: HttpRequest) -> list[str]:
    """Reads the form's answers. A question's choices and text box share a name, and what was typed wins."""
    names = takewhile(lambda name: name in request.POST, (f"answer-{at}" for at in count()))
    return [next((text for text in reversed(request.POST.getlist(name)) if text.strip()), "") for name in names]


@require_POST
def decide(request: HttpRequest, pk: int) -> HttpResponse:
    """Decides the action, and answers with its card, after a refusal too, so that no stale button is left."""
    user, reason = person(request), request.POST.get("reason", "")
    action = get_object_or_404(Action.objects.visible_to(user), pk=pk)
    try:
        match request.POST.get("decision"):
            case "approve" | "deny" as decision:
                decisions.decide(user, action, approve=decision == "approve", reason=reason, answer=_answers(request))
            case "always":
                always_allow.allow(user, action, request.POST.getlist("rule"))
            case _:
                raise Refusal("Choose Approve or Deny.")
    except Refusal as refusal:
        action.refresh_from_db()
        return HttpResponse(render_card(user, action, message=f"Nothing was changed. {refusal}", reason=reason))
    return HttpResponse(render_card(user, action), headers={"HX-Trigger": "decided"})
