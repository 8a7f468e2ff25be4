"""From a brief to draft stories."""

import pytest

from apps.core.refusals import Conflict, Refusal
from apps.delivery.models import Task
from apps.planning import briefs, curation
from apps.planning.backlog import coverage, titles
from apps.planning.models import PlannedTask, Rule, Story
from apps.timeline import sessions
from tests.support.model import Reply, call, together
from tests.support.plans import BRIEF, OVER, RULES, STORIES, story
from tests.support.waiting import drain

QUESTIONS = [
    {"question": "Quem pode ver?", "options": ["Todos", "Só o dono"], "recommended": "Todos"},
    {"question": "通知?", "recommended": "不要"},
]


def test_a_question_waits_and_its_answer_reaches_the_agent(submit, planners, api):
    idea = submit("Quero rastrear encomendas 包裹.", creative=[call("ask_person", questions=QUESTIONS), BRIEF, OVER])
    assert "encomendas 包裹" in planners.seen("creative")[0].text
    url = f"/api/v1/actions/{idea.card('question').pk}/approve/"
    assert "answer" in api.post(url, {"answer": ["a", "b", "c"]}).json()
    assert api.post(url, {"answer": ["Só o dono"]}).json()["answer"] == ["Só o dono", "不要"]
    drain()
    assert "Quem pode ver?\n→ Só o dono" in planners.seen("creative")[-1].results[0]


def test_only_ready_to_build_hands_over(submit, planners):
    idea = submit(creative=[OVER, together(BRIEF, RULES), OVER])
    with pytest.raises(Conflict, match="not recorded"):
        briefs.mark_ready(idea.owner, idea.brief)
    idea.do(sessions.say, idea.brief.session, "Ready to build, go ahead.")
    assert Rule.objects.count() == 2 and not planners.seen("product_owner")
    idea.do(briefs.mark_ready, idea.brief)
    assert idea.events("handed_over") == ["creative handed the brief and its rules to product-owner."]
    assert [one.status for one in Story.objects.all()] == ["draft", "draft"] and not Task.objects.exists()
    assert "R1 “Codes are unique”: No reuse." in planners.seen("product_owner")[0].text


def test_a_brief_past_its_limit_is_refused(owner, adopted):
    with pytest.raises(Refusal, match="200,000"):
        briefs.submit(owner, adopted, "é" * 100_001)


def test_the_same_title_is_refused_across_briefs_and_a_near_match_is_flagged(submitted, submit, planners):
    same = call("record_rules", rules=[{"title": "New"}, {"title": " CÓDES  are unique."}])
    submit("More.", creative=[same, call("record_rules", rules=[{"title": "Codes are all unique"}]), OVER])
    refused, flagged = planners.seen("creative")[-1].results
    assert "R1 “Codes are unique” already has that title" in refused and "nearly the same as R1" in flagged
    assert [rule.label for rule in Rule.objects.all()] == ["R1", "R2", "R3"]


def test_marks_that_change_a_word_are_kept_in_titles():
    assert titles.key_of("Ação  Ｂ") == titles.key_of("acao b") and titles.key_of("かき") != titles.key_of("かぎ")


@pytest.mark.parametrize(
    ("wrong", "told"),
    [
        (story("A", ["a"], rules=[9]), "The valid ones are: R1 “Codes are unique”, R2"),
        (story("A", [{"title": "a", "after": ["b"]}, {"title": "b", "after": ["a"]}]), "cycle"),
        (story("A", [{"title": "a", "criteria": [2]}]), "numbered 1 to 1"),
        (story("A", [{"title": "a", "criteria": [1]}], criteria=["One.", "Two."]), "delivers its criterion 2"),
        (story("A", ["a"], number=1), "Extra inputs"),
        (story("A", ["a", "A"]), "already has that title"),
    ],
)
def test_a_wrong_story_stores_nothing_and_gets_the_valid_values(draft, planners, wrong, told):
    draft(call("record_stories", stories=[story("Fine", ["fine"]), wrong]), STORIES, OVER)
    assert told in planners.seen("product_owner")[1].results[0]
    assert [one.title for one in Story.objects.all()] == ["Issue a code", "Look a parcel up"]


def test_uncovered_rules_and_stories_that_add_nothing_are_shown(draft):
    idea = draft(call("record_stories", stories=[story("One", ["a"]), story("Two", ["b"])]), OVER)
    found = coverage.of(idea.project.pk)
    assert ([rule.label for rule in found.uncovered], [one.label for one in found.redundant]) == (["R2"], ["S2"])


