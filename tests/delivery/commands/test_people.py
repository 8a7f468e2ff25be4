"""People work on these branches too."""

import secrets
import subprocess
from itertools import pairwise

import pytest
from django.test import RequestFactory

from apps.core.refusals import Conflict, Refusal
from apps.delivery.commands import reviews, submitted_branches, takeover, tasks
from apps.onboarding import adoption
from tests.fixtures.delivery import Work
from tests.support import shop
from tests.support.model import together
from tests.support.repos import commit, git, working_copy
from tests.support.shop import ADD_TEST, ASK, BLOCK, DONE, FIXED, NEW_TEST, NOTE, QUICK, write
from tests.support.waiting import drain, skip_timers


def poll():
    skip_timers()
    drain()


def fetch_command(work, site):
    return takeover.fetch_command(work.task, RequestFactory().get("/", HTTP_HOST=site.removeprefix("http://")))


def fetched(work, store, site, tmp_path):
    git(tmp_path, "clone", "-q", store, clone := tmp_path / "mine")
    subprocess.run(fetch_command(work, site), shell=True, cwd=clone, check=True)
    return clone


@pytest.mark.usefixtures("new_tests_checked")
def test_a_blocked_task_is_taken_over_fetched_finished_by_hand_and_handed_back(go_on, store, site, tmp_path, api):
    work = go_on([together(ADD_TEST, BLOCK)])
    assert api.post(f"/api/v1/tasks/{work.pk}/take-over/").status_code == 200
    drain()
    with pytest.raises(Conflict, match="Hand it back"):
        tasks.retry(work.owner, work.task)
    command, clone = fetch_command(work, site), fetched(work, store, site, tmp_path)
    assert (clone / "tests/test_many.py").exists() and git(store, "branch", "--list", "feature/*") == ""
    mine = commit(clone, FIXED)
    git(clone, "push", "-q", "origin", "HEAD")
    work.do(takeover.hand_back)
    assert subprocess.run(command, shell=True, cwd=clone, capture_output=True).returncode != 0
    assert work.round.new_tests_fail_on_base
    work.deliver()
    assert git(store, "rev-parse", "main") == mine


def test_a_rejected_secret_must_leave_the_history_and_an_amended_commit_is_taken_as_it_is(go_on, store, site, tmp_path):
    token = f"ghp_{secrets.token_hex(18)}"
    work = go_on([together(write("key.txt", token), write("NOTE", "x"), BLOCK)], test_command="")
    work.do(takeover.take_over)
    clone = fetched(work, store, site, tmp_path)
    commit(clone, {"key.txt": None})
    git(clone, "push", "-q", "origin", "HEAD")
    work.do(takeover.hand_back)
    assert work.failure[0] == "policy" and "earlier commit" in work.failure[1]
    git(clone, "reset", "--soft", "main")
    git(clone, "commit", "-qm", "Charge per parcel")
    git(clone, "push", "-qf", "origin", "HEAD")
    poll()
    work.deliver()
    assert token not in git(store, "log", "-p", "main")


def test_what_a_person_removes_by_amending_stays_removed(passed, without_suite, store, site, tmp_path):
    work = passed
    work.do(takeover.take_over)
    clone = fetched(work, store, site, tmp_path)
    git(clone, "rm", "-q", "tests/test_many.py")
    git(clone, "commit", "-q", "--amend", "--no-edit")
    git(clone, "push", "-q", "origin", "HEAD")
    work.do(takeover.hand_back)
    assert work.card("pr_open").payload["commit"] == git(clone, "rev-parse", "HEAD")


def test_handing_back_nothing_goes_on_from_where_it_was(passed):
    work = passed
    work.do(takeover.take_over)
    assert work.failure == ("policy", "owner took the task over.") and work.task.handed_commit
    work.do(takeover.hand_back)
    assert work.card("pr_open").attempt == 2


def test_a_waiting_task_that_is_handed_back_still_starts_from_its_prerequisites_merge(untested, start, store):
    first = untested
    second = start([ASK], title="Second", after=[first.pk])
    second.do(takeover.take_over)
    second.do(takeover.hand_back)
    first.deliver()
    assert second.task.change.base == git(store, "rev-parse", "main")


def test_a_branch_that_is_reset_to_the_target_is_not_merged(published, store):
    work = published
    git(store, "branch", "-f", work.task.change.branch, "main")
    poll()
    poll()
    assert "changed nothing" in work.failure[1]


class TestWorkingCopy:
    @pytest.fixture
    def store(self, tmp_path):
        return working_copy(tmp_path / "store", shop.FILES)

    def test_commits_in_it_do_not_end_a_take_over(self, start, store):
        work = start(NOTE, test_command="")
        work.approve("pr_open")
        work.do(takeover.take_over)
        git(store, "switch", "-q", work.task.change.branch)
        mine = commit(store, {"NOTE": "Mine."})
        poll()
        assert work.task.taken_over_by
        work.do(takeover.hand_back)
        assert work.card("git_merge").payload["commit"] == mine


def test_a_task_that_no_agent_began_gets_one_when_the_persons_commit_is_red(base_tested, start, store, scripts):
    work = start(QUICK, go=False)
    work.do(takeover.take_over)
    commit(store, NEW_TEST, branch=work.task.change.branch)
    work.do(takeover.hand_back)
    assert "490 != 1470" in scripts.seen("dev")[0].text and work.card("pr_open") and work.round.number == 2


