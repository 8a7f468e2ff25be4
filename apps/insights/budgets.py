"""What an analyst may spend. The project's and the workspace's budgets apply to it as well."""

from django.utils import timezone

from apps.core.failures import PolicyFailure
from apps.insights.models import Analysis, Switch
from apps.llm.money import dollars
from apps.llm.spending import budgets, ledger
from apps.llm.spending.ledger import Spent
from apps.projects.models import Project


def switch_of(project: Project, analyst: str) -> Switch:
    return Switch.objects.filter(project=project, analyst=analyst).first() or Switch(project=project, analyst=analyst)


def this_month(switch: Switch) -> Spent:
    """What the analyst has spent on automatic analyses this month."""
    since = budgets.midnight(switch.project.workspace, timezone.now()).replace(day=1)
    calls = ledger.settled(project_id=switch.project_id, since=since)
    return ledger.total(calls.filter(session__traced__analyst=switch.analyst, session__traced__requested_by=None))


def shortfall(analysis: Analysis) -> str:
    """Why the analysis may make no further call, or blank if it may."""
    switch = switch_of(analysis.project, analysis.analyst)
    whose, cure = f"The {switch.get_analyst_display()}'s budget", "A maintainer can raise it in Insights → Analysts."
    if not analysis.requested_by_id and this_month(switch).charge >= switch.month:
        return f"{whose} of {dollars(switch.month)} a month is used up. {cure}"
    if (ledger.spent(session_id=analysis.trace_id).charge if analysis.trace_id else 0) >= switch.each:
        return f"{whose} of {dollars(switch.each)} for one analysis is used up. {cure}"
    return ""


def check(analysis: Analysis) -> None:
    """Fails once a budget is used up. Call before each model call."""
    if reason := shortfall(analysis):
        raise PolicyFailure(reason)
