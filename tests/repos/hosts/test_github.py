import os

import pytest
from jsonschema import ValidationError

from apps.core.refusals import Refusal
from apps.repos.hosts import connections
from apps.repos.hosts.github import GitHub
from apps.repos.hosts.interface import BranchRules, HostCheck, HostFailure, NotYet
from tests.repos.hosts.conftest import open_on, server_of
from tests.support.hosts import description
from tests.support.hosts.fake import Reply
from tests.support.hosts.github import PULL, REPO

PULL_REQUEST_RULE = {
    "type": "pull_request",
    "parameters": {"required_approving_review_count": 2, "allowed_merge_methods": ["merge", "rebase"]},
}
CHECKS_RULE = {
    "type": "required_status_checks",
    "parameters": {"required_status_checks": [{"context": "tests"}], "strict_required_status_checks_policy": True},
}


@pytest.fixture
def opened(github):
    return open_on(github)


@pytest.mark.parametrize(
    ("route", "query", "body", "reply"),
    [
        (f"GET {PULL}", {}, {}, {"head": {"commit": "abc"}}),
        (f"GET {PULL}", {}, {}, {"number": "1"}),
        (f"GET {REPO}/pulls", {"branch": "main"}, {}, []),
        (f"PUT {PULL}/merge", {}, {"merge_method": "fast-forward"}, {}),
        (f"PUT {PULL}/merge", {}, {"commit": "abc"}, {}),
        (f"PUT {REPO}/branches/{{branch}}/protection", {}, {"enforce_admins": True}, {}),
        (f"GET {REPO}/rules/branches/{{branch}}", {}, {}, [{"type": "pull_request", "parameters": {"reviews": 1}}]),
    ],
)
def test_the_fake_is_held_to_githubs_description(github, route, query, body, reply):
    if not github.described and not os.environ.get("CI"):
        pytest.skip("npm is not installed, so the fake GitHub is not checked against GitHub's description")
    assert github.described, "CI needs npm, to download GitHub's description"
    with pytest.raises(ValidationError):
        description.check(github.described, route, query, body, 200, reply)


@pytest.mark.parametrize(
    ("url", "api"),
    [
        ("https://github.com", "https://api.github.com"),
        ("https://acme.ghe.com", "https://api.acme.ghe.com"),
        ("https://code.example/hub", "https://code.example/hub/api/v3"),
    ],
)
def test_each_edition_has_its_api_elsewhere(url, api):
    assert GitHub(url, "token").api.root == api


def test_a_classic_token_needs_the_repo_scope(github, owner, workspace):
    with pytest.raises(Refusal, match="lacks these permissions: repo"):
        connections.connect(owner, workspace.pk, "github", github.url, github.new_token(["gist", "repo:status"]))


def test_a_fine_grained_token_finds_its_organisation_by_its_repositories(github):
    server = server_of(github, github.new_token(None))
    assert server.account().owners == ("bot",)
    assert [server.is_unlisted_owner(name) for name in ("acme", "nobody", "", "..")] == [True, False, False, False]
    for name in ("one", "two"):
        github.create(name, "main", "acme")
    assert server.account().owners == ("bot", "acme")


@pytest.mark.parametrize("classic", [False, True])
def test_protecting_adds_the_demand_for_a_pull_request_to_rules_that_lack_it(github, opened, classic):
    github.repo(opened.path).rulesets = [{"type": "deletion"}]
    if classic:
        github.require(opened.path, "main", reviews=None, up_to_date=True)
    assert opened.host.rules("main") == BranchRules(True, up_to_date=classic, lacks_pull_request_rule=True)
    opened.host.protect("main")
    assert opened.host.rules("main") == BranchRules(True, up_to_date=classic)


def test_a_ruleset_that_demands_a_pull_request_is_protection_enough(github, opened):
    github.repo(opened.path).rulesets = [PULL_REQUEST_RULE]
    opened.host.protect("main")
    assert not github.repo(opened.path).rules


