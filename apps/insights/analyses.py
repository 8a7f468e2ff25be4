"""An analysis from start to end: asked for by a person, or begun by a session's closing where that is switched on."""

from collections.abc import Mapping

from apps.accounts.models import MemberRole, User
from apps.agents import control
from apps.core import schedule
from apps.core.failures import Failure, PolicyFailure
from apps.core.leases import Lease
from apps.core.locks import session_lock
from apps.core.refusals import Conflict, Refusal
from apps.core.text import one_line
from apps.insights import anamnesis, budgets, psychologist, session_events, write_lock
from apps.insights.events import AnalysisEnded, AnalysisSkipped, AnalystSwitched
from apps.insights.models import Analysis, Analyst, Privacy, Switch
from apps.llm import money
from apps.llm.providers import choice
from apps.projects.models import Project
from apps.timeline import sessions
from apps.timeline.models import Session
from apps.timeline.record import record
from apps.timeline.vocabulary import Actor

JOB, REVIEW_JOB = "analysis", "self_review"
FEWEST_WORDS = 3
"""Events of a person's that are worth an automatic call."""
Status = Analysis.Status


def analyse(user: User, session: Session) -> Analysis:
    """Starts the Psychologist on a finished session, whether or not automatic analyses are on."""
    if not session.project:
        raise Conflict("This session belongs to no project, so no agent has worked in it.")
    with write_lock.held_by(user, session.project, MemberRole.DEVELOPER):
        if not (fresh := session_events.finished(Session.objects.filter(pk=session.pk)).first()):
            raise Conflict("This session is still under way. Analyse it once it has closed, or its task is blocked.")
        if session.analyses.filter(status=Status.RUNNING).exists():
            raise Conflict("The Psychologist is reading this session already.")
        return _of_session(fresh, session.project, user)


def update_profile(user: User, project: Project) -> Analysis:
    """Starts the Anamnesis on this person's own words. Nobody can ask for another's."""
    with write_lock.held_by(user, project, MemberRole.DEVELOPER):
        if Privacy.of(user.pk).opted_out:
            raise Conflict("You have opted out of a profile. Opt in first.")
        if project.analyses.filter(person=user, status=Status.RUNNING).exists():
            raise Conflict("The Anamnesis is reading your words already.")
        return _of_person(user.pk, project, user)


def _of_session(session: Session, project: Project, asker: User | None) -> Analysis:
    analysis = Analysis(project=project, analyst=Analyst.PSYCHOLOGIST, session=session, requested_by=asker)
    analysis.up_to = session_events.last_work(project.pk, session.pk)
    nothing = "There is nothing to analyse: no agent worked in it. Set-up steps and analyses do not count."
    _begin(analysis, f"Analysis of {one_line(session.title)}", "" if analysis.up_to else nothing)
    if analysis.status == Status.RUNNING:
        psychologist.start(analysis)
    return analysis


def _of_person(user_id: int, project: Project, asker: User | None) -> Analysis:
    analysis = Analysis(project=project, analyst=Analyst.ANAMNESIS, person_id=user_id, requested_by=asker)
    analysis.up_to = anamnesis.unread(project.pk, user_id).values_list("pk", flat=True).last() or 0
    _begin(analysis, "Profile update", "" if analysis.up_to else "There are no new words in this project to read.")
    return analysis


def _begin(analysis: Analysis, title: str, nothing_to_read: str) -> None:
    project = analysis.project
    if reason := nothing_to_read or _in_tour(project) or budgets.shortfall(analysis):
        analysis.status, analysis.summary = Status.SKIPPED, reason
        analysis.save()
        record(sessions.standing(project).pk, AnalysisSkipped(title=title, reason=reason))
        return
    analysis.trace = sessions.create(Session.Kind.ANALYSIS, title, project.workspace_id, project)
    analysis.save()
    sessions.activate(analysis.trace.pk)
    schedule.start(JOB, analysis.pk, analysis.trace.pk)


def _in_tour(project: Project) -> str:
    chosen = choice.choose(sessions.standing(project), None)
    return "The tour's scripted model analyses nothing." if chosen and chosen.model.is_scripted else ""


