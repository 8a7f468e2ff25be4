"""Following one task from the terminal until it ends or needs someone who is not there."""

import time
from enum import IntEnum

from apps.agents import stops
from apps.core.text import head_and_tail
from brabo.client import cards
from brabo.client.api import Api, Json
from brabo.client.terminal import tell

PAUSE_SECONDS = 0.4


class Exit(IntEnum):
    READY = 0
    BLOCKED = 1
    BAD_INPUT = 2
    MISSING = 3
    HALTED = 4
    UNDECIDED = 5
    INTERRUPTED = 130


class Follower:
    def __init__(self, api: Api, task: Json) -> None:
        self.api, self.task = api, task
        self._seen = 0
        self._waiting_for: str | None = None

    def follow(self) -> Exit:
        while True:
            pending = self.api.listed("actions/", task=self.task["id"], status="pending")
            self.task = self.api.get(f"tasks/{self.task['id']}/")
            self._show_events()
            if (ending := self._ending()) is not None:
                return ending
            if not pending:
                self._show_wait()
                if self._waits_on_shared_budget() and not cards.can_ask():
                    return Exit.UNDECIDED
                time.sleep(PAUSE_SECONDS)
                continue
            cards.show(pending[0], self.task["evidence"])
            if not (cards.can_ask() and cards.ask(self.api, pending[0])):
                return self._left(pending[0])

    def _waits_on_shared_budget(self) -> bool:
        """The card of a budget that several tasks share belongs to the first that reached it."""
        waiting_for = self.task["waiting_for"] or ""
        shared = self.api.listed("actions/", kind="spend", status="pending") if waiting_for else []
        return any(card["sentence"] in waiting_for for card in shared)

    def _show_events(self) -> None:
        for event in self.api.listed(f"sessions/{self.task['session']}/events/", after=self._seen):
            self._seen = event["seq"]
            tell(f"· {head_and_tail(event['sentence'], 2000)}")

    def _show_wait(self) -> None:
        if self.task["waiting_for"] not in (None, self._waiting_for):
            tell(f"… {self.task['waiting_for']}", dim=True)
        self._waiting_for = self.task["waiting_for"]

    def _ending(self) -> Exit | None:
        match self.task["status"]:
            case "merged":
                tell(f"Merged {self.task['branch']}.", fg="green", bold=True)
                return Exit.READY
            case "blocked" if stops.is_by_a_person(**self.task["failure"]):
                tell(f"Paused: {self.task['failure']['reason']}", fg="yellow", bold=True)
                return Exit.BLOCKED
            case "blocked":
                tell("Blocked ({origin}): {reason}".format(**self.task["failure"]), fg="red", bold=True)
                return Exit.BLOCKED
            case "cancelled":
                tell("The task was cancelled.", fg="red", bold=True)
                return Exit.BLOCKED
        return None

    def _left(self, card: Json) -> Exit:
        if card["kind"] == "git_merge":
            tell(f"Ready to merge: {self.task['branch']}", fg="green", bold=True)
            return Exit.READY
        tell("The task waits for this decision, and resumes when it is made.", fg="yellow", bold=True)
        return Exit.UNDECIDED
