"""Writing the architecture: modules, each story's place among them, and ADRs. Call under the project's lock."""

from collections.abc import Iterable, Sequence

from django.db.models import QuerySet
from django.utils.text import slugify

from apps.core.refusals import Refusal
from apps.delivery.models import Task
from apps.planning.backlog import cycles, titles
from apps.planning.backlog.drafts import AdrDraft, Assignment, ModuleDraft, Outsider, Reference
from apps.planning.models import Adr, Architecture, Module, PlannedTask, Story


def find(project_id: int, names: Iterable[str]) -> list[Module]:
    known = {module.name: module for module in Module.objects.filter(project=project_id)}
    wanted = [name.strip().lower() for name in names]
    if unknown := [name for name in wanted if name not in known]:
        valid = f"The valid ones are: {', '.join(known)}." if known else "There are none yet."
        raise Refusal(f"There is no module {unknown[0]!r}. {valid}")
    return [known[name] for name in wanted]


def write_modules(project_id: int, drafts: Sequence[ModuleDraft]) -> list[Module]:
    modules = []
    for draft in drafts:
        fields = draft.model_dump(exclude={"name", "depends_on"})
        modules.append(Module.objects.update_or_create(project_id=project_id, name=draft.name, defaults=fields)[0])
    for module, draft in zip(modules, drafts, strict=True):
        module.depends_on.set(find(project_id, draft.depends_on))
    links = Module.objects.filter(project=project_id, depends_on__isnull=False)
    cycles.refuse(links.values_list("name", "depends_on__name"), "depends_on")
    return modules


def remove_modules(project_id: int, names: Iterable[str]) -> None:
    for module in find(project_id, dict.fromkeys(names)):
        if stories := list(module.stories.all()):
            raise Refusal(f"{module} has the stories {', '.join(map(str, stories))}. Assign them elsewhere first.")
        if adr := next((adr for adr in module.adrs.filter(task=None) if adr.modules.count() == 1), None):
            raise Refusal(f"{adr} is for {module} alone, and would then bind every module. Revise or remove it first.")
        module.delete()


def write_stack(project_id: int, stack: str, outsiders: Sequence[Outsider]) -> None:
    around = [{**dict(one), "modules": [module.name for module in find(project_id, one.modules)]} for one in outsiders]
    Architecture.objects.update_or_create(project_id=project_id, defaults={"stack": stack, "outsiders": around})


def assign(project_id: int, assignment: Assignment) -> Story:
    story, modules = titles.find(Story, project_id, assignment.story), find(project_id, assignment.modules)
    places = {
        titles.find(PlannedTask, project_id, one.task): find(project_id, [one.module])[0] for one in assignment.tasks
    }
    tasks = list(story.tasks.all())
    if strays := [task for task in places if task not in tasks]:
        raise Refusal(f"{strays[0]} is not a task of {story}. Its tasks are: {', '.join(map(str, tasks))}.")
    for task in tasks:
        task.module = places.get(task) or (modules[0] if len(set(modules)) == 1 else None)
        if task.module not in modules:
            raise Refusal(f"Give {task} of {story} one of its story's modules: {', '.join(map(str, modules))}.")
        task.save(update_fields=["module"])
    story.modules.set(modules)
    return story


def write_adr(project_id: int, draft: AdrDraft) -> Adr:
    adr = titles.find(Adr, project_id, draft.revises) if draft.revises else Adr(project_id=project_id)
    _refuse_filed(adr)
    titles.save(adr, draft.title, task=None, **draft.model_dump(include={"context", "decision", "consequences"}))
    adr.modules.set(find(project_id, draft.modules))
    return adr


def remove_adr(project_id: int, reference: Reference) -> str:
    _refuse_filed(adr := titles.find(Adr, project_id, reference))
    name = str(adr)
    adr.delete()
    return name


def _refuse_filed(adr: Adr) -> None:
    if adr.task and adr.task.status != Task.Status.CANCELLED:
        raise Refusal(f"{adr} is already on its way to the repository. Record a new ADR that supersedes it.")


def file_of(adr: Adr) -> str:
    return f"docs/adr/{adr.number:04}-{slugify(adr.title, allow_unicode=True)[:50]}".rstrip("-") + ".md"


def unplaced(stories: QuerySet[Story]) -> list[Story]:
    """The stories with a task that has no module. A returned story waits for its revision."""
    return list(stories.exclude(status=Story.Status.RETURNED).filter(tasks__module=None).distinct())


def empty_modules(project_id: int) -> list[str]:
    return list(Module.objects.filter(project=project_id, stories=None).values_list("name", flat=True))
