"""Putting a decision in the inbox, and carrying it out. A card outlives its run, so it has a job of its own."""

from collections.abc import Iterator
from contextlib import contextmanager

from apps.actions import lifecycle
from apps.actions.models import Action, ActionQuerySet
from apps.actions.proposals import Proposal
from apps.autofix import briefing
from apps.autofix.kinds import AcceptHistory, Problem
from apps.autofix.models import AutofixRun, Mark
from apps.core import schedule
from apps.core.leases import Lease
from apps.core.locks import project_lock
from apps.core.text import one_line
from apps.delivery.commands import tasks
from apps.projects.models import Agent
from apps.timeline import sessions
from apps.timeline.vocabulary import Actor

JOB = "autofix_card"


@contextmanager
def writing(run: AutofixRun, lease: Lease) -> Iterator[None]:
    """A transaction that may also make or end one of the project's tasks."""
    with project_lock(run.project_id), lease.atomic():
        yield


def ask(run: AutofixRun, proposal: Proposal, lease: Lease, agent: Agent | None = None) -> None:
    """Puts the proposal in the inbox, and starts its job. Call in the transaction that ends the run."""
    standing = sessions.standing(run.project)
    run.decision = lifecycle.propose(lease, standing, proposal, subject=f"autofix:{run.pk}", agent=agent)
    schedule.start(JOB, run.decision.pk, standing.pk)


def about(run: AutofixRun, kind: type[Proposal]) -> ActionQuerySet:
    return Action.objects.filter(project=run.project_id, kind=kind.kind, payload__target=run.target).order_by("pk")


def await_approved(run: AutofixRun, lease: Lease) -> None:
    """Waits until approved cards are carried out, so that the run starts from what they did."""
    for kind in (AcceptHistory, Problem):
        for card in about(run, kind).filter(status=Action.Status.APPROVED):
            lease.join(JOB, card.pk)


def carry_out(lease: Lease) -> None:
    """Waits for the card's decision, and acts on an approval. Later runs read a denial from the card."""
    card = Action.objects.get(pk=lease.subject)
    lifecycle.await_decision(lease, card)
    run = AutofixRun.objects.get(pk=card.payload["run"])
    with writing(run, lease):
        if not lifecycle.begin(lease, card):
            return
        if isinstance(card.proposal, AcceptHistory):
            Mark.objects.filter(project=run.project_id, target=run.target).update(commit=card.proposal.commit)
        else:
            _make_task(run, card)
        lifecycle.finish(card)


def _make_task(run: AutofixRun, card: Action) -> None:
    """Makes an ordinary task for the person who approved, which the run's protected paths no longer bind."""
    assert card.decided_by and card.answer
    task = tasks.add(
        run.project,
        Actor.of(card.decided_by),
        change={"target": run.target},
        title=f"Resolve the failing check “{one_line(run.command, 44)}”",
        description=card.answer[0],
        context=briefing.failure(run, account=card.payload["account"]),
        test_command=run.command,
        must_pass=True,
        created_by=card.decided_by,
    )
    AutofixRun.objects.filter(decision=card).update(task=task)
