"""From an accepted hypothesis to an agent's system prompt, and back."""

import re

import pytest
from django.db import DatabaseError

from apps.accounts.models import MemberRole
from apps.actions import decisions, policies
from apps.actions.models import Action
from apps.core.refusals import Conflict, Forbidden, Refusal
from apps.insights import analyses, instructions, patches
from apps.insights.models import Hypothesis, Version
from apps.projects.models import Agent
from tests.support.insights import ASK, RULE, hypothesis, report
from tests.support.waiting import drain


@pytest.fixture
def found(reviewed, finished, owner):
    def find(*drafts):
        reviewed.replies["psychologist"] = [report(*drafts)]
        analysis = analyses.analyse(owner, finished)
        drain()
        return list(analysis.hypotheses.order_by("pk"))

    return find


def cards():
    drain()
    return list(Action.objects.pending().filter(kind="patch_instructions").order_by("pk"))


def approve(user, card):
    decisions.decide(user, card, approve=True)
    drain()


def test_a_patch_always_asks_a_maintainer_and_then_holds_for_that_agents_later_runs(reviewed, found, owner, member):
    policies.configure(owner, reviewed.project, autonomy="autonomous")
    developer, [one] = member(MemberRole.DEVELOPER), found(hypothesis())
    earlier = reviewed.work(ASK)
    prefix = reviewed.system
    patches.accept(developer, one)
    [card] = cards()
    assert "always asks" in card.policy_reason and RULE not in reviewed.told_next()
    with pytest.raises(Forbidden):
        decisions.decide(developer, card, approve=True)
    approve(owner, card)

    approve(owner, earlier.actions.get())
    assert reviewed.seen["talker"][-1].results and reviewed.system == prefix
    assert reviewed.told_next().endswith(RULE) and RULE not in reviewed.told_next(agent="grace")


def test_a_denied_patch_and_a_dismissed_hypothesis_change_nothing(found, owner):
    denied, dismissed = found(hypothesis(), hypothesis(instruction="Be careful."))
    patches.accept(owner, denied)
    patches.dismiss(owner, dismissed)
    decisions.decide(owner, *cards(), approve=False)
    assert not cards() and not Version.objects.exists()
    with pytest.raises(Conflict, match="already dismissed"):
        patches.accept(owner, dismissed)


def test_an_approval_binds_to_the_diff_that_was_shown(found, owner):
    for one in found(hypothesis(), hypothesis(instruction="Use the fixtures."), hypothesis()):
        patches.accept(owner, one)
    first, second, same = cards()
    decisions.decide(owner, first, approve=True)
    decisions.decide(owner, second, approve=True)
    [again] = cards()
    assert (again.payload["before"], again.payload["version"]) == (RULE, 2)
    assert set(Action.objects.filter(status="voided")) == {second, same}
    approve(owner, again)
    assert [version.text for version in Version.objects.all()] == [RULE, f"{RULE}\n\nUse the fixtures."]


def test_a_patch_can_be_reworded_replace_a_passage_and_reach_colleagues(found, owner, project):
    ada, grace = (Agent.named(project.pk, name, "talker") for name in ("ada", "grace"))
    instructions.edit(owner, ada, "Use tabs.\r\nKeep it short.", 0)
    [one] = found(hypothesis(replaces="Use tabs."))
    with pytest.raises(Refusal, match="would pass 10,000 bytes"):
        patches.accept(owner, one, "x" * 9999)
    assert Hypothesis.objects.get().status == "open"
    patches.accept(owner, one, "Use spaces.", colleagues=True)
    for card in cards():
        approve(owner, card)
    assert [instructions.in_force(agent).text for agent in (ada, grace)] == [
        "Use spaces.\nKeep it short.",
        "Use spaces.",
    ]


def test_a_rollback_is_a_new_version_and_history_cannot_change(reviewed, owner, member, project):
    ada = Agent.named(project.pk, "ada", "talker")
    instructions.edit(owner, ada, "First.", 0)
    instructions.edit(owner, ada, "Second.", 1)
    with pytest.raises(Conflict, match="Someone changed this after you opened it"):
        instructions.edit(owner, ada, "Stale.", 1)
    with pytest.raises(Forbidden):
        instructions.roll_back(member(MemberRole.DEVELOPER), ada, 1)
    assert instructions.roll_back(owner, ada, 1).number == 3 and reviewed.told_next().endswith("First.")
    instructions.roll_back(owner, ada, 0)
    assert reviewed.told_next() == "You are ada, and you talk to the person."
    with pytest.raises(DatabaseError, match="append-only"):
        Version.objects.update(text="")


def test_a_hypothesis_says_what_became_of_its_patch(found, owner, client_of, api, project):
    applied, denied = found(hypothesis(), hypothesis(instruction="Be careful."))

    def badges():
        shown = client_of(owner).get(f"/insights/?project={project.pk}").text
        return re.findall(r'confidence</span>\s*<span class="badge[^"]*">(.*?)<', shown)

    for one in (applied, denied):
        patches.accept(owner, one)
    first, second = cards()
    assert badges() == ["Waiting", "Waiting"]
    decisions.decide(owner, second, approve=False)
    approve(owner, first)
    assert badges() == ["Denied", "In force"]
    instructions.roll_back(owner, applied.agent, 0)
    assert badges() == ["Denied", "Rolled back"]
    instructions.roll_back(owner, applied.agent, 1)
    instructions.edit(owner, applied.agent, "Other words.", 3)
    listed = api.get(f"/api/v1/projects/{project.pk}/hypotheses/").json()["results"]
    assert {(one["status"], one["outcome"]) for one in listed} == {("accepted", "denied"), ("accepted", "replaced")}
