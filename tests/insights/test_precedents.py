"""Answers that are kept for later agents."""

import pytest

from apps.accounts.models import MemberRole
from apps.actions import decisions
from apps.agents.models import Assumption
from apps.core.refusals import Conflict, Forbidden, Refusal
from apps.insights import answers, precedents
from apps.insights.models import Precedent
from apps.projects.models import Project
from tests.support.insights import ASK
from tests.support.waiting import drain


@pytest.fixture
def answered(reviewed, owner, project):
    def answer(text="No, to even"):
        decisions.decide(owner, reviewed.work(ASK).actions.get(), approve=True, answer=[text])
        drain()
        return answers.recent(project)[0].source

    return answer


def test_a_kept_answer_is_given_to_agents_until_it_is_overruled(reviewed, answered, owner, project):
    source = answered()
    assert "to even" not in reviewed.told_next()
    kept = precedents.keep(owner, project, source)
    assert "Round half up?\n  Answer (not confirmed yet): No, to even" in reviewed.told_next(agent="grace")
    precedents.confirm(owner, kept)
    assert "Answer (confirmed): No, to even" in reviewed.told_next()
    other = precedents.overrule(owner, kept, "Always down")
    assert "Answer (confirmed): Always down" in reviewed.told_next() and "to even" not in reviewed.system
    precedents.overrule(owner, other)
    assert "Round half up?" not in reviewed.told_next() and not answers.recent(project)
    with pytest.raises(Conflict, match="already overruled"):
        precedents.confirm(owner, kept)


def test_an_assumed_answer_reaches_agents_only_through_a_person(reviewed, owner, project):
    Assumption.objects.create(run=reviewed.work().runs.get(), question="Which currency?", answer="Dollars")
    [assumed] = answers.recent(project)
    assert assumed.assumed and "Dollars" not in reviewed.told_next()
    precedents.keep(owner, project, assumed.source, instead="Euros")
    assert "(confirmed): Euros" in reviewed.told_next() and "Dollars" not in reviewed.system


def test_an_answer_is_kept_once_by_a_developer_in_its_own_project(reviewed, answered, owner, project, member):
    source, other = answered(), Project.objects.create(workspace=project.workspace, name="Other")
    with pytest.raises(Forbidden):
        precedents.keep(member(MemberRole.VIEWER), project, source)
    with pytest.raises(Refusal, match="no such answer"):
        precedents.keep(owner, other, source)
    precedents.keep(owner, project, source)
    with pytest.raises(Conflict, match="already"):
        precedents.keep(owner, project, source)
    reviewed.project = other
    assert "to even" not in reviewed.told_next()


def test_precedents_cannot_crowd_out_the_task(answered, owner, project):
    precedents.keep(owner, project, answered("a" * 10_000))
    with pytest.raises(Refusal, match="would pass 20,000 bytes"):
        precedents.keep(owner, project, answered("b" * 10_000))
    assert Precedent.objects.count() == 1
