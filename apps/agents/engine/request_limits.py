"""How much of a conversation one request to a model can hold."""

from dataclasses import dataclass

from apps.agents.engine import trimming
from apps.agents.models import Keep
from apps.agents.transcript import Item
from apps.llm import limits
from apps.llm.providers.choice import Choice
from apps.llm.wire.exchange import IMAGE_TOKENS

BYTES_PER_TOKEN = 3.5
"""Of code, until the provider has counted a request."""
IMAGE_WEIGHT = int(IMAGE_TOKENS * BYTES_PER_TOKEN)
MOST_IMAGES = 20
USUAL_REPLY_TOKENS = 32_000
LARGE_CONTEXT = 100_000


def prompt_tokens(chosen: Choice) -> int:
    """The context, less the room for a reply and its reasoning."""
    context = chosen.context_tokens
    most = context // (3 if context >= LARGE_CONTEXT else 4)
    return context - min(limits.output_of(chosen.model) or USUAL_REPLY_TOKENS, most)


def weight(items: list[Item]) -> int:
    return trimming.size(items) + trimming.image_count(items) * IMAGE_WEIGHT


def bytes_per_token(sent: int, tokens: int) -> float | None:
    """What a provider's count says of the next request. Some servers count only what they had not cached."""
    return min(sent / tokens, 4.5) if tokens and 0.5 < sent / tokens < 8 else None


@dataclass(frozen=True)
class RequestLimits:
    """The bytes that a request may hold, with the system prompt and the tools already taken off."""

    context: int
    request: int
    largest_result: int
    most_image_bytes: int
    sees_images: bool

    def apply(self, view: list[Item]) -> tuple[list[Item], int]:
        """The view with the images that fit and no outsize result, and the bytes that are left for its text.

        Images take at most half of the context and half of the request.
        """
        free = self.context - trimming.size([item for item in view if item.keep and item.keep == Keep.ALWAYS])
        most = min(free // 2 // IMAGE_WEIGHT, MOST_IMAGES) if self.sees_images else 0
        shown = trimming.each_within(view, self.largest_result)
        shown = trimming.with_images(shown, most, min(self.request // 2, self.most_image_bytes))
        return shown, min(
            self.context - trimming.image_count(shown) * IMAGE_WEIGHT,
            self.request - trimming.image_bytes(shown) - sum(item.uncounted for item in shown),
        )
