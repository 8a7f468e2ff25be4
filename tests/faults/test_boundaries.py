"""Every action kind takes effect once, wherever the worker stops between storing the intent and recording the end."""

from collections import Counter

import pytest

from apps.actions import decisions
from apps.actions.models import Action
from apps.actions.proposals import KINDS
from apps.autofix.models import Mark
from apps.core.leases import Wait
from apps.delivery.batches import control as batches
from apps.delivery.commands import reviews
from apps.delivery.models import DeliverySettings, Task
from apps.delivery.state import project_settings
from apps.insights import analyses, patches
from apps.insights.models import Version
from apps.llm.models import Budget, Meter
from apps.onboarding import adoption
from apps.planning import briefs, curation
from apps.planning.models import Architecture, Plan
from apps.projects.models import Project
from apps.sandbox.egress import cards
from apps.sandbox.egress.destinations import Destination
from apps.sandbox.models import Host
from tests.autofix.conftest import FILES, GIVE_UP, NEW_PAGE, Manual
from tests.faults.stops import Death, Stops
from tests.onboarding.conftest import Wizard
from tests.onboarding.test_fixing import QUICK, Red, after_a_trial
from tests.support import acp, insights, mcp, plans, repos, shop
from tests.support.model import call, together
from tests.support.waiting import drain

stopping = pytest.mark.stopping
BLOCK = call("report_blocked", reason="That is all.")
ASK = call("ask_person", questions=[{"question": "Euros or dollars?", "recommended": "Euros"}])


@pytest.fixture(autouse=True)
def stops(request, monkeypatch):
    marker = request.node.get_closest_marker("stopping")
    made = Stops(marker.args if marker else (), monkeypatch)
    yield made
    assert not made.left, "these stops were never reached"


def test_every_kind_has_a_case():
    marks = [mark for test in globals().values() for mark in getattr(test, "pytestmark", ()) if mark.name == "stopping"]
    covered = {kind for mark in marks for kind in mark.args} | {"network_access"}
    assert {name for name, kind in KINDS.items() if kind.__module__.startswith("apps.")} == covered


def statuses(kind):
    return list(Action.objects.filter(kind=kind).order_by("pk").values_list("status", flat=True))


def keep_reflog(origin):
    repos.git(origin, "config", "core.logAllRefUpdates", "always")


def moves(origin, branch):
    return len(repos.git(origin, "reflog", "show", f"refs/heads/{branch}").splitlines())


def accepted_writes(host, ending):
    return sum(one.method != "GET" and one.path.endswith(ending) for one in host.seen)


@stopping("terminal", "write_file")
def test_a_command_or_an_edit_is_never_made_twice_and_the_model_is_told(start, scripts):
    commands = [shop.terminal(f"echo {word} >> log") for word in ("stopped-before", "stopped-after")]
    edits = [call("edit_file", path="README.md", old_text="Store", new_text=f"Store {word}") for word in ("A", "B")]
    start([together(*commands, *edits, shop.terminal("cat log README.md")), BLOCK])
    *interrupted, found = scripts.seen("dev")[-1].results
    assert ["not run again" in result for result in interrupted] == [True] * 4
    assert found.split("\n")[:2] == ["stopped-after", "# Store B"]
    assert (statuses("terminal"), statuses("write_file")) == (["failed", "failed", "executed"], ["failed", "failed"])


@stopping("worker_tool")
def test_an_outside_agents_call_is_never_made_twice_and_it_is_told(start, scripts):
    start([*(call("weather", city=city) for city in "ABC"), BLOCK], **acp.SETTINGS)
    assert scripts.seen("dev")[-1].text.count("not run again") == 3 and statuses("worker_tool") == ["failed"] * 2


@stopping("mcp_remote_call", "mcp_sandbox_call")
def test_a_servers_tool_is_never_called_twice_and_the_model_is_told(start, scripts, owner, adopted, tracker):
    mcp.add_remote(owner, adopted)
    mcp.add_command(owner, adopted)
    calls = [call(f"{server}__note", text=word) for server in ("tracker", "local") for word in ("before", "after")]
    start([together(*calls, shop.terminal("cat notes.txt")), BLOCK], permissions={"allow": ["Mcp(tracker:note)"]})
    *interrupted, found = scripts.seen("dev")[-1].results
    assert ["not run again" in result for result in interrupted] == [True] * 4
    assert tracker.calls == [("note", {"text": "after"})] and found.startswith("after\n[Exit 0]")
    assert statuses("mcp_remote_call") == statuses("mcp_sandbox_call") == ["failed", "failed"]


