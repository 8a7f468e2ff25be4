"""Planning's pages, over HTTP."""

import re

import pytest
from django.test import Client

from apps.accounts.models import MemberRole, Membership, User, Workspace
from apps.delivery.models import Developer, Task
from apps.planning import stages
from apps.planning.models import Brief, PlannedTask, Rule, Story
from apps.planning.roles import inquiries
from apps.projects.models import Agent
from tests.support.model import Reply, call
from tests.support.plans import BRIEF, OVER
from tests.support.waiting import drain

HTMX = {"HX-Request": "true"}


def signed_in(user):
    client = Client()
    client.force_login(user)
    return client


@pytest.fixture
def client(owner):
    return signed_in(owner)


def lit(client, project):
    return re.findall(r'aria-current="step"><span>(\w+)', client.get(f"/projects/{project.pk}/").text)


def test_the_stage_and_what_is_asked_of_the_person_follow_the_rows(client, submit, adopted):
    assert lit(client, adopted) == []
    idea = submit()
    page = f"/briefs/{idea.brief.pk}/"
    assert client.get(f"/sessions/{idea.brief.session_id}/").url == page
    assert lit(client, adopted) == ["Brief"] and ">Ready to build<" in client.get(page).text
    assert all("is ready to build" in client.get(url).text for url in ("/", "/inbox/"))
    client.post(f"{page}ready/")
    drain()
    assert lit(client, adopted) == ["Backlog"] and ">Ready to build<" not in client.get(page).text
    inbox = client.get("/inbox/").text
    assert "2 stories wait" in inbox and "<title>(1) Inbox" in inbox
    client.post(f"/projects/{adopted.pk}/backlog/promote/", {"stories": Story.objects.values_list("pk", flat=True)})
    assert lit(client, adopted) == ["Architecture"]
    drain()
    assert lit(client, adopted) == ["Build"] and "The API comes first." in client.get(page).text
    for status, stage in (("ready_to_merge", "review"), ("merged", "merged")):
        Task.objects.update(status=status)
        idea.brief.refresh_from_db()
        assert stages.of([idea.brief])[0].stage == stage


def test_a_stopped_planner_shows_its_cause_until_retry(client, submit, planners):
    idea = submit(creative=[Reply(status=401)])
    page = f"/briefs/{idea.brief.pk}/"
    assert "creative stopped (infra)" in client.get(page).text and "creative stopped on" in client.get("/inbox/").text
    planners.set(creative=[BRIEF, OVER])
    client.post(f"{page}retry/")
    drain()
    assert ">Retry<" not in client.get(page).text and "creative stopped on" not in client.get("/inbox/").text


def test_a_message_goes_to_the_planner_that_it_names(client, drafted, planners):
    url = f"/sessions/{drafted.brief.session_id}/messages/"
    assert client.post(url, {"text": "Hello", "to": "architect"}, headers=HTMX).json()["field"] == "to"
    client.post(url, {"text": "One more rule", "to": "creative"})
    drain()
    assert "One more rule" in planners.seen("creative")[-1].text
    assert "One more rule" not in planners.seen("product_owner")[-1].text


def test_a_long_brief_is_folded_and_one_past_the_limit_is_refused(client, adopted):
    url = f"/projects/{adopted.pk}/briefs/new/"
    assert "200,000" in client.post(url, {"text": "包" * 66_667}, headers=HTMX).json()["message"]
    assert '<details class="fold">' in client.post(url, {"text": "包" * 66_666}, follow=True).text


def test_an_answered_form_pairs_each_question_with_its_answer(client, submit):
    questions = [{"question": "Who?", "recommended": "Anyone"}, {"question": "When?", "recommended": "Now"}]
    card = submit(creative=[call("ask_person", questions=questions), OVER]).card("question")
    client.post(
        f"/actions/{card.pk}/decide/", {"decision": "approve", "answer-0": "Anyone", "answer-1": ["Now", "May"]}
    )
    shown = re.findall(r"<dt>(.*)</dt>\s*<dd>(.*)</dd>", client.get(f"/briefs/{card.session.brief.pk}/").text)
    assert shown[:2] == [("Who?", "Anyone"), ("When?", "May")]


