"""A QA reviewer: a model that reads and runs, on a copy that is thrown away, and cannot write."""

from contextlib import AbstractContextManager
from functools import partial
from typing import Any, Literal

from pydantic import BaseModel, ConfigDict, Field, field_validator

from apps.actions.models import Action
from apps.agents.checkout_tools import COMMANDS, READING
from apps.agents.kinds import Question
from apps.agents.models import Run
from apps.agents.questions import AskPerson
from apps.agents.roles import Role
from apps.agents.tools import Bench, Output, Tool, ToolError
from apps.core.leases import Lease
from apps.core.text import head_and_tail
from apps.delivery import briefing
from apps.delivery.looks.tool import LookAtPage
from apps.delivery.models import DeliverySettings, Verdict
from apps.environments import sandboxes
from apps.llm import choice
from apps.repos import checkouts, diffs
from apps.repos.mirror import Mirror
from apps.timeline.events import PersonMessage

GATE = "qa"
DIFF_LIMIT = 60_000


class Remark(BaseModel):
    message: str
    path: str = ""
    line: int | None = Field(None, ge=0, lt=2**31)


class Coverage(BaseModel):
    criterion: int
    """Its number."""
    test: str = ""
    """The test that proves it, as `path::name`."""
    why_untested: str = ""
    """Only for a criterion that no test can prove."""

    model_config = ConfigDict(use_attribute_docstrings=True)


class EmitQaVerdict(Tool):
    """Gives your verdict, which ends the review."""

    name = "emit_qa_verdict"
    finishes = True

    verdict: Literal["approved", "changes_requested"]
    summary: str = Field(min_length=1)
    """What you checked and what you concluded, in a few sentences."""
    findings: list[Remark] = []
    """One for each thing that must change, with its place."""
    coverage: list[Coverage] = []
    """One for each numbered acceptance criterion, if the task has any and you were asked to map them."""

    @field_validator("findings", mode="before")
    @classmethod
    def allow_sentences(cls, value: Any) -> Any:
        items = value if isinstance(value, list) else [value]
        return [{"message": item} if isinstance(item, str) else item for item in items if item]

    def perform(self, bench: Bench) -> Output:
        assert isinstance(bench.role, Qa)
        if self.verdict == "approved" and not bench.role.focus:
            self._check_coverage(bench.role)
        return Output("Recorded.", result=self.model_dump())

    def _check_coverage(self, role: "Qa") -> None:
        """An approval accounts for every criterion, and each test that it names is in the commit."""
        numbers = range(1, len(role.task.criteria) + 1)
        mapped = {one.criterion for one in self.coverage if one.test or one.why_untested}
        if missing := [number for number in numbers if number not in mapped]:
            raise ToolError(f"Not recorded. `coverage` needs a test for criteria {missing}, or ask for changes.")
        mirror = Mirror.of(role.task.project_id)
        for test in {one.test for one in self.coverage if one.test and one.criterion in numbers}:
            path, *names = test.split("::")
            content = mirror.read(role.round.commit, path)
            if content is None or any(name.partition("[")[0].encode() not in content for name in names):
                raise ToolError(f"Not recorded. The commit has no test {test!r}. Name each as `path::name`.")


def _answers(action: Action) -> list[tuple[str, str]]:
    questions = [query["question"] for query in action.payload["questions"]]
    declined = [f"Not answered. {action.reason}".strip()] * len(questions)
    return list(zip(questions, action.answer or declined, strict=True))


class Qa(Role):
    name = GATE
    prompt = "qa.md"
    tools = (*COMMANDS, *READING, LookAtPage, AskPerson, EmitQaVerdict)

    def __init__(self, run: Run, lease: Lease) -> None:
        super().__init__(run, lease)
        self.verdict = Verdict.objects.select_related("round__change__task").get(pk=run.subject)
        self.round, self.task = self.verdict.round, self.verdict.round.change.task
        self.settings = DeliverySettings.of(self.task.project_id)
        self.focus = self.verdict.gate.partition("-")[2]

    @property
    def step_cap(self) -> int:
        return self.settings.max_steps

    def brief(self) -> str:
        mirror, since = Mirror.of(self.task.project_id), self.verdict.since
        said = self.task.session.events.filter(type=PersonMessage.type, seq__lte=self.run.heard_seq).order_by("seq")
        asked = Action.objects.filter(session=self.task.session_id, kind=Question.kind).exclude(decided_by=None)
        # The brief is never trimmed, so it takes only a part of the context: about a fifth for the diff.
        model = choice.choose(self.run.session, self.run.agent)
        room = min(DIFF_LIMIT, model.context_tokens // 2) if model else DIFF_LIMIT
        return self.render(
            "qa_brief.md",
            task=self.task,
            round=self.round,
            since=since,
            earlier=self.verdict.earlier(),
            focus=self.focus,
            messages=[event.data["text"] for event in said],
            reviews=self.round.change.reviews.all(),
            patch=diffs.patch(diffs.diff(mirror, since or self.round.base, self.round.commit), room),
            shortened=partial(head_and_tail, limit=room // 4),
            answers=[one for action in asked.order_by("pk") for one in _answers(action)],
            **briefing.repository(mirror, self.round.base),
        )

    def checkout(self) -> AbstractContextManager[checkouts.OpenCheckout]:
        return sandboxes.throwaway(self.task.project_id, self.round.commit, self.lease)
