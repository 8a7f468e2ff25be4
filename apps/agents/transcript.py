"""A run's messages, kept in memory while the lease is held."""

from dataclasses import dataclass
from functools import cached_property

from apps.agents.models import Entry, Keep, Run
from apps.llm.messages import MESSAGE, AssistantMessage, Image, Message, Reasoning, ToolCall, ToolResult

# Encrypted reasoning is base64 of what a token takes several bytes of, and providers count only some of it.
ENCRYPTED_SHARE = 3


@dataclass
class Item:
    message: Message
    keep: str = Keep.NO

    @cached_property
    def size(self) -> int:
        """The bytes that it counts for in a context. Room for images is set aside before the text is fitted."""
        return len(self.message.model_dump_json(exclude={"images"}, exclude_defaults=True).encode()) - self.uncounted

    @cached_property
    def uncounted(self) -> int:
        """The bytes of signatures and encrypted reasoning that `size` leaves out."""
        if not isinstance(self.message, AssistantMessage):
            return 0
        signed: list[Reasoning | ToolCall] = [*self.message.reasoning, *self.message.calls]
        encrypted = sum(len(part.signature or "") for part in signed)
        return encrypted - encrypted // ENCRYPTED_SHARE

    @cached_property
    def images(self) -> tuple[Image, ...]:
        return () if isinstance(self.message, AssistantMessage) else self.message.images


class Transcript:
    def __init__(self, run: Run) -> None:
        self.run = run
        rows = run.entries.order_by("position").values_list("message", "keep")
        self.items = [Item(MESSAGE.validate_json(message), keep) for message, keep in rows]

    def append(self, message: Message, keep: str = Keep.NO) -> None:
        """Stores a message. Call inside the lease's transaction."""
        Entry.objects.create(run=self.run, position=len(self.items), message=message.model_dump_json(), keep=keep)
        self.items.append(Item(message, keep))

    def last_turn(self) -> tuple[AssistantMessage | None, list[ToolResult]]:
        """The model's latest reply, and the results that it has so far."""
        results: list[ToolResult] = []
        for item in reversed(self.items):
            if isinstance(item.message, AssistantMessage):
                return item.message, results
            if isinstance(item.message, ToolResult):
                results.append(item.message)
        return None, []

    def this_round(self, limit: int) -> list[Message]:
        """The latest messages since anyone but the engine spoke to the model, oldest first."""
        messages = []
        for item in reversed(self.items[-limit:]):
            if item.keep:
                break
            messages.append(item.message)
        return messages[::-1]
