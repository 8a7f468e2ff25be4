"""Showing on a terminal what happens in a session, and what it waits for."""

from collections.abc import Collection

from apps.core.text import head_and_tail
from brabo.client.api import Api
from brabo.client.terminal import tell

PAUSE_SECONDS = 0.4


class Progress:
    """Remembers what it has shown, so that each event and each reason to wait appears once."""

    def __init__(self, api: Api) -> None:
        self.api = api
        self._seen = 0
        self._waiting_for: str | None = None

    def show_events(self, session: int, only: Collection[str] = ()) -> None:
        for event in self.api.listed(f"sessions/{session}/events/", after=self._seen):
            self._seen = event["seq"]
            if not only or event["type"] in only:
                tell(f"· {head_and_tail(event['sentence'], 2000)}")

    def show_wait(self, waiting_for: str | None) -> None:
        if waiting_for not in (None, self._waiting_for):
            tell(f"… {waiting_for}", dim=True)
        self._waiting_for = waiting_for
