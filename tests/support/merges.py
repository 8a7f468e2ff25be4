"""Pull requests that wait at their merge card, made directly, without an agent or the gates."""

import tempfile

from apps.actions.models import Action
from apps.core import schedule
from apps.delivery.commands import tasks
from apps.delivery.models import DeliverySettings, Round, Task
from apps.delivery.state import job_names
from apps.repos.hosts import connections
from apps.timeline import sessions
from apps.timeline.vocabulary import BRABO
from tests.support import repos
from tests.support.waiting import drain

CHECK = "test ! -e BAD && { test ! -e NEEDS || test -e GIVES; }"
"""Red with a file BAD, and with NEEDS but no GIVES."""


def open_pulls(project, remote, *changes, command=CHECK):
    """One for each set of files, on the same base. Gives their tasks."""
    DeliverySettings.objects.update_or_create(project=project, defaults={"test_command": command})
    host, made = connections.of(project.pk), []
    with tempfile.TemporaryDirectory() as clone:
        repos.git(clone, "clone", "-q", remote, ".")
        base, heads = repos.git(clone, "rev-parse", "HEAD"), {}
        for number, files in enumerate(changes, project.tasks.exclude(change__number=None).count() + 1):
            repos.git(clone, "checkout", "-q", "-b", f"work-{number}", base)
            heads[number] = repos.commit(clone, files)
        repos.git(clone, "push", "-q", "origin", *(f"work-{number}" for number in heads))
    for number, head in heads.items():
        change = {"branch": f"work-{number}", "base": base, "published": head, "parents": [head], "number": number}
        if host:
            pull = host.ensure_pull(change["branch"], "main", f"Work {number}", "")
            change |= {"number": pull.number, "url": pull.url}
        fields = {"role": "", "status": Task.Status.READY_TO_MERGE, "test_command": command}
        made.append(task := tasks.add(project, BRABO, change=change, title=f"Work {number}", **fields))
        Round.objects.create(change=task.change, number=1, base=base, commit=head, outcome="passed")
        sessions.activate(task.session_id)
        schedule.start(job_names.TASK, task.pk, task.session_id)
    drain()
    return made


def cards():
    return list(Action.objects.pending().filter(kind="git_merge").order_by("task_id").values_list("pk", flat=True))


def statuses(made):
    return [Task.objects.get(pk=task.pk).status for task in made]
