"""A project's policy page: the preset, the rules, each agent's overrides, and permissions.json."""

from typing import Any

from django.contrib import messages
from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.views.decorators.http import require_GET, require_POST

from apps.accounts import access
from apps.accounts.authentication import person
from apps.actions import policies, rules
from apps.actions.models import Override, Policy
from apps.actions.proposals import Autonomy
from apps.core import edits
from apps.core.locks import project_lock
from apps.core.refusals import Refusal
from apps.projects.lookups import project_of

PRESETS = {
    Autonomy.SUPERVISED: "Asks before every command and write, before opening a pull request and before each push.",
    Autonomy.BALANCED: (
        "Commands and writes run in the sandbox. Asks before opening a pull request, and before pushing new code to CI."
    ),
    Autonomy.AUTONOMOUS: "Also opens pull requests without asking.",
}


def _shown(row: Policy | Override) -> dict[str, Any]:
    lists = rules.listed(row.permissions)
    return {"autonomy": row.autonomy, "lists": lists, "count": sum(map(len, lists.values()))}


@require_GET
def show(request: HttpRequest, pk: int) -> HttpResponse:
    project = project_of(request, pk)
    context = {
        "project": project,
        "policy": _shown(Policy.of(pk)),
        "agents": [(agent, _shown(Override.of(agent.pk))) for agent in project.agents.order_by("name")],
        "presets": PRESETS,
        "rule_names": rules.names(),
        "may_change": access.has_role(person(request), project.workspace_id, policies.ROLE_NEEDED),
    }
    return render(request, "actions/policy.html", context)


def _typed_rules(request: HttpRequest) -> rules.Permissions | None:
    """Reads the form's rules, one a line. Each box is checked by itself, so that a refusal appears beside it."""
    typed: rules.Permissions = {}
    for effect in (effect for effect in rules.EFFECTS if effect in request.POST):
        typed[effect] = [line for line in request.POST.get(effect, "").splitlines() if line.strip()]
        try:
            rules.validated({effect: typed[effect]})
        except Refusal as refusal:
            raise Refusal(str(refusal), effect) from refusal
    return typed or None


@require_POST
def save(request: HttpRequest, pk: int) -> HttpResponse:
    user, project = person(request), project_of(request, pk)
    with project_lock(pk):
        edits.check(request.POST, _shown(Policy.of(pk)))
        policies.configure(user, project, autonomy=request.POST.get("autonomy"), permissions=_typed_rules(request))
    messages.success(request, "The policy is saved. It applies from the next action on.")
    return redirect("project-policy", pk)


@require_POST
def save_override(request: HttpRequest, pk: int, agent_id: int) -> HttpResponse:
    user, agent = person(request), get_object_or_404(project_of(request, pk).agents, pk=agent_id)
    with project_lock(pk):
        edits.check(request.POST, _shown(Override.of(agent.pk)))
        policies.override(user, agent, autonomy=request.POST.get("autonomy"), permissions=_typed_rules(request))
    messages.success(request, f"The overrides for {agent.name} are saved.")
    return redirect("project-policy", pk)


@require_POST
def import_file(request: HttpRequest, pk: int) -> HttpResponse:
    project = project_of(request, pk)
    if "permissions" not in request.FILES:
        raise Refusal("Choose a permissions.json to import.", "permissions")
    permissions = rules.from_file(request.FILES.getlist("permissions")[0].read(rules.FILE_LIMIT + 1))
    policies.configure(person(request), project, permissions=permissions)
    counts = ", ".join(f"{len(texts)} {effect}" for effect, texts in permissions.items())
    messages.success(request, f"The file's rules are now the project's: {counts}.")
    return redirect("project-policy", pk)


@require_GET
def export_file(request: HttpRequest, pk: int) -> HttpResponse:
    content = rules.to_file(Policy.of(project_of(request, pk).pk).permissions)
    headers = {"Content-Disposition": 'attachment; filename="permissions.json"'}
    return HttpResponse(content, content_type="application/json", headers=headers)
