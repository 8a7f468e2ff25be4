from apps.delivery.commands import reviews, submitted_branches
from apps.delivery.development import commits
from tests.delivery.review.test_gates import leak
from tests.fixtures.delivery import Work
from tests.support import repos
from tests.support.model import call, together
from tests.support.shop import APPROVE, NOTE, TITLE, objection, write
from tests.support.states import stored
from tests.support.waiting import drain, skip_timers

WHOLE = call("report_done", title="Multiply the rate by the parcels", summary="Each parcel now pays the rate.")
WORK = write("RATES.md", "Per parcel.\n")
ENTRY = write("CHANGELOG.md", "Shipping is per parcel.\n")


def message(store, work):
    return repos.git(store, "log", "-1", "--format=%B", work.task.change.branch)


@stored
def described(go_on):
    return go_on([together(WORK, WHOLE)], test_command="")


def test_a_summary_of_the_correction_alone_is_a_reply_and_the_description_stays(go_on, scripts, store, client, owner):
    correction = call("report_done", summary="Added the CHANGELOG entry.")
    work = go_on(
        [together(WORK, WHOLE), together(ENTRY, correction)], qa=[objection("No entry."), APPROVE], test_command=""
    )
    assert "Each parcel now pays the rate." in scripts.seen("qa")[1].text
    assert "Added the CHANGELOG entry." in scripts.seen("qa")[1].text.partition("What the author replied")[2]
    work.approve("pr_open")
    assert message(store, work) == "Multiply the rate by the parcels\n\nEach parcel now pays the rate."
    client.force_login(owner)
    account, _, reply = client.get("/inbox/").text.partition("Its reply to the review")
    assert "Multiply the rate by the parcels" in account and "Each parcel now pays the rate." in account
    assert "Added the CHANGELOG entry." in reply


def test_a_new_title_replaces_the_description_and_replies_stay_out_of_the_commit(described, scripts, store, api):
    again = call("report_done", title="Charge by\nparcel", summary="Now with an entry.", replies="You are right.")
    work = described
    scripts.set(dev=[together(ENTRY, again)])
    work.do(reviews.request_changes, None, "Add an entry.")
    work.approve("pr_open")
    assert message(store, work) == "Charge by parcel\n\nNow with an entry."
    last = api.get(f"/api/v1/tasks/{work.pk}/rounds/").json()["results"][-1]
    assert (last["title"], last["reply"]) == ("Charge by parcel", "You are right.")


def test_the_description_of_work_that_changed_nothing_is_not_kept(go_on, store):
    work = go_on([call("report_done", summary="Nothing to do."), *NOTE], test_command="")
    work.approve("pr_open")
    assert message(store, work) == f"{TITLE}\n\nShipping now grows with the number of parcels."


def test_the_description_outlasts_a_person_s_push_whose_message_qa_reads(described, store, scripts):
    work = described
    work.approve("pr_open")
    repos.commit(store, {"NOTE": "x"}, "Note the rate's source", branch=work.task.change.branch)
    skip_timers()
    drain()
    assert (work.round.number, work.round.summary) == (2, "Each parcel now pays the rate.")
    assert (
        "by Person\nNote the rate's source" in scripts.seen("qa")[1].text and "[bot]" not in scripts.seen("qa")[1].text
    )


def test_an_agent_s_title_commands_no_host_and_leaks_nothing(go_on, store):
    leaking = call("report_done", title=f"Use {leak()[0]}", summary="x")
    commanding = call("report_done", title="Fixes #7 [skip ci]", summary="x")
    work = go_on([together(WORK, leaking), commanding], test_command="", commit_template="Task {task}")
    assert [round.outcome for round in work.task.change.rounds.all()] == ["failed", "passed"]
    work.approve("pr_open")
    repos.commit(store, {"OTHER": "x"})
    work.approve("git_merge")
    assert repos.git(store, "log", "-1", "--format=%b", "main") == "Fixes (#7) (skip ci)"


def test_a_typed_title_that_closes_an_issue_stays_the_subject(start, store):
    work = start([together(WORK, WHOLE)], title="Fix #12", test_command="")
    work.approve("pr_open")
    assert message(store, work).startswith("Fix #12\n\nEach parcel")


def test_qa_reads_a_submitted_branch_s_commit_messages(owner, adopted, store, scripts, without_suite):
    repos.commit(store, {"a": "1"}, "Add a\n\nBecause the café asked.", branch="mine")
    repos.commit(store, {"b": "2"}, "Add b", branch="mine")
    scripts.set("Merge mine into main")
    work = Work(owner, submitted_branches.submit(owner, adopted, "mine"))
    drain()
    brief = scripts.seen("qa", "Merge mine into main")[0].text
    assert brief.index("Because the café asked.") < brief.index("Add b") and "## What the author says" not in brief
    assert "No linter ran" in brief and work.card("pr_open")


def test_a_commit_s_body_wraps_prose_and_leaves_code_and_tables_whole():
    long, first, rest = ("word " * count + "end" for count in (16, 13, 2))
    first = first.replace("end", "word")
    whole = f"```\n{long}\n```\n\n    {long}\n\n| {long} |\n|---|\n| {long} |"
    assert commits.wrapped(f"{whole}\n\n{long}\n\n- {long}") == f"{whole}\n\n{first}\n{rest}\n\n- {first}\n  {rest}"
