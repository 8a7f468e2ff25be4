"""Several approved merges at once. The cost of a wait is counted in runs of the suite."""

import socket

import pytest

from apps.accounts.models import MemberRole
from apps.actions import decisions
from apps.actions.models import Action
from apps.analysis.migration_numbers import duplicates
from apps.core import leases
from apps.core.refusals import Forbidden
from apps.delivery.checks import suites
from apps.delivery.commands import tasks
from apps.delivery.events import SentBack
from apps.delivery.models import MergeEntry, Suite, Task
from apps.delivery.models.checks import CheckSettings
from apps.delivery.state import project_settings, waiting
from apps.delivery.web import merge_approvals
from apps.environments import configuring
from apps.repos.mirror import Mirror
from apps.repos.models import Repository
from tests.support import shop
from tests.support.merges import CHECK, cards, open_pulls, statuses
from tests.support.model import together
from tests.support.repos import commit, git, working_copy
from tests.support.states import stored
from tests.support.waiting import drain, skip_timers


def pages(count):
    return [{f"page-{number}": "x"} for number in range(count)]


def files(store, revision="main"):
    return set(git(store, "ls-tree", "--name-only", revision).split())


def reason(task):
    return Task.objects.get(pk=task.pk).failure_reason


@pytest.fixture
def queue(owner, adopted, store):
    """Opens pull requests, moves the target so that none is a fast-forward, and approves them all."""
    git(store, "config", "core.logAllRefUpdates", "true")

    def approve_all(*changes, target=None, go=True):
        made = open_pulls(adopted, store, *changes)
        commit(store, target or {"NEWS": "x"})
        merge_approvals.approve(owner, cards())
        if go:
            drain()
        return made

    return approve_all


@stored
def approved(queue):
    """Two such merges, which the queue has yet to look at."""
    return queue(*pages(2), go=False)


def moves(store):
    """Every commit that the queue has put the target on."""
    return git(store, "reflog", "--format=%H", "main").split()[:-1]


def green_trees():
    return {Mirror.of(one.project_id).tree(one.commit) for one in Suite.objects.filter(outcome="passed")}


def every_move_was_tested(store):
    return {git(store, "rev-parse", f"{move}^{{tree}}") for move in moves(store)} <= green_trees()


def test_the_wait_for_integration_does_not_grow_with_the_queue(queue, store):
    count = 5
    made = queue(*pages(count))
    assert statuses(made) == ["merged"] * count and files(store) > {f"page-{number}" for number in range(count)}
    assert Suite.objects.count() == len(moves(store)) == 1 and every_move_was_tested(store)
    assert all(entry.approved_at == entry.action.decided_at < entry.merged_at for entry in MergeEntry.objects.all())


def test_a_red_group_is_bisected_and_the_others_merge(queue, store):
    changes = pages(8)
    changes[5] = {"BAD": "x"}
    made = queue(*changes)
    assert statuses(made) == ["merged"] * 5 + ["blocked"] + ["merged"] * 2
    assert "pass on main, and fail once this is merged" in reason(made[5])
    # The group, the target, three halvings, and those behind the red one.
    assert Suite.objects.count() == 6 and every_move_was_tested(store) and "BAD" not in files(store)


def test_a_red_target_is_never_bisected_and_each_is_asked_about_again(queue, owner):
    made = queue(*pages(4), target={"BAD": "x"})
    assert Suite.objects.count() == 2 and statuses(made) == ["ready_to_merge"] * 4
    assert ["fail without this change" in card.policy_reason for card in Action.objects.pending()] == [True] * 4
    merge_approvals.approve(owner, cards())
    drain()
    assert statuses(made) == ["merged"] * 4 and Suite.objects.count() == 2


def test_what_is_left_after_a_withdrawal_is_tested_again(queue, owner, store, monkeypatch):
    with monkeypatch.context() as no_free_thread:
        no_free_thread.delitem(leases.KINDS, suites.JOB)
        gives, needs, other = queue({"GIVES": "x"}, {"NEEDS": "x"}, {"page": "x"})
    assert "with 2 others" in waiting.reasons([needs])[needs.pk]
    tasks.cancel(owner, gives)
    drain()
    assert statuses([gives, needs, other]) == ["cancelled", "blocked", "merged"] and every_move_was_tested(store)


