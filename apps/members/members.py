"""Workspaces, their members and their invitations. Owners manage them, and there is always one owner."""

from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager
from datetime import timedelta

from django.utils import timezone

from apps.accounts import access, tokens
from apps.accounts.models import Invitation, MemberRole, Membership, User, Workspace
from apps.actions.events import MembersChanged
from apps.core.locks import locked, session_lock
from apps.core.refusals import Conflict, Forbidden, Refusal
from apps.core.text import typed
from apps.insights import profiles
from apps.timeline import sessions
from apps.timeline.models import Session
from apps.timeline.record import record
from apps.timeline.vocabulary import Actor

INVITATION_LIFETIME = timedelta(days=7)
NAME_LIMIT = 100
SPENT = "This invitation was used or revoked, or it has expired. Ask an owner for a new one."


def lock() -> AbstractContextManager[None]:
    """One for all workspaces, since what a person may open follows from all their memberships."""
    return locked("members")


@contextmanager
def _as_owner(user: User, workspace_id: int) -> Iterator[None]:
    """Requires the owner's role under the lock, so that two owners cannot remove each other."""
    with lock():
        access.require(user, workspace_id, MemberRole.OWNER)
        yield


def _announce(workspace: Workspace, user: User, deed: str) -> None:
    """Keeps the change as an event, since it changes who may decide."""
    session = sessions.create(Session.Kind.STANDING, workspace.name, workspace.pk)
    with session_lock(session.pk):
        record(session.pk, MembersChanged(deed=deed), Actor.of(user))


def _read_role(text: str) -> MemberRole:
    if role := MemberRole.__members__.get(text.strip().upper()):
        return role
    raise Refusal("Choose a role: viewer, developer, maintainer or owner.", "role")


def _read_name(text: str) -> str:
    return " ".join(typed(text, "name", limit=NAME_LIMIT, required=True).split())


def _full_name(user: User) -> str:
    return f"{user.display_name} ({user.username})" if user.display_name != user.username else user.username


def _update_privileges(user: User) -> None:
    """Lets maintainers and owners open the admin, and deletes the tokens of someone with no workspace left."""
    roles = list(user.memberships.values_list("role", flat=True))
    user.is_staff = max(roles, default=0) >= MemberRole.MAINTAINER
    user.is_superuser = user.is_superuser and MemberRole.OWNER in roles
    user.save(update_fields=["is_staff", "is_superuser"])
    if not roles:
        user.tokens.all().delete()


def create_workspace(user: User, name: str) -> Workspace:
    with lock():
        if not access.is_an_owner(user):
            raise Forbidden("Only an owner can create a workspace. Ask one.")
        workspace = Workspace.objects.create(name=_read_name(name))
        Membership.objects.create(workspace=workspace, user=user, role=MemberRole.OWNER)
    return workspace


def rename(user: User, workspace: Workspace, name: str) -> None:
    with _as_owner(user, workspace.pk):
        workspace.name = _read_name(name)
        workspace.save(update_fields=["name"])


def invite(user: User, workspace: Workspace, name: str, role: str) -> str:
    """Makes an invitation and returns its link's secret, which is not stored."""
    secret = tokens.new_secret()
    with _as_owner(user, workspace.pk):
        invitation = Invitation.objects.create(
            inviter=workspace.memberships.get(user=user),
            name=_read_name(name),
            role=_read_role(role),
            digest=tokens.digest(secret),
            expires_at=timezone.now() + INVITATION_LIFETIME,
        )
        _announce(workspace, user, f"invited {invitation.name} as {invitation.get_role_display().lower()}")
    return secret


def revoke(user: User, invitation: Invitation) -> None:
    with _as_owner(user, invitation.inviter.workspace_id):
        if not invitation.delete()[0]:
            raise Conflict("This invitation was used a moment ago. Remove the member instead.")
        _announce(invitation.inviter.workspace, user, f"revoked the invitation for {invitation.name}")


def invitation_of(secret: str) -> Invitation | None:
    return Invitation.objects.open().filter(digest=tokens.digest(secret)).first()


def accept(user: User, invitation_id: int) -> Workspace:
    """Uses the invitation up. A `user` who is not saved yet comes to exist only if they join."""
    with lock():
        if not (invitation := Invitation.objects.open().filter(pk=invitation_id).first()):
            raise Conflict(SPENT)
        workspace = invitation.inviter.workspace
        if not user.pk:
            if User.objects.filter(username__iexact=user.username).exists():
                raise Refusal("Someone has this username. Choose another.", "username")
            user.save()
        elif workspace.memberships.filter(user=user).exists():
            raise Conflict(f"You are a member of {workspace.name} already. The link still works for someone else.")
        Membership.objects.create(workspace=workspace, user=user, role=invitation.role)
        invitation.delete()
        _update_privileges(user)
        role = invitation.get_role_display().lower()
        _announce(workspace, user, f"joined as {role} ({user.username}), by the invitation for {invitation.name}")
    return workspace


def _current(membership: Membership) -> Membership:
    if found := Membership.objects.select_related("user", "workspace").filter(pk=membership.pk).first():
        return found
    raise Conflict("This person is no longer a member.")


def _keep_an_owner(leaving: Membership) -> None:
    if (
        not leaving.workspace.memberships.filter(role=MemberRole.OWNER, user__is_active=True)
        .exclude(pk=leaving.pk)
        .exists()
    ):
        raise Conflict("A workspace needs an owner. Make someone else an owner first.")


def change_role(user: User, membership: Membership, role: str) -> None:
    with _as_owner(user, membership.workspace_id):
        membership, chosen = _current(membership), _read_role(role)
        if chosen == membership.role:
            return
        _keep_an_owner(membership)
        membership.role = chosen
        membership.save(update_fields=["role"])
        Invitation.objects.filter(inviter=membership).delete()
        _update_privileges(membership.user)
        _announce(membership.workspace, user, f"made {_full_name(membership.user)} {chosen.label.lower()}")


def remove(user: User, membership: Membership) -> None:
    """Removes a member, with their invitations and the tokens that they made here. Anyone may remove themselves."""
    leaves = membership.user_id == user.pk
    with lock() if leaves else _as_owner(user, membership.workspace_id):
        membership = _current(membership)
        _keep_an_owner(membership)
        profiles.withdraw(membership)
        membership.delete()
        _update_privileges(membership.user)
        _announce(
            membership.workspace, user, "left the workspace" if leaves else f"removed {_full_name(membership.user)}"
        )
