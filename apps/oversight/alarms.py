"""The watch: it looks at the invariants, tells people of each finding once, and requeues what has stalled."""

from datetime import timedelta

from django.conf import settings
from django.db import transaction
from django.db.models import Case, F, When
from django.db.models.functions import Now

from apps.accounts.models import MemberRole, Workspace
from apps.core.models import Machine
from apps.notifications.notices import notify
from apps.oversight.findings import Finding
from apps.oversight.invariants import INVARIANTS, Invariant, snapshot
from apps.oversight.models import Alarm, Watch

EVERY = timedelta(seconds=30)
GAP = 4 * EVERY
CLEARED_AFTER = timedelta(minutes=5)
"""So that a finding which comes and goes at its threshold is told of once."""


def look_if_due() -> None:
    """Looks on one machine at a time, and not on a worker that has only just started and would find itself silent."""
    if Watch.objects.filter(looked_at__gte=Now() - EVERY).exists():
        return
    watch = Watch.objects.get_or_create(pk=1)[0]
    here = Machine.objects.alive().filter(name=settings.BRABO_MACHINE)
    due = Watch.objects.filter(pk=watch.pk, looked_at__lt=Now() - EVERY)
    awake_since = Case(When(looked_at__lt=Now() - GAP, then=Now()), default=F("awake_since"))
    if here.exists() and due.update(looked_at=Now(), awake_since=awake_since):
        look()


def look() -> None:
    for workspace_id in Workspace.objects.values_list("pk", flat=True):
        with snapshot():
            found = [(invariant, one) for invariant in INVARIANTS for one in invariant.check([workspace_id])]
        for invariant, finding in found:
            _raise_alarm(workspace_id, invariant, finding)
        unseen = Alarm.objects.filter(workspace=workspace_id).exclude(key__in=[one.key for _, one in found])
        unseen.exclude(told=True, seen_at__gt=Now() - CLEARED_AFTER).delete()


def _raise_alarm(workspace_id: int, invariant: Invariant, finding: Finding) -> None:
    """Tells of a finding at its second look in a row, since one may fall between two steps of healthy work."""
    alarm, is_new = Alarm.objects.update_or_create(
        workspace_id=workspace_id, key=finding.key, defaults={"seen_at": Now()}
    )
    if is_new or alarm.told:
        return
    with transaction.atomic():
        requeued = finding.repair and finding.repair()
        Alarm.objects.filter(pk=alarm.pk).update(told=True)
        notify(
            workspace_id,
            f"health:{alarm.pk}",
            title=f"Health finding: {invariant.title.lower()}",
            sentence=finding.sentence + (" Brabo has put the work back in the queue." if requeued else ""),
            link=finding.link,
            role=MemberRole.MAINTAINER,
        )
