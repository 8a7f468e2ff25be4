"""Readies an evaluation's own workspace: its budget and its model."""

from apps.accounts import access
from apps.accounts.models import User
from apps.core.failures import InfraFailure
from apps.core.refusals import Refusal
from apps.llm import editing, money, preferences
from apps.llm.providers import connections, starting_model


def set_budget(user: User, typed: str) -> int:
    """Sets each task's budget and lifts the others, so that no result depends on what earlier tasks spent."""
    if not (amount := money.read(typed, "budget")):
        raise Refusal("Give --budget as US dollars above zero, such as 3 or 0.50.")
    preferences.set_budget(user, access.workspace_of(user), None, {"task": typed, "day": "", "month": ""})
    return int(amount * money.DOLLAR)


def read_effort(typed: str) -> str:
    try:
        return connections.read_effort(typed)
    except Refusal as refusal:
        raise Refusal(f"--effort or BRABO_MODEL_EFFORT: {refusal}") from None


def connect(user: User, model: starting_model.StartingModel) -> str:
    """Connects the model with one small call, so that a wrong key or address is not counted against every task."""
    workspace, to = access.workspace_of(user), model.connection
    try:
        trial = editing.connect(
            user, workspace, kind=to.kind, url=to.url, key=to.key, model=model.name, effort=model.effort
        )
    except Refusal as refusal:
        raise InfraFailure(str(starting_model.naming_its_variable(refusal, "--model"))) from None
    return str(trial)
