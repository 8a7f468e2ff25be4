"""An archived project's jobs are held, whatever their kind, and a person's changes to it are refused."""

from django.db import transaction
from django.db.models import Model, Q

from apps.core import leases, schedule
from apps.core.leases import Lease, LeaseLost
from apps.core.models import Job, JobQuerySet
from apps.core.refusals import Conflict
from apps.projects.models import Project

ARCHIVED = "This project is archived, so nothing in it can change. Restore it in its settings first."


def topic(project_id: int) -> str:
    """Announced when the project is restored."""
    return f"restored:{project_id}"


def refuse_if_archived(project: Project) -> None:
    if project.archived_at:
        raise Conflict(ARCHIVED)


def jobs_of(project_id: int) -> JobQuerySet:
    ours = Q(session_id__in=Project.objects.filter(pk=project_id).values("sessions"))
    for kind in leases.KINDS.values():
        if kind.about:
            subjects = kind.about._base_manager.filter(**{_way_to_project(kind.about): project_id})
            ours |= Q(kind=kind.name, subject__in=subjects.values("pk"))
    return Job.objects.filter(ours)


def hold(lease: Lease) -> None:
    """Returns unless the job's project is archived. It then waits to be restored or, once removed, is ended."""
    if not Project.objects.archived().exists():
        return
    job, about = lease.job, leases.KINDS[lease.job.kind].about
    if about:
        owner = Q(pk__in=about._base_manager.filter(pk=job.subject).values(_way_to_project(about)))
    elif job.session_id:
        owner = Q(sessions=job.session_id)
    else:
        return
    archived = Project.objects.archived().filter(owner)
    if not (project := archived.first()):
        return
    if project.removed_at:
        with transaction.atomic():
            schedule.stop(Job.objects.filter(pk=job.pk))
        raise LeaseLost
    lease.wait_for(topic(project.pk), lambda: not archived.exists(), "the project to be restored")


def interrupt(project_id: int) -> None:
    """Takes each of the project's jobs from its worker, as a restart would, so that it comes to `hold`."""
    for pk in jobs_of(project_id).open().values_list("pk", flat=True):
        with transaction.atomic():
            if job := Job.objects.open().select_for_update().filter(pk=pk).first():
                schedule.stop(Job.objects.filter(pk=pk))
                schedule.start(job.kind, job.subject, job.session_id)


def _way_to_project(model: type[Model]) -> str:
    return "pk" if model is Project else "project"
