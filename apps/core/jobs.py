"""The housekeeping of jobs themselves."""

from django.db import transaction
from django.db.models.functions import Now

from apps.core import schedule
from apps.core.models import Job


@schedule.reconciler
def clear_abandoned_leases() -> None:
    """Frees the leases of stopped jobs whose holders died before they let go, since others wait for that."""
    abandoned = Job.objects.filter(ended_at__isnull=False, lease_until__lte=Now())
    for job in abandoned:
        with transaction.atomic():
            abandoned.filter(pk=job.pk).update(lease_until=None)
            schedule.announce(job.topic)
