"""Runs a brief as a batch: the tasks that it has join one, and so do those that it makes later."""

from django.db.models import Q

from apps.accounts.models import User
from apps.core.locks import project_lock
from apps.core.refusals import Conflict
from apps.core.text import one_line
from apps.delivery.batches import control, membership
from apps.delivery.models import Batch
from apps.planning.models import Brief


def open_batch(brief: Brief) -> Batch | None:
    return Batch.objects.open().filter(planned_in=brief.session_id).first()


def run_as_batch(user: User, brief: Brief) -> Batch:
    with project_lock(brief.project_id):
        if open_batch(brief):
            raise Conflict("This brief runs as a batch already.")
        if not brief.session.is_open:
            raise Conflict("This brief is over, so it has no tasks left to run.")
        its_own = Q(planned__story__brief=brief) | Q(groundwork_of=brief)
        chosen = list(membership.eligible(brief.project_id).filter(its_own).distinct().order_by("pk"))
        return control.begin(user, brief.project, one_line(brief.session.title, 150), chosen, brief.session)
