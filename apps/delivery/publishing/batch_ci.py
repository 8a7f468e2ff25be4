"""Where a batch's code first reaches the repository's CI, which is where a person is asked.

That is each task's push, unless only a pull request starts CI. Then it is the opening of the batch's pull request,
and the push or the merge of any task that comes after it.
"""

from contextlib import suppress
from functools import lru_cache
from typing import Any

from apps.actions import lifecycle
from apps.actions.models import Action, ActionQuerySet
from apps.analysis.inspection import sensitive, workflows
from apps.core.failures import Failure
from apps.core.text import decoded
from apps.delivery import kinds
from apps.delivery.events import HostChecked
from apps.delivery.models import Batch, Round, Task
from apps.delivery.publishing import ci
from apps.delivery.state import project_settings
from apps.projects.models import Project
from apps.repos.hosts.interface import GitHost, HostFailure
from apps.repos.mirror import Mirror

COMMITS_ASKED_ABOUT = 3
"""Of those on which the host last reported checks. Some services check only pull requests, and never the target."""
_USUAL_BRANCHES = ("feature/task-1-title", "brabo/batch-1-title")


def sign_at_push(task: Task, round: Round, mirror: Mirror, host: GitHost | None, sign: str) -> str:
    """Narrows the `sign` of CI to what the task's push, or its merge into the batch's branch, would start."""
    batch = Batch.objects.get(tasks=task)
    if not sign or batch.pull_id:
        return sign
    commits = list(filter(None, [round.commit, round.base, mirror.tip(batch.branch), mirror.tip(batch.target)]))
    for commit in commits:
        if path := _started_by_push(mirror, commit, (task.change.branch, batch.branch)):
            return f"it has {path}"
    if not any(_ci_files(mirror.project_id, commit) for commit in commits):
        return sign
    return _sign_of_other_ci(task, host, [round.base, commits[-1], task.change.published])


def _started_by_push(mirror: Mirror, commit: str, branches: tuple[str, ...]) -> str:
    for path, events in _ci_files(mirror.project_id, commit).items():
        if any(workflows.starts_on_push(events, branch) for branch in branches):
            return path
    return ""


@lru_cache(maxsize=32)
def _ci_files(project_id: int, commit: str) -> dict[str, dict[str, Any] | None]:
    """The files that can start CI, with their triggers. Those of any CI but Actions are unknown."""
    mirror = Mirror(project_id)
    return {
        path: workflows.triggers(decoded(mirror.read(commit, path) or b"")) if workflows.is_workflow(path) else None
        for path in mirror.paths(commit)
        if sensitive.is_ci(path) and not workflows.is_only_called(path)
    }


def _sign_of_other_ci(task: Task, host: GitHost | None, commits: list[str]) -> str:
    reported: dict[str, set[str]] = {}
    for event in ci.reports(task.project_id).order_by("-pk")[:100]:
        seen = event.payload
        assert isinstance(seen, HostChecked)
        if seen.commit in reported or len(reported) < COMMITS_ASKED_ABOUT:
            reported.setdefault(seen.commit, set()).update(seen.passed, seen.failed, seen.pending)
    for commit in dict.fromkeys(filter(None, [*commits, *reported])):
        try:
            checks = host.checks(commit) if host else []
        except HostFailure:
            return "the host would not list its checks, so it may have some"
        unexplained = reported.get(commit, set()) - {check.name for check in checks}
        if others := unexplained | {check.name for check in checks if not check.by_workflow}:
            return f"the host has reported checks that are not of its workflows: {ci.listed(list(others))}"
    return ""


def _unasked_pushes(tasks: list[int]) -> ActionQuerySet:
    pushes = Action.objects.filter(kind=kinds.BatchPush.kind, task_id__in=tasks, status=Action.Status.EXECUTED)
    return pushes.exclude(pk__in=pushes.filter(payload__ci__gt=""))


def has_unseen_code(batch: Batch) -> bool:
    return _unasked_pushes(list(batch.tasks.values_list("pk", flat=True))).exists()


def sign_at_merge(task: Task, round: Round, host: GitHost | None) -> str:
    """For a task that was pushed unasked before the batch had its pull request, and would now join that."""
    if not host or not Batch.objects.get(tasks=task).pull_id or not _unasked_pushes([task.pk]).exists():
        return ""
    pushes = Action.objects.filter(kind=kinds.BatchPush.kind, task_id=task.pk, status=Action.Status.EXECUTED)
    if pushes.filter(payload__round=round.pk, payload__ci__gt="").exists():
        return ""
    return ci.sign_of(task, round, Mirror.of(task.project_id), host, [])


def forecast(project: Project) -> str:
    """What a new batch will ask because of CI, or blank. It goes by what is known here, and asks no host."""
    push = kinds.BatchPush(round=0, commit="", branch="", target="", red=False, workflows=[], instructions=[], ci="?")
    each_asks = lifecycle.ruling_for(push, project.pk).verdict == "ask"
    mirror = Mirror(project.pk)
    with suppress(Failure):
        if mirror.is_made and (tip := mirror.tip(project_settings.target_of(project))):
            return _forecast_at(mirror, tip) if each_asks and not ci.is_working_copy(mirror) else ""
    return "If a push starts the repository’s CI, each task’s push will ask you." if each_asks else ""


def _forecast_at(mirror: Mirror, tip: str) -> str:
    path, has_workflows = _started_by_push(mirror, tip, _USUAL_BRANCHES), bool(_ci_files(mirror.project_id, tip))
    if path or (not has_workflows and ci.reports(mirror.project_id).exists()):
        return (
            f"Each task’s push will wait for you, since it may start CI with your secrets "
            f"({path or 'the host has reported checks'}). To let them go on, allow GitPush() in the project’s policy."
        )
    if has_workflows and Project.objects.filter(pk=mirror.project_id, repository__connection__isnull=False).exists():
        return (
            "Its pushes start none of the repository’s workflows, so they will not ask unless the host shows checks "
            "of another CI. Opening its pull request asks once, since that hands the code to CI."
        )
    return ""