def test_the_backlog_shows_gaps_and_takes_edits(client, drafted, adopted):
    first, second = Story.objects.all()
    client.post(f"/projects/{adopted.pk}/rules/new/", {"title": "Codes are unique!"})
    fields = {"epic": "Tracking", "title": "<b>Find</b>", "criteria": "One\r\n\r\n Two ", "security": "No guessing"}
    client.post(f"/stories/{second.pk}/", fields | {"rules": Rule.objects.first().pk})
    second.refresh_from_db()
    assert (second.criteria, second.non_functional) == (["One", "Two"], [{"kind": "security", "text": "No guessing"}])
    page = client.get(f"/projects/{adopted.pk}/backlog/").text
    assert all(part in page for part in ("No story covers 2 of 3", "Adds no coverage", "Nearly the same as R1"))
    assert "<b>Find" not in page
    for bad, field in (({"title": " issue A CODE"}, "title"), ({"criteria": " "}, "criteria"), ({"rules": 0}, "rules")):
        assert client.post(f"/stories/{second.pk}/", fields | bad, headers=HTMX).json()["field"] == field
    task, other = PlannedTask.objects.all()
    looped = client.post(f"/planned-tasks/{task.pk}/", {"title": task.title, "after": other.pk}, headers=HTMX)
    assert "cycle" in looped.json()["message"]
    client.post(f"/stories/{second.pk}/remove/")
    stale = client.post(f"/projects/{adopted.pk}/backlog/promote/", {"stories": [first.pk, second.pk]}, headers=HTMX)
    assert "removed" in stale.json()["message"] and not Task.objects.exists()


def test_an_editor_says_when_work_has_started_and_a_paused_agent_is_rearmed(client, building, adopted):
    started, waiting = (client.get(f"/planned-tasks/{task.pk}/").text for task in PlannedTask.objects.all())
    assert "T1 has started" in started and "has started" not in waiting
    Developer.objects.filter(module="web").update(blocked_in_a_row=3)
    assert "dev-web is paused" in client.get("/").text and ">Rearm<" in client.get(f"/projects/{adopted.pk}/").text
    client.post(f"/agents/{Agent.objects.get(name='dev-web').pk}/rearm/")
    assert ">Rearm<" not in client.get(f"/projects/{adopted.pk}/").text


def test_an_answer_links_only_to_files_that_exist_at_its_commit(client, adopted, planners):
    text = (
        "See `store/shipping.py:5-7`, `store/gone.py:1`, `store`, `../x:1` and [`store/shipping.py`](https://a.test)."
    )
    planners.set(analyst=[Reply(text=text)])
    page = client.post(f"/projects/{adopted.pk}/inquiries/new/", {"question": "Where?"}).url
    drain()
    inquiry = adopted.inquiries.get()
    links = re.findall(r'href="([^"]*path=[^"]*)"', client.get(page).text)
    assert links == [f"/projects/{adopted.pk}/code/?ref={inquiry.commit}&amp;path=store/shipping.py#L5"]
    assert client.post(f"{page}task/", {"title": "Move it"}).url == Task.objects.get().get_absolute_url()


def test_another_workspace_sees_nothing_and_a_viewer_changes_nothing(owner, drafted, adopted, member):
    stranger = User.objects.create_user("stranger")
    Membership.objects.create(user=stranger, workspace=Workspace.objects.create(name="Other"), role=MemberRole.OWNER)
    outside, viewer = signed_in(stranger), signed_in(member(MemberRole.VIEWER))
    story, rule, task = (model.objects.first().pk for model in (Story, Rule, PlannedTask))
    project, brief = f"/projects/{adopted.pk}/", f"/briefs/{drafted.brief.pk}/"
    editors = [f"/stories/{story}/", f"/rules/{rule}/", f"/planned-tasks/{task}/", f"{project}rules/new/"]
    pages = [brief, f"/inquiries/{inquiries.ask(owner, adopted, 'Why?').pk}/"]
    for url in pages + editors + [project + tab for tab in ("briefs/", "backlog/", "architecture/", "code/")]:
        assert (outside.get(url).status_code, viewer.get(url).status_code) == (404, 200), url
    assert "<button" not in viewer.get(f"{project}backlog/").text.partition("<main")[2]
    posted = dict.fromkeys(["title", "epic", "text", "question", "reason"], "Mine") | {"criteria": 1, "stories": story}
    buttons = [f"{brief}ready/", f"{brief}retry/", f"/stories/{story}/return/", f"/stories/{story}/remove/"]
    buttons += [project + end for end in ("briefs/new/", "inquiries/new/", "backlog/promote/", "code/fetch/")]
    for url in editors + buttons:
        assert (outside.post(url, posted).status_code, viewer.post(url, posted).status_code) == (404, 403), url


def test_the_admin_only_reads(client, drafted):
    for model in (Story, Brief):
        listing = f"/admin/planning/{model._meta.model_name}/"
        row = f"{listing}{model.objects.first().pk}/change/"
        assert client.get(listing).status_code == client.get(row).status_code == 200
        assert client.post(row).status_code == 403
