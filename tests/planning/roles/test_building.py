"""From promoted stories to agents at work."""

import pytest

from apps.agents.unattended import shifts
from apps.core.refusals import Conflict
from apps.delivery.commands import tasks
from apps.delivery.models import Batch, DeliverySettings, Task
from apps.delivery.state import batch_contents, developers
from apps.onboarding import adoption
from apps.planning import briefs, curation
from apps.planning.backlog import groundwork
from apps.planning.models import Brief, Module, PlannedTask
from tests.fixtures.delivery import Work
from tests.support import repos, shop
from tests.support.model import Reply, call, together
from tests.support.plans import ASSIGN, MODULES, OVER, module, plan, story
from tests.support.switches import switch_off
from tests.support.waiting import drain

ADR = {"title": "Codes are strings", "context": "Zeros.", "decision": "Keep codes as text.", "consequences": "None."}
BLOCK = call("report_blocked", reason="No.")


@pytest.fixture
def promote(planners):
    """Promotes stories of a drafted brief. The planners that are named take these replies."""

    def promote_stories(idea, stories=(1, 2), **replies):
        planners.set(**replies)
        idea.do(curation.promote, idea.project, stories)
        return idea

    return promote_stories


@pytest.fixture
def work(owner):
    return lambda title: Work(owner, Task.objects.get(title=title))


def test_a_modules_agent_gets_the_task_its_story_rules_and_adrs(drafted, promote, scripts, work):
    other = {**ADR, "title": "Plain pages", "decision": "No scripts.", "modules": ["web"]}
    idea = promote(drafted, architect=[together(MODULES, ASSIGN, call("record_adrs", adrs=[ADR, other])), OVER])
    first, second = work("Generate codes"), work("Show the status")
    assert first.task.agent.name == "dev-api" and "“Generate codes” to be merged" in second.waiting_for
    text = scripts.seen("dev", "Generate codes")[0].text
    assert all(part in text for part in ("ten digits", "No reuse.", "Keep codes as text.", "store/shipping.py"))
    assert "No scripts." not in text and len(idea.events("handed_over")) == 3


def test_adrs_reach_the_repository_as_a_pull_request(drafted, promote, scripts, work, store):
    scripts.set("Record 1 architecture decision", [shop.DONE])
    promote(drafted, architect=[together(MODULES, ASSIGN, call("record_adrs", adrs=[ADR])), OVER])
    work("Record 1 architecture decision").deliver()
    assert "Keep codes as text." in repos.git(store, "show", "main:docs/adr/0001-codes-are-strings.md")
    assert repos.git(store, "log", "-1", "--format=%an", "main") == "architect[bot]"


def test_the_architect_finishes_only_when_every_story_has_a_module(drafted, promote, planners):
    cycle = call("record_modules", modules=[module("api", "web"), module("web", "api")])
    guess = call("assign_modules", stories=[{"story": 1, "modules": ["backend"]}])
    spare = call("record_modules", modules=[module("mail")])
    idea = promote(
        drafted, architect=[cycle, MODULES, guess, OVER, together(spare, ASSIGN), call("read_architecture"), OVER]
    )
    last = planners.seen("architect")[-1]
    assert "cycle" in last.results[0] and "The valid ones are: api, web." in last.results[2]
    assert "These stories need modules" in last.text and "Depends on api" in last.results[-1]
    assert idea.events("modules_empty") == ["No story belongs to mail, so nothing will be built there."]


def test_nothing_unpromoted_is_claimed_nor_what_builds_on_it(drafted, promote, work):
    idea = promote(drafted, [2])
    assert Task.objects.count() == 1 and "promote S1" in work("Show the status").waiting_for
    idea.do(curation.promote, idea.project, [1])
    assert work("Generate codes").task.status == "in_progress" and work("Show the status").task.after.count() == 1


@pytest.mark.parametrize("approve", [True, False])
def test_more_than_the_cap_asks_and_nothing_starts_before(mapped, planners, work, approve):
    wide = plan(3, [{"module": "api", "agents": 2}, {"module": "web"}])
    planners.set(dev_lead=[wide, OVER] if approve else [wide, plan(), OVER])
    drain()
    assert mapped.card("parallelize").payload["at_once"] == 3 and "Dev Lead" in work("Generate codes").waiting_for
    mapped.decide("parallelize", approve)
    assert DeliverySettings.of(mapped.project.pk).max_parallel == (3 if approve else 2)
    assert work("Generate codes").task.status == "in_progress"


