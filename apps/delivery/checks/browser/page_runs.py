"""Loads a project's pages on a commit, in a fresh sandbox, once for each tree."""

import hashlib
import json

from apps.core.failures import Failure
from apps.core.leases import Lease
from apps.core.locks import project_lock
from apps.delivery.checks.browser import page_loader
from apps.delivery.models.checks import CheckSettings, Look, Shot
from apps.environments import sandboxes
from apps.repos.mirror import Mirror

JOB = "look"


def request(settings: CheckSettings, commit: str) -> Look:
    """The kept look at the commit's tree, which may be yet to come."""
    order = {"command": settings.start_command, "port": settings.port, "pages": settings.pages}
    depends_on = [Mirror.of(settings.pk).tree(commit), sandboxes.key(settings.pk), order]
    key = hashlib.sha256(json.dumps(depends_on).encode()).hexdigest()
    with project_lock(settings.pk):
        found = {"project_id": settings.pk, "key": key, "kept": True}
        return Look.objects.get_or_create(**found, defaults={"commit": commit, **order})[0]


def run(lease: Lease) -> None:
    """Only a look that saw the pages is kept, since the person may mend whatever stopped another."""
    look = Look.objects.get(pk=lease.subject)
    if look.outcome:
        return
    with sandboxes.throwaway(look.project_id, look.commit, lease) as ready:
        unready = page_loader.Sight(
            Look.Outcome.NO_SERVER, "The project's environment could not be made.", ready.problem
        )
        sight = unready if ready.problem else page_loader.see(ready.box, lease, look.command, look.port, look.pages)
    look.outcome, look.problem, look.output = sight.outcome, sight.problem, sight.output
    look.kept = look.seen
    for shot in sight.shots:
        shot.look = look
    with lease.atomic():
        look.save()
        Shot.objects.bulk_create(sight.shots)


def fail(look_id: int, failure: Failure) -> None:
    look = Look.objects.get(pk=look_id)
    look.outcome, look.kept = Look.Outcome.NOT_RUN, False
    look.set_failure(failure)
    look.save()