def test_a_push_to_the_pull_request_withdraws_the_card_and_reruns_the_gates(published, store, scripts):
    work = published
    card, pushed = work.card("git_merge"), commit(store, {"NOTE": "mine"}, branch=work.task.change.branch)
    poll()
    card.refresh_from_db()
    assert card.status == "voided" and work.card("git_merge").payload["commit"] == pushed
    assert len(scripts.seen("qa")) == 2 and len(scripts.seen("dev")) == 3


def test_an_approval_does_not_merge_a_branch_that_has_moved_since(published, without_suite, store):
    work = published
    base, pushed = git(store, "rev-parse", "main"), commit(store, {"NOTE": "mine"}, branch=work.task.change.branch)
    work.approve("git_merge")
    assert git(store, "rev-parse", "main") == base and work.card("git_merge").payload["commit"] == pushed


def test_a_push_that_conflicts_with_newer_work_goes_to_the_agent(published, without_suite, store, scripts):
    work = published
    scripts.set(dev=[*NOTE, DONE, together(write("NOTE", "person\nagent\n"), DONE)])
    pushed = commit(store, {"NOTE": "person\n"}, branch=work.task.change.branch)
    work.do(reviews.request_changes, None, "Add a note.")
    assert "- NOTE" in scripts.seen("dev")[4].messages[-1]["content"]
    assert "markers are still" in scripts.seen("dev")[5].messages[-1]["content"]
    work.approve("git_merge")
    assert (git(store, "show", "main:NOTE"), git(store, "rev-parse", "main^")) == ("person\nagent", pushed)


def test_a_submitted_branch_waits_for_its_author_when_red_and_no_agent_touches_it(
    base_tested, owner, adopted, store, scripts
):
    scripts.set("Merge topic into main")
    commit(store, NEW_TEST, branch="topic")
    work = Work(owner, submitted_branches.submit(owner, adopted, " origin/topic "))
    drain()
    assert "Push a fix to topic" in work.failure[1]
    with pytest.raises(Conflict, match="already on its way"):
        submitted_branches.submit(owner, adopted, "topic")
    with pytest.raises(Conflict, match="no agent"):
        reviews.request_changes(owner, work.task, "Fix it.")
    fixed = commit(store, FIXED, branch="topic")
    poll()
    work.deliver()
    assert git(store, "rev-parse", "main") == fixed and not scripts.seen("dev", "Merge topic into main")


def test_tasks_go_to_the_projects_target_and_promoting_is_a_pull_request(start, store, owner, adopted, scripts):
    git(store, "branch", "dev", "main")
    with pytest.raises(Refusal, match="already has everything"):
        submitted_branches.promote(owner, adopted, "dev", "main")
    template = "feat: {title} {{x y}}\n\nTask {task} by {agent}"
    start(NOTE, target="dev", test_command="", commit_template=template).deliver()
    assert git(store, "log", "-1", "--format=%s", "dev") == f"feat: {shop.TITLE} {{{{x y}}}}"
    scripts.set("Promote dev to main")
    promotion = Work(owner, submitted_branches.promote(owner, adopted, "dev", "main"))
    drain()
    promotion.deliver()
    assert git(store, "rev-parse", "main") == git(store, "rev-parse", "dev")


def test_a_task_can_name_its_base_branch(api, adopted, store):
    git(store, "branch", "release/1", "main")
    url = f"/api/v1/projects/{adopted.pk}/tasks/"
    assert api.post(url, {"title": "x", "base_branch": "release/1"}).json()["target"] == "release/1"
    assert "no branch --all" in api.post(url, {"title": "x", "base_branch": "--all"}).json()["base_branch"][0]


def test_the_command_works_where_the_branch_is_already_checked_out(published, store, site, tmp_path, scripts):
    work = published
    scripts.set(dev=[together(write("LATER", "x"), BLOCK)])
    git(tmp_path, "clone", "-q", "-b", work.task.change.branch, store, clone := tmp_path / "mine")
    work.do(reviews.request_changes, None, "More, please.")
    work.do(takeover.take_over)
    git(clone, "ls-remote", fetch_command(work, site).split()[2].strip("'"))
    assert not work.task.handed_out
    subprocess.run(fetch_command(work, site), shell=True, cwd=clone, check=True)
    assert (clone / "LATER").exists() and work.task.handed_out


@pytest.mark.parametrize(
    ("default", "target", "steps"),
    [("main", "", ""), ("main", "dev", "dev qa main"), ("dev", "", "dev qa main"), ("dev", "main", "")],
)
def test_promotions_end_at_the_stable_branch_whichever_is_the_default(owner, adopted, store, default, target, steps):
    for name in ("dev", "qa"):
        git(store, "branch", name, "main")
    adopted.repository.default_branch = default
    adoption.configure(owner, adopted, target=target)
    assert submitted_branches.promotions(adopted) == list(pairwise(steps.split()))


def test_a_renamed_default_branch_is_followed_once_it_is_set_as_the_target(owner, adopted, store):
    git(store, "branch", "-m", "main", "trunk")
    adoption.configure(owner, adopted, target="trunk")
    adopted.repository.refresh_from_db()
    assert adopted.repository.default_branch == "trunk" and not submitted_branches.promotions(adopted)
