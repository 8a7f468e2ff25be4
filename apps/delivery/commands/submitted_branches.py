"""Takes a branch that people made through the evidence, the gates and the merge queue. No agent writes to it."""

from itertools import pairwise

from apps.accounts import access
from apps.accounts.models import MemberRole, User
from apps.core.failures import Failure
from apps.core.locks import project_lock
from apps.core.refusals import Conflict, Refusal
from apps.core.text import one_line
from apps.delivery.commands import tasks
from apps.delivery.models import Task
from apps.delivery.state import gitflow, project_settings, transitions
from apps.projects.models import Project
from apps.repos.mirror import Mirror
from apps.timeline.vocabulary import Actor


def submit(user: User, project: Project, branch: str, target: str = "", title: str = "", description: str = "") -> Task:
    access.require(user, project.workspace_id, MemberRole.DEVELOPER)
    branch, head = project_settings.existing_branch(project, branch, "branch")
    target, tip = project_settings.existing_branch(
        project, target.strip() or project_settings.target_of(project), "target"
    )
    words = tasks.checked_words(title.strip() or one_line(f"Merge {branch} into {target}"), description)
    if Mirror.of(project.pk).is_ancestor(head, tip):
        raise Refusal(f"{target} already has everything in {branch}.", "branch")
    change = {"branch": branch, "target": target}
    with project_lock(project.pk):
        if other := project.tasks.unfinished().filter(change__branch=branch, change__target=target).first():
            raise Conflict(f"{branch} is already on its way, as “{other.title}”.", "branch")
        task = tasks.add(project, Actor.of(user), change=change, **words, role="", created_by=user)
        transitions.submit(task)
    return task


def promote(user: User, project: Project, branch: str, target: str) -> Task:
    access.require(user, project.workspace_id, MemberRole.MAINTAINER)
    description = "Each change here was reviewed when it was merged. What is to judge is whether they work together."
    return submit(user, project, branch, target, one_line(f"Promote {branch} to {target}"), description)


def promotions(project: Project) -> list[tuple[str, str]]:
    """The steps from the target to the stable branch: dev → qa → main under Gitflow, and none on a plain trunk."""
    target, default = project_settings.target_of(project), project.repository.default_branch
    if target == default and default not in (gitflow.DEV, gitflow.QA):
        return []
    try:
        tip = Mirror.of(project.pk).tip
        last = gitflow.stable(default, tip)
        onward = [] if target == last else list(filter(tip, [gitflow.QA, last]))
    except Failure:
        onward = [default]
    return list(pairwise(dict.fromkeys([target, *onward])))
