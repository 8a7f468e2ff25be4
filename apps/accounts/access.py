"""Who may see and do what."""

from django.db.models import QuerySet

from apps.accounts.models import MemberRole, Membership, User, Workspace
from apps.core.locks import locked
from apps.core.refusals import Forbidden, Refusal
from apps.core.text import typed


def workspaces_of(user: User) -> QuerySet[Workspace]:
    return Workspace.objects.filter(memberships__user=user).order_by("pk")


def workspace_of(user: User) -> Workspace:
    """The workspace where this person's new projects and settings go."""
    return membership_of(user).workspace


def membership_of(user: User) -> Membership:
    """The person's membership of the workspace that they chose, or else of the first that they joined."""
    memberships = list(Membership.objects.filter(user=user).select_related("workspace").order_by("pk"))
    if not memberships:
        raise Forbidden("You belong to no workspace. Ask an owner for an invitation.")
    chosen = next((one for one in memberships if one.workspace_id == user.chosen_workspace_id), None)
    if not chosen and user.workspace_is_fixed:
        raise Forbidden("You no longer belong to this page's workspace, so nothing was saved. Reload the page.")
    return chosen or memberships[0]


def role_of(user: User, workspace_id: int) -> MemberRole | None:
    roles = Membership.objects.filter(user=user, workspace_id=workspace_id).values_list("role", flat=True)
    return MemberRole(roles[0]) if roles and user.is_active else None


def has_role(user: User, workspace_id: int, needed: MemberRole) -> bool:
    """Whether the person has this role in the workspace, or a higher one."""
    return (role_of(user, workspace_id) or 0) >= needed


def require(user: User, workspace_id: int, needed: MemberRole) -> None:
    if not has_role(user, workspace_id, needed):
        raise Forbidden(f"This needs the {needed.label.lower()} role in the workspace. Ask an owner for it.")


def is_an_owner(user: User) -> bool:
    """Whether they own any workspace. An owner can switch containment off, so each is trusted with the machine."""
    return user.is_active and Membership.objects.filter(user=user, role=MemberRole.OWNER).exists()


def named(username: str) -> User:
    if user := User.objects.filter(username__iexact=typed(username, "username", limit=600), is_active=True).first():
        return user
    raise Refusal(f"Nobody has the username “{username}”. Settings → Members lists each member's.", "username")


def first_owner() -> User:
    """The earliest owner, who is made on first use, with a workspace and no password."""
    with locked("first-owner"):
        if membership := Membership.objects.filter(role=MemberRole.OWNER, user__is_active=True).order_by("pk").first():
            return membership.user
        user = User.objects.filter(username="owner").first() or User.objects.create_superuser("owner")
        Membership.objects.create(
            user=user, workspace=Workspace.objects.create(name="Workspace"), role=MemberRole.OWNER
        )
        return user
