"""From the ids in a request to the numbers of rules, stories and tasks."""

from collections.abc import Sequence

from apps.core.refusals import Refusal
from apps.planning.models.titled import Titled
from apps.projects.models import Project


def numbers(model: type[Titled], project: Project, ids: Sequence[int | str], field: str) -> list[int]:
    """The rows' numbers. Requests name rows by id, because a removed row's number can be given to a new one."""
    known = {
        str(pk): number for pk, number in model._default_manager.filter(project=project).values_list("pk", "number")
    }
    if unknown := [pk for pk in ids if str(pk) not in known]:
        name = model._meta.verbose_name
        raise Refusal(f"This project has no {name} with the id {unknown[0]!r:.30}. It may have been removed.", field)
    return [known[str(pk)] for pk in ids]
