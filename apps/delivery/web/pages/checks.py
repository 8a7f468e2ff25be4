"""A round's evidence and verdicts as rows to read at a glance. What did not run has a row too."""

from collections import Counter
from dataclasses import dataclass, replace

from django.db.models import prefetch_related_objects

from apps.delivery.checks import rules
from apps.delivery.checks.browser import gate as browser
from apps.delivery.models import Change, Round, Suite, Task, Verdict
from apps.delivery.review import qa, secops

VERDICTS = ("verdicts__findings__waived_by",)
PAGES, LINTERS, REQUIRED = (f"delivery/evidence/{name}.html" for name in ("pages", "linters", "required"))
WEB = ("https://", "http://")
Outcome = Suite.Outcome


@dataclass(frozen=True)
class Check:
    name: str
    result: str
    tone: str = ""
    """Blank for what did not run, and `accent` for what is running."""
    why: str = ""
    suite: Suite | None = None
    verdict: Verdict | None = None
    url: str = ""
    body: str = ""
    """A template that shows more of the round."""

    @property
    def unfolded(self) -> bool:
        return self.tone == "bad" or self.body == PAGES


def of_round(round: Round) -> list[Check]:
    return [*_linters(round), *_rules(round), *tests(round), *_pages(round), *gates(round)]


def glance(round: Round) -> list[Check]:
    """The tests on the commit, and each gate."""
    return [*_rules(round), tests(round)[0], *_pages(round), *gates(round)]


def is_under_way(round: Round) -> bool:
    change = round.change
    return not round.outcome and change.task.status == Task.Status.IN_REVIEW and round == change.latest_round


def tests(round: Round) -> list[Check]:
    under_way = is_under_way(round)
    if not round.tests and round.has_evidence:
        return [Check("Tests", "Not run", "warning", "There is no test command.")]
    on_commit, on_base = (
        _suite("Tests", round.tests, under_way),
        _suite("Tests on the base", round.base_tests, under_way),
    )
    return [on_commit, on_base, _new_tests(round, under_way)]


def _suite(name: str, suite: Suite | None, under_way: bool) -> Check:
    if not suite or not suite.outcome:
        return Check(name, "Running", "accent") if suite and under_way else _not_run(name, under_way)
    if suite.outcome == Outcome.NOT_RUN:
        return Check(name, "Not run", "warning", suite.failure_reason)
    if suite.flaky:
        return Check(name, "Flaky", "warning", "They failed once, then passed.", suite)
    if suite.passed:
        return Check(name, "Passed", "good", suite=suite)
    return Check(name, "Failed" if suite.outcome == Outcome.FAILED else "Timed out", "bad", suite=suite)


def _new_tests(round: Round, under_way: bool) -> Check:
    """Here red is the good news."""
    name, suite = "New tests without the change", round.new_tests
    if suite and suite.outcome == Outcome.FAILED:
        return Check(name, "Fail, as they should", "good", suite=suite)
    if suite and (suite.passed or suite.red):
        return Check(name, "Pass anyway" if suite.passed else "Timed out", "warning", suite=suite)
    if suite or not round.has_evidence:
        return _suite(name, suite, under_way)
    green = all(one and one.passed for one in (round.tests, round.base_tests))
    return Check(name, "Not run", why="No test file changed." if green else "It needs a green commit and base.")


def _linters(round: Round) -> list[Check]:
    if not round.linters:
        return []
    counts = Counter(one["outcome"] for one in round.linters)
    words = {"passed": "passed", "failed_before": "failed as on the base", "not_installed": "not run"}
    if counts.keys() == {"passed"}:
        return [Check("Linters", "Passed", "good", body=LINTERS)]
    result = ", ".join(f"{counts[outcome]} {said}" for outcome, said in words.items() if counts[outcome])
    return [Check("Linters", result, "warning", body=LINTERS)]


def _given(round: Round) -> dict[str, Verdict]:
    prefetch_related_objects([round], *VERDICTS)
    return {verdict.gate: verdict for verdict in round.verdicts.all()}


