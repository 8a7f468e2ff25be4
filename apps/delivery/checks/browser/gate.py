"""Seen in a browser: the evidence of a round's pages, and the verdict on it."""

import re
from collections.abc import Iterator

from apps.analysis.inspection.paths import is_page
from apps.core.leases import Lease
from apps.delivery.checks import tree_runs, verdicts
from apps.delivery.checks.browser import comparison, page_runs
from apps.delivery.models import Finding, Round, Task, Verdict
from apps.delivery.models.checks import CheckSettings, Look
from apps.repos import names
from apps.repos.changes import FileDiff
from apps.timeline.vocabulary import Actor

GATE = "browser"
BROWSER = Actor("system", "The browser check")
UNSEEN = "Not seen in a browser"


def gather(task: Task, round: Round, lease: Lease) -> None:
    settings = CheckSettings.of(task.project_id)
    if not round.look or not round.base_look:
        if not settings.start_command:
            return
        round.look, round.base_look = page_runs.request(settings, round.commit), page_runs.request(settings, round.base)
        with lease.atomic():
            round.save()
    reason = "the pages, which are loading in a browser on the commit and on its base"
    tree_runs.wait(lease, [round.look, round.base_look], reason)


def forget(round: Round) -> None:
    """A look that failed, or that this gate objected to, is taken afresh."""
    if not round.has_evidence:
        round.look = round.base_look = None
        round.save(update_fields=["look", "base_look"])
    elif round.verdicts.filter(gate=GATE, approved=False).exists():
        Look.objects.filter(pk__in=[round.look_id, round.base_look_id]).update(kept=False)


def warnings(round: Round, files: list[FileDiff]) -> list[str]:
    if not round.look:
        pages = [file.path for file in files if is_page(file.path)]
        cure = "Give the project a start command, under Checks in its settings."
        return [f"{UNSEEN}: it changes {names.listed(pages, 3)}. {cure}"] if pages else []
    if not round.look.seen:
        return [f"{UNSEEN}. {round.look.problem}"]
    idle = [pair.after.path for pair in comparison.pairs(round) if _shows_nothing(pair)]
    return [f"{UNSEEN}: {names.listed(idle)}, which is blank or an error page on the base too."] if idle else []


def _shows_nothing(pair: comparison.Pair) -> bool:
    own_request = re.compile(rf"GET {re.escape(pair.after.path)} (?:answered|failed)")
    return (pair.after.blank and not pair.emptied) or any(map(own_request.match, pair.old_problems))


def review(round: Round, lease: Lease) -> Verdict | None:
    """None when there is nothing to judge by, which the round's warnings then say."""
    if verdict := round.verdicts.filter(gate=GATE).first():
        return verdict
    look, base = round.look, round.base_look
    if not look or not base or not (look.seen or (base.seen and look.outcome == Look.Outcome.NO_SERVER)):
        return None
    findings = (
        list(_worse(round)) if look.seen else [_finding("start command", "", f"{look.problem} It works on the base.")]
    )
    all_clear = f"Nothing blocks. Loaded {names.listed(look.pages)} in Chromium."
    return verdicts.give(round, GATE, findings, lease, all_clear=all_clear, actor=BROWSER)


def _worse(round: Round) -> Iterator[Finding]:
    for pair in comparison.pairs(round):
        path = pair.after.path
        if pair.emptied:
            yield _finding("empty page", path, pair.emptied)
        yield from (_finding("new console error", path, text) for text in pair.new_errors)
        yield from (_finding("new failed request", path, text) for text in pair.new_failed_requests)


def _finding(rule: str, path: str, message: str) -> Finding:
    fingerprint = f"{rule} {path} {comparison.gist(message)}"
    return Finding(rule=rule, path=path, message=message, blocks=True, fingerprint=fingerprint)