def test_a_conflict_counts_only_once_the_other_side_has_landed(queue):
    made = queue({"BAD": "x", "same": "1"}, {"same": "2"}, {"same": "3"}, {"page": "x"})
    assert statuses(made) == ["blocked", "merged", "blocked", "merged"]
    assert "conflicts with main in same" in reason(made[2])


def test_of_two_that_conflict_the_one_approved_first_lands(owner, adopted, store):
    made = open_pulls(adopted, store, {"same": "1"}, {"same": "2"}, command="")
    for card in reversed(cards()):
        merge_approvals.approve(owner, [card])
    drain()
    assert statuses(made) == ["blocked", "merged"]


class TestARepair:
    """Its own check is red on the target, and is all that its evidence ran."""

    @pytest.fixture(autouse=True)
    def tested(self, owner, adopted):
        project_settings.configure(owner, adopted, test_command=CHECK)

    def repairs(self, task, check):
        Task.objects.filter(pk=task.pk).update(role="dev", test_command=check, must_pass=True)

    def objection(self, task):
        return task.session.events.get(type=SentBack.type).payload.objection

    def test_its_check_must_pass_and_does_not_make_the_target_count_as_red(self, queue):
        made = queue({"INDEX": "x"}, {"BAD": "x"}, {"page": "x"}, go=False)
        self.repairs(made[0], "test -e INDEX")
        self.repairs(made[2], "test -e page -a ! -e NEWS")
        drain()
        assert statuses(made) == ["merged", "blocked", "in_progress"] and not cards()
        assert self.objection(made[2]).endswith("fail once this is merged into main.")

    def test_it_meets_the_projects_tests_even_as_a_fast_forward(self, owner, adopted, store):
        [repair] = open_pulls(adopted, store, {"INDEX": "x", "BAD": "x"})
        self.repairs(repair, "test -e INDEX")
        merge_approvals.approve(owner, cards())
        drain()
        assert self.objection(repair) == "The tests fail once this is merged into main." and "BAD" not in files(store)


def test_a_set_up_that_waits_for_a_host_is_said_and_is_not_red(approved, owner, adopted, internet):
    configuring.configure(owner, adopted, set_up_command="curl -fsS -m 20 http://packages.test/")
    made = approved
    drain()
    assert ["reach packages.test" in said for said in waiting.reasons(made).values()] == [True, True]
    assert [(suite.outcome, suite.first_output) for suite in Suite.objects.all()] == [("", None)]
    decisions.decide(owner, Action.objects.pending().get(kind="network_access"), approve=True, answer=["once"])
    drain()
    assert statuses(made) == ["merged"] * 2 and not Suite.objects.get().flaky


def test_a_duplicate_migration_number_is_named_and_sent_back(start, store, scripts):
    add = shop.write("store/migrations/0004_parcels.py", "x = 1\n")
    renumber = shop.terminal("mv store/migrations/0004_parcels.py store/migrations/0005_parcels.py")
    work = start([together(add, shop.DONE), together(renumber, shop.DONE)], test_command="")
    work.approve("pr_open")
    commit(store, {"store/migrations/0004_rates.py": "y = 1\n"})
    work.approve("git_merge")
    assert "0004_parcels.py has the same number as store/migrations/0004_rates.py" in scripts.seen("dev")[1].text
    work.approve("git_merge")
    assert files(store, "main:store/migrations") == {"0004_rates.py", "0005_parcels.py"}


@pytest.mark.parametrize(
    ("earlier", "added", "clash"),
    [
        ("a/migrations/0004_x.py", ["a/migrations/0004_2fa.py"], True),
        ("db/migration/V4__x.sql", ["db/migration/V004__y.sql"], True),
        ("db/migrate/20300101120000_x.rb", ["db/migrate/20300101120000_y.rb"], True),
        ("migrations/004_x/up.sql", ["migrations/004_y/up.sql", "migrations/004_y/down.sql"], True),
        ("a/migrations/0004_x.py", ["b/migrations/0004_y.py"], False),
        ("migrations/mysql/004_x.sql", ["migrations/postgres/004_y.sql"], False),
        ("migrations/004_x.up.sql", ["migrations/004_x.down.sql"], False),
        ("db/migration/V4.1__x.sql", ["db/migration/V4.2__y.sql"], False),
        ("migrations/2030_01_01_000000_x.php", ["migrations/2030_01_01_000001_y.php"], False),
        ("migrations/20300101_x.sql", ["migrations/20300101_y.sql"], False),
        ("migrations/0001_initial.py", ["migrations/0001_squashed_0004_x.py"], False),
        ("migrations/0004_x.py", ["migrations/0004_y.py", "migrations/0005_merge_20300101_1200.py"], False),
        ("docs/004_x.md", ["docs/004_y.md"], False),
    ],
)
def test_which_migrations_share_a_number(earlier, added, clash):
    assert len(duplicates(added, [earlier, *added])) == clash


