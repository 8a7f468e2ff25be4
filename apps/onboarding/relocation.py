"""Follows a project's repository to a new address, and its target to a new name."""

from contextlib import suppress
from dataclasses import dataclass

from apps.accounts.models import User
from apps.autofix.models import AutofixRun, Mark
from apps.core.refusals import Refusal
from apps.delivery.commands import retargeting
from apps.delivery.development import task_base
from apps.delivery.models import Change, DeliverySettings, Task
from apps.onboarding import locate
from apps.onboarding.repository_facts import Found
from apps.projects.models import Project
from apps.repos import shared_history
from apps.repos.hosts import connections
from apps.repos.hosts.interface import HostFailure
from apps.repos.models import Connection


@dataclass(frozen=True)
class Move:
    found: Found
    pulls: dict[int, str]
    """The new address of each pull request that moved along, by its change's id."""


def plan(project: Project, text: str) -> Move | None:
    """Reads the repository at the address, and refuses one that is not the project's. None if nothing changes.

    It is found as a new project's would be, so it is reached with its own host's token or with none.
    """
    repository = project.repository
    if text.strip() == repository.location:
        return None
    found = locate.anywhere(project.workspace_id, text)
    if (found.location, found.connection) == (repository.location, repository.connection_id):
        return None
    if found.empty:
        raise Refusal(f"{found.label} has no commit yet. Push the project's branches there first.", "repository")
    changes = Change.objects.filter(task__project=project)
    bases = set(changes.exclude(base="").values_list("base", flat=True))
    with locate.asking("repository"):
        if not shared_history.shares_history(project.pk, locate.source_of(found.location, found.connection), bases):
            raise Refusal(
                f"{found.label} shares no commit with this project's repository, so it is another one. "
                "Check the address, or add it as a project of its own.",
                "repository",
            )
        return Move(found, _pulls_at(found, project))


def _pulls_at(found: Found, project: Project) -> dict[int, str]:
    """The addresses of the pull requests that came along: those whose number has the same commit there."""
    if not found.connection:
        return {}
    host, pulls = connections.server(Connection.objects.get(pk=found.connection)).host(found.path), {}
    on_host = Change.objects.filter(task__project=project, closed=False).exclude(url="")
    for change in on_host.exclude(task__status=Task.Status.MERGED):
        with suppress(HostFailure):
            if (pull := host.pull(change.number or 0)).head == change.published:
                pulls[change.pk] = pull.url
    return pulls


def carry_out(project: Project, move: Move) -> None:
    """Points the project and its pull requests at the new address. Call under the project's lock."""
    repository, found = project.repository, move.found
    if found.connection != repository.connection_id:
        Change.objects.filter(task__in=project.tasks.unfinished()).exclude(pk__in=move.pulls).update(closes=None)
    repository.location, repository.connection_id = found.location, found.connection
    repository.path, repository.web_url = found.path, found.web_url
    repository.save(update_fields=["location", "connection", "path", "web_url"])
    retargeting.move_pulls(project, move.pulls, to_a_host=bool(found.connection))


def follow_renaming(user: User, project: Project, earlier: str, branches: list[str], declared: str = "") -> None:
    """If the `earlier` target or the default branch is gone, the target takes its place. Needs the project's lock.

    `declared` is the default branch of a repository that was just moved to.
    """
    repository = project.repository
    default = repository.default_branch if repository.default_branch in branches else declared
    target = DeliverySettings.of(project.pk).target or default
    gone = {earlier, repository.default_branch} - set(branches)
    if target not in branches or not gone:
        return
    if repository.default_branch in gone:
        repository.default_branch = declared or target
        repository.save(update_fields=["default_branch"])
    retargeting.retarget(project, gone, target)
    AutofixRun.objects.filter(project=project, target__in=gone, outcome="").update(target=target)
    marks = Mark.objects.filter(project=project)
    if not marks.filter(target=target).exists():
        marks.filter(target=earlier, target__in=gone).update(target=target)
    for name in gone:
        retargeting.resume(user, project, f"{task_base.NO_BRANCH} {name}.")
