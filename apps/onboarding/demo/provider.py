"""The scripted model as a provider: a route of this instance's own web server, behind a key of its own."""

from django.utils.crypto import salted_hmac

from apps.accounts.models import Credential
from apps.llm.models import SCRIPTED, Assignment, Provider
from apps.llm.providers import connections
from apps.projects.models import Project, ProjectQuerySet

ROUTE = "tour/model/v1"
PACED, UNPACED = "tour", "tour-unpaced"
FREE = {"input_price": 0, "output_price": 0, "context_tokens": 200_000, "uses_tools": True}


def key() -> str:
    return salted_hmac("brabo.tour", "model", algorithm="sha256").hexdigest()


def _url(port: int) -> str:
    return f"http://127.0.0.1:{port}/{ROUTE}"


def attach(project: Project, port: int, *, paced: bool) -> None:
    workspace_id = project.workspace_id
    with connections.changing(workspace_id):
        provider = Provider.objects.get_or_create(workspace_id=workspace_id, name=SCRIPTED, kind="compatible")[0]
        provider.url, provider.credential = (
            _url(port),
            provider.credential or Credential.store(workspace_id, SCRIPTED, key()),
        )
        provider.save()
        model = provider.offered.get_or_create(name=PACED if paced else UNPACED, defaults=FREE)[0]
        connections.assign(workspace_id, f"project:{project.pk}", model)


def move_to(port: int) -> None:
    """Points the provider at `port`, which can change between starts. Call at each start, before the worker's."""
    Provider.objects.filter(name=SCRIPTED).update(url=_url(port), strikes=0, paused_until=None, pause_reason="")


def projects() -> ProjectQuerySet:
    """The tours: the projects whose model is the scripted one."""
    targets = Assignment.objects.filter(model__provider__name=SCRIPTED).values_list("target", flat=True)
    return Project.objects.filter(pk__in=[target.removeprefix("project:") for target in targets])