def test_an_outage_of_git_waits_and_then_goes_on(approved, store):
    made = approved
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        Repository.objects.update(location=f"http://127.0.0.1:{closed.getsockname()[1]}/store.git")
        drain()
    assert all("Waiting for the git host" in said for said in waiting.reasons(made).values())
    Repository.objects.update(location=str(store))
    skip_timers()
    drain()
    assert statuses(made) == ["merged"] * 2


class TestWorkingCopy:
    @pytest.fixture
    def store(self, tmp_path):
        return working_copy(tmp_path / "store", shop.FILES)

    def test_one_that_collides_with_uncommitted_work_does_not_hold_its_group(self, queue, store):
        made = queue(*pages(3), go=False)
        (store / "page-0").write_text("mine")
        drain()
        assert statuses(made) == ["ready_to_merge", "merged", "merged"] and (store / "page-0").read_text() == "mine"


class TestOnAHost:
    def test_each_state_between_two_merges_is_green(self, owner, project, github, hosted, settings):
        settings.BRABO_POOLS = {**settings.BRABO_POOLS, "suites": 3}
        hosted(github, path := github.new_repository(shop.FILES))
        made = open_pulls(project, github.remote(path), {"NEEDS": "x"}, {"GIVES": "x"}, {"page": "x"}, {"more": "x"})
        github.push(path, "main", {"NEWS": "x\n"})
        merge_approvals.approve(owner, cards())
        drain()
        assert statuses(made) == ["blocked", "merged", "merged", "merged"]
        states = git(github.folder(path), "log", "--first-parent", "-3", "--format=%T", "main").split()
        assert set(states) <= green_trees()


class TestInBulk:
    @stored
    def made(self, adopted, store):
        return open_pulls(adopted, store, *pages(3), command="")

    def test_the_api_approves_all_that_still_wait(self, made, api, owner, member):
        first, *others = chosen = cards()
        with pytest.raises(Forbidden):
            merge_approvals.approve(member(MemberRole.DEVELOPER), chosen)
        unknown = api.post("/api/v1/merges/approve/", {"actions": [*chosen, 10**9]})
        assert (
            unknown.status_code == 400 and "Nothing was approved" in unknown.json()["actions"][0] and cards() == chosen
        )
        decisions.decide(owner, Action.objects.get(pk=first), approve=False)
        answer = api.post("/api/v1/merges/approve/", {"actions": chosen}).json()
        assert answer["approved"] == others and "already denied" in answer["refused"][str(first)]
        drain()
        assert statuses(made) == ["blocked", "merged", "merged"]

    def test_the_inbox_approves_only_those_that_were_ticked(self, made, client, owner):
        client.force_login(owner)
        made[0].change.rounds.update(warnings=["A test was deleted."])
        assert "3 merges wait" in client.get("/inbox/").text
        assert client.get("/inbox/merges/").text.count(" checked") == 2
        first, *others = cards()
        assert "2 merges approved" in client.post("/inbox/merges/", {"actions": others}, follow=True).text
        assert cards() == [first]


def test_a_service_that_waits_for_a_host_is_not_red(approved, owner, adopted, internet):
    command = 'curl -fsS -m 20 http://packages.test/ && python3 -m http.server "$PORT" -b 127.0.0.1'
    configuring.configure(owner, adopted, services=[{"name": "mail", "command": command, "port": 8111}])
    drain()
    assert [(suite.outcome, suite.first_output) for suite in Suite.objects.all()] == [("", None)]
    decisions.decide(owner, Action.objects.pending().get(kind="network_access"), approve=True, answer=["once"])
    drain()
    assert statuses(approved) == ["merged"] * 2


def test_changes_that_break_a_required_command_only_together_do_not_both_land(approved, store):
    CheckSettings.objects.update(required_commands=["! { test -e page-0 && test -e page-1; }"])
    drain()
    assert statuses(approved) == ["merged", "blocked"] and "page-1" not in files(store)
