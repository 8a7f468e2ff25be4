"""A person's edits to the backlog are kept, and its page tells the truth about them."""

import pytest

from apps.agents import control
from apps.core.refusals import Refusal
from apps.delivery.models import Task
from apps.planning import briefs, curation
from apps.planning.backlog import rules_and_stories
from apps.planning.models import PlannedTask, Rule, Story
from tests.support.model import Reply, call, together
from tests.support.plans import ASSIGN, MODULES, OVER, story

NO_KEY = Reply(status=401, text="Incorrect API key provided.")
FIRST = story("Issue a code", ["Generate codes"], revises=1)
WORKS, MINE = "Issue a code works.", "Codes start with `BR`."


def edit(idea, *criteria):
    idea.do(curation.edit_story, idea.project, 1, epic="Tracking", title="Issue a code", criteria=criteria, rules=[1])


@pytest.fixture
def backlog_page(client_of, owner, adopted):
    return lambda: client_of(owner).get(f"/projects/{adopted.pk}/backlog/").text


def test_an_edit_outlasts_a_return_and_a_planner_that_writes_from_memory(drafted, planners):
    edit(drafted, MINE)
    kept = {**rules_and_stories.as_draft(Story.objects.first()), "description": "Shorter."}
    forgetful = together(call("record_stories", stories=[FIRST]), call("remove_stories", stories=[1]))
    planners.set(product_owner=[forgetful, call("record_stories", stories=[kept]), OVER])
    drafted.do(curation.send_back, drafted.project, 1, "Too long.")
    asked, refused = planners.seen("product_owner")[2:4]
    assert MINE in asked.messages[-1]["content"]
    assert all(f"They wrote the criterion: {MINE}" in result for result in refused.results[-2:])
    assert f"They took out the criterion: {WORKS}" in refused.results[-2]
    revised = Story.objects.first()
    assert (revised.status, revised.criteria, revised.description) == ("draft", [MINE], "Shorter.")

    planners.set(product_owner=[call("record_stories", stories=[FIRST], overrides_edits=True), OVER])
    drafted.do(curation.send_back, drafted.project, 1, "Undo my edit.")
    assert Story.objects.first().criteria == [WORKS]


def test_edits_to_a_rule_and_to_a_task_are_kept_too(drafted, planners):
    drafted.do(curation.write_rule, drafted.project, revises=1, title="Codes are unique", text="Not in ten years.")
    drafted.do(curation.edit_task, drafted.project, 1, title="Generate codes", description="Use `secrets`.")
    planners.set(
        creative=[call("record_rules", rules=[{"revises": 1, "title": "Codes differ", "text": "No reuse."}]), OVER],
        product_owner=[call("record_stories", stories=[FIRST]), OVER],
    )
    for planner in ("creative", "product-owner"):
        drafted.do(briefs.say, drafted.brief, "Tidy up.", to=planner)
    assert "Not in ten years." in planners.seen("creative")[-1].results[-1]
    assert Rule.objects.first().text == "Not in ten years."
    assert PlannedTask.objects.first().description == "Use `secrets`."


def test_no_criterion_reads_as_merged_that_no_task_was_given(drafted, backlog_page):
    drafted.do(curation.promote, drafted.project, [1])
    control.halt(Task.objects.get().session_id, "Enough.")
    Task.objects.update(status="merged")
    edit(drafted, WORKS, MINE)
    first, further = Task.objects.order_by("pk")
    assert (first.criteria, further.criteria, further.status) == ([WORKS], [MINE], "in_progress")
    assert [task.criteria for task in Story.objects.first().tasks.all()] == [[1], [2]]
    shown = backlog_page()
    assert "1 of 2 merged" in shown and "In no task" not in shown and "<code>BR</code>" in shown and "`" not in shown
    edit(drafted, "It is instant.", MINE)
    assert 'It is instant. <span class="badge warning">In no task' in backlog_page()
    with pytest.raises(Refusal, match="keeps the criteria"):
        curation.edit_task(drafted.owner, drafted.project, 1, title="Generate codes", criteria=[2])


def test_an_edit_to_a_task_leaves_no_criterion_without_one(drafted):
    edit(drafted, WORKS, MINE)
    with pytest.raises(Refusal, match="delivers its criterion 2"):
        curation.edit_task(drafted.owner, drafted.project, 1, title="Generate codes", criteria=[1])
    assert PlannedTask.objects.first().criteria == []


def test_a_task_waits_for_the_planner_that_stopped(drafted, planners, backlog_page):
    again = call("record_stories", stories=[story("Look a parcel up", ["Show the status"], revises=2)])
    planners.set(product_owner=[NO_KEY, again, OVER], architect=[NO_KEY, together(MODULES, ASSIGN), OVER])
    drafted.do(curation.send_back, drafted.project, 2, "Too vague.")
    drafted.do(curation.promote, drafted.project, [1])
    shown = backlog_page()
    assert "Waiting for you to retry the Product Owner, which stopped." in shown and "the Architect" not in shown
    assert "product-owner stopped on" in shown
    drafted.do(briefs.retry, drafted.brief)
    assert "Waiting for you to retry the Architect, which stopped." in backlog_page()
