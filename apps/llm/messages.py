"""A conversation in no provider's format. Transcripts store these as JSON, so a new field needs a default."""

from collections.abc import Callable, Hashable, Iterator
from dataclasses import dataclass, field
from typing import Annotated, Any, Literal, TypeVar

from pydantic import BaseModel, ConfigDict, Field, TypeAdapter

T = TypeVar("T")
BETWEEN_TEXTS = "\n\n"


class Part(BaseModel):
    model_config = ConfigDict(frozen=True)


class ToolCall(Part):
    id: str
    name: str
    arguments: str
    """As the model sent them, which may not be JSON. Requests replay a valid stand-in for those."""
    signature: str | None = None
    """Gemini signs the reasoning behind a call, and wants the signature back."""


class Reasoning(Part):
    text: str
    signature: str | None = None
    id: str | None = None
    """The field or block that it came in, which is how it goes back."""
    provider: str = ""
    """The `provider:name` that made it. Signatures mean nothing to any other."""


class Image(Part):
    media_type: Literal["image/png", "image/jpeg", "image/gif", "image/webp"]
    data: str
    """In base64."""

    @property
    def url(self) -> str:
        return f"data:{self.media_type};base64,{self.data}"


class UserMessage(Part):
    role: Literal["user"] = "user"
    text: str
    images: tuple[Image, ...] = ()


class Block(Part):
    """A place in a reply, which holds its next piece of reasoning, text or call."""

    kind: Literal["reasoning", "text", "call"]
    length: int = 0
    """Of a text, in characters."""
    id: str = ""
    """The provider's, for the item."""
    phase: str = ""
    """Whether OpenAI's model meant a text as commentary or as its answer."""


class AssistantMessage(Part):
    role: Literal["assistant"] = "assistant"
    text: str = ""
    calls: tuple[ToolCall, ...] = ()
    reasoning: tuple[Reasoning, ...] = ()
    model: str = ""
    cut_short: bool = False
    """The model reached its output limit."""
    reasons_afresh: bool = False
    """It was written without the reasoning before it, which the provider had stopped accepting."""
    blocks: tuple[Block, ...] = ()
    """The order in which it came. Empty if that was reasoning, text, calls, with nothing more to remember."""
    shortened: tuple[str, ...] = ()
    """The calls of the turn before whose results the model got with a gap, so that they would fit its context."""

    def in_order(self) -> Iterator[tuple[Block, Reasoning | str | ToolCall]]:
        """Gives its parts as they came, also after some were shortened or taken out."""
        parts: dict[str, Iterator[Reasoning | str | ToolCall]] = {
            "reasoning": iter(self.reasoning),
            "text": iter(self._texts()),
            "call": iter(self.calls),
        }
        for block in self.blocks:
            if (part := next(parts[block.kind], None)) is not None:
                yield block, part
        for kind in ("reasoning", "text", "call"):
            yield from ((Block(kind=kind), part) for part in parts[kind])

    def _texts(self) -> list[str]:
        texts, start = [], 0
        for block in self.blocks:
            if block.kind == "text":
                texts.append(self.text[start : start + block.length])
                start += block.length + len(BETWEEN_TEXTS)
        return texts if texts and BETWEEN_TEXTS.join(texts) == self.text else [self.text]


class ToolResult(Part):
    role: Literal["tool"] = "tool"
    call_id: str
    name: str
    text: str
    is_error: bool = False
    waited: bool = False
    """The call looked at something that was still running, so the same call may rightly come again."""
    images: tuple[Image, ...] = ()


Message = UserMessage | AssistantMessage | ToolResult
MESSAGE: TypeAdapter[Message] = TypeAdapter(Annotated[Message, Field(discriminator="role")])


@dataclass(frozen=True)
class ToolSpec:
    name: str
    description: str
    parameters: dict[str, Any]


class Translations:
    """The last request's messages in their protocol's form, so that the next translates only what is new."""

    def __init__(self) -> None:
        self._messages: list[Message] = []
        self._translated: list[Any] = []
        self._dialect: Hashable = None

    def of(self, messages: list[Message], translate: Callable[[Message], T], dialect: Hashable) -> list[T]:
        """Translates the messages that are new.

        `dialect` is all else that `translate` depends on. Do not change the result.
        """
        goes_on = dialect == self._dialect and messages[: len(self._messages)] == self._messages
        known = self._translated if goes_on else []
        self._translated = [*known, *map(translate, messages[len(known) :])]
        self._messages, self._dialect = list(messages), dialect
        return self._translated


@dataclass(frozen=True)
class Request:
    system: str
    messages: list[Message]
    tools: list[ToolSpec]
    translations: Translations = field(default_factory=Translations, compare=False)
    effort: str = ""
    """How hard to think: `low`, `medium`, `high` or `max`. Blank leaves it to the default."""
