"""A commit's checks on GitHub: its check runs and its statuses."""

import re
from collections.abc import Iterator
from contextlib import suppress

from apps.repos.hosts import posts
from apps.repos.hosts.base import excerpt
from apps.repos.hosts.http import Api, Json, Rejected
from apps.repos.hosts.interface import STATUS_PREFIX, HostCheck, State

_STATES: dict[str | None, State] = {
    **dict.fromkeys(("success", "neutral", "skipped"), "success"),
    **dict.fromkeys((None, "pending", "action_required"), "pending"),
}


def read(api: Api, at: str, commit: str) -> list[HostCheck]:
    statuses = [
        HostCheck(one["context"], _state(one["state"]), posts.link(one["target_url"]), one["description"] or "")
        for one in api.each(f"{at}/commits/{commit}/status", "statuses")
        if not one["context"].startswith(STATUS_PREFIX)
    ]
    return [*(_check(api, at, run) for run in _latest(api, at, commit)), *statuses]


def _latest(api: Api, at: str, commit: str) -> list[Json]:
    """The latest check run of each name. Jobs of different workflows do not replace each other."""
    runs, workflows = sorted(_runs(api, at, commit), key=lambda run: run["id"]), {}
    if len({run["name"] for run in runs}) < len(runs):
        with suppress(Rejected):
            workflows = {one["check_suite_id"]: one["workflow_id"] for one in _workflow_runs(api, at, commit)}

    def source(run: Json) -> object:
        suite = (run["check_suite"] or {}).get("id")
        return workflows.get(suite, suite) if _app(run) == "github-actions" else _app(run)

    return list({(source(run), run["name"]): run for run in runs}.values())


def _workflow_runs(api: Api, at: str, commit: str) -> Iterator[Json]:
    return api.each(f"{at}/actions/runs", "workflow_runs", head_sha=commit)


def _state(result: str | None) -> State:
    return _STATES.get(result, "failure")


def _app(run: Json) -> str:
    return (run["app"] or {}).get("slug", "") if "app" in run else "github-actions"


def _runs(api: Api, at: str, commit: str) -> Iterator[Json]:
    try:
        yield from api.each(f"{at}/commits/{commit}/check-runs", "check_runs")
    except Rejected as error:
        if error.status != 403:
            raise
        # A fine-grained token may be unable to read check runs. The jobs of Actions are among them, with the same ids.
        for workflow in _workflow_runs(api, at, commit):
            for job in api.each(f"{at}/actions/runs/{workflow['id']}/jobs", "jobs"):
                yield job | {"check_suite": {"id": workflow["check_suite_id"]}}


def _check(api: Api, at: str, run: Json) -> HostCheck:
    state, detail = _state(run["conclusion"]), ""
    if state == "failure":
        output = run.get("output", {})
        log = api.log(f"{at}/actions/jobs/{run['id']}/logs") if _app(run) == "github-actions" else ""
        # What follows the last error is the runner's tidying up.
        before, marker, after = re.sub(r"(?m)^\d{4}-\S+Z ", "", log).rpartition("##[error]")
        log = before + after.partition("\n")[0] if marker else after
        detail = excerpt(output.get("title"), output.get("summary"), log) or run["conclusion"].replace("_", " ")
    return HostCheck(run["name"], state, posts.link(run["html_url"]), detail, _app(run) == "github-actions")
