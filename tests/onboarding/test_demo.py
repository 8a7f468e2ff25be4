"""The tour when the person strays, its scripted model's limits, and `brabo demo`."""

import json
import re
import signal
import socket
import subprocess
from urllib.parse import urlsplit

import httpx2
import pytest
from django.urls import reverse

from apps.accounts.models import MemberRole
from apps.actions import decisions
from apps.core.refusals import Forbidden, Refusal
from apps.delivery.commands import reviews, tasks
from apps.llm import preferences
from apps.llm.models import Call, Model, Provider
from apps.llm.providers import choice, connections, outages
from apps.llm.wire.faults import Outage
from apps.onboarding import adoption
from apps.onboarding.demo import autopilot, guide, provider, script, scripted_model, tours
from apps.planning import briefs, curation
from apps.planning.roles import inquiries
from apps.timeline.models import Event
from tests.support.instance import Instance
from tests.support.polling import wait_for
from tests.support.switches import switch_off
from tests.support.waiting import drain

LINES = script.load().lines


class Tour:
    def __init__(self, owner, project):
        self.owner, self.project = owner, project

    @property
    def step(self):
        return guide.next_step(self.project)

    @property
    def brief(self):
        return guide.brief_of(self.project)

    def do(self, function, *arguments, **options):
        result = function(self.owner, *arguments, **options)
        drain()
        return result

    def go_to(self, kind):
        """Plays the person until a step or a card of this kind."""
        for _ in range(12):
            step = self.step
            if kind == (step.card.kind if step.card else step.kind):
                return step.card
            self.do(autopilot.take_step, self.project)
        raise AssertionError(f"stuck at {self.step}")

    def said(self, line):
        events = Event.objects.filter(session__project=self.project, type="agent_message")
        return sum(line in event.data["text"] for event in events)


@pytest.fixture
def tour(owner, site):
    return Tour(owner, tours.start(owner, urlsplit(site).port, paced=False))


def test_planning_gets_through_whatever_the_person_answers(tour):
    switch_off(tour.project)
    tour.do(decisions.decide, tour.go_to("question"), approve=True, answer=["The tallest"])
    tour.do(briefs.say, tour.brief, "Add currencies.")
    assert (tour.said(LINES.other_answer), tour.said(LINES.interrupted), tour.step.kind) == (1, 1, "ready")

    tour.go_to("promote")
    task = tour.brief.stories.last().tasks.first()
    after = [other.number for other in task.after.all()]
    tour.do(curation.edit_task, tour.project, task.number, title="Mine", criteria=task.criteria, after=after)
    tour.do(curation.send_back, tour.project, 2, "Too vague.")
    assert tour.brief.stories.last().tasks.first().title == "Mine"
    tour.do(curation.edit_task, tour.project, task.number, title=task.title, criteria=task.criteria, after=after)
    assert tour.said(LINES.returned) == 1 and [story.status for story in tour.brief.stories.all()] == ["draft"] * 2

    tour.do(decisions.decide, tour.go_to("confirm_architecture"), approve=False, reason="Use Rust.")
    assert tour.said("have only this one") == 1 and tour.step.card.kind == "confirm_architecture"
    tour.do(decisions.decide, tour.go_to("parallelize"), approve=False)
    assert tour.brief.plans.get().at_once == 2

    foundation = tour.project.tasks.get(role="foundation")
    assert tour.step.card.payload["test_command"] == script.load().test_command
    tour.do(reviews.request_changes, foundation, "Add a licence.")
    assert tour.said(LINES.interrupted) == 2 and tour.step.card.kind == "pr_open"
    tour.do(decisions.decide, tour.step.card, approve=False)
    assert tour.step.url == foundation.get_absolute_url()
    with pytest.raises(autopilot.OffScript, match="denied"):
        autopilot.take_step(tour.owner, tour.project)


def test_work_of_the_persons_own_is_declined_with_what_to_do_instead(tour):
    task = tour.do(tasks.create, tour.project, "Add a web page")
    inquiry = tour.do(inquiries.ask, tour.project, "Where is the parser?")
    tour.do(briefs.submit, tour.project, "A chess server.")
    task.refresh_from_db()
    assert LINES.unknown in task.failure_reason and inquiries.answer_of(inquiry) == LINES.unknown
    assert tour.said(LINES.unknown) == 2 and Call.objects.count() == 3 and tour.step.kind == "brief"


def test_a_step_that_fails_waits_for_the_person_and_is_then_tried_again(tour):
    tour.do(curation.write_rule, tour.project, title="Shares are equal")
    tour.do(decisions.decide, tour.go_to("question"), approve=True)
    assert tour.said("already has that title") == 1
    with pytest.raises(autopilot.OffScript):
        autopilot.take_step(tour.owner, tour.project)
    tour.do(curation.remove_rule, tour.project, 1)
    tour.do(decisions.decide, tour.step.card, approve=True)
    assert tour.step.kind == "ready"


