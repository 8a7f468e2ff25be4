from datetime import timedelta

from django.utils import timezone

from apps.delivery.commands import tasks
from apps.delivery.models import Task
from apps.llm.models import Call
from apps.oversight import spend


def test_the_periods_whole_spend_is_divided_by_its_merges(owner, workspace, adopted, project, client):
    def figure(of=None):
        return spend.Report(workspace, of, 7).per_merged_pull_request().value

    for where, cost in ((adopted, 3_000_000), (project, 1_000_000)):
        Call.objects.create(workspace=workspace, project=where, cost=cost, outcome="answered")
    assert figure() == "–"
    for status, days in (("merged", 0), ("merged", 2), ("merged", 20), ("cancelled", 0)):
        moved_at = timezone.now() - timedelta(days=days)
        Task.objects.filter(pk=tasks.create(owner, adopted, "A task").pk).update(status=status, moved_at=moved_at)
    assert (figure(), figure(adopted), figure(project)) == ("$2.00", "$1.50", "–")
    client.force_login(owner)
    assert "Cost per merged PR" in client.get("/spend/").text
