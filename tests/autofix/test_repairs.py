from apps.actions import policies
from apps.actions.models import Action
from apps.autofix import reports
from apps.delivery.batches import control
from apps.delivery.models import Suite, Task
from apps.llm.models import Assignment
from apps.sandbox import availability
from tests.autofix.conftest import CHECK, DONE, GIVE_UP, INDEX_IT, NEW_PAGE, TITLE, Manual
from tests.support import repos, shop
from tests.support.model import Reply, together
from tests.support.states import stored


@stored
def given_up(owner, green, found_red, scripts):
    """The report of a run whose agent found no mechanical fix."""
    return Manual(owner, green, scripts).repair(GIVE_UP)


@stored
def key_rejected(owner, green, found_red, scripts):
    """The report of a run whose model refused the key."""
    return Manual(owner, green, scripts).repair(Reply(status=401, text="Incorrect API key provided."))


def test_a_green_check_runs_afresh_each_time_on_committed_code_with_no_model_call(manual):
    repos.write(manual.path, NEW_PAGE)
    first, second = manual.run(), manual.run(protect=["known_gaps"])
    assert (first.outcome, first.agent_ran, first.branch, first.cost) == ("clean", False, None, None)
    assert first.check_before.output != second.check_before.output and Suite.objects.count() == 2
    assert not manual.scripts.requests and not Task.objects.exists()
    assert [entry.subject for entry in second.guard if entry.verdict == "warn"] == ["Protect known_gaps"]


def test_a_mechanical_fix_becomes_one_pull_request_that_a_person_merges(manual):
    manual.commit(NEW_PAGE)
    before = manual.git("rev-parse", "main")
    repos.write(manual.path, {"docs/start.md": "Unsaved thoughts\n", "scratch.txt": "mine"})
    status = manual.git("status", "--porcelain")
    manual.agent(together(INDEX_IT, shop.terminal("git add -A")), DONE)

    report = manual.run()
    assert (report.outcome, report.agent_ran, manual.inbox) == ("fixed", True, ["git_merge"])
    assert (report.check_before.result, report.check_after.result) == ("failed", "passed")
    assert (report.commit_before, report.commit_after) == (before, manual.git("rev-parse", report.branch))
    assert manual.git("diff", "--name-only", "main", report.branch) == "INDEX"
    assert (manual.git("rev-parse", "main"), manual.git("status", "--porcelain")) == (before, status)
    assert (report.agent.cause, report.agent.account) == (
        "A page was added without its line in INDEX.",
        "Listed the new page.",
    )
    assert (report.invoked_by, report.model) == ("owner", "openai:scripted")
    assert set(report.versions) == {"brabo", "python", "git"}
    assert report.protected == ["known-gaps", "/tools/index.sh"]
    assert report.criteria and all(one in manual.scripts.seen("qa", TITLE)[0].text for one in report.criteria)
    assert [entry.subject for entry in report.guard if entry.verdict == "deny"] == ["Run git add -A"]
    assert "docs/usage.md is not in INDEX" in manual.requests[0].text
    assert "add each file by its name" in manual.requests[1].results[-1]

    calls = len(manual.scripts.requests)
    manual.commit({"README": "Unrelated\n"})
    again = manual.run()
    assert (again.outcome, again.branch, again.same_as, again.agent_ran) == ("fixed", report.branch, report.id, False)
    assert "which this run protects" in manual.run(protect=["INDEX"]).reason
    manual.commit({"docs/more.md": "More\n"})
    worse = manual.run()
    assert (worse.outcome, worse.check_after.result) == ("queued", "failed") and "#1 is open" in worse.reason
    assert (len(manual.scripts.requests), Task.objects.count(), manual.inbox) == (calls, 1, ["git_merge"])

    manual.commit({"docs/more.md": None})
    manual.decide(True)
    assert manual.run().outcome == "clean"
    assert reports.of(manual.project.autofix_runs.first()) == report


def test_a_fix_that_loosens_the_check_is_refused_and_queued_once(red):
    refs = red.git("for-each-ref")
    report = red.repair(shop.terminal("echo docs/usage.md > known-gaps; echo 'exit 0' > tools/index.sh"), DONE)
    assert (report.outcome, report.branch, red.inbox) == ("queued", None, ["autofix_problem"])
    assert red.git("for-each-ref") == refs and not red.scripts.seen("qa", TITLE)
    problem = Action.objects.get(pk=report.decision).proposal
    assert problem.refused == ["known-gaps", "tools/index.sh"] and "+docs/usage.md" in problem.patch
    assert problem.recommendation.startswith("Leave known-gaps, tools/index.sh unchanged")

    calls = len(red.requests)
    red.commit({"README": "Unrelated\n"})
    again = red.run()
    assert (again.outcome, again.decision, again.agent_ran) == ("queued", report.decision, False)
    red.decide(False)
    assert "to leave that problem" in red.run().reason
    assert (len(red.requests), red.inbox) == (calls, [])


