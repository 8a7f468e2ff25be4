"""When the Psychologist works, on which model, within which budget, and what it may claim."""

from dataclasses import replace

import pytest

from apps.accounts.models import MemberRole
from apps.core.models import Job
from apps.core.refusals import Conflict, Forbidden
from apps.insights import analyses, session_events
from apps.insights.models import Analysis, Hypothesis
from apps.llm.models import SCRIPTED, Assignment, Call, Provider
from apps.llm.providers import connections
from apps.onboarding.events import SetUpApproved
from apps.timeline import sessions
from apps.timeline.models import Event, Session
from tests.support.insights import ASK, hypothesis, report
from tests.support.model import Reply, call
from tests.support.waiting import drain


def analyse(owner, session):
    analysis = analyses.analyse(owner, session)
    drain()
    return Analysis.objects.get(pk=analysis.pk)


def switch(owner, project, automatic=True, **budgets):
    analyses.configure(owner, project, "psychologist", automatic, budgets)


def skips(project):
    return [event.sentence for event in sessions.standing(project).events.filter(type="analysis_skipped")]


def test_by_default_no_analyst_works_unasked(reviewed, owner):
    session = reviewed.work()
    for text in ("One", "Two", "Three"):
        sessions.say(owner, session, text)
    reviewed.close(session)
    assert not Analysis.objects.exists() and Call.objects.count() == 1


def test_in_the_tour_no_analyst_works_even_when_asked(reviewed, owner, project):
    session = reviewed.work()
    sessions.say(owner, session, "Keep it short.")
    reviewed.close(session)
    Provider.objects.update(name=SCRIPTED)
    assert analyse(owner, session).status == analyses.update_profile(owner, project).status == "skipped"
    assert Call.objects.count() == 1 and all("tour" in said for said in skips(project))


def test_switched_on_it_reads_each_session_that_closes_once_and_never_its_own(reviewed, owner, project):
    reviewed.finished(title="Before the switch")
    switch(owner, project)
    session = reviewed.finished()
    drain()
    [analysis] = Analysis.objects.all()
    assert (analysis.session, analysis.status, analysis.trace.status) == (session, "done", "closed")
    assert len(reviewed.seen["psychologist"]) == 1 and not Job.objects.open().exists()
    assert [event.sentence for event in analysis.hypotheses.get().events.all()] == ["ada: It is done."]


def test_a_blocked_task_is_read_with_what_its_agent_was_told(start, scripts, model, owner):
    work = start(
        [call("report_blocked", reason="The rate is not written down.")],
        description="Charge by the parcel.",
        test_command="",
    )
    model.respond = lambda seen: report(hypothesis(agent=work.task.agent.name))
    analysis = analyse(owner, work.task.session)
    given = ("Charge by the parcel.", "The rate is not written down.", "a senior software engineer")
    assert all(text in model.requests[-1].text for text in given)
    assert analysis.status == "done" and analysis.trace.runs.get().agent.name == "psychologist-heavy"


def test_a_session_with_nothing_to_analyse_is_skipped_for_free_with_an_event(
    reviewed, finished, owner, project, session
):
    trace = analyse(owner, finished).trace
    calls = Call.objects.count()
    switch(owner, project)
    sessions.say(owner, session, "Anyone there?")
    Event.objects.create(session=session, seq=99, type=SetUpApproved.type, actor_kind="agent", data={})
    reviewed.close(session)
    assert analyse(owner, trace).status == "skipped"
    assert len(skips(project)) == 2 and all("nothing to analyse" in said for said in skips(project))
    assert Call.objects.count() == calls and Session.objects.filter(kind="analysis").count() == 1


def test_small_sessions_get_the_light_model_and_large_or_failed_ones_the_heavy(reviewed, finished, owner, workspace):
    analyse(owner, finished)
    for area, name in (("oversight", "light"), ("postmortems", "heavy")):
        connections.assign(workspace.pk, f"area:{area}", Provider.objects.get().offered.create(name=name))
    small, large, failed = reviewed.finished(), reviewed.work(), reviewed.work(Reply("Go on."))
    Session.objects.filter(pk=large.pk).update(last_seq=session_events.LARGE)
    for session in (small, reviewed.close(large), reviewed.close(failed, cut_short=True)):
        analyse(owner, session)
    assert [seen.model for seen in reviewed.seen["psychologist"]] == ["scripted", "light", "heavy", "heavy"]


def test_with_no_model_chosen_it_waits_for_one(reviewed, finished, owner):
    Assignment.objects.all().delete()
    assert analyse(owner, finished).status == "running" and not reviewed.seen["psychologist"]
    with pytest.raises(Conflict, match="already"):
        analyses.analyse(owner, finished)


def test_a_hypothesis_must_cite_events_and_an_agent_of_that_session(reviewed, owner):
    reviewed.work(ASK, Reply("Private."), agent="grace", title="Another session")
    wrong = [hypothesis(events=[4, 40]), hypothesis(events=[]), hypothesis(agent="grace"), hypothesis(replaces="No")]
    reviewed.replies["psychologist"] = [call("read_events", first=1, last=20), *map(report, wrong), report()]
    analysis = analyse(owner, reviewed.finished())
    read, *refusals = reviewed.seen["psychologist"][-1].results
    assert "text: It is done." in read and "grace" not in read
    causes = ("no event 40", "at least 1 item", "agents of this session are: ada", "must quote")
    assert all(cause in refusal for cause, refusal in zip(causes, refusals, strict=True))
    assert analysis.status == "done" and not Hypothesis.objects.exists()


def test_an_analysis_stops_at_its_own_budget(reviewed, finished, owner, project):
    switch(owner, project, automatic=False, each="$0.50")
    reviewed.replies["psychologist"] = [replace(call("read_events", first=1, last=2), cost=0.3)]
    analysis = analyse(owner, finished)
    assert (analysis.failure_origin, analysis.trace.status) == ("policy", "closed_abnormally")
    assert "$0.50 for one analysis" in analysis.failure_reason and len(reviewed.seen["psychologist"]) == 2


def test_past_the_months_budget_it_skips_but_can_still_be_asked(reviewed, owner, project):
    switch(owner, project, month="0.25")
    reviewed.replies["psychologist"] = [replace(report(), cost=0.25)]
    reviewed.finished()
    second = reviewed.finished()
    assert len(reviewed.seen["psychologist"]) == 1 and "$0.25 a month is used up" in skips(project)[0]
    assert analyse(owner, second).status == "done"


def test_the_off_switch_stops_what_it_began_by_itself(reviewed, owner, project):
    asked, unasked = reviewed.finished(), reviewed.work()
    Assignment.objects.all().delete()
    switch(owner, project)
    analyse(owner, asked)
    reviewed.close(unasked)
    switch(owner, project, automatic=False)
    drain()
    assert dict(Analysis.objects.values_list("session", "status")) == {asked.pk: "running", unasked.pk: "failed"}
    assert unasked.analyses.get().trace.status == "closed_abnormally"


def test_only_a_finished_session_is_analysed_and_only_for_a_developer(reviewed, owner, member):
    session = reviewed.work(ASK)
    with pytest.raises(Conflict, match="still under way"):
        analyses.analyse(owner, session)
    with pytest.raises(Forbidden):
        analyses.analyse(member(MemberRole.VIEWER), reviewed.close(session))
