"""The repository's CI: whether a push would hand it an agent's new code, and whether its checks let a merge go."""

from collections.abc import Sequence
from datetime import timedelta
from pathlib import Path

from django.db.models import QuerySet
from django.utils import timezone

from apps.actions.models import Action
from apps.analysis.inspection import sensitive, workflows
from apps.core.failures import InfraFailure, PolicyFailure
from apps.core.text import one_line
from apps.delivery.events import BranchUpdated, HostChecked
from apps.delivery.models import Round, Task
from apps.repos import names
from apps.repos.hosts.interface import GitHost, HostCheck, HostFailure, NotYet
from apps.repos.local import LocalRepository
from apps.repos.mirror import Mirror
from apps.timeline.models import Event

MINUTES_TO_REPORT = 15
HOURS_TO_FINISH = 6


def has_new_code(mirror: Mirror, round: Round) -> bool:
    """Whether the commit is more than the published branch with the target merged in, as git alone merges them."""
    if round.commit == round.parent:
        return False
    return not round.parent or mirror.tree(round.commit) != mirror.merge(round.parent, round.base).tree


def check_names(task: Task, host: GitHost | None) -> list[str] | None:
    """The checks that the host has on the published commit, which a poll may not have met. None if it will not say."""
    change = task.change
    try:
        now = host.checks(change.published) if host and change.published else []
    except HostFailure:
        return None
    return sorted({*(check.name for check in now), *(check["name"] for check in change.checks)})


def sign_of(task: Task, round: Round, mirror: Mirror, host: GitHost | None, checks: list[str] | None) -> str:
    """What shows that the repository has CI, or blank. A push into a person's own working copy starts none."""
    if is_working_copy(mirror):
        return ""
    # A batch's branch may yet be made from the batch's own target, or catch up with it.
    targets = [task.change.target, *([task.batch.target] if task.batch else [])]
    for commit in dict.fromkeys(filter(None, [round.commit, round.base, *map(mirror.tip, targets)])):
        if paths := list(filter(sensitive.is_ci, mirror.paths(commit))):
            return f"it has {min(paths, key=workflows.is_only_called)}"
    if checks is None:
        return "the host would not list its checks, so it may have some"
    if checks or reports(task.project_id).exists() or (host and _has_checks(host, round.base)):
        return "the host has reported checks"
    return ""


def reports(project_id: int) -> QuerySet[Event]:
    return Event.objects.filter(session__project=project_id, type=HostChecked.type)


def is_working_copy(mirror: Mirror) -> bool:
    if not mirror.source.local:
        return False
    repository = LocalRepository(Path(mirror.source.location))
    return repository.git("rev-parse", "--is-bare-repository").text == "false"


def _has_checks(host: GitHost, commit: str) -> bool:
    try:
        return bool(host.checks(commit))
    except HostFailure:
        return True


def require_green(checks: list[HostCheck], expected: Sequence[str], merge: Action) -> None:
    """Raises `NotYet` until there are checks, all passed and the expected among them, and a failure when time is up.

    Checks appear one by one, so those that the commit before had are expected again.
    """
    failed, pending = ([check.name for check in checks if check.state == state] for state in ("failure", "pending"))
    missing = sorted(set(expected) - {check.name for check in checks})
    if checks and not (failed or pending or missing):
        return
    updated = Event.objects.filter(session=merge.session_id, type=BranchUpdated.type).order_by("seq").last()
    waited = timezone.now() - max(merge.created_at, updated.created_at if updated else merge.created_at)
    if failed or pending:
        state = f"{'Failed' if failed else 'Still running'}: {listed(failed or pending)}."
        if waited > timedelta(hours=HOURS_TO_FINISH):
            raise PolicyFailure(f"The host's checks did not pass in {HOURS_TO_FINISH} hours. {state}")
    else:
        state = f"Not reported yet: {listed(missing)}." if missing else "None has been reported yet."
        if waited > timedelta(minutes=MINUTES_TO_REPORT):
            raise InfraFailure(f"The host's checks did not come in {MINUTES_TO_REPORT} minutes. {state}")
    raise NotYet(f"the host's checks to pass. {state}")


def listed(checks: list[str]) -> str:
    return one_line(names.listed(sorted(checks)), 500)