def test_an_edit_reaches_waiting_tasks_and_not_those_that_started(building, work):
    idea = building
    for number, title in ((1, "Issue a code"), (2, "Look a parcel up")):
        idea.do(curation.edit_story, idea.project, number, epic="Tracking", title=title, criteria=["It is instant."])
    assert work("Generate codes").task.criteria == ["Issue a code works."]
    assert work("Show the status").task.criteria == ["It is instant."]


def test_three_blocked_tasks_in_a_row_pause_an_agent_until_it_is_rearmed(draft, promote, scripts, work):
    titles = [f"Part {letter}" for letter in "ABCD"]
    for title in titles:
        scripts.set(title, [BLOCK])
    assign = call("assign_modules", stories=[{"story": 1, "modules": ["api"]}])
    stories = call("record_stories", stories=[story("All", titles)])
    idea = promote(draft(stories, OVER), [1], architect=[together(MODULES, assign), OVER])
    statuses = [work(title).task.status for title in titles]
    assert statuses == ["blocked"] * 3 + ["todo"] and "rearm dev-api" in work("Part D").waiting_for
    idea.do(developers.rearm, work("Part A").task.agent)
    assert work("Part D").task.status == "blocked"


def test_qa_maps_criteria_to_real_tests_and_each_concern_has_a_reviewer(draft, promote, scripts, work, owner, adopted):
    adoption.configure(owner, adopted, test_command=shop.TESTS)
    secure = story("Guard", ["Guard codes"], non_functional=[{"kind": "security", "text": "No guessing."}])
    objections = [shop.objection("Guessable.")]

    def verdict(test):
        return call("emit_qa_verdict", verdict="approved", summary="Good.", coverage=[{"criterion": 1, "test": test}])

    def review(seen):
        if "Judge only the change's security" in seen.text:
            return objections.pop() if objections else shop.APPROVE
        return [shop.APPROVE, verdict("tests/test_many.py::test_absent"), verdict("tests/test_many.py::test_cost")][
            len(seen.results)
        ]

    scripts.set("Guard codes", dev=[together(*shop.HONEST), shop.DONE], qa=[review])
    assign = call("assign_modules", stories=[{"story": 1, "modules": ["api"]}])
    stories = call("record_stories", stories=[secure])
    promote(draft(stories, OVER), [1], architect=[together(MODULES, assign), OVER])
    guard = work("Guard codes")
    first, second = guard.task.change.rounds.all()
    given = [(one.gate, one.approved) for one in first.verdicts.all()]
    assert given == [("secops", True), ("qa", True), ("qa-security", False)]
    assert second.verdicts.get(gate="qa").coverage[0]["test"] == "tests/test_many.py::test_cost"
    assert guard.card("pr_open")
    assert guard.events("reviewers_skipped")[0].kinds == ["performance"]


def test_a_brief_closes_when_its_work_is_over_and_a_second_one_extends_the_map(mapped, planners, submit, promote, work):
    planners.set(dev_lead=[plan(infra="Run it in one container."), OVER])
    drain()
    infra = Task.objects.get(role="infra")
    assert infra.after.count() == 2 and "one container" in infra.description
    for task in Task.objects.order_by("-pk"):
        mapped.do(tasks.cancel, task)
    mapped.brief.session.refresh_from_db()
    assert not mapped.brief.session.is_open
    mail = together(
        call("record_modules", modules=[module("mail", "api")]),
        call("assign_modules", stories=[{"story": 3, "modules": ["mail"]}]),
    )
    stories = call("record_stories", stories=[story("Notify", ["Send mail"])])
    second = submit(product_owner=[stories, OVER])
    second.do(briefs.mark_ready, second.brief)
    promote(second, [3], architect=[mail, OVER], dev_lead=[plan(staffing=[{"module": "mail"}]), OVER])
    assert Module.objects.count() == 3 and work("Send mail").task.agent.name == "dev-mail"


