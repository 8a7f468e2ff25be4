"""Notices a run that goes nowhere: one nudge, then it is blocked. It does no I/O of its own."""

import re
from collections.abc import Callable
from dataclasses import dataclass

from apps.core.failures import ModelFailure
from apps.core.text import one_line
from apps.llm.messages import AssistantMessage, Message, ToolCall, ToolResult, UserMessage

WINDOW = 120
"""The latest messages, which are all that is looked at."""
SAME_ERRORS, LONGEST_CYCLE, IDLE_REPLIES = 3, 20, 3
MOST_LOOKS = 10
"""Calls in a row that find nothing new about a running process, and do not pause."""
MOST_WAITS = 30
"""The same, for calls that pause."""
REPEATING = (
    "You keep making the same calls and getting the same results, which will not change by asking again. "
    "Work out why, and do something else. To repeat a command on purpose, put it in one shell loop. "
    "If you cannot go on, finish and say why. Repeating the call now ends your run."
)
SAME_ERROR = (
    f"Your last {SAME_ERRORS} calls failed with the same error. Read it, and change what it names or take another "
    "way. If you cannot go on, finish and say why. The same error once more ends your run."
)
WAITING = (
    "You have looked many times at something that is running, and nothing has changed. It may be stuck, or may never "
    "end. Find out why, or wait for it in one call with a long time limit. Repeating the call now ends your run."
)
CUT_SHORT = (
    "Your reply was cut off at the output limit, which your reasoning counts towards too. Do less in one reply, "
    "and write a long file in several smaller calls."
)

# What differs between two runs that did the same. A count or a percentage is news, and is not among these.
_NOISE = re.compile(
    r"""
      \b(?:Mon|Tue|Wed|Thu|Fri|Sat|Sun)\b | (?<!\d)\d{4}-\d\d-\d\d | (?<![\d:])\d\d?:\d\d(?::\d\d)?(?:[.,]\d+)?
    | (?<![\d.])\d+(?:\.\d+)?\ ?(?:[nuµμm]?s|secs?|(?:milli)?seconds?|m(?=\d|\b)|mins?|minutes?)(?![a-z])
    | (?<![\d.])\d+\.\d+(?![\d%]) | \b1\d{9}(?:\d{3}){0,3}\b | \b\d{6}-\d{6}-\d{6}\b
    | \b0x[0-9a-f]{6,} | /tmp/(?:tmp[\w.]+|pytest-of-\w+/pytest-\d+)
    | (?m:^)[\d\ .kMG]{20,60}[-\d:\ ]{8}[-\d:.\ kMG]{10,60}(?m:$)  # curl's progress meter
    """,
    re.VERBOSE,
)
_PAUSES = re.compile(r"\b(?:sleep|timeout)[ (]+[\d.]*[1-9]|--retry\b")
_AT_ONCE = re.compile(r'"wait_seconds":\s*"?0\b')

TreeIsNew = Callable[[ToolResult], bool]
"""Whether the files are as they had never been by the time of that result."""


@dataclass(frozen=True)
class _Step:
    call: ToolCall
    result: ToolResult

    def repeats(self, other: "_Step") -> bool:
        same_call = (self.call.name, self.call.arguments) == (other.call.name, other.call.arguments)
        return same_call and _alike(self.result, other.result)

    @property
    def pauses(self) -> bool:
        if self.call.name == "terminal":
            return bool(_PAUSES.search(self.call.arguments))
        return self.result.waited and not _AT_ONCE.search(self.call.arguments)


def _alike(one: ToolResult, other: ToolResult) -> bool:
    return one.images == other.images and (one.text == other.text or _gist(one.text) == _gist(other.text))


def _gist(text: str) -> list[str]:
    return _NOISE.sub("#", text.replace("\r", "\n")).split()


def nudge_for(messages: list[Message], still_to_do: str | None, tree_is_new: TreeIsNew) -> str | None:
    """What to tell the model after its latest turn, if anything. Raises if telling it has not helped."""
    last = messages[-1] if messages else None
    _refuse_idling(messages)
    if isinstance(last, AssistantMessage):
        return CUT_SHORT if last.cut_short else still_to_do
    if not isinstance(last, ToolResult) or not (nudge := _loop(messages, tree_is_new)):
        return None
    latest_reply = max(at for at, message in enumerate(messages) if not isinstance(message, ToolResult))
    if messages[latest_reply - 1] == UserMessage(text=nudge):
        raise ModelFailure(f"The agent is in a loop: it kept calling {last.name} and getting “{one_line(last.text)}”.")
    return nudge


def _refuse_idling(messages: list[Message]) -> None:
    replies = [message for message in messages if isinstance(message, AssistantMessage)][-IDLE_REPLIES - 1 :]
    if len(replies) <= IDLE_REPLIES or any(reply.calls for reply in replies):
        return
    last = replies[-1]
    if last.cut_short:
        how = "cut off at the output limit. Raise that limit, or lower the effort"
    elif not last.model and messages[-1] is not last:
        how = f"refused by its provider: “{one_line(messages[-1].text, 300)}”"
    else:
        how = f"“{one_line(last.text, 300)}”" if last.text.strip() else "empty"
    raise ModelFailure(f"The model replied {len(replies)} times without using a tool. The last reply was {how}.")


def _loop(messages: list[Message], tree_is_new: TreeIsNew) -> str | None:
    """The nudge for the loop that the messages end in, if they do."""
    calls = {call.id: call for one in messages if isinstance(one, AssistantMessage) for call in one.calls}
    steps = [_Step(calls[one.call_id], one) for one in messages if isinstance(one, ToolResult) and one.call_id in calls]
    errors = [step.result for step in steps[-SAME_ERRORS:] if step.result.is_error]
    if len(errors) == SAME_ERRORS and len({(one.name, one.text) for one in errors}) == 1:
        return SAME_ERROR
    for length in range(1, LONGEST_CYCLE + 1):
        if not _repeats(steps, length, 1):
            continue
        # Asked from the first repeat on, so that there is an earlier tree to compare with.
        if tree_is_new(steps[-1 - max(length, 2) :][0].result):
            continue
        cycle = steps[-length:]
        waits, pauses = any(step.result.waited for step in cycle), any(step.pauses for step in cycle)
        if waits and pauses:
            borne = MOST_WAITS - length
        else:
            borne = max(min(3 * length, 6), MOST_LOOKS - length if waits or pauses else 0)
        if _repeats(steps, length, max(borne, length)):
            return WAITING if waits else REPEATING
    return None


def _repeats(steps: list[_Step], length: int, count: int) -> bool:
    """Whether each of the last `count` steps repeats the one that came `length` before it."""
    return len(steps) >= count + length and all(steps[-n].repeats(steps[-n - length]) for n in range(1, count + 1))