def advance(lease: Lease) -> None:
    analysis = Analysis.objects.select_related("project", "trace").get(pk=lease.subject)
    if analysis.status != Status.RUNNING:
        with lease.atomic():
            _close(analysis, analysis.failure_reason)
    elif analysis.analyst == Analyst.PSYCHOLOGIST:
        report = psychologist.report(lease, analysis)
        with lease.atomic():
            _succeed(analysis, psychologist.store(analysis, report))
    else:
        observed = anamnesis.observe(lease, analysis)
        with lease.atomic():
            _succeed(analysis, anamnesis.store(analysis, observed))


def _succeed(analysis: Analysis, outcome: str) -> None:
    analysis.status = Status.DONE
    analysis.save(update_fields=["status", "summary"])
    _close(analysis, outcome)


def _close(analysis: Analysis, outcome: str) -> None:
    assert analysis.trace_id
    record(analysis.trace_id, AnalysisEnded(outcome=outcome))
    control.close_session(analysis.trace_id, cut_short=analysis.status == Status.FAILED)


def fail(analysis_id: int, failure: Failure) -> None:
    """Marks the analysis failed. The job goes round again to close the session, since that would end this lease."""
    analysis = Analysis.objects.get(pk=analysis_id)
    if analysis.status == Status.RUNNING:
        _mark_failed(analysis, failure)
        schedule.start(JOB, analysis.pk, analysis.trace_id)


def _mark_failed(analysis: Analysis, failure: Failure) -> None:
    analysis.status = Status.FAILED
    analysis.set_failure(failure)
    analysis.save()


def review(lease: Lease) -> None:
    """Begins the automatic analyses of a closed session. Nothing else starts one, so an idle project makes no call."""
    session = Session.objects.select_related("project").get(pk=lease.subject)
    project, automatic = session.project, Switch.objects.filter(automatic=True)
    if not project or session.kind == Session.Kind.ANALYSIS or not automatic.filter(project=project).exists():
        return
    with write_lock.held(project):
        lease.check()
        work = session_events.last_work(project.pk, session.pk)
        read = session.analyses.filter(up_to__gte=work).exclude(status=Status.FAILED)
        if budgets.switch_of(project, Analyst.PSYCHOLOGIST).automatic and not read.exists():
            _of_session(session, project, None)
        if budgets.switch_of(project, Analyst.ANAMNESIS).automatic:
            being_read = project.analyses.filter(analyst=Analyst.ANAMNESIS, status=Status.RUNNING).values("person")
            members = project.workspace.memberships.filter(user__in=session.events.values("user_id"))
            for user_id in members.exclude(user__in=being_read).values_list("user", flat=True):
                if anamnesis.unread(project.pk, user_id).count() >= FEWEST_WORDS:
                    _of_person(user_id, project, None)


def configure(user: User, project: Project, analyst: str, automatic: bool | None, typed: Mapping[str, str]) -> Switch:
    """Sets an analyst's switch and budgets. `typed` has US dollars under `each` and `month`; what is left out stays."""
    with write_lock.held_by(user, project, MemberRole.MAINTAINER) as standing:
        switch = budgets.switch_of(project, analyst)
        switch.automatic = switch.automatic if automatic is None else automatic
        for name in {"each", "month"} & set(typed):
            if (amount := money.read(typed[name], name)) is None:
                raise Refusal("An analyst always has a budget. Type an amount, such as 1 or 0.50.", name)
            setattr(switch, name, int(amount * money.DOLLAR))
        switch.save()
        switched = AnalystSwitched(analyst=analyst, automatic=switch.automatic, each=switch.each, month=switch.month)
        record(standing, switched, Actor.of(user))
        if not switch.automatic:
            _stop_unasked(switch, f"{user.display_name} switched automatic analyses off.")
    return switch


def _stop_unasked(switch: Switch, reason: str) -> None:
    running = switch.project.analyses.filter(analyst=switch.analyst, status=Status.RUNNING, requested_by=None)
    for analysis in running:
        assert analysis.trace_id
        with session_lock(analysis.trace_id):
            if running.filter(pk=analysis.pk).exists():
                _mark_failed(analysis, PolicyFailure(reason))
                _close(analysis, reason)
