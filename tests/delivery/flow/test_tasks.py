import shutil
from unittest.mock import Mock

import pytest
from django.db import IntegrityError

from apps.accounts.models import MemberRole
from apps.actions.models import Action
from apps.agents.models import Run
from apps.core.leases import Wait
from apps.core.models import Job
from apps.core.refusals import Conflict, Forbidden, Refusal
from apps.core.worker import Worker
from apps.delivery.commands import reviews, tasks
from apps.delivery.development import briefing
from apps.delivery.models import Task
from apps.repos.mirror import Mirror
from tests.support.model import call, together
from tests.support.repos import commit, git
from tests.support.shop import (
    ADD_TEST,
    APPROVE,
    ASK,
    DONE,
    NEW_TEST,
    NOTE,
    QUICK,
    objection,
    terminal,
)
from tests.support.waiting import drain, skip_timers

BLOCK = call("report_blocked", reason="Which carrier?")


@pytest.mark.parametrize(
    ("body", "field", "cause"),
    [
        ({"title": " \n"}, "title", "blank"),
        ({"title": "\u200b"}, "title", "blank"),
        ({"title": "x" * 201}, "title", "200 characters"),
        ({"title": "a\0b"}, "title", "Null"),
        ({"title": "x", "description": "é" * 50_001}, "description", "100,000"),
        ({"title": "x", "after": [10**9]}, "after", "not in this project"),
        ({"title": "x", "after": "soon"}, "after", "list"),
    ],
)
def test_bad_input_names_the_field_and_the_cause(api, adopted, body, field, cause):
    reply = api.post(f"/api/v1/projects/{adopted.pk}/tasks/", body)
    assert reply.status_code == 400 and cause in str(reply.json()[field]) and not Task.objects.exists()


@pytest.mark.parametrize(("title", "ending"), [("修复运费", ""), ("Ação: ../a  b.lock", "-acao-a-block")])
def test_any_title_gives_a_valid_branch(api, adopted, store, title, ending):
    task = api.post(f"/api/v1/projects/{adopted.pk}/tasks/", {"title": title}).json()
    assert task["branch"] == f"feature/task-{task['id']}{ending}" and task["status"] == "todo"


def test_a_viewer_cannot_start_or_cancel_work(start, adopted, member):
    viewer = member(MemberRole.VIEWER)
    with pytest.raises(Forbidden):
        tasks.create(viewer, adopted, "x")
    with pytest.raises(Forbidden):
        tasks.cancel(viewer, start(go=False).task)


def test_the_database_refuses_a_blocked_task_with_no_origin(start):
    start(go=False)
    with pytest.raises(IntegrityError):
        Task.objects.update(status="blocked")


def test_the_first_prompt_holds_the_files_and_the_instructions(start, store, scripts):
    commit(
        store,
        {
            "AGENTS.md": "\ufeffUse tabs.",
            "CLAUDE.md": "Be brief.".encode("utf-16"),
            "store/CLAUDE.md": "Cents only. " * 5000,
        },
    )
    start([ASK], test_command="")
    text = scripts.seen("dev")[0].text
    assert "store/shipping.py" in text and "\nUse tabs." in text and "\nBe brief." in text
    assert "Cents only." in text and "Read the rest of store/CLAUDE.md" in text


def test_the_outline_of_a_large_repository_is_bounded():
    paths = ["README.md", *(f"src/part{part}/file{file}.py" for part in range(100) for file in range(500))]
    lines = briefing.outline(paths).splitlines()
    assert len(lines) == 101 and lines[:2] == ["README.md", "src/part0/ (500 files)"]


def test_a_task_waits_for_another_and_then_starts_from_its_merge(untested, start, scripts):
    first = untested
    second = start([terminal("cat NOTE"), ASK], title="Later", after=[first.pk])
    assert second.task.status == "todo" and first.task.title in second.waiting_for
    first.deliver()
    assert "agent" in scripts.seen("dev", "Later")[-1].results[0]


def test_a_cancelled_prerequisite_blocks_until_the_person_retries(start):
    first = start(autonomy="supervised", test_command="")
    second = start(title="Later", after=[first.pk])
    first.do(tasks.cancel)
    assert second.failure[0] == "policy"
    second.do(tasks.retry)
    assert second.card("write_file")


