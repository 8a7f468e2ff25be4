"""Each editor refuses a form that was filled before someone else's change, and takes one that was not."""

import re

import pytest
from django.urls import reverse

from apps.accounts.models import MemberRole, Membership
from apps.llm import preferences
from apps.llm.models import Model, Provider
from apps.llm.wire import listing
from apps.members import members
from apps.onboarding import locate
from apps.planning import briefs
from apps.planning.models import PlannedTask, Rule, Story
from apps.projects.models import Agent, Project


def mark(client, page, action):
    forms = re.findall(r"<form[^>]*>.*?</form>", client.get(page).content.decode(), re.DOTALL)
    aimed = [form for form in forms if f'="{action}"' in form or (action == page and " action=" not in form)]
    return next(found[1] for form in aimed if (found := re.search(r'name="seen" value="(\w+)"', form)))


def assert_guarded(client, page, action, first, second):
    seen = mark(client, page, action)
    saved = client.post(action, {**first, "seen": seen})
    assert saved.status_code in (200, 302), (action, saved.content)
    after = mark(client, page, action)
    refused = client.post(action, {**second, "seen": seen})
    assert refused.status_code == 409 and "Someone changed this" in refused.json()["message"], action
    assert mark(client, page, action) == after
    assert client.post(action, {**second, "seen": after}).status_code in (200, 302), action


def test_every_settings_form(client_of, owner, workspace, adopted, member, model):
    client, pk = client_of(owner), adopted.pk
    agent, _ = Agent.objects.get_or_create(project=adopted, name="dev", defaults={"role": "dev"})
    colleague, known = Membership.objects.get(user=member(MemberRole.VIEWER)), Model.objects.first()

    def url(name, *ids):
        return reverse(name, args=ids)

    def check(page, field, first, second, action=None, **rest):
        assert_guarded(client, page, action or page, {field: first, **rest}, {field: second, **rest})

    check(url("project-settings", pk), "name", "A", "B", max_parallel=1, max_steps=60, test_seconds=60)
    check(url("project-checks", pk), "protected", "a/**", "b/**")
    check(url("project-environment", pk), "set_up_command", "make a", "make b")
    check(url("project-policy", pk), "deny", "Terminal(a)", "Terminal(b)", url("policy-save", pk))
    check(url("project-policy", pk), "deny", "Terminal(a)", "Terminal(b)", url("policy-override", pk, agent.pk))
    check(url("project-models", pk), "day", "3", "4")
    check(url("budget-settings"), "month", "3", "4")
    check(url("budget-settings"), "time_zone", "Asia/Tokyo", "UTC")
    check(url("model-settings"), "fallback", known.label, "")
    check(url("model", known.pk), "context_tokens", "77k", "88k")
    check(url("autofix", pk), "check", "make a", "make b", url("autofix-save", pk))
    analysts = reverse("insights", query={"project": pk, "tab": "analysts"})
    check(analysts, "each", "3", "4", url("analyst-configure", pk), analyst="psychologist")
    check(url("member-settings"), "role", "developer", "maintainer", url("member-role", colleague.pk))
    check(url("member-settings"), "name", "A", "B", url("workspace-rename", workspace.pk))
    check(url("account-settings"), "first_name", "A", "B", username="owner")


def test_the_backlogs_editors(client_of, owner, submit):
    idea = submit()
    idea.do(briefs.mark_ready, idea.brief)
    client, story = client_of(owner), Story.objects.first()
    task = reverse("planned-task-edit", args=[PlannedTask.objects.filter(story=story).first().pk])
    rest = {"epic": story.epic.title, "criteria": "\n".join(story.criteria)}
    rule, page = reverse("rule-edit", args=[Rule.objects.first().pk]), reverse("story-edit", args=[story.pk])
    for url, more in ((rule, {}), (page, rest), (task, {})):
        assert_guarded(client, url, url, {"title": "Mine", **more}, {"title": "Theirs", **more})
        assert client.post(url, {"title": "\u200b", **more}).json()["field"] == "title"

    seen = mark(client, task, task)
    client.post(page, {"title": "Theirs", **rest, "criteria": f"{rest['criteria']}, reworded"})
    assert client.post(task, {"title": "Late", "seen": seen}).status_code == 409


def test_a_form_is_not_saved_elsewhere_once_its_person_has_left_the_workspace(client_of, owner, workspace):
    left = members.create_workspace(owner, "Left")
    Membership.objects.filter(workspace=left).delete()
    before = preferences.budget_of(workspace).month
    answer = client_of(owner).post("/settings/budgets/", {"month": "3"}, headers={"Brabo-Workspace": str(left.pk)})
    assert (answer.status_code, preferences.budget_of(workspace).month) == (403, before)


@pytest.mark.parametrize("name", ["\u200b", "\ufeff \u2060", "\u3164", "\u00ad\ufe0f", "\u2800"])
def test_a_name_that_shows_nothing_is_blank(client_of, owner, workspace, name):
    client = client_of(owner)
    assert "blank" in client.post(reverse("workspace-rename", args=[workspace.pk]), {"name": name}).json()["message"]
    account = client.post(reverse("account-settings"), {"first_name": name, "username": "owner"})
    assert account.json()["field"] == "first_name"


def test_a_change_made_while_a_form_is_being_saved_is_kept(client_of, owner, adopted, model, monkeypatch):
    """Saving these asks a repository or a provider first, which takes time."""
    client, page = client_of(owner), reverse("project-settings", args=[adopted.pk])
    form = {"name": "Mine", "max_parallel": 1, "max_steps": 60, "test_seconds": 60, "seen": mark(client, page, page)}
    source_of = locate.source_of
    monkeypatch.setattr(locate, "source_of", lambda *given: Project.objects.update(name="Theirs") and source_of(*given))
    assert client.post(page, form).status_code == 409 and Project.objects.get().name == "Theirs"

    page = reverse("provider", args=[Provider.objects.get().pk])
    form = {"url": model.url, "key": model.key, "seen": mark(client, page, page)}
    monkeypatch.setattr(listing, "fetch", lambda *unused: Provider.objects.update(url=f"{model.url}2") and [])
    assert client.post(page, form).status_code == 409 and Provider.objects.get().url == f"{model.url}2"
