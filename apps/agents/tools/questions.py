"""The tool with which any agent asks the person and waits, unless the project works unattended."""

from contextlib import AbstractContextManager

from django.db.models.functions import Now
from pydantic import Field

from apps.actions import lifecycle
from apps.actions.models import Action
from apps.actions.proposals import Proposal
from apps.agents import control
from apps.agents.events import Assumed
from apps.agents.kinds import Query, Question
from apps.agents.models import Assumption, Keep
from apps.agents.tools.interface import Output, Tool, ToolContext
from apps.agents.unattended import shifts
from apps.core.locks import session_lock
from apps.core.text import storable
from apps.llm.models import Shift
from apps.timeline.record import record
from apps.timeline.vocabulary import Actor

ASSUMED = "the project works unattended, so the recommended answer is taken"


class AskPerson(Tool):
    """Asks the person, as a form in their inbox, and waits for the answers. Ask only what you cannot find out or
    safely assume, and ask everything at once."""

    name = "ask_person"
    after_denial = "The person declined to answer. Go by their reason, or else by your own judgement."

    questions: list[Query] = Field(min_length=1, max_length=8)

    def proposal(self, context: ToolContext) -> Proposal | None:
        """The question, unless the project works unattended. What a person has decided stands, even if they left."""
        question = Question(questions=self.questions)
        asked = Action.objects.filter(session=context.run.session_id, kind=question.kind)
        decided = asked.filter(status__in=[Action.Status.APPROVED, Action.Status.DENIED])
        is_decided = any(one.asks_for(question.digest) for one in decided)
        return question if is_decided or not shifts.applies(context.run.agent.project_id) else None

    def transaction(self, context: ToolContext) -> AbstractContextManager[object]:
        return context.lease.atomic()

    def perform(self, context: ToolContext) -> Output:
        if not context.action:
            return self._assume(context)
        pairs = zip(self.questions, context.action.answer or [], strict=True)
        answers = "\n\n".join(f"{query.question}\n→ {answer}" for query, answer in pairs)
        # Also as a message of its own, because tool output is the first thing that a long conversation loses.
        control.leave_note(context.run, f"The person answers:\n\n{answers}", Keep.ALWAYS)
        return Output(answers)

    def _assume(self, context: ToolContext) -> Output:
        run = context.run
        lifecycle.void(Action.objects.filter(session=run.session_id, kind=Question.kind, agent=run.agent), ASSUMED)
        for query in self.questions:
            said = {"question": storable(query.question), "answer": storable(query.recommended)}
            Assumption.objects.create(run=run, why=storable(query.why), **said)
            record(run.session_id, Assumed(**said), Actor.of(run.agent))
        answers = "\n\n".join(f"{query.question}\n→ {query.recommended}" for query in self.questions)
        note = (
            f"Nobody is there to answer. Go on with what you recommended, which they will see as assumed:\n\n{answers}"
        )
        control.leave_note(run, note, Keep.ALWAYS)
        return Output(answers)


def withdraw_where_unattended() -> None:
    """Withdraws the questions that were waiting when the person left. Their runs then assume the answers."""
    if not Shift.objects.filter(until__gt=Now()).exists():
        return
    for action in Action.objects.pending().filter(kind=Question.kind, project__shifts__until__gt=Now()):
        if action.project_id and shifts.applies(action.project_id):
            with session_lock(action.session_id):
                lifecycle.void(Action.objects.pending().filter(pk=action.pk), ASSUMED)