@stopping("edit_files")
def test_several_edits_are_never_made_twice(start, scripts):
    edits = [[{"path": "README.md", "old_text": "Store", "new_text": f"Store {word}"}] for word in ("A", "B")]
    start([together(*(call("edit_files", edits=each) for each in edits), shop.terminal("cat README.md")), BLOCK])
    *interrupted, found = scripts.seen("dev")[-1].results
    assert ["not run again" in result for result in interrupted] == [True] * 2
    assert found.startswith("# Store B\n") and statuses("edit_files") == ["failed", "failed"]


@stopping("question", "spend")
def test_an_answer_reaches_the_agent_once_and_a_budget_is_raised_once(start, scripts, workspace):
    Budget.objects.create(workspace=workspace, task=0)
    work = start([ASK, BLOCK])
    card = work.card("spend")
    work.approve("spend")
    assert Meter.objects.get(key=card.subject).raised == card.payload["amount"]
    work.do(decisions.decide, work.card("question"), approve=True, answer=["Pesos"])
    [_, last] = scripts.seen("dev")
    assert last.results == ["Euros or dollars?\n→ Pesos"] and last.text.count("The person answers") == 1
    assert statuses("question") == statuses("spend") == ["executed"]


@stopping("plan")
def test_a_plan_is_frozen_and_told_once(start, scripts):
    work = start([call("propose_plan", plan="Multiply."), BLOCK], plan_first=True, test_command="")
    work.approve("plan")
    assert work.task.approved_plan == "Multiply." and statuses("plan") == ["executed"]
    assert scripts.seen("dev")[-1].text.count("approved your plan") == 1


def test_a_host_is_allowed_in_the_decisions_own_transaction(lease, project, owner, monkeypatch):
    """So `network_access` has no intent to stop after, and what can stop is the request that decides it."""

    def die(*unused):
        raise Death

    card = cards.ask(lease, project.pk, Destination("packages.test", 443), "make")
    with monkeypatch.context() as patched, pytest.raises(Death):
        patched.setattr(decisions, "record", die)
        decisions.decide(owner, card, approve=True)
    with pytest.raises(Wait):
        cards.await_answers(lease)
    assert (statuses("network_access"), Host.objects.count()) == (["pending"], 0)
    decisions.decide(owner, card, approve=True)
    assert (statuses("network_access"), Host.objects.get().effect) == (["executed"], "allowed")


@stopping("pr_open", "git_push", "git_merge")
class TestDelivery:
    @pytest.fixture(params=["local", *(pytest.param(kind, marks=pytest.mark.slow) for kind in ("github", "gitlab"))])
    def host(self, request):
        return None if request.param == "local" else request.getfixturevalue(request.param)

    @pytest.fixture
    def store(self, host, store):
        return host.folder(host.new_repository({"README.md": "# Store\n"})) if host else store

    @pytest.fixture
    def adopted(self, owner, host, store):
        keep_reflog(store)
        if not host:
            return adoption.adopt(owner, str(store), test_command="")
        [path] = host.repositories
        return adoption.adopt(owner, f"{host.url}/{path}", host=host.kind, token=host.token, test_command="")

    def test_a_change_is_pushed_opened_and_merged_once(self, start, host, store, stops):
        work = start([together(shop.write(name, "x\n"), shop.DONE) for name in ("first", "second")])
        work.approve("pr_open")
        work.do(reviews.request_changes, work.task, "Add the second.", [])
        pushes = moves(store, work.task.change.branch)
        work.approve("git_merge")
        assert work.task.status == "merged" and work.task.change.branch_deleted and len(stops.writes) >= 3
        assert (pushes, moves(store, "main")) == (2, 1)
        assert {"first", "second"} <= set(repos.git(store, "ls-tree", "--name-only", "main").split())
        assert statuses("pr_open") == statuses("git_push") == ["executed"]
        assert statuses("git_merge") == ["voided", "executed"]
        assert len(work.events("published")) == 2 and [one.by_brabo for one in work.events("merged")] == [True]
        if host:
            opened = accepted_writes(host, "/pulls") + accepted_writes(host, "/merge_requests")
            assert (opened, accepted_writes(host, "/merge")) == (1, 1)


@stopping("batch_push", "batch_merge")
def test_a_task_goes_into_its_batch_once(start, owner, adopted, scripts, store):
    keep_reflog(store)
    project_settings.configure(owner, adopted, test_command="")
    works = [start([together(shop.write("page", "x\n"), shop.DONE)], go=False), start([ASK], title="Waits", go=False)]
    batch = batches.create(owner, adopted, [work.pk for work in works], "Pages")
    drain()
    task = works[0].task
    assert task.status == "in_batch" and statuses("batch_push") == statuses("batch_merge") == ["executed"]
    assert (moves(store, task.change.branch), moves(store, batch.branch)) == (1, 2)
    assert len(works[0].events("merged")) == 1


