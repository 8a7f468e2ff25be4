"""A person's profile: from their own words, in a closed vocabulary, and theirs to erase."""

import pytest
from django.db import IntegrityError, connection

from apps.accounts.models import MemberRole, User
from apps.actions import decisions
from apps.core.refusals import Conflict
from apps.insights import analyses, anamnesis, profiles
from apps.insights.models import Analysis, Trait
from apps.insights.traits import LEVELS
from apps.members import members
from apps.timeline import sessions
from tests.support.insights import ASK, traits
from tests.support.model import Reply, call
from tests.support.states import stored
from tests.support.waiting import drain

ADVICE = LEVELS["learning"]


@stored
def said(reviewed, owner):
    """The owner's words, from which the scripted Anamnesis concludes one trait."""
    event = sessions.say(owner, reviewed.work(), "What is an index?")
    reviewed.replies["anamnesis"] = [traits(("databases", "learning", [event.pk]))]
    return event


def update(user, project):
    analysis = analyses.update_profile(user, project)
    drain()
    return Analysis.objects.get(pk=analysis.pk)


def tables_that_hold(text):
    def holds(table):
        with connection.cursor() as cursor:
            cursor.execute(f"SELECT FROM {table} AS one WHERE one::text ILIKE %s", [f"%{text}%"])
            return cursor.rowcount

    return set(filter(holds, connection.introspection.table_names()))


def test_agents_are_given_the_profile_of_the_person_whose_session_it_is(reviewed, said, owner, project, member):
    assert update(owner, project).status == "done"
    assert list(profiles.of(owner).get().events.all()) == [said]
    assert f"Databases: {ADVICE}" in reviewed.told_next()
    assert ADVICE not in reviewed.told_next(by=member(MemberRole.DEVELOPER))
    assert update(owner, project).status == "skipped"


def test_only_the_persons_own_words_are_read_or_cited_even_beside_a_namesake(reviewed, said, owner, project, member):
    namesake = member(MemberRole.DEVELOPER)
    User.objects.filter(pk=namesake.pk).update(first_name=owner.display_name)
    namesake.refresh_from_db()
    theirs = sessions.say(namesake, said.session, "Use a partial GIN index.")
    decisions.decide(owner, reviewed.work(ASK).actions.get(), approve=True, answer=["Round to even"])
    reviewed.replies["anamnesis"].insert(0, traits(("databases", "expert", [said.pk, theirs.pk])))
    update(owner, project)
    seen = reviewed.seen["anamnesis"][-1]
    assert theirs.actor_name == said.actor_name and "GIN" not in seen.text and "It is done" not in seen.text
    assert "Round to even" in seen.text and f"{theirs.pk} is not one of the events" in seen.results[0]
    assert [trait.value for trait in Trait.objects.all()] == ["learning"]


def test_nothing_outside_the_vocabulary_is_stored_anywhere(reviewed, said, owner, project):
    noted = {"topic": "git", "value": "expert", "events": [said.pk], "note": "Has insomnia"}
    beyond = [traits(("insomnia", "expert", [said.pk]), ("git", "insomnia", [said.pk])), Reply("They have insomnia.")]
    reviewed.replies["anamnesis"] = [*beyond, call("record_profile", traits=[noted])]
    analysis = update(owner, project)
    assert (analysis.failure_origin, analysis.trace.status) == ("model", "closed_abnormally")
    assert len(reviewed.seen["anamnesis"]) == anamnesis.ATTEMPTS and not tables_that_hold("insomnia")
    with pytest.raises(IntegrityError, match="vocabulary"):
        Trait.objects.create(membership=owner.memberships.get(), topic="git", value="anxious")


def test_erasing_leaves_no_copy_in_any_table_and_reaches_a_run_under_way(reviewed, said, owner, project):
    update(owner, project)
    waiting = reviewed.work(ASK)
    assert tables_that_hold("databases") == {"insights_trait", "agents_guidance"}
    profiles.erase(owner)
    assert not tables_that_hold("databases") and not tables_that_hold("learning")
    assert update(owner, project).status == "skipped"
    decisions.decide(owner, waiting.actions.get(), approve=True)
    drain()
    assert reviewed.seen["talker"][-1].results and ADVICE not in reviewed.system


def test_erasing_during_an_analysis_wins(reviewed, said, owner, project):
    [reply] = reviewed.replies["anamnesis"]

    def erase_meanwhile(seen):
        profiles.erase(owner)
        connection.close()
        return reply

    reviewed.replies["anamnesis"] = [erase_meanwhile]
    assert "withdrew" in update(owner, project).failure_reason and not Trait.objects.exists()


def test_a_member_who_leaves_takes_their_profile_along(reviewed, said, owner, project, member):
    update(owner, project)
    reviewed.work(ASK)
    members.change_role(owner, member(MemberRole.VIEWER).memberships.get(), "owner")
    members.remove(owner, owner.memberships.get())
    assert not tables_that_hold("databases")


def test_switched_on_it_reads_those_who_said_enough_and_did_not_opt_out(reviewed, owner, project, member):
    analyses.configure(owner, project, "anamnesis", True, {})
    private, quiet, session = member(MemberRole.MAINTAINER), member(MemberRole.DEVELOPER), reviewed.work()
    profiles.opt_out(private, True)
    for user in [owner, private] * analyses.FEWEST_WORDS + [quiet]:
        sessions.say(user, session, f"Words of the {user.username}")
    reviewed.close(session)
    assert [(one.person, one.status) for one in Analysis.objects.all()] == [(owner, "done")]
    with pytest.raises(Conflict, match="opted out"):
        analyses.update_profile(private, project)
    profiles.opt_out(private, False)
    assert update(private, project).status == "skipped" and len(reviewed.seen["anamnesis"]) == 1


def test_it_keeps_to_its_budget(reviewed, said, owner, project):
    analyses.configure(owner, project, "anamnesis", None, {"each": "0.10"})
    reviewed.replies["anamnesis"] = [Reply("Let me think.", cost=0.1)]
    assert "$0.10 for one analysis" in update(owner, project).failure_reason
    assert len(reviewed.seen["anamnesis"]) == 1
