"""The QA lead, which is code: it starts the reviewers that a task calls for, and collects their verdicts."""

from apps.agents import control
from apps.agents.models import Run
from apps.core.leases import Lease
from apps.delivery.development import descriptions
from apps.delivery.events import GateJudged, ReviewersSkipped
from apps.delivery.models import Finding, Round, Task, Verdict
from apps.delivery.review.qa import EmitQaVerdict, Qa
from apps.projects.models import Agent
from apps.timeline.record import record
from apps.timeline.vocabulary import Actor

CONCERNS = ("performance", "security")
LEAD = Actor("system", "QA lead")


def review(task: Task, round: Round, lease: Lease) -> list[Verdict]:
    reviewers = list(round.verdicts.filter(run__isnull=False)) or _convene(task, round, lease)
    for verdict in reviewers:
        if verdict.approved is None:
            assert verdict.run_id
            lease.join(control.JOB, verdict.run_id)
            _record(task, verdict, Run.objects.select_related("agent").get(pk=verdict.run_id), lease)
    return reviewers


def _convene(task: Task, round: Round, lease: Lease) -> list[Verdict]:
    gates = [Qa.name, *(f"{Qa.name}-{kind}" for kind in CONCERNS if task.concerns.get(kind))]
    with lease.atomic():
        task.session.refresh_from_db()
        reviewers = [_start(task, Verdict.objects.create(round=round, gate=gate)) for gate in gates]
        if skipped := [kind for kind in CONCERNS if not task.concerns.get(kind)]:
            record(task.session_id, ReviewersSkipped(kinds=skipped), LEAD)
    return reviewers


def _start(task: Task, verdict: Verdict) -> Verdict:
    agent, heard = Agent.named(task.project_id, verdict.gate, Qa.name), task.session.last_seq
    verdict.run = control.start(task.session, agent, Qa.name, verdict.pk, task_id=task.pk, heard_seq=heard)
    verdict.save()
    return verdict


def _record(task: Task, verdict: Verdict, run: Run, lease: Lease) -> None:
    if run.failure and run.was_stopped:
        raise run.failure
    if run.failure:
        raise type(run.failure)(f"{run.agent.name} gave no verdict. {run.failure}")
    said = EmitQaVerdict.model_validate(run.result)
    approved, criteria = said.verdict == "approved", dict(enumerate(task.criteria, 1))
    verdict.approved, verdict.summary = approved, said.summary
    verdict.noticed = descriptions.tidied(said.noticed or [])
    verdict.coverage = [
        {**dict(one), "text": criteria[one.criterion]} for one in said.coverage if one.criterion in criteria
    ]
    with lease.atomic():
        verdict.save()
        Finding.objects.bulk_create(Finding(verdict=verdict, blocks=not approved, **dict(one)) for one in said.findings)
        judged = GateJudged(gate=verdict.gate, commit=verdict.round.commit, approved=approved, summary=said.summary)
        record(task.session_id, judged, Actor.of(run.agent))
