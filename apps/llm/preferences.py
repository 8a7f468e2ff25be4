"""A person's choices of model and of budget. Pages and API both come here."""

import difflib
from collections.abc import Mapping
from dataclasses import dataclass
from zoneinfo import available_timezones

from django.db import transaction

from apps.accounts import access
from apps.accounts.models import MemberRole, User, Workspace
from apps.core import schedule
from apps.core.locks import session_lock
from apps.core.refusals import Conflict, Refusal
from apps.llm import money
from apps.llm.calling import metering
from apps.llm.events import ModelChanged
from apps.llm.models import SCRIPTED, Budget, Model, ModelQuerySet, Scope
from apps.llm.providers import choice, connections
from apps.llm.providers.choice import Choice
from apps.projects.agent_roles import Area
from apps.projects.models import Project
from apps.timeline.models import Session
from apps.timeline.record import record
from apps.timeline.vocabulary import Actor


@dataclass(frozen=True)
class Slot:
    """A place where a model can be chosen."""

    target: str
    title: str
    own: Model | None
    effort: str
    applies: Choice | None
    inherited: Choice | None
    """What would apply if nothing were chosen here."""

    @property
    def effort_field(self) -> str:
        return f"effort:{self.target}"


def _slots(workspace_id: int, ladders: Mapping[str, dict[str, str]]) -> list[Slot]:
    rows = choice.assignments(workspace_id, *(target for rungs in ladders.values() for target in rungs))
    slots = []
    for title, rungs in ladders.items():
        target = next(iter(rungs))
        below = {other: why for other, why in rungs.items() if other != target}
        own, effort = (rows[target].model, rows[target].effort) if target in rows else (None, "")
        slots.append(Slot(target, title, own, effort, choice.first(rungs, rows), choice.first(below, rows)))
    return slots


def workspace_slots(workspace: Workspace) -> list[Slot]:
    areas = {area.capitalize(): choice.ladder(area=area) for area in Area}
    spare = {choice.FALLBACK: "the fallback"}
    return _slots(workspace.pk, {"Workspace": choice.ladder(), **areas, "Fallback": spare})


def project_slots(project: Project) -> list[Slot]:
    agents = {one.name: choice.ladder(agent=one, project_id=project.pk) for one in project.agents.order_by("pk")}
    return _slots(project.workspace_id, {"This project": choice.ladder(project_id=project.pk), **agents})


def session_slot(session: Session) -> Slot:
    rungs = choice.ladder(session_id=session.pk, project_id=session.project_id)
    return _slots(session.workspace_id, {"This session": rungs})[0]


def _find(workspace_id: int, label: str, field: str) -> Model | None:
    if not (label := label.strip()):
        return None
    known = {model.label: model for model in _known(workspace_id)}
    if label not in known:
        near = "".join(f" Did you mean {one}?" for one in difflib.get_close_matches(label[:300], known, 1))
        raise Refusal(f"No provider here has that model.{near} Add it to its provider in Settings → Models.", field)
    if known[label].uses_tools is False:
        raise Refusal(f"{label} cannot call tools, which agents need. Choose another model.", field)
    return known[label]


def _known(workspace_id: int) -> ModelQuerySet:
    models = Model.objects.filter(provider__workspace_id=workspace_id).exclude(provider__name=SCRIPTED)
    return models.select_related("provider").order_by("provider__name", "name")


def offered(workspace_id: int) -> list[Model]:
    return list(_known(workspace_id).for_chat())


def _refuse_in_tour(slot: Slot, field: str) -> None:
    if slot.applies and slot.applies.model.is_scripted:
        raise Refusal("The tour keeps its scripted model. Add a project of your own to use another.", field)


def read_effort(text: str, field: str, *, has_model: bool) -> str:
    if (effort := connections.read_effort(text, field)) and not has_model:
        raise Refusal("An inherited model brings its own effort. To set another, choose the model here too.", field)
    return effort


def _change(
    workspace_id: int, slot: Slot, typed: Mapping[str, str], model_field: str, effort_field: str
) -> tuple[Model | None, str] | None:
    """The slot's new model and effort, or None if both stay. An effort goes when its model does."""
    label = slot.own.label if slot.own else ""
    wanted, effort = typed.get(model_field, label), typed.get(effort_field, slot.effort)
    model = slot.own if wanted == label else _find(workspace_id, wanted, model_field)
    effort = read_effort(effort if model or effort != slot.effort else "", effort_field, has_model=bool(model))
    if (model, effort) == (slot.own, slot.effort):
        return None
    _refuse_in_tour(slot, model_field)
    return model, effort


def choose(user: User, workspace_id: int, slots: list[Slot], typed: Mapping[str, str]) -> None:
    """`typed` has labels by target, and efforts by each slot's `effort_field`.

    What is left out stays, and a blank label goes back to the inherited model.
    """
    access.require(user, workspace_id, MemberRole.MAINTAINER)
    with transaction.atomic():
        for slot in slots:
            if change := _change(workspace_id, slot, typed, slot.target, slot.effort_field):
                connections.assign(workspace_id, slot.target, *change)


def choose_for_session(user: User, session: Session, label: str, effort: str | None = None) -> None:
    """Chooses a session's model. An effort of None stays as it is."""
    access.require(user, session.workspace_id, MemberRole.DEVELOPER)
    typed = {"model": label} if effort is None else {"model": label, "effort": effort}
    with session_lock(session.pk):
        session.refresh_from_db()
        if not session.is_open:
            raise Conflict("This session is closed, so it calls no model any more.")
        slot = session_slot(session)
        if change := _change(session.workspace_id, slot, typed, "model", "effort"):
            model, effort = change
            record(session.pk, ModelChanged(model=model.label if model else "", effort=effort), Actor.of(user))
            connections.assign(session.workspace_id, slot.target, model, effort)


def budget_of(workspace: Workspace, project: Project | None = None) -> Budget:
    unset = dict.fromkeys(Scope.values) if project else {}
    found = Budget.objects.filter(workspace=workspace, project=project).first()
    return found or Budget(workspace=workspace, project=project, **unset)


def scopes_of(project: Project | None) -> list[str]:
    return [scope for scope in Scope.values if not (project and scope == Scope.MONTH)]


def set_budget(user: User, workspace: Workspace, project: Project | None, typed: Mapping[str, str]) -> None:
    """Sets limits from `typed`: US dollars by scope, and the workspace's `time_zone`. What is left out stays."""
    access.require(user, workspace.pk, MemberRole.MAINTAINER)
    with connections.changing(workspace.pk):
        budget = budget_of(workspace, project)
        for scope in scopes_of(project):
            if scope in typed:
                amount = money.read(typed[scope], scope)
                setattr(budget, scope, None if amount is None else int(amount * money.DOLLAR))
        budget.save()
        if not project and "time_zone" in typed:
            metering.change_time_zone(workspace, _time_zone(typed["time_zone"]))
        schedule.announce(choice.topic(workspace.pk))


def time_zones() -> list[str]:
    return sorted(available_timezones() - {"localtime", "Factory"})


def _time_zone(text: str) -> str:
    wanted = text.strip().replace(" ", "_").lower()
    if zone := next((zone for zone in time_zones() if zone.lower() == wanted), None):
        return zone
    raise Refusal("That is not a time zone. Use a name such as Europe/Lisbon or UTC.", "time_zone")