def test_a_tour_never_reaches_a_real_model(tour, model, workspace):
    for target in ("area:planning", choice.FALLBACK):
        connections.assign(workspace.pk, target, Model.objects.get(name="scripted"))
    card = tour.go_to("question")
    outages.pause(Provider.objects.get(name="scripted"), Outage("is down", retry_after=600))
    tour.do(decisions.decide, card, approve=True)
    assert list(Call.objects.values_list("model", "cost", "estimated")) == [("scripted:tour-unpaced", 0, False)]
    with pytest.raises(Refusal, match="keeps its scripted model"):
        preferences.choose_for_session(tour.owner, tour.brief.session, "openai:scripted")


def test_the_tours_settings_show_its_model_so_that_saving_them_keeps_it(tour, client):
    client.force_login(tour.owner)
    address = reverse("project-models", args=[tour.project.pk])
    [label] = re.findall(r"<option selected>(.*?)</option>", client.get(address).text)
    client.post(address, {f"project:{tour.project.pk}": label, "task": "5"})
    assert label == "scripted:tour-unpaced"
    assert preferences.budget_of(tour.project.workspace, tour.project).task == 5_000_000


def test_the_scripted_model_is_nobody_elses(tour, workspace, session):
    assert not choice.has_model(workspace.pk) and choice.choose(session, None) is None
    assert not Provider.objects.visible_to(tour.owner)
    with pytest.raises(Refusal, match="No provider here has that model"):
        preferences.choose_for_session(tour.owner, session, "scripted:tour-unpaced")


@pytest.mark.parametrize(("right", "body", "status"), [(False, "{}", 401), (True, "{", 400), (True, "{}", 400)])
def test_the_route_needs_its_key_and_a_chat_request(client, right, body, status):
    headers = {"Authorization": f"Bearer {provider.key() if right else 'other'}"}
    reply = client.post(f"/{provider.ROUTE}/chat/completions", body, "application/json", headers=headers)
    assert reply.status_code == status


def test_only_a_tours_pages_have_the_banner(tour, client, store):
    def has_banner(path):
        return "Only the model is scripted" in client.get(path).text

    client.force_login(tour.owner)
    task = tasks.create(tour.owner, tour.project, "Mine")
    assert all(map(has_banner, ["/inbox/", task.get_absolute_url(), f"/sessions/{task.session_id}/"]))
    real = adoption.adopt(tour.owner, str(store))
    assert has_banner(f"/projects/{tour.project.pk}/") and not any(
        map(has_banner, ["/inbox/", f"/projects/{real.pk}/"])
    )
    pages = [client.get(f"/projects/{one.pk}/").text for one in (tour.project, real)]
    assert ["No model is connected" in text for text in pages] == [False, True]
    assert client.get(f"/tour/{real.pk}/").status_code == 404


def test_an_unfinished_tour_is_taken_up_and_a_new_one_has_its_own_repository(tour, member):
    assert tours.take_up(tour.owner, 80) == tour.project
    assert tours.send_brief(tour.owner, tour.project) == tours.send_brief(tour.owner, tour.project)
    assert tours.start(tour.owner, 80).repository.location != tour.project.repository.location
    with pytest.raises(Forbidden):
        tours.start(member(MemberRole.DEVELOPER), 80)


@pytest.mark.slow
def test_the_command_leads_to_the_tour_which_outlasts_a_restart_on_another_port(migrated):
    with Instance(migrated) as brabo:
        with socket.create_server(("127.0.0.1", 0)) as probe:
            port = str(probe.getsockname()[1])
        first = brabo.spawn("demo", "--port", port, stderr=subprocess.STDOUT)
        try:
            link = next(line.strip() for line in first.stdout if "/sign-in/" in line)
            assert f":{port}/tour/" in link
            with httpx2.Client(follow_redirects=True, trust_env=False, timeout=60) as browser:
                page = browser.get(link)
                token = re.search(r'csrfmiddlewaretoken" value="(\w+)', page.text)[1]
                assert "Your brief" in page.text
                assert browser.post(page.url, data={"csrfmiddlewaretoken": token}).is_success
        finally:
            first.send_signal(signal.SIGINT)
            first.communicate(timeout=60)

        brabo.start()
        refused = brabo.run("demo", "--port", port)
        assert refused.returncode == 2 and "already runs at" in refused.stderr
        again = brabo.run("demo", "--json")
        assert json.loads(again.stdout)["repository"].endswith("settle-1") and "/tour/1/sign-in/" in again.stderr
        [card] = wait_for("the question", lambda: brabo.api.get("actions/?status=pending").json()["results"])
        brabo.api.post(f"actions/{card['id']}/approve/", json={})
        wait_for("the reply", lambda: "Ready to build" in brabo.api.get(f"sessions/{card['session']}/events/").text)


def test_the_scripted_reviewer_does_not_vouch_for_a_criterion_that_the_person_added():
    known, test = next(iter(script.load().proofs.items()))
    first = (
        "# Task: Record 2 architecture decisions\n\n"
        f"## Acceptance criteria\n\n1. It sings.\n2. {known}\n\n## The change\n\n{test}"
    )
    tools = [{"function": {"name": "emit_qa_verdict"}}]
    asked = scripted_model.Request(model="tour", messages=[{"role": "user", "content": first}], tools=tools)
    [(_, verdict)] = scripted_model.reply_to(asked).calls
    assert verdict["coverage"] == [{"criterion": 1, "why_untested": LINES.unproven}, {"criterion": 2, "test": test}]
