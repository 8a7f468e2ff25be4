"""A person's profile: seeing it, erasing it, opting out, and handing it to the agents that speak to them."""

from contextlib import AbstractContextManager

from django.db.models import Prefetch, QuerySet
from django.db.models.functions import Now

from apps.accounts.models import Membership, User
from apps.agents import guidance
from apps.agents.roles import Role
from apps.agents.tools.questions import AskPerson
from apps.core.locks import locked
from apps.insights.models import Privacy, Trait
from apps.insights.prompt_templates import render
from apps.planning.roles import inquiries
from apps.timeline.models import Event


def lock(user_id: int) -> AbstractContextManager[None]:
    """Keeps whatever writes or copies a profile from outliving its erasure."""
    return locked(f"profile:{user_id}")


def _key(membership_id: int) -> str:
    return f"profile:{membership_id}"


def of(user: User) -> QuerySet[Trait]:
    """The person's traits, which only they are ever shown."""
    cited = Prefetch("events", Event.objects.order_by("pk"))
    traits = Trait.objects.filter(membership__user=user).order_by("membership", "pk")
    return traits.select_related("membership__workspace").prefetch_related(cited)


def erase(user: User) -> None:
    """Deletes the profile. What they have said so far is never read again, or the next analysis would bring it back."""
    with lock(user.pk):
        Privacy.objects.update_or_create(user=user, defaults={"since": Now()})
        Trait.objects.filter(membership__user=user).delete()
        for membership in user.memberships.all():
            withdraw(membership)


def opt_out(user: User, opted_out: bool) -> None:
    """Opts out or back in. Both erase, so that nothing said in between is read."""
    with lock(user.pk):
        if Privacy.of(user.pk).opted_out != opted_out:
            erase(user)
            Privacy.objects.filter(user=user).update(opted_out=opted_out)


def withdraw(membership: Membership) -> None:
    """Takes a member's profile from every run that was given it."""
    guidance.withdraw(_key(membership.pk))


def for_run(role: Role) -> dict[str, str]:
    """Gives an agent that speaks to a person the profile of the one who began its session."""
    if AskPerson not in role.tools and not isinstance(role, inquiries.Analyst):
        return {}
    session = role.run.session
    user_id = session.events.exclude(user_id=None).order_by("seq").values_list("user_id", flat=True).first()
    if not user_id:
        return {}
    with lock(user_id):
        traits = list(Trait.objects.filter(membership__user=user_id, membership__workspace=session.workspace_id))
    return {_key(traits[0].membership_id): render("profile.md", traits=traits)} if traits else {}
