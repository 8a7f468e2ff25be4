"""The job that performs an approved plan, one step after another."""

from django.utils import timezone

from apps.actions import lifecycle
from apps.actions.models import Action
from apps.core.failures import Failure
from apps.core.leases import Lease, Wait
from apps.core.text import storable
from apps.onboarding import events, kinds, step_actions, team
from apps.onboarding.models import Draft, Step
from apps.repos.hosts.interface import HostBusy
from apps.timeline.record import record

JOB = "set_up"


def work(lease: Lease) -> None:
    draft = Draft.objects.get(pk=lease.subject)
    while step := draft.current_step():
        if step.action.status != Action.Status.APPROVED:
            return
        lifecycle.begin(lease, step.action)
        try:
            with step_actions.obstacles_as_failures():
                _perform(lease, draft, step)
        except HostBusy as busy:
            _say_it_waits(lease, step, storable(str(busy)))
            raise Wait(f"the host: {busy}", seconds=busy.seconds, remote=busy.remote) from busy


def _perform(lease: Lease, draft: Draft, step: Step) -> None:
    proposal, found = step.proposal, None
    if isinstance(proposal, kinds.Creation):
        found = proposal.create()
        outcome = kinds.Outcome(url=found.web_url)
    else:
        assert isinstance(proposal, kinds.Change) and draft.project
        outcome = proposal.perform(draft.project, draft.user)
    with lease.atomic():
        if found:
            draft.project = team.make_project(draft, found)
            Action.objects.filter(pk__in=draft.steps.values("action")).update(project=draft.project)
            draft.save(update_fields=["project"])
        step.note, step.url = outcome.note, outcome.url
        step.save(update_fields=["note", "url"])
        step_actions.conclude(step.action, outcome.note)
        finish_if_done(draft)


def finish_if_done(draft: Draft) -> None:
    if not draft.current_step():
        Draft.objects.filter(pk=draft.pk).update(finished_at=timezone.now())


def _say_it_waits(lease: Lease, step: Step, reason: str) -> None:
    if step.note != reason:
        with lease.atomic():
            step.note = reason
            step.save(update_fields=["note"])
            waits = events.StepWaits(action=step.action_id, summary=step.action.sentence, note=reason)
            record(step.action.session_id, waits)


def fail(draft_id: int, failure: Failure) -> None:
    if step := Draft.objects.get(pk=draft_id).current_step():
        step_actions.conclude(step.action, failure=failure)
