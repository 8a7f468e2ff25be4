"""Runs the list of checks on a commit, stores their results, and gives them to whatever shows them."""

import inspect
import pkgutil
from functools import cache
from importlib import import_module
from typing import Any

from apps.core.leases import Wait
from apps.core.text import one_line
from apps.delivery.checks import catalogue, lead, switches, waivers
from apps.delivery.checks.interface import Check, Objection, Result, Subject
from apps.delivery.checks.lead import stored as stored
from apps.delivery.models import Round
from apps.delivery.state import feedback

NOT_RUN = "It has not run on this commit."


@cache
def checks() -> list[Check]:
    """Every check in the catalogue, in the order in which they run."""
    modules = [import_module(f"{catalogue.__name__}.{one.name}") for one in pkgutil.iter_modules(catalogue.__path__)]
    classes = {one for module in modules for _, one in inspect.getmembers(module, inspect.isclass)}
    found = {one.name: one() for one in classes if issubclass(one, Check) and not inspect.isabstract(one)}

    def after_its_needs(check: Check) -> list[Check]:
        return [*(one for name in check.needs for one in after_its_needs(found[name])), check]

    in_order = sorted(found.values(), key=lambda check: (check.stage, check.position, check.name))
    return list(dict.fromkeys(one for check in in_order for one in after_its_needs(check)))


def run(subject: Subject) -> list[Objection]:
    """Runs the checks and stores their results. Gives an objection for each that failed.

    It is called again after each wait. Only what failed is then repeated, since a person may have waived it. While
    one check waits for a run, the others with the same needs go on, so that their runs overlap.
    """
    before = subject.round.checks
    try:
        return _run_unsettled(subject)
    finally:
        if subject.round.checks != before:
            subject.save()


def _run_unsettled(subject: Subject) -> list[Objection]:
    round, objections, switched = subject.round, [], switches.of(subject.mirror.project_id)
    subject.results = known = stored(round)
    waiting: tuple[Check, Wait] | None = None
    for check in checks():
        is_settled = check.name in known and known[check.name].outcome != "failed"
        if is_settled or (waiting and check.needs != waiting[0].needs):
            continue
        known.pop(check.name, None)
        if _may_run(check, subject):
            try:
                known[check.name] = result = _result(check, subject, switched.get(check.name))
            except Wait as wait:
                if not check.needs or wait.seconds is not None or wait.machine:
                    raise
                waiting = waiting or (check, wait)
                continue
            if result.outcome == "failed":
                objections.append(result.objection or _objection(check, result))
        _put_on_round(subject)
    if waiting:
        raise waiting[1]
    return objections


def _result(check: Check, subject: Subject, switch: switches.Switch | None) -> Result:
    result = switches.run(check, subject, switch) if switch else check.run(subject)
    return waivers.apply(check, result, subject) if subject.task and not check.gives_verdict else result


def _put_on_round(subject: Subject) -> None:
    round, known = subject.round, subject.results
    round.checks = [{"name": one.name, **known[one.name].model_dump()} for one in checks() if one.name in known]
    round.warnings = [warning for one in round.checks for warning in one["warnings"]]


def _may_run(check: Check, subject: Subject) -> bool:
    needed = [subject.results.get(name) for name in check.needs]
    return bool(subject.task or not check.needs_task) and all(one and one.outcome != "failed" for one in needed)


def _objection(check: Check, result: Result) -> Objection:
    line = f"{check.title}: {one_line(result.summary, 300)}"
    return Objection(line, feedback.word("check", check=check, result=result))


def results(round: Round) -> list[tuple[Check, Result]]:
    """Every check, with its result on the round."""
    known = stored(round)
    return [
        (check, known.get(check.name) or Result(outcome="not_run", summary=held_back(check, round) or NOT_RUN))
        for check in checks()
    ]


def held_back(check: Check, round: Round) -> str:
    """Why a check did not run, if that is because one that it needs has failed."""
    failed = {one["name"] for one in round.checks if one["outcome"] == "failed"}
    first = next((one.title for one in checks() if one.name in failed and one.name in check.needs), "")
    return first and f"The check “{first}” must pass first."


def summary(round: Round) -> dict[str, Any]:
    """A round's evidence, as the API gives it."""
    leading = lead.of_round(round)
    of_tasks = [
        f"{part.round.change.task.title}: {concern.text}"
        for part in leading.of_tasks
        for concern in part.concerns
        if part.round
    ]
    own = [one.text for one in leading.concerns if not one.failed] if of_tasks else round.warnings
    return {
        "commit": round.commit,
        "title": round.title,
        "headline": leading.sentence,
        "shown": leading.shown,
        "tests": round.test_result,
        "counts": round.tests.counts if round.tests else None,
        "new_tests_fail_on_base": round.new_tests_fail_on_base,
        "warnings": [*of_tasks, *own],
        "reasons": [reason for part in leading.parts for reason in part.reasons],
        "checks": [
            {
                "name": check.name,
                "title": check.title,
                "result": result.outcome,
                "listed": check.has_row or result.off,
                "summary": result.summary,
                "items": [item.model_dump(exclude={"key", "kind"}) for item in result.items],
            }
            for check, result in results(round)
        ],
    }


def forget_red(round: Round | None) -> None:
    """Stops reusing a round's runs that went badly, since the person may have mended the machine."""
    if round:
        for check in checks():
            check.forget(round)
