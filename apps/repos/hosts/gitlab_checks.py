"""A commit's checks on GitLab. Its statuses are both its pipelines' jobs and what other systems report."""

from apps.repos.hosts import posts
from apps.repos.hosts.base import excerpt
from apps.repos.hosts.http import Api, Json
from apps.repos.hosts.interface import STATUS_PREFIX, HostCheck, State

MUST_SUCCEED = "only_allow_merge_if_pipeline_succeeds"
_STATES: dict[str, State] = {"success": "success", "skipped": "success", "failed": "failure", "canceled": "failure"}


def read(api: Api, at: str, commit: str) -> list[HostCheck]:
    # The pipeline is read first, so that a job which ends meanwhile is there to explain its state.
    pipeline, jobs = _head_pipeline(api, at, commit), _statuses(api, at, commit)
    if pipeline and pipeline["sha"] != commit:
        jobs += api.each(f"{at}/pipelines/{pipeline['id']}/jobs")
    checks = [_check(api, at, job) for job in _latest(jobs)]
    # A broken configuration has no jobs, and those of a child pipeline are not listed.
    state = _STATES.get(pipeline["status"], "pending") if pipeline else "success"
    if pipeline and state != "success" and all(check.state not in (state, "pending") for check in checks):
        checks.append(
            HostCheck("pipeline", state, posts.link(pipeline["web_url"]), excerpt(pipeline.get("yaml_errors")))
        )
    return [check for check in checks if not check.name.startswith(STATUS_PREFIX)]


def write(api: Api, at: str, commit: str, name: str, state: State, description: str) -> None:
    """Sets a status, unless it could pass for the project's own pipeline.

    GitLab keeps a status as a job, in a new pipeline if need be, and makes that pipeline the merge request's.
    """
    if api.get(at).get(MUST_SUCCEED):
        return
    name, pipeline, jobs = STATUS_PREFIX + name, _head_pipeline(api, at, commit), _statuses(api, at, commit)
    if pipeline and (pipeline["sha"] != commit or not jobs):
        return
    # GitLab refuses to go from pending to pending.
    if state != "pending" or not any((job["name"], job["status"]) == (name, "pending") for job in _latest(jobs)):
        status = {"name": name, "state": state.replace("failure", "failed")}
        status |= {"pipeline_id": pipeline["id"]} if pipeline else {}
        api.send("POST", f"{at}/statuses/{commit}", **status, description=posts.description(description))


def leans_on_brabo(api: Api, at: str, commit: str) -> bool:
    """Whether statuses that Brabo wrote before pipelines had to succeed may be why GitLab counts one as a success."""
    if not any(job["name"].startswith(STATUS_PREFIX) for job in _statuses(api, at, commit)):
        return False
    return {check.state for check in read(api, at, commit)} != {"success"}


def _statuses(api: Api, at: str, commit: str) -> list[Json]:
    return list(api.each(f"{at}/repository/commits/{commit}/statuses"))


def _latest(jobs: list[Json]) -> list[Json]:
    """The latest job of each name, with the branch's pipeline and the merge request's kept apart."""
    return list({(job.get("ref"), job["name"]): job for job in sorted(jobs, key=lambda job: job["id"])}.values())


def _head_pipeline(api: Api, at: str, commit: str) -> Json | None:
    """The pipeline of the open merge request at this commit, which may run on a trial merge of the commit."""
    for request in api.each(f"{at}/repository/commits/{commit}/merge_requests"):
        if (request["state"], request["sha"]) == ("opened", commit):
            pipeline = api.get(f"{at}/merge_requests/{request['iid']}").get("head_pipeline")
            trial = pipeline and pipeline["sha"] != commit and api.maybe(f"{at}/repository/commits/{pipeline['sha']}")
            if pipeline and (pipeline["sha"] == commit or (trial and commit in trial["parent_ids"])):
                return pipeline
    return None


def _check(api: Api, at: str, job: Json) -> HostCheck:
    state, detail = _STATES.get(job["status"], "pending"), job.get("description") or ""
    if job["allow_failure"] and job["status"] in ("failed", "canceled", "manual"):
        state = "success"
    if state == "failure":
        detail = excerpt(detail, api.log(f"{at}/jobs/{job['id']}/trace")) or job["status"]
    return HostCheck(job["name"], state, posts.link(job.get("target_url") or job.get("web_url")), detail)
