import pytest

from apps.core.refusals import Refusal
from apps.repos.hosts import connections
from apps.repos.hosts.interface import BranchRules, HostFailure, NotYet
from apps.repos.mirror import Mirror
from tests.repos.hosts.conftest import BRANCH, open_on, server_of
from tests.support import repos
from tests.support.hosts.gitlab import FakeGitLab


@pytest.fixture
def opened(gitlab):
    return open_on(gitlab)


def test_a_subgroups_project_works_on_a_gitlab_under_a_sub_path(hosted, tmp_path):
    with FakeGitLab(tmp_path, "/code/lab") as gitlab:
        made = server_of(gitlab).create("acme/team", "issues", private=False)
        commit = repos.commit(gitlab.folder(made.path), {"a": "1\n"})

        repository = hosted(gitlab, f"{gitlab.url}/acme/team/issues/-/tree/main?ref_type=heads")

        assert server_of(gitlab).account().owners == ("bot", "acme", "acme/team")
        assert (repository.path, made.private, made.default_branch) == ("acme/team/issues", False, "main")
        assert Mirror.of(repository.project_id).tip("main") == commit


def test_a_token_needs_the_api_scope(gitlab, owner, workspace):
    with pytest.raises(Refusal, match="lacks these permissions: api"):
        connections.connect(owner, workspace.pk, "gitlab", gitlab.url, gitlab.new_token(["read_api"]))


def test_no_quick_action_runs(gitlab, opened):
    for text in ("/merge", "  /MERGE now", "a\n/mer\rge", "a\n\r/close\n", "x" * 70_000 + "\n/merge"):
        opened.host.ensure_pull(BRANCH, "main", "Title", text)
        [pull] = gitlab.pulls(opened.path)
        assert (pull["state"], "\u200b/" in pull["body"]) == ("open", True)


def test_the_free_tier_has_no_approval_rules(gitlab, opened):
    gitlab.free = True
    opened.host.protect("main")
    assert opened.host.rules("main") == BranchRules(protected=True)


def test_an_account_that_may_not_merge_is_not_told_that_its_token_expired(gitlab, opened):
    gitlab.require(opened.path, "main")
    gitlab.repo(opened.path).admin = False
    with pytest.raises(HostFailure, match="may not merge into main"):
        opened.merge()


def test_a_pipeline_on_the_merged_result_counts_until_the_next_push(gitlab, opened):
    folder, head = gitlab.folder(opened.path), opened.head
    trial = repos.git(folder, "commit-tree", f"{head}^{{tree}}", "-p", "main", "-p", head, "-m", "Trial")
    gitlab.set_check(opened.path, trial, "tests", "failure")
    gitlab.set_check(opened.path, trial, "deploy", "manual")

    opened.host.set_status(head, "qa", "success", "")
    checks = [(one.name, one.state, one.detail) for one in opened.host.checks(head)]

    assert checks == [("tests", "failure", "tests: failure"), ("deploy", "success", "")]
    assert opened.host.checks(gitlab.push(opened.path, BRANCH, {"b": "1\n"})) == []


def test_bots_resolved_threads_and_internal_notes_ask_nothing(gitlab, opened):
    pull = gitlab.repo(opened.path).pulls[opened.number]
    gitlab.note(pull, "scanner[bot]", "Beep")
    gitlab.note(pull, "writer", "Settled", resolved=True)
    gitlab.note(pull, "writer", "Between us", internal=True)
    gitlab.note(pull, "writer", "Rename it")
    assert [one.text for one in opened.host.remarks(opened.number)] == ["Rename it"]


def test_a_commenter_is_looked_up_once_however_often_brabo_polls(gitlab, opened):
    gitlab.review(opened.path, opened.number, "Rename it")
    for _ in range(3):
        assert len(server_of(gitlab).host(opened.path).remarks(opened.number)) == 1
    assert sum("/users/" in request.path for request in gitlab.seen) == 1


@pytest.mark.parametrize("written_earlier", [False, True])
def test_brabos_statuses_are_no_pipeline_that_succeeded(gitlab, opened, written_earlier):
    gitlab.pipelines_must_succeed = not written_earlier
    opened.host.set_status(opened.head, "qa", "success", "")
    gitlab.pipelines_must_succeed = True
    assert bool(gitlab.statuses(opened.path, opened.head)) == written_earlier
    with pytest.raises(NotYet, match="a pipeline to succeed"):
        opened.merge()
    gitlab.set_check(opened.path, opened.head, "tests", "success")
    opened.merge()
    assert opened.host.pull(opened.number).state == "merged"


def test_a_pipeline_that_failed_without_a_job_is_a_failed_check_and_stays_one(gitlab, opened):
    error = "jobs:test config contains unknown keys: scrpt"
    gitlab.broken_pipeline = {"id": 1, "sha": opened.head, "status": "failed", "web_url": "", "yaml_errors": error}
    opened.host.set_status(opened.head, "qa", "success", "")
    assert [(one.state, one.detail) for one in opened.host.checks(opened.head)] == [("failure", error)]


def test_a_job_of_another_pipeline_does_not_hide_a_failure_of_the_same_name(gitlab, opened):
    for state in ("failure", "pending"):
        gitlab.set_check(opened.path, opened.head, "test", state)
    gitlab.repo(opened.path).checks[0].ref = "refs/merge-requests/1/head"
    assert [check.state for check in opened.host.checks(opened.head)] == ["failure", "pending"]


@pytest.mark.parametrize(("before", "after"), [((40, 40), (0, 40)), ((40, 30), (40, 30))])
def test_protecting_closes_gitlabs_own_default_protection_and_leaves_a_persons(gitlab, opened, before, after):
    gitlab.require(opened.path, "main")
    gitlab.repo(opened.path).rules["main"].levels = before
    opened.host.protect("main")
    assert gitlab.repo(opened.path).rules["main"].levels == after