def test_no_more_agents_work_than_the_cap_and_one_that_waits_is_free(start):
    works = [start(title=f"Task {name}", go=False, autonomy="supervised", test_command="") for name in "ABC"]
    worker = Worker(send=lambda job, fence, kind: kind == "team" and worker.perform(job, fence))
    worker.dispatch()
    assert [work.task.agent and work.task.agent.name for work in works] == ["dev", "dev-2", None]
    assert "a free agent" in works[2].waiting_for
    Job.objects.update(lease_until=None)
    drain()
    assert all(work.card("write_file") for work in works)


def test_cancel_voids_the_cards_and_closes_the_session(start, api):
    work = start(autonomy="supervised", test_command="")
    assert api.post(f"/api/v1/tasks/{work.pk}/cancel/").json()["status"] == "cancelled"
    drain()
    assert Action.objects.get().status == "voided" and not Run.objects.active().exists()
    assert work.task.session.status == "closed_abnormally"
    assert api.post(f"/api/v1/tasks/{work.pk}/retry/").status_code == 409


def test_a_blocked_tasks_work_survives_the_loss_of_its_checkout_and_mirror(go_on, scripts, settings, monkeypatch):
    """The agent is told, though its run has to wait between the rebuilding and its next result."""

    work = go_on([together(ADD_TEST, BLOCK), DONE, *QUICK], test_command="")
    assert work.failure == ("model", "dev cannot go on: Which carrier?")
    for folder in ("checkouts", "mirrors"):
        shutil.rmtree(settings.BRABO_HOME / folder)
    with monkeypatch.context() as patch:
        patch.setattr("apps.repos.provided_files.place", Mock(side_effect=Wait("a host", seconds=600)))
        work.do(tasks.retry)
    assert "a host" in work.waiting_for
    skip_timers()
    drain()
    assert scripts.seen("dev")[-1].text.count("checkout was lost") == 1
    kept = Mirror.of(work.task.project_id).read(work.round.commit, "tests/test_many.py")
    assert kept.decode() == NEW_TEST["tests/test_many.py"]
    assert work.round.number == 1


def test_a_branch_name_that_is_taken_is_not_reused(start, store):
    work = start(NOTE, go=False, test_command="")
    taken = work.task.change.branch
    git(store, "branch", taken, "main")
    drain()
    assert work.card("pr_open").payload["branch"] == f"{taken}-2"


def test_a_review_reaches_the_same_agent_and_starts_the_count_afresh(handed_in, without_suite, scripts, api, store):
    qa = [objection("One."), objection("Two."), APPROVE, objection("Three."), APPROVE]
    scripts.set(dev=[DONE, DONE, *NOTE, DONE], qa=qa)
    work = handed_in.advance()
    work.approve("pr_open")
    card, first = work.card("git_merge"), work.round.commit
    reviews.comment(work.owner, work.task, path="store/shipping.py", line=5, side="old", text="Why?").save()
    comment = {"path": "store/shipping.py", "line": 5, "text": "Mind zero."}
    reply = api.post(f"/api/v1/tasks/{work.pk}/request-changes/", {"text": "Nearly.", "comments": [comment]})
    assert reply.json()["status"] == "in_progress"
    drain()
    told = scripts.seen("dev")[5].messages[-1]["content"]
    assert all(part in told for part in ("Nearly.", "Mind zero.", "RATE * parcels", "removed line 5", "Why?"))
    card.refresh_from_db()
    assert card.status == "voided" and work.card("git_merge").payload["commit"] == work.round.commit
    assert git(store, "rev-parse", f"{work.task.change.branch}^") == first


def test_a_review_needs_words_a_real_line_and_something_handed_in(passed, start, owner):
    work = passed
    with pytest.raises(Refusal, match="Say what"):
        reviews.request_changes(owner, work.task)
    with pytest.raises(Refusal, match="no line 99"):
        reviews.comment(owner, work.task, path="store/shipping.py", line=99, text="x")
    with pytest.raises(Conflict):
        reviews.request_changes(owner, start([ASK], title="Other").task, "x")
