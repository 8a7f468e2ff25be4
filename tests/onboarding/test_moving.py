"""A repository moves, its target is renamed, or a branch is in the way, and unfinished work goes on."""

import pytest

from apps.delivery.batches import control
from apps.delivery.models import Batch
from apps.onboarding import adoption
from apps.repos.mirror import Mirror
from apps.repos.models import Repository
from tests.support import repos, shop
from tests.support.model import call, together
from tests.support.relay import Relay
from tests.support.repos import git
from tests.support.states import stored
from tests.support.switches import switch_off
from tests.support.waiting import drain

QUICK = [together(shop.write("page", "x"), shop.DONE)]


@pytest.fixture
def adopted(owner, store):
    return switch_off(adoption.adopt(owner, str(store), test_command=""))


@stored
def work(start):
    """A task whose `pr_open` card waits."""
    return start(QUICK)


@pytest.fixture
def patch(api, adopted):
    def send(**settings):
        answer = api.patch(f"/api/v1/projects/{adopted.pk}/", settings)
        drain()
        return answer

    return send


def test_a_task_that_a_move_blocked_goes_on_at_the_new_place(work, store, patch, tmp_path):
    moved = store.rename(tmp_path / "moved.git")
    work.approve("pr_open")
    assert "give its new address in the project's settings" in work.failure[1]
    repos.commit(moved, {"later": "1"})
    assert patch(repository=str(moved)).json()["repository"] == str(moved)
    work.deliver()
    assert git(moved, "show", "main:page") == "x"


def test_another_repository_is_refused_and_nothing_changes(store, patch, tmp_path):
    refused = patch(repository=str(repos.bare(tmp_path / "other.git", {"a": "1"})), name="Other")
    assert refused.status_code == 400 and "shares no commit" in refused.json()["repository"][0]
    assert "no commit yet" in patch(repository=str(repos.bare(tmp_path / "new.git", None))).json()["repository"][0]
    kept = Repository.objects.get()
    assert (kept.location, kept.project.name) == (str(store), "store")


def test_the_settings_page_moves_it_and_follows_its_default_branch(adopted, store, owner, client_of, tmp_path):
    git(moved := store.rename(tmp_path / "moved.git"), "branch", "-m", "main", "trunk")
    client, url = client_of(owner), f"/projects/{adopted.pk}/settings/"
    form = client.get(url).context["form"]
    client.post(url, {field.name: field.value() for field in form if field.value()} | {"repository": str(moved)})
    assert Repository.objects.values_list("location", "default_branch").get() == (str(moved), "trunk")


def test_tasks_follow_a_renamed_target_whether_blocked_or_waiting(work, start, store, patch):
    blocked, waiting = work, start([together(shop.write("b", "y"), shop.DONE)], title="Two")
    waiting.approve("pr_open")
    git(store, "branch", "-m", "main", "trunk")
    blocked.approve("pr_open")
    assert "no branch main" in blocked.failure[1]
    assert patch(target="trunk").status_code == 200
    assert waiting.card("git_merge").payload["target"] == "trunk"
    waiting.approve("git_merge")
    blocked.deliver()
    assert (git(store, "show", "trunk:page"), git(store, "show", "trunk:b")) == ("x", "y")


def test_a_task_keeps_a_target_that_is_still_there(start, store, patch):
    work = start([call("report_blocked", reason="That is all.")], go=False)
    git(store, "branch", "dev", "main")
    patch(target="dev")
    assert work.task.change.target == "main"


def test_a_batch_follows_a_renamed_target_and_gives_way_to_a_branch_named_brabo(start, adopted, owner, store, patch):
    git(store, "branch", "brabo", "main")
    work = start(QUICK, go=False)
    control.create(owner, adopted, [work.pk])
    drain()
    git(store, "branch", "-m", "main", "trunk")
    patch(target="trunk")
    batch = Batch.objects.get()
    assert batch.branch.startswith("brabo-batch-")
    type(work)(owner, batch.pull).approve("git_merge")
    assert work.task.status == "merged" and git(store, "show", "trunk:page") == "x"


def test_a_branch_named_feature_does_not_block_publishing(start, store):
    work = start(QUICK, go=False)
    git(store, "branch", "feature", "main")
    drain()
    assert work.card("pr_open").payload["branch"].startswith("feature-task-")
    work.deliver()


def test_a_branch_named_feature_that_is_made_while_the_card_waits_does_not_block_publishing(work, store):
    git(store, "branch", "feature", "main")
    work.approve("pr_open")
    assert work.card("pr_open").payload["branch"].startswith("feature-task-")
    work.deliver()


class TestOnAHost:
    @pytest.fixture
    def path(self, github):
        return github.new_repository(shop.FILES)

    @pytest.fixture
    def adopted(self, owner, project, github, path, hosted):
        hosted(github, path)
        adoption.configure(owner, project, test_command="")
        return switch_off(project)

    def test_neither_the_token_nor_a_pull_requests_number_follows_to_another_host(
        self, start, github, path, patch, tmp_path
    ):
        work = start(QUICK)
        work.approve("pr_open")
        git(tmp_path, "clone", "--bare", str(github.folder(path)), "elsewhere.git")
        with Relay(tmp_path) as relay:
            moved = patch(repository=f"git://localhost:{relay.server_address[1]}/elsewhere.git").json()
            assert (moved["host"], moved["web_url"], work.task.change.url) == (None, "", "")
            assert not Mirror(work.task.project_id).source.config
            github.seen.clear()
            work.deliver()
        assert git(tmp_path / "elsewhere.git", "show", "main:page") == "x" and not github.seen
