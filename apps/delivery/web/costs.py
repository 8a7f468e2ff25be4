"""The cost per merged pull request, for the Spend page."""

from dataclasses import replace

from apps.delivery.models import Task
from apps.llm.spending import reports


@reports.figure
def per_merged_pull_request(report: reports.Report) -> reports.Figure:
    """Divides all that the period spent, because work that was planned, blocked or cancelled is part of the price.

    A batch counts as its tasks.
    """
    merged = Task.objects.filter(
        project__workspace=report.workspace, status=Task.Status.MERGED, moved_at__gte=report.since, carries=None
    )
    count = (merged.filter(project=report.project) if report.project else merged).count()
    if not count:
        return reports.Figure("Cost per merged PR", "–", "none was merged")
    total = report.total
    each = replace(total, micros=round(total.micros / count), unpriced_tokens=round(total.unpriced_tokens / count))
    return reports.Figure("Cost per merged PR", str(each), f"all spend, over {count:,} merged")
