"""Whether the projects' repositories and their hosts answer, going by the jobs that wait for them."""

from collections.abc import Iterator

from django.urls import reverse

from apps.core.models import Job
from apps.oversight.findings import Finding, Workspaces
from apps.repos.models import Repository


def unanswered(workspaces: Workspaces) -> Iterator[Finding]:
    awaited = dict(Job.objects.open().exclude(remote="").order_by("-pk").values_list("remote", "waiting_for"))
    ours = Repository.objects.filter(project__workspace__in=workspaces).select_related("project", "connection")
    for repository in ours.order_by("pk") if awaited else ():
        if reason := next((said for remote, said in awaited.items() if _serves(remote, repository)), None):
            said = f"Work in {repository.project.name} waits for {reason.rstrip('.')}."
            cure = "It goes on by itself once that answers. If the repository has moved, give its new address."
            link = reverse("project-settings", args=[repository.project_id])
            yield Finding(f"repository:{repository.pk}", f"{said} {cure}", link)


def _serves(remote: str, repository: Repository) -> bool:
    """Whether the remote is the repository's address or its host's API, which GitHub keeps under a name of its own."""
    site = repository.connection.url if repository.connection else None
    return remote == repository.location or site in (remote.rpartition("/api/")[0], remote.replace("://api.", "://"))
