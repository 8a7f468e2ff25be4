"""Takes each tool call of a reply to exactly one stored result."""

import json
import logging
from collections.abc import Iterator
from contextlib import contextmanager, suppress

from django.db import InterfaceError, OperationalError
from pydantic import ValidationError

from apps.actions import lifecycle
from apps.actions.models import Action
from apps.actions.proposals import Proposal
from apps.agents import control
from apps.agents.engine import steering, trimming
from apps.agents.engine.loop_detection import CUT_SHORT, WINDOW
from apps.agents.events import ToolCalled, ToolReturned
from apps.agents.models import Keep
from apps.agents.tools import background
from apps.agents.tools.checkout import EditFiles, Terminal
from apps.agents.tools.interface import Output, Tool, ToolContext, ToolError, arguments_of, parse
from apps.agents.transcript import Transcript
from apps.core.failures import CodeFailure, Failure, InfraFailure, ModelFailure
from apps.core.leases import Wait
from apps.core.refusals import Refusal
from apps.core.text import head_and_tail, one_line, storable
from apps.llm.messages import ToolCall, ToolResult
from apps.sandbox import toolchains
from apps.sandbox.command_policy import denials
from apps.sandbox.egress import cards
from apps.sandbox.files import PAGE_LIMIT, FileProblem
from apps.sandbox.interface import OUTPUT_LIMIT, BackgroundProblem
from apps.sandbox.kinds import changed_lines
from apps.timeline.record import record
from apps.timeline.vocabulary import Actor

log = logging.getLogger(__name__)
# Tools bound their own output and say how to get the rest. This only backs them up.
RESULT_LIMIT = PAGE_LIMIT + OUTPUT_LIMIT
TELLING = ("command", "query", "glob", "path", "files", "id")
"""The arguments that can stand for a call in the thread, the best first."""
INTERRUPTED = "This was interrupted, and may have been done in part. It was not run again: check its effects first."
UNHEARD = "Not finished yet: there is a new message for you. Read it, act on it, then finish again."
COPIED_GAP = (
    "Nothing was done. Your call holds the mark that stands for text which was left out of your conversation. "
    "Read that part again, and send the real text."
)
BUG = (
    "This tool failed because of a bug in Brabo, not because of your call. It may have been done in part. "
    "Try another way."
)
BUGS_BORNE = 2
"""In a round. After these the run fails as Brabo's fault, before the model can be blamed for a loop."""


def announcement(run_id: int, call: ToolCall) -> ToolCalled:
    try:
        arguments = arguments_of(call)
    except ToolError:
        arguments = {"as sent": call.arguments}
    if call.name == EditFiles.name:
        with suppress(ValidationError):
            arguments = _as_diff(EditFiles.model_validate(arguments))
    shown = {name: head_and_tail(_as_text(value), OUTPUT_LIMIT) for name, value in arguments.items()}
    gist = next((shown[name] for name in TELLING if shown.get(name)), _gist(arguments))
    return ToolCalled(call=f"{run_id}-{call.id}", tool=one_line(call.name, 60), summary=one_line(gist), arguments=shown)


def _as_diff(call: EditFiles) -> dict[str, str]:
    """Shows edits as a diff. As JSON, their lines would run together."""
    marks, parts = {"removed": "-", "added": "+", "same": " "}, []
    for edit in call.edits:
        lines = [marks[change] + line for change, line in changed_lines(edit.old_text, edit.new_text)]
        parts.append("\n".join([edit.path + " (every occurrence)" * edit.replace_all, *lines]))
    return {"files": ", ".join(dict.fromkeys(edit.path for edit in call.edits)), "edits": "\n\n".join(parts)}


def _as_text(value: object) -> str:
    return value if isinstance(value, str) else json.dumps(value, ensure_ascii=False, indent=2)


def _gist(value: object) -> str:
    """The title or the first argument, and of a list, that of each item."""
    if isinstance(value, dict):
        return _gist(value.get("title") or next(iter(value.values()), ""))
    return ", ".join(map(_gist, value)) if isinstance(value, list) else str(value)


def answer_open_calls(context: ToolContext, transcript: Transcript) -> None:
    """Performs the calls that have no result yet. A finishing call goes last, wherever the model put it."""
    reply, results = transcript.last_turn()
    finishing = {tool.name for tool in context.role.tools if tool.finishes}
    answered = {result.call_id for result in results}
    for call in sorted(reply.calls if reply else (), key=lambda call: call.name in finishing):
        if call.id not in answered:
            _await_hosts(context)
            Call(context, transcript, call).answer()
    _await_hosts(context)


def _await_hosts(context: ToolContext) -> None:
    """After a command whose hosts got no answer in time, the run waits for one, and is then told to retry."""
    if context.may_await_hosts and context.run.result is None and (answered := cards.await_answers(context.lease)):
        with context.lease.atomic():
            cards.collect(context.lease, answered)
            control.leave_note(context.run, "\n".join(map(cards.outcome, answered)), Keep.NO)
    context.may_await_hosts = False


