"""The scripted model's next reply, from the request alone. Each call's id says which step made it."""

import json
import re
from dataclasses import dataclass, field

from pydantic import BaseModel, Field

from apps.core.text import head_and_tail
from apps.onboarding.demo import script
from apps.onboarding.demo.script import Arguments, Call, Scene, Step

WORKED = {
    "ask_person": "",
    "write_file": r"^(Created|Replaced) ",
    "terminal": r"^\[Exit 0\]$",
    "report_done": r"^(Handed in|Not finished yet)",
    "emit_qa_verdict": r"^(Recorded|Not finished yet)",
    "confirm_architecture": r"^The person confirmed|^There is nothing to confirm",
    "propose_plan": r"^The plan is set",
}
FROM_PERSON = re.compile(
    r", who oversees this work, writes| reviewed this work, and asks for changes|”, with this reason"
)
RETURNED = "The person returned these stories"
AS_THEY_STAND = "change only what the reason calls for:\n"


class Function(BaseModel):
    name: str


class Offered(BaseModel):
    function: Function


class Made(Offered):
    id: str


class Message(BaseModel):
    role: str
    content: str = ""
    tool_calls: list[Made] = []
    tool_call_id: str = ""


class Request(BaseModel):
    model: str
    messages: list[Message] = Field(min_length=1)
    tools: list[Offered] = []


@dataclass(frozen=True)
class Reply:
    text: str
    calls: list[Call] = field(default_factory=list)
    step: str = "aside"


def reply_to(request: Request) -> Reply:
    play = Play(request)
    scenes = (one for one in script.load().scenes if one.tool in play.tools)
    if scene := next((one for one in scenes if all(text in play.first for text in one.when)), None):
        reply = play.next_in(scene)
        return Reply(f"{play.aside(scene)}\n\n{reply.text}".strip(), reply.calls, reply.step)
    return play.decline()


class Play:
    def __init__(self, request: Request) -> None:
        self.messages, self.lines = request.messages, script.load().lines
        self.tools = {tool.function.name for tool in request.tools}
        self.first = next((one.content for one in self.messages if one.role == "user"), "")
        self.results = {one.tool_call_id: one.content for one in self.messages if one.role == "tool"}
        self.spoke_at = max((at for at, one in enumerate(self.messages) if one.role == "assistant"), default=-1)
        self.news = "\n".join(one.content for one in self.messages[self.spoke_at + 1 :] if one.role == "user")

    def next_in(self, scene: Scene) -> Reply:
        steps = [(f"step{number}", step) for number, step in enumerate(scene.steps) if self._cued_at(step) is not None]
        for name, step in steps:
            tries = self._tries(name, step)
            if not tries:
                return self._perform(name, step)
            if (trouble := self._trouble(tries[-1])) and not step.may_fail:
                return self._recover(name, step, trouble) if tries[-1] == self.spoke_at else self._perform(name, step)
        if RETURNED in self.news:
            return self._resubmit()
        return Reply(scene.closing) if scene.closing else self._perform(*steps[-1])

    def aside(self, scene: Scene) -> str:
        if FROM_PERSON.search(self.news):
            return self.lines.interrupted
        asked = [query for step in scene.steps for query in step.calls.get("ask_person", {}).get("questions", ())]
        answers = dict(re.findall(r"^(.+)\n→ (.+)", self.news, re.MULTILINE))
        strayed = any(answers.get(one["question"], one["recommended"]) != one["recommended"] for one in asked)
        return self.lines.other_answer if strayed else ""

    def decline(self) -> Reply:
        """Says that this is off the script, in the way that lets the role's run end."""
        text = self.lines.unknown
        if "report_blocked" in self.tools:
            return Reply("", [("report_blocked", {"reason": text})])
        if "emit_qa_verdict" in self.tools:
            return Reply("", [("emit_qa_verdict", {"verdict": "changes_requested", "summary": text})])
        return Reply(text)

    def _cued_at(self, step: Step) -> int | None:
        cues = [at for at, one in enumerate(self.messages) if one.role == "user" and step.cue in one.content]
        return max(cues, default=None) if step.cue else 0

    def _tries(self, name: str, step: Step) -> list[int]:
        later = list(enumerate(self.messages))[self._cued_at(step) :]
        return [at for at, one in later if any(call.id.startswith(f"{name}-") for call in one.tool_calls)]

    def _trouble(self, at: int) -> str:
        """The first of the reply's results that failed. The protocol does not mark errors, so each is read."""
        results = ((call.function.name, self.results.get(call.id, "")) for call in self.messages[at].tool_calls)
        failed = (text for tool, text in results if not re.search(WORKED.get(tool, "^Recorded"), text, re.MULTILINE))
        return next(failed, "")

    def _perform(self, name: str, step: Step) -> Reply:
        return Reply(step.say, [(tool, self._with_coverage(given)) for tool, given in step.all_calls()], name)

    def _with_coverage(self, arguments: Arguments) -> Arguments:
        """Adds to QA's approval its account of the criteria as they now are, since the person can edit them."""
        if arguments.get("verdict") != "approved":
            return arguments
        listed = self.first.partition("\n## Acceptance criteria\n")[2].partition("\n## ")[0]
        coverage = []
        for number, criterion in re.findall(r"^(\d+)\. (.*)", listed, re.MULTILINE):
            test = script.load().proofs.get(criterion, "")
            known = test and test.partition("::")[2] in self.first
            proof = {"test": test} if known else {"why_untested": self.lines.unproven}
            coverage.append({"criterion": int(number), **proof})
        return {**arguments, "coverage": coverage}

    def _recover(self, name: str, step: Step, trouble: str) -> Reply:
        """Answers a failed step by waiting for the person or by another call, so nothing goes round by itself."""
        if step.if_denied and " denied this" in trouble:
            return Reply(step.if_denied, list((step.instead or step.calls).items()), name)
        text = f"{self.lines.stuck}\n\n{head_and_tail(trouble, 1000)}"
        if "report_blocked" in self.tools:
            return Reply("", [("report_blocked", {"reason": text})])
        return Reply(text, [("ask_person", {"questions": [{"question": self.lines.try_again, "recommended": "Yes"}]})])

    def _resubmit(self) -> Reply:
        """Sends the returned stories back as they stand, with the person's edits."""
        lines = self.news.rpartition(AS_THEY_STAND)[2].split("\n")
        returned = [json.loads(line) for line in lines if line.startswith('{"revises": ')]
        return Reply(self.lines.returned, [("record_stories", {"stories": returned})])