def _rules(round: Round) -> list[Check]:
    verdict = _given(round).get(rules.GATE)
    return [_by_code("Repository rules", verdict, "Kept", "Broken", REQUIRED)] if verdict else []


def _pages(round: Round) -> list[Check]:
    name, look = "In a browser", round.look
    unseen = any(warning.startswith(browser.UNSEEN) for warning in round.warnings)
    if verdict := _given(round).get(browser.GATE):
        check = _by_code(name, verdict, "Seen in part" if unseen else "Seen", "Worse than before", PAGES)
        return [replace(check, tone="warning") if unseen and verdict.approved else check]
    if look and not look.outcome:
        return [Check(name, "Loading", "accent") if is_under_way(round) else Check(name, "Not seen")]
    if look and not look.seen:
        return [Check(name, "Not seen", "warning", look.failure_reason, body=PAGES if look.output else "")]
    if look:
        return [Check(name, "Not judged", body=PAGES)]
    return [Check(name, "Not seen", "warning", "There is no start command.")] if unseen else []


def _by_code(name: str, verdict: Verdict, good: str, bad: str, body: str) -> Check:
    if not verdict.approved:
        return Check(name, bad, "bad", verdict=verdict, body=body)
    waived = len(verdict.findings.all())
    return Check(
        name, f"{waived} waived" if waived else good, "warning" if waived else "good", verdict=verdict, body=body
    )


def gates(round: Round) -> list[Check]:
    given, under_way = _given(round), is_under_way(round)
    reviewers = [gate for gate in given if gate not in (rules.GATE, browser.GATE, secops.GATE)]
    in_order = [*dict.fromkeys([qa.GATE, *reviewers]), secops.GATE]
    return [_gate(_name(gate), given.get(gate), under_way) for gate in in_order]


def _name(gate: str) -> str:
    """`qa-security` reads as "QA security"."""
    first, *rest = gate.split("-")
    return " ".join([{qa.GATE: "QA", secops.GATE: "SecOps"}.get(first, first), *rest])


def _gate(name: str, verdict: Verdict | None, under_way: bool) -> Check:
    if not verdict:
        return _not_run(name, under_way)
    if verdict.approved is None:
        return Check(name, "Reviewing", "accent") if under_way else Check(name, "No verdict")
    if not verdict.approved:
        return Check(name, "Changes requested", "bad", verdict=verdict)
    findings = verdict.findings.all()
    waived = sum(bool(finding.waived_by_id) for finding in findings)
    remarks = len(findings) - waived
    untested = sum(not one["test"] for one in verdict.coverage)
    caveats = {
        f"{untested} of {len(verdict.coverage)} criteria untested": untested,
        f"{waived} waived": waived,
        f"{remarks} remark{'s' * (remarks != 1)}": remarks,
        "not all scanned": verdict.notes,
    }
    result = ", ".join(["Approved", *(caveat for caveat, applies in caveats.items() if applies)])
    return Check(name, result, "warning" if untested or waived or verdict.notes else "good", verdict=verdict)


def _not_run(name: str, under_way: bool) -> Check:
    return Check(name, "Not run yet" if under_way else "Not run")


def of_merge(change: Change) -> list[Check]:
    """What the merge queue ran, the last time that it found the target had moved."""
    entry = change.merge_entries.exclude(tests=None).select_related("tests", "target_tests").order_by("pk").last()
    if not entry:
        return []
    under_way = not entry.outcome and change.task.status == Task.Status.READY_TO_MERGE
    ran = {"Tests on the merged result": entry.tests, f"Tests on {change.target} alone": entry.target_tests}
    return [_suite(name, suite, under_way) for name, suite in ran.items() if suite]


def of_host(change: Change) -> list[Check]:
    """Anyone's CI can post a check, so only a web address becomes a link."""
    results = {"success": ("Passed", "good"), "failure": ("Failed", "bad"), "pending": ("Running", "accent")}
    return [
        Check(one["name"], *results[one["state"]], url=one["url"] if one["url"].startswith(WEB) else "")
        for one in change.checks
    ]