class Call:
    def __init__(self, context: ToolContext, transcript: Transcript, call: ToolCall) -> None:
        self.context, self.transcript, self.call = context, transcript, call
        self.run, self.lease = context.run, context.lease
        self.key = f"{self.run.pk}-{call.id}"
        context.action = None

    def answer(self) -> None:
        try:
            with self._guarded():
                tool = self._tool()
                proposal = tool.proposal(self.context)
            action = self._approved(tool, proposal) if proposal else None
            if tool.needs_sandbox:
                self.context.sandbox()
            with tool.transaction(self.context):
                self._begin(action)
                with self._guarded():
                    output = tool.perform(self.context)
                self._conclude(output)
        except (ToolError, FileProblem, BackgroundProblem, Refusal) as error:
            with self.lease.atomic():
                self._store(Output(_without_host_paths(self._worded(error)), ok=False), is_error=True)

    def _worded(self, error: Exception) -> str:
        if isinstance(error, FileProblem) and any(issubclass(tool, Terminal) for tool in self.context.role.tools):
            return f"{error} {error.with_terminal}".rstrip()
        return str(error)

    @contextmanager
    def _guarded(self) -> Iterator[None]:
        """Turns an unforeseen error into a failed result. Its text may hold anything, so that goes to the log alone."""
        try:
            yield
        except (ToolError, FileProblem, BackgroundProblem, Refusal, Wait, Failure, OperationalError, InterfaceError):
            raise
        except Exception as error:
            earlier = [message for message in self.transcript.this_round(WINDOW) if isinstance(message, ToolResult)]
            if sum(result.is_error and result.text.endswith(BUG) for result in earlier) >= BUGS_BORNE:
                raise
            log.exception("The tool %s failed in %s.", self.call.name, self.run)
            raise ToolError(BUG) from error

    def _tool(self) -> Tool:
        reply, results = self.transcript.last_turn()
        if self.run.result is not None:
            raise ToolError("You had already finished, so this call was not made.")
        try:
            tool = parse(self.call, self.context.role.tools)
        except ToolError:
            if reply and reply.cut_short and self.call == reply.calls[-1]:
                raise ToolError(CUT_SHORT) from None
            raise
        if trimming.holds_gap(tool.model_dump_json()):
            raise ToolError(COPIED_GAP)
        if tool.finishes and any(result.is_error for result in results):
            raise ToolError("Not finished: another call in this turn failed. Deal with that, then finish again.")
        return tool

    def _approved(self, tool: Tool, proposal: Proposal) -> Action:
        run, subject = self.run, f"call:{self.key}"
        action = lifecycle.propose(
            self.lease,
            run.session,
            proposal,
            subject=subject,
            agent=run.agent,
            task_id=run.task_id,
            replacing=True,
            at_once=tool.needs_sandbox and self.context.is_ready,
        )
        lifecycle.await_decision(self.lease, action)
        if action.status == Action.Status.DENIED:
            hands_in = any(one.name == denials.HAND_IN for one in self.context.role.tools)
            denial = action.denial if hands_in else action.denial.removesuffix(denials.INSTEAD)
            raise ToolError(f"{denial}\n{tool.after_denial}")
        if action.status == Action.Status.VOIDED:
            raise ToolError(f"This was withdrawn before it ran: {action.reason}.")
        return action

    def _begin(self, action: Action | None) -> None:
        if action and not lifecycle.begin(self.lease, action):
            with self.lease.atomic():
                lifecycle.finish(action, InfraFailure("It was interrupted, and was not run again."))
            raise ToolError(INTERRUPTED)
        self.context.action = action

    def _conclude(self, output: Output) -> None:
        with self.lease.atomic():
            if output.result is not None and (self.run.notes or steering.unheard(self.run)):
                output = Output(UNHEARD)
            self._store(output)
            if output.result is not None:
                control.finish(self.run, output.result)

    def _store(self, output: Output, is_error: bool = False) -> None:
        ended = [background.ENDED] if self.context.fresh and background.is_untold(self.transcript) else []
        text = storable(head_and_tail("\n\n".join([*ended, *self.context.notices, output.text]), RESULT_LIMIT))
        self.context.notices.clear()
        self.context.fresh = False
        result = ToolResult(
            call_id=self.call.id,
            name=self.call.name,
            text=text,
            is_error=is_error,
            waited=output.waited,
            images=output.images,
        )
        self.transcript.append(result)
        returned = ToolReturned(call=self.key, tool=one_line(self.call.name, 60), ok=output.ok, output=text)
        record(self.run.session_id, returned, Actor.of(self.run.agent))
        if self.context.action:
            blame = CodeFailure if output.text == BUG else ModelFailure
            lifecycle.finish(self.context.action, blame(one_line(output.text, 300)) if is_error else None)


def _without_host_paths(text: str) -> str:
    """Hides Brabo's folders, which a program's quoted complaint may name."""
    for folder in sorted(map(str, toolchains.own_folders()), key=len, reverse=True):
        text = text.replace(f"{folder}/", "…/")
    return text