def test_a_free_plan_says_why_it_cannot_protect(github):
    github.free = True
    host = server_of(github).host(github.new_repository({"a": "1\n"}))
    assert host.rules("main") == BranchRules()
    with pytest.raises(HostFailure, match="Upgrade to GitHub Pro"):
        host.protect("main")


def test_rulesets_add_to_the_protection_and_narrow_the_methods(github, opened):
    repo = github.repo(opened.path)
    github.require(opened.path, "main")
    repo.rulesets = [
        PULL_REQUEST_RULE,
        CHECKS_RULE,
        {"type": "required_signatures"},
        {"type": "required_linear_history"},
    ]

    opened.merge()

    assert opened.host.rules("main") == BranchRules(True, 2, ("tests",), signed_commits=True, up_to_date=True)
    assert repo.pulls[opened.number].method == "rebase"


def test_a_method_that_a_hidden_rule_forbids_gives_way_to_the_next(github, opened):
    merging, refusals = github.merging, ["Merge commits are not allowed on this repository.", "Merge queue is on."]
    github.merging = lambda *given: Reply(405, {"message": refusals.pop()}) if refusals else merging(*given)

    with pytest.raises(NotYet, match="Merge queue is on"):
        opened.merge()
    opened.merge()

    assert github.repo(opened.path).pulls[opened.number].method == "squash"


def test_a_token_that_cannot_read_check_runs_gets_the_jobs_of_actions_and_the_statuses(github, opened):
    github.set_check(opened.path, opened.head, "tests", "failure")
    other = {"context": "ci/other", "state": "error", "description": "It broke"}
    server_of(github).api.send("POST", f"/repos/{opened.path}/statuses/{opened.head}", **other)

    job, status = server_of(github, github.new_token(None)).host(opened.path).checks(opened.head)

    assert (job.name, job.state, job.detail) == ("tests", "failure", "tests: failure\nExit code 1.")
    assert status == HostCheck("ci/other", "failure", "", "It broke")


def test_bots_drafts_and_dismissed_reviews_ask_nothing_and_a_draft_blocks_no_reply(github, opened):
    at, line = (opened.path, opened.number), [("shop.py", 1, "Rename it")]
    github.review(*at, "Beep", line, user="scanner[bot]")
    github.review(*at, "Never mind", line, state="DISMISSED")
    github.review(*at, "Still thinking", line, user="bot", state="PENDING")
    github.review(*at, "Fine, but", line, state="APPROVED")

    [remark] = opened.host.remarks(opened.number)
    for _ in range(2):
        opened.host.reply(opened.number, remark, "Renamed.")

    [reply] = github.comments(*at)
    assert reply.endswith("> `shop.py`: Rename it\n\nRenamed.")


def test_polls_are_conditional_and_see_a_page_that_begins_after_a_full_one(github, opened):
    for number in range(100):
        github.review(opened.path, opened.number, f"Remark {number}")
    first = opened.host.remarks(opened.number)
    github.seen.clear()

    assert opened.host.remarks(opened.number) == first
    assert {request.status for request in github.seen} == {304}
    github.review(opened.path, opened.number, "One more")
    assert [one.text for one in opened.host.remarks(opened.number)[99:]] == ["Remark 99", "One more"]


@pytest.mark.parametrize("fine_grained", [False, True])
def test_a_job_of_another_workflow_does_not_hide_a_failure_of_the_same_name(github, opened, fine_grained):
    host = server_of(github, github.new_token(None)).host(opened.path) if fine_grained else opened.host
    for state in ("failure", "success"):
        github.set_check(opened.path, opened.head, "test", state)
    assert [check.state for check in host.checks(opened.head)] == ["success"]
    github.workflows[github.repo(opened.path).checks[0].id] = 2
    assert [check.state for check in host.checks(opened.head)] == ["failure", "success"]
