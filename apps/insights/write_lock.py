"""Changes to a project's insights are made under one lock, and told in its standing session."""

from collections.abc import Iterator
from contextlib import contextmanager

from apps.accounts import access
from apps.accounts.models import MemberRole, User
from apps.core.locks import project_lock, session_lock
from apps.projects.models import Project
from apps.timeline import sessions


@contextmanager
def held(project: Project) -> Iterator[int]:
    """Locks the project and its standing session, and gives that session's id."""
    session = sessions.standing(project)
    with project_lock(project.pk), session_lock(session.pk):
        yield session.pk


@contextmanager
def held_by(user: User, project: Project, needed: MemberRole) -> Iterator[int]:
    access.require(user, project.workspace_id, needed)
    with held(project) as session_id:
        yield session_id
