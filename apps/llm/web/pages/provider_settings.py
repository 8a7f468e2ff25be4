"""The pages that connect providers and describe their models."""

from django.contrib import messages
from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.utils.http import url_has_allowed_host_and_scheme
from django.views.decorators.debug import sensitive_post_parameters
from django.views.decorators.http import require_POST

from apps.accounts.authentication import person
from apps.core import edits
from apps.llm import editing
from apps.llm.models import Model, Provider
from apps.llm.providers import choice, connections
from apps.llm.web.pages.shared import page, saved, workspace_of

MOST_MODELS = 50


def _provider(request: HttpRequest, pk: int) -> Provider:
    return get_object_or_404(Provider.objects.visible_to(person(request)), pk=pk)


def _model(request: HttpRequest, pk: int) -> Model:
    return get_object_or_404(Model, pk=pk, provider__in=Provider.objects.visible_to(person(request)))


def _typed(request: HttpRequest, *names: str) -> dict[str, str]:
    return {name: request.POST.get(name, "") for name in names}


@sensitive_post_parameters("key")
def connect(request: HttpRequest) -> HttpResponse:
    workspace = workspace_of(request)
    if request.method != "POST":
        return page(request, "connect", workspace.pk)
    trial = editing.connect(person(request), workspace, **_typed(request, "kind", "url", "key", "model", "effort"))
    messages.add_message(request, messages.SUCCESS if trial.called_tool else messages.WARNING, f"Connected. {trial}")
    onward = request.GET.get("next", "")
    return redirect(onward if onward.startswith("/") and url_has_allowed_host_and_scheme(onward, None) else "home")


@require_POST
@sensitive_post_parameters("key")
def test_connection(request: HttpRequest) -> HttpResponse:
    """With no model typed yet, it lists the provider's."""
    user, workspace, typed = person(request), workspace_of(request), _typed(request, "kind", "url", "key")
    if name := request.POST.get("model", "").strip():
        trial = editing.try_out(user, workspace, **typed, model=name, effort=request.POST.get("effort", ""))
        return render(request, "llm/_trial.html", {"trial": trial})
    listed = [model for model in editing.browse(user, workspace, **typed) if model.uses_tools is not False]
    return render(request, "llm/_listed.html", {"listed": listed})


@require_POST
@sensitive_post_parameters("key")
def add_provider(request: HttpRequest) -> HttpResponse:
    added = editing.add(person(request), workspace_of(request), **_typed(request, "kind", "url", "key"))
    return redirect("provider", added.pk)


@sensitive_post_parameters("key")
def provider(request: HttpRequest, pk: int) -> HttpResponse:
    found = _provider(request, pk)
    if request.method == "POST":
        typed = _typed(request, "url", "key")
        editing.change(
            person(request), found, guard=lambda: edits.check(request.POST, _provider(request, pk).url), **typed
        )
        return saved(request)
    query = request.GET.get("q", "").strip()
    matching = [model for model in found.offered.for_chat().order_by("name") if query.lower() in model.name.lower()]
    in_use = choice.assigned(found.workspace_id)
    matching.sort(key=lambda model: (model not in in_use.values(), model.uses_tools is False))
    listed = {"models": matching[:MOST_MODELS], "more": len(matching[MOST_MODELS:]), "query": query}
    return page(request, "provider", found.workspace_id, provider=found, usual=in_use.get(choice.WORKSPACE), **listed)


@require_POST
def remove_provider(request: HttpRequest, pk: int) -> HttpResponse:
    editing.remove(person(request), found := _provider(request, pk))
    messages.success(request, f"Removed {found} and its key.")
    return redirect("model-settings")


@require_POST
def refresh_provider(request: HttpRequest, pk: int) -> HttpResponse:
    listed = editing.refresh(person(request), found := _provider(request, pk))
    messages.success(request, f"{found} lists {listed} model{'s' * (listed != 1)}.")
    return redirect("provider", pk)


@require_POST
def add_model(request: HttpRequest, pk: int) -> HttpResponse:
    return redirect(
        "model", editing.add_model(person(request), _provider(request, pk), request.POST.get("model", "")).pk
    )


def _figures(model: Model) -> list[object]:
    return [getattr(model, name) for name in editing.TYPED_FIGURES]


def model(request: HttpRequest, pk: int) -> HttpResponse:
    found = _model(request, pk)
    if request.method == "POST":
        with connections.changing(found.provider.workspace_id):
            found = _model(request, pk)
            edits.check(request.POST, _figures(found))
            editing.describe(person(request), found, **_typed(request, *editing.TYPED_FIGURES))
        return saved(request)
    workspace_id = found.provider.workspace_id
    usual = choice.assigned(workspace_id).get(choice.WORKSPACE)
    return page(request, "model", workspace_id, model=found, usual=usual, stored=_figures(found))


@require_POST
def test_model(request: HttpRequest, pk: int) -> HttpResponse:
    return render(request, "llm/_trial.html", {"trial": editing.test(person(request), _model(request, pk))})
