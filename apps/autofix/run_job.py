"""A run's job: its turn, the target, the check, and then the repair that it follows."""

import platform
from datetime import timedelta
from functools import partial
from importlib.metadata import version

from django.utils import timezone

from apps.analysis import globs
from apps.autofix import briefing, cards, protected_paths, repair_progress, repairs, reports
from apps.autofix.history import History
from apps.autofix.models import AutofixRun
from apps.autofix.role import Autofix
from apps.autofix.triggers import JOB
from apps.core.failures import Failure, HostBusy, InfraFailure
from apps.core.leases import Lease, Wait
from apps.core.text import head_and_tail, storable_json
from apps.delivery.checks import suites
from apps.delivery.models import Suite
from apps.delivery.models.checks import CheckSettings
from apps.llm.providers import choice
from apps.projects.models import Agent
from apps.sandbox import backends
from apps.timeline import sessions

NO_MODEL = "No model is connected, so nothing could be repaired. Connect one under Settings, or set BRABO_MODEL."

OUTAGE_PATIENCE = timedelta(minutes=15)
"""How long after its start a run waits for a repository that does not answer. With a repair, it waits as that does."""


def work(lease: Lease) -> None:
    while not (run := AutofixRun.objects.select_related("project", "before").get(pk=lease.subject)).outcome:
        try:
            _step(run, lease)
        except HostBusy as busy:
            # A program may be waiting for the outcome, so a long outage must end the run.
            if run.task_id or timezone.now() < lease.job.created_at + OUTAGE_PATIENCE:
                raise Wait.for_host(busy) from None
            raise


def _step(run: AutofixRun, lease: Lease) -> None:
    if run.task_id:
        repair_progress.follow(run, lease)
    elif run.before:
        _judge(run, run.before, lease)
    else:
        _begin(run, lease)


def fail(run_id: int, failure: Failure) -> None:
    if run := AutofixRun.objects.unfinished().filter(pk=run_id).first():
        reports.unavailable(run, failure)


def _begin(run: AutofixRun, lease: Lease) -> None:
    for ahead in AutofixRun.objects.unfinished().filter(project=run.project_id, pk__lt=run.pk):
        lease.join(JOB, ahead.pk, f"run {ahead.pk} to end")
    cards.await_approved(run, lease)
    _require_model_and_sandbox(run, lease)
    history = History(run)
    run.last_seen, run.commit = history.seen, history.tip
    run.versions["git"] = history.mirror.git("version").text.removeprefix("git version ")
    if history.rewritten:
        history.halt(lease)
        return
    _protect(run, history)
    run.before = _fresh_result(run)
    with lease.atomic():
        history.advance()
        run.save()


def _require_model_and_sandbox(run: AutofixRun, lease: Lease) -> None:
    """Fails without either, even for a green check, so that the lack is found before the night when it matters."""
    agent = Agent.named(run.project_id, Autofix.name, Autofix.name)
    chosen = choice.choose(sessions.standing(run.project), agent)
    run.versions = {"brabo": version("brabo"), "python": platform.python_version()}
    run.criteria, run.model = list(briefing.CRITERIA), chosen.label if chosen else ""
    with lease.atomic():
        run.save()
    if not chosen:
        raise InfraFailure(NO_MODEL)
    backends.require(run.project.workspace_id)


def _protect(run: AutofixRun, history: History) -> None:
    files = set(history.mirror.paths(run.commit))
    for glob in run.protected:
        if not globs.matching([glob], files):
            run.log("warn", f"Protect {glob}", "It matches no file yet. Check its spelling.")
    own = protected_paths.own_files(run.command, files, partial(history.mirror.read, run.commit))
    run.protected = storable_json(
        list(dict.fromkeys([*run.protected, *own, *CheckSettings.of(run.project_id).protected]))
    )


def _fresh_result(run: AutofixRun) -> Suite:
    """Asks for a new run of the check, since it may depend on the date or on a registry.

    One that came after its run had ended does, or a host that was allowed once would be asked about for ever.
    """
    request = partial(suites.request, run.project_id, run.commit, run.command)
    suite, last = request(), run.earlier.last()
    if not suite.outcome or (last and last.before_id == suite.pk and not reports.of(last).check_before):
        return suite
    Suite.objects.filter(pk=suite.pk).update(kept=False)
    return request()


def _judge(run: AutofixRun, suite: Suite, lease: Lease) -> None:
    if not repair_progress.await_check(run, suite, lease):
        return
    if suite.outcome == Suite.Outcome.FAILED and not suite.kept:
        said = head_and_tail(suite.output.strip(), 1000)
        raise InfraFailure(f"The check could not start in the sandbox. Correct it, or the project's set-up.\n{said}")
    if suite.red:
        repairs.arrange(run, lease)
        return
    flaky = " It failed once first, so it is flaky." * suite.flaky
    with cards.writing(run, lease):
        spare = repairs.withdraw(run)
        reports.close(run, AutofixRun.Outcome.CLEAN, f"The check passes on {run.target}.{flaky}{spare}")