def test_a_problem_is_replaced_when_the_check_fails_differently_and_withdrawn_when_it_passes(red, given_up):
    red.commit({"docs/more.md": "More\n"})
    second = red.run()
    assert second.agent_ran and second.decision != given_up.decision and red.inbox == ["autofix_problem"]
    red.commit({"docs/more.md": None, "docs/usage.md": None})
    assert (red.run().outcome, red.inbox) == ("clean", [])


def test_an_approved_recommendation_becomes_an_ordinary_task_that_may_change_the_check(red, given_up):
    assert given_up.agent.recommendation == "List it in known-gaps."
    red.scripts.set("Resolve the failing check", [together(shop.write("known-gaps", "docs/usage.md\n"), shop.DONE)])
    red.decide(True)
    task = Task.objects.unfinished().get()
    assert (task.role, task.description, red.inbox) == ("dev", "List it in known-gaps.", ["pr_open"])
    assert task.change.latest_round.tests.command == CHECK
    report = red.run()
    assert (report.outcome, report.task, report.agent_ran) == ("queued", task.pk, False)


def test_doing_nothing_and_saying_nothing_is_a_failure(red):
    report = red.repair(Reply(text=" "), Reply(text="Hm."))
    assert (report.outcome, report.failure.origin, red.inbox) == ("queued", "model", ["blocked task"])
    calls = len(red.requests)
    assert (red.run().task, len(red.requests), red.inbox) == (report.task, calls, ["blocked task"])


def test_work_that_leaves_the_check_red_is_never_published(red):
    report = red.repair(shop.write("README", "I tried\n"), DONE)
    assert (report.outcome, report.branch, report.check_after.result) == ("queued", None, "failed")
    assert red.inbox == ["blocked task"]


def test_a_ceiling_still_asks(red):
    report = red.repair(together(INDEX_IT, shop.write("AGENTS.md", "Keep INDEX whole.\n")), DONE)
    assert (report.outcome, report.branch, red.inbox) == ("queued", None, ["pr_open"])
    assert report.decision == Action.objects.pending().get().pk


def test_a_command_that_asks_ends_the_run_as_queued(red):
    policies.configure(red.owner, red.project, autonomy="supervised")
    report = red.repair(shop.terminal("ls"))
    assert (report.reason, red.inbox) == ("The repair goes on after a decision: Run ls", ["terminal"])


def test_a_check_that_waits_for_a_host_is_not_red_and_goes_on_when_that_is_allowed_once(manual, internet):
    check = "curl -fsS -m 20 http://packages.test/"
    report = manual.run(check=check)
    assert (report.outcome, report.check_before, manual.inbox) == ("queued", None, ["network_access"])
    manual.decide(True, answer=["once"])
    assert (manual.run(check=check).outcome, manual.scripts.requests) == ("clean", [])
    assert (manual.run(check=check).outcome, manual.inbox) == ("queued", ["network_access"])


def test_a_repair_that_joined_a_batch_does_not_hold_later_runs(red, key_rejected):
    task = key_rejected.task
    red.agent(together(INDEX_IT, DONE))
    red.scripts.set("Batch: Night", [shop.DONE])
    control.create(red.owner, red.project, [task], "Night")
    report = red.run()
    assert (report.outcome, report.task) == ("queued", task) and "is in a batch" in report.reason


def test_a_rejected_key_is_unavailable_and_the_next_run_goes_on_with_the_same_task(red, key_rejected):
    assert (key_rejected.outcome, key_rejected.failure.origin) == ("unavailable", "infra")
    red.agent(GIVE_UP)
    again = red.run()
    assert (again.outcome, again.task, again.agent_ran) == ("queued", key_rejected.task, True)


def test_a_missing_model_or_program_is_said_plainly(manual):
    report = manual.run(check="indexlint docs")
    assert (report.outcome, report.agent_ran) == ("unavailable", False)
    assert "could not start" in report.reason and "indexlint: command not found" in report.reason
    Assignment.objects.all().delete()
    assert manual.run().reason.startswith("No model is connected")


def test_a_missing_sandbox_is_said_plainly(manual, monkeypatch):
    broken = availability.Availability(ok=False, problem="Install bubblewrap.")
    monkeypatch.setattr(availability, "probe", lambda: broken)
    report = manual.run()
    assert (report.outcome, report.check_before) == ("unavailable", None)
    assert "no working sandbox" in report.reason and "Install bubblewrap." in report.reason
