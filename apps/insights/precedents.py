"""Precedents: answers that a person keeps for later agents, and then confirms or overrules.

An assumed answer is a model's own text, so no agent is given it until a person has kept it.
"""

from apps.accounts.models import MemberRole, User
from apps.agents import roles
from apps.agents.kinds import ANSWER_LIMIT
from apps.core.refusals import Conflict, Refusal
from apps.core.text import typed
from apps.insights import answers, write_lock
from apps.insights.events import PrecedentDecided
from apps.insights.models import Precedent
from apps.insights.prompt_templates import render
from apps.projects.models import Project
from apps.timeline.models import Session
from apps.timeline.record import record
from apps.timeline.vocabulary import Actor

LIMIT = 20_000
"""Bytes in force in one project, since each request carries them all."""
Status = Precedent.Status


def keep(user: User, project: Project, source: str, instead: str = "") -> Precedent:
    """Makes an answer a precedent. With `instead`, the person overrules it at once."""
    with write_lock.held_by(user, project, MemberRole.DEVELOPER) as standing:
        found = answers.find(project, source)
        if project.precedents.in_force().filter(source=source).exists():
            raise Conflict("This answer is a precedent already.")
        precedent = Precedent(
            project=project, session=found.session, source=source, question=found.question, answer=found.answer
        )
        if instead.strip():
            return _overrule(user, precedent, instead, standing)
        return _decide(user, precedent, Status.KEPT, standing)


def confirm(user: User, precedent: Precedent) -> Precedent:
    with write_lock.held_by(user, precedent.project, MemberRole.DEVELOPER) as standing:
        _require(precedent, Status.KEPT)
        return _decide(user, precedent, Status.CONFIRMED, standing)


def overrule(user: User, precedent: Precedent, instead: str = "") -> Precedent:
    """Ends a precedent. The answer `instead` becomes a confirmed one and, with none, agents ask again."""
    with write_lock.held_by(user, precedent.project, MemberRole.DEVELOPER) as standing:
        _require(precedent, Status.KEPT, Status.CONFIRMED)
        return _overrule(user, precedent, instead, standing)


def _require(precedent: Precedent, *allowed: Status) -> None:
    precedent.refresh_from_db()
    if precedent.status not in allowed:
        raise Conflict(f"This precedent is already {precedent.status}, by {precedent.decided_by.display_name}.")


def _overrule(user: User, old: Precedent, instead: str, standing: int) -> Precedent:
    instead = typed(instead, "instead", limit=ANSWER_LIMIT)
    _decide(user, old, Status.OVERRULED, standing)
    if not instead:
        return old
    new = Precedent(project=old.project, session=old.session, source=old.source, question=old.question, answer=instead)
    return _decide(user, new, Status.CONFIRMED, standing)


def _decide(user: User, precedent: Precedent, status: Status, standing: int) -> Precedent:
    precedent.status, precedent.decided_by = status, user
    precedent.save()
    texts = precedent.project.precedents.in_force().values_list("question", "answer")
    if sum(len((question + answer).encode()) for question, answer in texts) > LIMIT:
        raise Refusal(f"The project's precedents would pass {LIMIT:,} bytes. Overrule some that no longer matter.")
    decided = PrecedentDecided(status=status, question=precedent.question, answer=precedent.answer)
    record(standing, decided, Actor.of(user))
    return precedent


def for_run(role: roles.Role) -> dict[str, str]:
    """The precedents as guidance. Reviewers get them too, or they would object to what the person has settled."""
    if role.run.session.kind == Session.Kind.ANALYSIS:
        return {}
    found = list(Precedent.objects.in_force().filter(project=role.run.agent.project_id).order_by("pk"))
    return {"precedents": render("precedents.md", precedents=found)} if found else {}
