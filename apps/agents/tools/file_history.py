"""What a run's file tools have done and shown. It is read from the transcript, and so outlasts a restart."""

from collections.abc import Iterator

from apps.agents.tools.interface import arguments_of
from apps.agents.transcript import Transcript
from apps.llm.messages import AssistantMessage, ToolCall, ToolResult
from apps.sandbox.unseen import Visit

_TOOLS = {"read_file": "read", "write_file": "write", "edit_file": "edit", "edit_files": "edit"}


def of(transcript: Transcript) -> list[Visit]:
    """What the tools did and showed, oldest first. A result that was shortened or summarised shows nothing."""
    replies = (item.message for item in transcript.items if isinstance(item.message, AssistantMessage))
    shortened = {call_id for reply in replies for call_id in reply.shortened}
    found = []
    for position, call, result in calls_that_worked(transcript):
        if tool := _TOOLS.get(call.name):
            shown = "" if call.id in shortened or position < transcript.run.summarised_before else result.text
            arguments = arguments_of(call)
            for one in arguments.get("edits", [arguments]):
                found.append(Visit(one["path"], tool, shown, one.get("new_text", "")))
    return found


def calls_that_worked(transcript: Transcript) -> Iterator[tuple[int, ToolCall, ToolResult]]:
    """The calls that worked, each with its result and that result's position."""
    calls: dict[str, ToolCall] = {}
    for position, item in enumerate(transcript.items):
        if isinstance(message := item.message, AssistantMessage):
            calls = {call.id: call for call in message.calls}
        elif isinstance(message, ToolResult) and not message.is_error and message.call_id in calls:
            yield position, calls[message.call_id], message