def test_fifteen_stories_and_forty_five_tasks_fit_one_call_at_a_time(draft):
    steps = []
    for number in range(15):
        steps += [call("record_stories", stories=[story(f"Story {number}", [f"{x} {number}" for x in "abc"])])]
        steps += [call("read_backlog", stories=[number + 1])]
    idea = draft(*steps, OVER)
    assert PlannedTask.objects.count() == 45 and not idea.events("run_failed")


def test_a_returned_story_goes_back_with_its_reason_until_it_is_revised(drafted, planners):
    revised = call("record_stories", stories=[story("Issue a short code", ["Generate codes"], revises=1)])
    planners.set(product_owner=[OVER, revised, OVER])
    drafted.do(curation.send_back, drafted.project, 1, "Ten digits are too many.")
    assert planners.seen("product_owner")[3].text.count("Ten digits are too many.") == 2
    assert (Story.objects.first().title, Story.objects.first().status) == ("Issue a short code", "draft")
    assert PlannedTask.objects.get(title="Show the status").after.get().title == "Generate codes"


def test_a_person_can_talk_to_one_planner(drafted, planners):
    drafted.do(briefs.say, drafted.brief, "Why public?", to="creative")
    drafted.do(briefs.say, drafted.brief, "Split the first.")
    assert "Why public?" in planners.seen("creative")[-1].text and len(planners.seen("creative")) == 3
    assert "Split" in planners.seen("product_owner")[-1].text and "Why" not in planners.seen("product_owner")[-1].text
    with pytest.raises(Refusal, match="creative, product-owner"):
        briefs.say(drafted.owner, drafted.brief, "Hello", to="architect")


def test_a_planner_that_failed_rests_until_the_person_retries(draft, planners):
    idea = draft(Reply(status=401, text="Incorrect API key provided."), STORIES, OVER)
    assert len(planners.seen("product_owner")) == 1 and idea.events("run_failed")
    idea.do(briefs.retry, idea.brief)
    assert Story.objects.count() == 2


def test_what_built_on_a_renamed_task_waits_for_its_story_which_cannot_be_removed(drafted, planners):
    revised = call("record_stories", stories=[story("Issue a code", ["Pick digits", "Store codes"], revises="S1")])
    planners.set(product_owner=[revised, OVER])
    drafted.do(curation.send_back, drafted.project, 1, "Split it.")
    after = PlannedTask.objects.get(title="Show the status").after
    assert [task.title for task in after.all()] == ["Pick digits", "Store codes"]
    with pytest.raises(Refusal, match=r"Show the status.* builds on S1"):
        curation.remove_story(drafted.owner, drafted.project, 1)


def test_a_row_is_found_as_it_is_shown_and_nested_nulls_are_left_out(draft):
    sent = story("A", [{"title": "a", "after": None}], rules=["R1 “Codes are unique”", "r2: Status"], functional=None)
    draft(call("record_stories", stories=[sent]), OVER)
    assert [rule.label for rule in Story.objects.get().rules.all()] == ["R1", "R2"]


def test_tasks_keep_their_own_criteria_through_edits(draft):
    tasks = [{"title": f"Part {number}", "criteria": [number]} for number in (1, 2, 3)]
    idea = draft(call("record_stories", stories=[story("S", tasks, criteria=[*"ABC"])]), OVER)

    def edited(criteria):
        curation.edit_story(idea.owner, idea.project, 1, epic="Tracking", title="S", criteria=[*criteria])
        return [task.criteria for task in PlannedTask.objects.all()]

    assert edited("AbCD") == [[1], [2], [3, 4]]
    assert edited("CAbD") == [[2], [3], [1, 4]]
    with pytest.raises(Refusal, match=r"Part 2.* no criterion"):
        edited("CAD")


def test_emptying_a_brief_calls_nobody_and_discarding_ends_it(drafted, submit, planners, api):
    other = submit("More.", creative=[BRIEF, OVER], product_owner=[STORIES, OVER])
    for number in (2, 1):
        drafted.do(curation.remove_story, drafted.project, number)
    assert len(planners.seen("product_owner")) == 2

    planners.set(product_owner=[STORIES, OVER])
    other.do(briefs.mark_ready, other.brief)
    url = f"/api/v1/briefs/{other.brief.pk}/discard/"
    assert Story.objects.count() == 2 and api.post(url).json()["note"] == "Discarded."
    assert not Story.objects.exists() and Rule.objects.count() == 2 and api.post(url).status_code == 409
