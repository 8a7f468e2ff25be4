"""What follows a merge: the branch goes, unless it is needed, and a follow-up knows what was done and left."""

from apps.core import schedule
from apps.delivery.commands import reviews, tasks
from apps.delivery.models import Task
from apps.delivery.state import job_names, project_settings
from tests.support import repos
from tests.support.model import call
from tests.support.shop import ASK
from tests.support.waiting import drain


def branches(store):
    return repos.git(store, "branch", "--format=%(refname:short)").split()


def test_a_follow_up_is_given_the_merged_work_and_what_was_left(
    passed, without_suite, scripts, api, store, client_of, owner
):
    url = f"/api/v1/tasks/{passed.pk}/follow-up/"
    assert api.post(url, {"title": "Next"}).status_code == 409
    done = call("report_done", summary="Nothing else.", noticed="RATE is hard-coded.")
    scripts.set(dev=[done], qa=[call("emit_qa_verdict", verdict="approved", summary="Fine.", noticed=["No <b>docs."])])
    passed.do(reviews.request_changes, None, "Anything else?")
    passed.deliver()
    assert branches(store) == ["main"] and passed.task.change.branch_deleted
    page = client_of(owner).get(passed.task.get_absolute_url()).text
    assert "RATE is hard-coded." in page and "No &lt;b&gt;docs." in page and "branch was deleted" in page

    scripts.set("Move the rate", [ASK])
    assert api.post(url, {"title": "Move the rate"}).json()["follows"] == passed.pk
    drain()
    brief = scripts.seen("dev", "Move the rate")[0].text
    for known in ("- dev: RATE is hard-coded.", "- qa: No <b>docs.", "+    return RATE * parcels"):
        assert known in brief


def test_a_branch_stays_while_it_is_wanted_or_has_moved(published, owner, adopted, store):
    change = published.task.change
    project_settings.configure(owner, adopted, delete_branches=False)
    published.approve("git_merge")
    assert change.branch in branches(store)
    project_settings.configure(owner, adopted, delete_branches=True)

    def why_kept():
        schedule.start(job_names.DELETE_BRANCH, published.pk, None)
        drain()
        assert change.branch in branches(store) and not published.task.change.branch_deleted
        return published.task.change.branch_kept

    stacked = tasks.create(owner, adopted, "Stacked", base_branch=change.branch)
    Task.objects.filter(pk=stacked.pk).update(held_for="later")
    assert why_kept() == f"Task {stacked.pk} still uses it."
    tasks.cancel(owner, stacked)
    later = repos.git(store, "commit-tree", f"{change.published}^{{tree}}", "-p", change.published, "-m", "More")
    repos.git(store, "branch", "-f", change.branch, later)
    assert "has moved" in why_kept()
    repos.git(store, "branch", "-f", change.branch, change.published)
    repos.git(store, "worktree", "add", "-q", str(store.parent / "copy"), change.branch)
    assert "checked out in" in why_kept()
    Task.objects.filter(pk=published.pk).update(role="")  # As a person's own branch.
    repos.git(store, "worktree", "remove", str(store.parent / "copy"))
    why_kept()
