"""The Test button: one small, metered call that shows whether a model answers and can call a tool."""

import time
from dataclasses import dataclass, replace

from apps.core.failures import Failure
from apps.core.refusals import Refusal
from apps.llm.calling import metering
from apps.llm.messages import Request, ToolSpec, UserMessage
from apps.llm.models import Call, Model, Provider
from apps.llm.spending import budgets
from apps.llm.wire.exchange import Exchange
from apps.llm.wire.faults import Outage, Unreachable, WrongSetting

SECONDS = 120
TOOL = ToolSpec(
    "confirm_connection",
    "Confirms that the connection works.",
    {"type": "object", "properties": {"word": {"type": "string"}}, "required": ["word"]},
)
REQUEST = Request("", [UserMessage(text="Call confirm_connection with the word ready. Say nothing else.")], [TOOL])


@dataclass(frozen=True)
class Trial:
    model: str
    seconds: float
    called_tool: bool

    def __str__(self) -> str:
        if self.called_tool:
            return f"{self.model} answered in {self.seconds:.1f} s, and can call tools."
        return f"{self.model} answered, but did not call the tool that it was given. Agents need a model that does."


def refusal(failure: Failure, provider: Provider) -> Refusal:
    if isinstance(failure, WrongSetting):
        return Refusal(failure.cause, failure.field)
    if isinstance(failure, Unreachable):
        return Refusal(f"{provider} {failure}. Check the address, and that the server is running.", "url")
    return Refusal(f"{provider} {failure}. Try again in a moment." if isinstance(failure, Outage) else str(failure))


def run(model: Model, key: str, effort: str = "") -> Trial:
    """Makes the call, or refuses with the cause. The model and its provider need not be saved."""
    call = Call(workspace_id=model.provider.workspace_id, purpose="test")
    allowances = budgets.allowances(call)
    if any(allowance.is_used_up for allowance in allowances):
        raise Refusal(
            "The workspace's monthly budget is used up, and a test is a call. Raise it in Settings → Budgets."
        )
    exchange, started = Exchange(model, replace(REQUEST, effort=effort), key), time.monotonic()

    def poll() -> None:
        if time.monotonic() - started > SECONDS:
            raise Outage(f"did not finish a short reply within {SECONDS} s")

    try:
        metering.run(call, exchange, allowances, poll)
    except Failure as failure:
        raise refusal(failure, model.provider) from None
    return Trial(model.name, time.monotonic() - started, any(one.name == TOOL.name for one in exchange.reply.calls))
