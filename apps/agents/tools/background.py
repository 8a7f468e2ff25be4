"""Telling an agent that its background processes have ended. The transcript is the record, so a crash loses nothing."""

import re

from apps.agents.transcript import Transcript
from apps.llm.messages import ToolResult
from apps.sandbox.interface import CommandResult

LEFT_RUNNING = "[Left running in the background, until you wait for a person or finish]"
ENDED = (
    "The processes that you had left in the background have ended. They do whenever you wait for a person, also for "
    "the approval of a call. Start again any that you still need. If your commands need approval, start a server and "
    "use it in one command."
)
_STATE = re.compile(r"\[Background command (\d+) (is running|has ended)[^\n]*\]\Z")
_LEFT = re.compile(re.escape(LEFT_RUNNING) + r"\n\[")


def state(number: int, done: CommandResult) -> str:
    """The last line of a result about a background command."""
    if done.running:
        return f"[Background command {number} is running]"
    return f"[Background command {number} has ended{'' if done.exit_code is None else f': exit {done.exit_code}'}]"


def is_untold(transcript: Transcript) -> bool:
    """Whether the agent believes that something it started is running."""
    seen_to_end = set()
    for item in reversed(transcript.items):
        if isinstance(item.message, ToolResult):
            end = item.message.text[-300:]
            told = _STATE.search(end)
            if told and told[2] == "has ended":
                seen_to_end.add(told[1])
            if _LEFT.search(end) or (told and told[1] not in seen_to_end):
                return True
            if item.message.text.startswith(ENDED):
                return False
    return False