class TestFromNothing:
    @pytest.fixture
    def adopted(self, owner, tmp_path):
        return switch_off(adoption.adopt(owner, str(repos.bare(tmp_path / "new.git", {"README.md": "# New\n"}))))

    def test_the_map_is_confirmed_and_the_foundation_merged_first(self, drafted, promote, scripts, work):
        skeleton = [shop.write(path, content) for path, content in shop.FILES.items()]
        done = [call("report_done", summary="Skeleton.", test_command=command) for command in ("false", shop.TESTS)]
        scripts.set("Lay the foundation", [together(*skeleton), *done])
        stack, confirm = call("record_stack", stack="Python"), call("confirm_architecture")
        idea = promote(drafted, architect=[together(MODULES, ASSIGN, stack), OVER, confirm, OVER])
        assert idea.card("confirm_architecture").payload["stack"] == "Python" and Task.objects.count() == 2
        idea.decide("confirm_architecture")
        foundation, first = work("Lay the foundation"), work("Generate codes")
        assert foundation.card("pr_open").payload["test_command"] == shop.TESTS and foundation.round.number == 2
        assert "Lay the foundation" in first.waiting_for and DeliverySettings.of(idea.project.pk).test_command is None
        foundation.deliver()
        assert (first.task.status, first.task.test_command) == ("in_progress", shop.TESTS)

    def test_a_cancelled_foundation_is_not_laid_again_by_the_same_brief(self, drafted, promote, work):
        stack, confirm = call("record_stack", stack="Python"), call("confirm_architecture")
        idea = promote(drafted, [1], architect=[together(MODULES, ASSIGN, stack), confirm, OVER])
        idea.decide("confirm_architecture")
        idea.do(tasks.cancel, work("Lay the foundation").task)
        assert not groundwork.lacks_foundation(idea.brief)
        assert groundwork.lacks_foundation(Brief(pk=idea.brief.pk + 1, project=idea.project, from_nothing=True))


def test_a_brief_runs_as_a_batch_with_the_tasks_that_it_makes_later(drafted, planners, scripts, work, api, owner):
    for title in ("Generate codes", "Show the status"):
        scripts.set(title, [BLOCK])
    question = call("ask_person", questions=[{"question": "Two teams?", "recommended": "Yes"}])
    planners.set(dev_lead=[question, plan(), OVER])
    curation.promote(owner, drafted.project, [1])
    made, again = (api.post(f"/api/v1/briefs/{drafted.brief.pk}/batch/") for _ in range(2))
    assert (made.status_code, again.status_code) == (201, 409)
    shifts.start(owner, drafted.project, "07:30", "5")
    drafted.do(curation.promote, drafted.project, [2])
    assert {task.change.target for task in Task.objects.all()} == {made.json()["branch"]}
    assert work("Generate codes").failure[0] == "model"
    Batch.objects.update(pull=work("Show the status").pk)
    assert [one.question for one in batch_contents.assumptions_of(work("Show the status").task)] == ["Two teams?"]


def test_nothing_is_built_on_the_map_of_an_architect_that_stopped(drafted, promote, planners, work):
    idea = promote(
        drafted, architect=[together(MODULES, ASSIGN), Reply(status=401, text="Incorrect API key provided."), OVER]
    )
    assert not planners.seen("dev_lead") and work("Generate codes").task.status == "todo"
    with pytest.raises(Conflict, match="not finished"):
        briefs.discard(idea.owner, idea.brief)
    idea.do(briefs.retry, idea.brief)
    assert work("Generate codes").task.status == "in_progress"


def test_a_brief_stays_open_while_its_architect_is_stopped(building):
    architect = building.brief.session.runs.filter(role="architect")
    architect.update(status="failed", failure_origin="model", failure_reason="No key.")
    for task in Task.objects.order_by("-pk"):
        building.do(tasks.cancel, task)
    building.brief.session.refresh_from_db()
    assert building.brief.session.is_open


def test_an_added_criterion_goes_to_a_task_that_has_not_started(draft, promote, owner):
    parts = [{"title": f"Part {number}", "criteria": [number]} for number in (1, 2)]
    stories = call("record_stories", stories=[story("S", parts, criteria=[*"AB"])])
    idea = promote(draft(stories, OVER), [1], architect=[Reply(status=401, text="No key.")])
    Task.objects.filter(title="Part 2").update(status="in_progress")
    curation.edit_story(owner, idea.project, 1, epic="Tracking", title="S", criteria=[*"ABC"])
    assert [task.criteria for task in PlannedTask.objects.all()] == [[1, 3], [2]]


def test_infra_gets_the_adrs_and_waits_for_stories_that_are_promoted_later(drafted, promote, planners, work):
    adrs = call("record_adrs", adrs=[ADR, {**ADR, "title": "A worker", "decision": "Use Celery.", "modules": ["jobs"]}])
    extra, drop = call("record_modules", modules=[module("jobs")]), call("remove_modules", modules=["jobs"])
    architect = [together(MODULES, ASSIGN, extra, adrs), drop, call("remove_adrs", adrs=[2]), drop, OVER]
    idea = promote(drafted, [1], architect=architect, dev_lead=[plan(at_once=1, infra="An image."), OVER])
    assert "would then bind every module" in planners.seen("architect")[2].results[-1]
    assert idea.brief.plans.get().at_once == 2
    idea.do(curation.promote, idea.project, [2])
    infra = work("Add a Dockerfile, a compose file and CI").task
    assert "Keep codes as text." in infra.context and "Celery" not in infra.context
    assert {task.title for task in infra.after.all()} == {"Generate codes", "Show the status"}
