"""From a hypothesis to an agent's instructions: a person accepts it, and a maintainer approves its diff on a card."""

from apps.accounts.models import MemberRole, User
from apps.actions import lifecycle
from apps.actions.models import Action
from apps.core import schedule
from apps.core.leases import Lease
from apps.core.refusals import Conflict, Refusal
from apps.core.text import typed
from apps.insights import instructions, write_lock
from apps.insights.events import HypothesisDecided
from apps.insights.kinds import PatchInstructions
from apps.insights.models import Hypothesis, Patch
from apps.projects.models import Agent
from apps.timeline import sessions
from apps.timeline.record import record
from apps.timeline.vocabulary import Actor

JOB = "patch_instructions"
Status = Hypothesis.Status


def colleagues_of(agent: Agent) -> list[Agent]:
    return [other for other in agent.project.agents.all() if other.role == agent.role and other != agent]


def accept(user: User, hypothesis: Hypothesis, instruction: str | None = None, colleagues: bool = False) -> None:
    """Proposes the instruction, perhaps reworded, for its agent and, with `colleagues`, for the others of its role."""
    agent = hypothesis.agent
    with write_lock.held_by(user, agent.project, MemberRole.DEVELOPER) as standing:
        _decide(user, hypothesis, Status.ACCEPTED, standing)
        if instruction is not None:
            hypothesis.instruction = typed(instruction, "instruction", limit=instructions.LIMIT, required=True)
            hypothesis.save(update_fields=["instruction"])
        _proposal(hypothesis, agent)
        for one in [agent, *(colleagues_of(agent) if colleagues else [])]:
            schedule.start(JOB, hypothesis.patches.create(agent=one).pk, standing)


def dismiss(user: User, hypothesis: Hypothesis) -> None:
    with write_lock.held_by(user, hypothesis.agent.project, MemberRole.DEVELOPER) as standing:
        _decide(user, hypothesis, Status.DISMISSED, standing)


def _decide(user: User, hypothesis: Hypothesis, status: Status, standing: int) -> None:
    hypothesis.refresh_from_db()
    if hypothesis.decided_by:
        raise Conflict(f"This hypothesis is already {hypothesis.status}, by {hypothesis.decided_by.display_name}.")
    hypothesis.status, hypothesis.decided_by = status, user
    hypothesis.save(update_fields=["status", "decided_by"])
    record(standing, HypothesisDecided(title=hypothesis.title, status=status), Actor.of(user))


def _proposal(hypothesis: Hypothesis, agent: Agent) -> PatchInstructions:
    """The change that the hypothesis makes to the version in force now."""
    current, old, new = instructions.in_force(agent), hypothesis.replaces, hypothesis.instruction
    after = current.text.replace(old, new, 1) if old and old in current.text else f"{current.text}\n\n{new}".strip()
    if after == current.text or new in current.text.split("\n\n"):
        raise Refusal(f"The instructions of {agent} say this already.", "instruction")
    if len(after.encode()) > instructions.LIMIT:
        too_long = f"The instructions of {agent} would pass {instructions.LIMIT:,} bytes."
        raise Refusal(f"{too_long} Shorten them in Insights → Instructions.", "instruction")
    return PatchInstructions(
        project=agent.project_id,
        agent=agent.name,
        version=current.number + 1,
        before=current.text,
        after=after,
        hypothesis=hypothesis.pk,
        title=hypothesis.title,
        explanation=hypothesis.explanation,
    )


def advance(lease: Lease) -> None:
    """Sees a patch through its card. A decision binds to the diff shown, so a new version has it asked anew."""
    patch = Patch.objects.select_related("hypothesis", "agent__project").get(pk=lease.subject)
    lease.watch(instructions.topic(patch.agent_id))
    while not _propose_or_apply(lease, patch):
        assert patch.card
        lifecycle.await_decision(lease, patch.card)


def _propose_or_apply(lease: Lease, patch: Patch) -> bool:
    """Asks for the patch, and applies it once approved. False while its card waits."""
    with lease.atomic():
        cards = Action.objects.filter(kind=PatchInstructions.kind, subject=(subject := f"patch:{patch.pk}"))
        if cards.filter(status__in=[Action.Status.DENIED, Action.Status.EXECUTED]).exists():
            return True
        try:
            proposal = _proposal(patch.hypothesis, patch.agent)
        except Refusal as obstacle:
            lifecycle.void(cards, "it no longer applies")
            Patch.objects.filter(pk=patch.pk).update(obstacle=str(obstacle))
            return True
        lifecycle.void(cards.exclude(digest=proposal.digest), "the instructions changed, so the diff is asked anew")
        card = patch.card = lifecycle.propose(lease, sessions.standing(patch.agent.project), proposal, subject=subject)
        patch.save(update_fields=["card"])
        if card.decided_by and lifecycle.begin(lease, card):
            instructions.write(card.decided_by, patch.agent, proposal.after, proposal.title)
            lifecycle.finish(card)
        return card.status != Action.Status.PENDING