def assert_set_up_once(wizard, origin):
    assert {status for _, status in wizard.states()} == {"executed"}, wizard.states()
    assert wizard.draft.session.events.filter(type="set_up_step_done").count() == len(wizard.states())
    assert repos.git(origin, "branch", "--format=%(refname:short)").split() == ["dev", "main", "qa"]
    assert repos.git(origin, "rev-list", "--count", "--all") == "2"
    assert project_settings.target_of(Project.objects.get()) == "dev"


@stopping("create_local_repository", "start_history", "add_files", "create_branch", "set_target")
def test_a_repository_on_this_machine_is_set_up_once(owner, tmp_path):
    wizard = Wizard(owner).start(mode="create").send(host="local").send(folder=tmp_path / "shop", shape="folder")
    assert_set_up_once(wizard.team().approve(), tmp_path / "shop")
    assert repos.git(tmp_path / "shop", "status", "--porcelain") == ""
    assert repos.git(tmp_path / "shop", "for-each-ref", "refs/brabo") == ""


@pytest.mark.parametrize("kind", ["github", pytest.param("gitlab", marks=pytest.mark.slow)])
@stopping("create_repository", "protect_branch")
def test_a_repository_on_a_host_is_set_up_once(owner, request, kind):
    host = request.getfixturevalue(kind)
    wizard = Wizard(owner).start(mode="create").connect(host).send(owner=host.login, repository_name="shop")
    assert_set_up_once(wizard.team().approve(), host.folder("bot/shop"))
    assert sorted(host.repo("bot/shop").rules) == ["dev", "main", "qa"]
    assert accepted_writes(host, "/repos") + accepted_writes(host, "/projects") == 1


@stopping("confirm_architecture", "parallelize")
class TestPlanning:
    @pytest.fixture
    def adopted(self, owner, tmp_path):
        return adoption.adopt(owner, str(repos.bare(tmp_path / "new.git", {"README.md": "# New\n"})))

    def test_a_map_is_confirmed_and_a_plan_is_made_once(self, submit):
        mapped = together(plans.MODULES, plans.ASSIGN, call("record_stack", stack="Python"))
        wide = plans.plan(3, [{"module": "api", "agents": 2}, {"module": "web"}])
        idea = submit(architect=[mapped, call("confirm_architecture"), plans.OVER], dev_lead=[wide, plans.OVER])
        idea.do(briefs.mark_ready, idea.brief)
        idea.do(curation.promote, idea.project, [1, 2])
        digest = idea.card("confirm_architecture").digest
        idea.decide("confirm_architecture")
        idea.decide("parallelize")
        assert Architecture.of(idea.project.pk).confirmed == digest
        assert (DeliverySettings.of(idea.project.pk).max_parallel, Plan.objects.count()) == (3, 1)
        assert set(Counter(Task.objects.values_list("title", flat=True)).values()) == {1}
        assert statuses("confirm_architecture") == statuses("parallelize") == ["executed"]


@stopping("accept_history", "autofix_problem")
def test_a_history_is_accepted_and_a_problem_becomes_one_task(owner, tmp_path, scripts):
    manual = Manual(owner, adoption.adopt(owner, str(repos.working_copy(tmp_path / "manual", FILES))), scripts)
    manual.run()
    manual.git("commit", "-q", "--amend", "-m", "Start again")
    manual.run()
    manual.decide(True)
    assert Mark.objects.get().commit == manual.git("rev-parse", "main")
    manual.commit(NEW_PAGE)
    manual.agent(GIVE_UP)
    manual.run()
    scripts.set("Resolve the failing check", [ASK])
    manual.decide(True)
    assert Task.objects.filter(title__startswith="Resolve").count() == 1
    assert statuses("accept_history") == statuses("autofix_problem") == ["executed"]


@stopping("change_environment")
def test_an_environment_is_changed_once(owner, api, model, tmp_path):
    red = Red(owner, api, model, after_a_trial(owner, api, tmp_path, "false"))
    red.fix(*QUICK)
    red.decide()
    assert red.standing == ("passed", "applied") and statuses("change_environment") == ["executed"]
    assert red.project.sessions.get(kind="standing").events.filter(type="environment_changed").count() == 1


@stopping("patch_instructions")
def test_instructions_get_one_new_version(reviewed, owner):
    analysis = analyses.analyse(owner, reviewed.finished())
    drain()
    patches.accept(owner, analysis.hypotheses.get())
    drain()
    decisions.decide(owner, Action.objects.pending().get(), approve=True)
    drain()
    assert (Version.objects.get().text, statuses("patch_instructions")) == (insights.RULE, ["executed"])
