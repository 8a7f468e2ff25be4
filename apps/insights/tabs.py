"""What each tab of the Insights page shows of one project."""

from collections.abc import Callable
from typing import Any

from django.core.paginator import Paginator
from django.db.models import Case, Prefetch, Q, When

from apps.accounts.models import User
from apps.insights import answers, budgets, instructions, patches, profiles, psychologist, session_events
from apps.insights.models import Analysis, Analyst, Hypothesis, Patch, Precedent, Privacy, Version
from apps.llm import money
from apps.llm.providers import choice
from apps.projects.models import Agent, Project
from apps.sandbox.kinds import changed_lines
from apps.timeline.models import Event, Session

PAGE = 20
SHOWN_VERSIONS = 30


def hypotheses(user: User, project: Project, page: str) -> dict[str, Any]:
    found = Hypothesis.objects.filter(analysis__project=project).select_related("analysis__session", "decided_by")
    found = found.prefetch_related(
        "agent__project__agents",
        Prefetch("events", Event.objects.order_by("seq")),
        Prefetch("patches", Patch.objects.select_related("agent", "card").order_by("pk")),
        "patches__agent__versions",
    )
    open_first = Case(When(status=Hypothesis.Status.OPEN, then=0), default=1)
    shown = Paginator(found.order_by(open_first, "-pk"), PAGE).get_page(page)
    return {
        "page": shown,
        "hypotheses": [(one, patches.colleagues_of(one.agent)) for one in shown],
        "automatic": budgets.switch_of(project, Analyst.PSYCHOLOGIST).automatic,
    }


def sessions(user: User, project: Project, page: str) -> dict[str, Any]:
    finished = session_events.finished(project.sessions.exclude(kind=Session.Kind.ANALYSIS))
    latest = Analysis.objects.order_by("-pk").prefetch_related("hypotheses")[:1]
    finished = finished.select_related("task").prefetch_related(Prefetch("analyses", latest, "latest"))
    return {"page": Paginator(finished.order_by("-pk"), PAGE).get_page(page)}


def agents(user: User, project: Project, page: str) -> dict[str, Any]:
    """Each agent's instructions and their history. SecOps and the Anamnesis have no runs, and so take none."""
    versions = Prefetch("versions", Version.objects.select_related("created_by"))
    found = project.agents.filter(Q(runs__isnull=False) | Q(versions__isnull=False)).distinct()
    histories = [_history(agent) for agent in found.order_by("name").prefetch_related(versions)]
    return {"agents": sorted(histories, key=lambda one: not one["versions"]), "limit": instructions.LIMIT}


def _history(agent: Agent) -> dict[str, Any]:
    versions = [Version(agent=agent, number=0), *agent.versions.all()]
    steps = list(zip(versions[1:], versions, strict=False))[-SHOWN_VERSIONS:]
    changes = [
        (new, [line for line in changed_lines(old.text, new.text) if line[0] != "same"]) for new, old in reversed(steps)
    ]
    return {"agent": agent, "current": versions[-1], "versions": changes}


def precedents(user: User, project: Project, page: str) -> dict[str, Any]:
    found = project.precedents.select_related("session", "decided_by").order_by("-decided_at")
    return {
        "precedents": found.in_force().order_by("-status", "-pk"),
        "overruled": found.filter(status=Precedent.Status.OVERRULED)[:PAGE],
        "answers": answers.recent(project),
    }


def profile(user: User, project: Project, page: str) -> dict[str, Any]:
    return {
        "traits": profiles.of(user),
        "privacy": Privacy.of(user.pk),
        "latest": project.analyses.filter(person=user).order_by("pk").last(),
    }


def analysts(user: User, project: Project, page: str) -> dict[str, Any]:
    light, heavy = psychologist.LIGHT, psychologist.HEAVY
    models = {
        Analyst.PSYCHOLOGIST: {
            "Small sessions": _model(project, *light),
            "Large or failed sessions": _model(project, *heavy),
        },
        Analyst.ANAMNESIS: {"Model": _model(project, Analyst.ANAMNESIS, Analyst.ANAMNESIS)},
    }
    switches = [budgets.switch_of(project, analyst) for analyst in Analyst]
    return {
        "analysts": [
            {
                "switch": switch,
                "each": money.in_dollars(switch.each),
                "month": money.in_dollars(switch.month),
                "spent": budgets.this_month(switch),
                "models": models[Analyst(switch.analyst)],
            }
            for switch in switches
        ]
    }


def _model(project: Project, name: str, role: str) -> choice.Choice | None:
    agent = project.agents.filter(name=name).first() or Agent(name=name, role=role)
    rungs = choice.ladder(agent=agent, project_id=project.pk)
    return choice.first(rungs, choice.assignments(project.workspace_id, *rungs))


TABS: dict[str, tuple[str, Callable[[User, Project, str], dict[str, Any]]]] = {
    "hypotheses": ("Hypotheses", hypotheses),
    "sessions": ("Sessions", sessions),
    "instructions": ("Instructions", agents),
    "precedents": ("Precedents", precedents),
    "profile": ("Your profile", profile),
    "analysts": ("Analysts", analysts),
}
