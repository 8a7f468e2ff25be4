"""The view of a transcript that fits a request. Pure: it decides where to cut, and changes nothing.

A reply is shown as the model wrote it or not at all, because models copy what they see.
"""

import re
from dataclasses import dataclass
from itertools import accumulate, islice, takewhile

from apps.agents.models import Keep
from apps.agents.transcript import Item
from apps.llm.messages import AssistantMessage, ToolResult, UserMessage

# Every cut costs the provider's cache, so a cut is deep and the requests after it only grow.
RECENT_SHARE = 0.25
LEAST_BYTES = 300
SUMMARISED = (
    "Your earlier steps were removed to make room, and these notes of yours stand in for them. Files that you read "
    "then are no longer in view, so read one again before you edit it. Go on with the work."
)
_GAP = "[… Brabo left out {:,} bytes here to fit your context. Ask for a smaller part to see them …]"
_ANY_GAP = re.compile(r"Brabo left out [\d,]+ bytes here")


@dataclass(frozen=True)
class Cut:
    summarised_before: int = 0
    summary: str = ""


def size(items: list[Item]) -> int:
    return sum(item.size for item in items)


def image_count(items: list[Item]) -> int:
    return sum(len(item.images) for item in items)


def image_bytes(items: list[Item]) -> int:
    return sum(len(image.data) for item in items for image in item.images)


def shortened(text: str, limit: int) -> str:
    """About `limit` bytes of the text: both of its ends, and a mark for the gap."""
    raw, end = text.encode(), max((limit - len(_GAP)) // 2, 1)
    if len(raw) <= max(limit, LEAST_BYTES):
        return text
    head, tail = (part.decode(errors="ignore") for part in (raw[:end], raw[-end:]))
    return f"{head}\n{_GAP.format(len(raw) - 2 * end)}\n{tail}"


def holds_gap(text: str) -> bool:
    return bool(_ANY_GAP.search(text))


def shortened_results(items: list[Item]) -> tuple[str, ...]:
    """The ids of the latest turn's calls whose results have a gap in this view."""
    latest = takewhile(lambda one: not isinstance(one, AssistantMessage), (item.message for item in reversed(items)))
    return tuple(one.call_id for one in latest if isinstance(one, ToolResult) and holds_gap(one.text))


def view(items: list[Item], cut: Cut) -> list[Item]:
    """What must be kept of the summarised entries, then their summary, then the rest."""
    if not cut.summarised_before:
        return list(items)
    earlier = items[: cut.summarised_before]
    latest = next((item for item in reversed(earlier) if item.keep == Keep.LATEST), None)
    kept = [item for item in earlier if item.keep and (item.keep == Keep.ALWAYS or item is latest)]
    summary = Item(UserMessage(text=f"{SUMMARISED}\n\n{cut.summary}".strip()))
    return [*kept, summary, *items[cut.summarised_before :]]


def turn_ends(items: list[Item], cut: Cut) -> list[int]:
    """Where a further cut may be. Cutting only between turns keeps each call with its result."""
    turns = [at for at in range(cut.summarised_before, len(items)) if isinstance(items[at].message, AssistantMessage)]
    return [*turns[1:], len(items)] if turns else []


def summary_point(items: list[Item], cut: Cut, limit: int) -> int:
    """The entry before which a summary should stand in for the turns. The latest turn stays, however large."""
    free = limit - size([item for item in items if item.keep == Keep.ALWAYS])
    point, recent, end = cut.summarised_before, 0, len(items)
    for start in reversed(turn_ends(items, cut)[:-1]):
        recent += size(items[start:end])
        if end < len(items) and recent > free * RECENT_SHARE:
            break
        point = end = start
    return point


def with_images(items: list[Item], most: int, most_bytes: int) -> list[Item]:
    """The same entries with only the images that fit. The model is told of the others.

    Those of earlier tool results go first, since the model can look again, and several at a time, since each change
    costs the cache. After them the oldest go first.
    """
    if not (holders := [at for at, item in enumerate(items) if item.images]):
        return items
    last_reply = max((at for at, item in enumerate(items) if isinstance(item.message, AssistantMessage)), default=0)
    seen = [at for at in holders if at < last_reply and isinstance(items[at].message, ToolResult)]
    order = [*seen, *sorted({*holders} - {*seen})]
    sizes = [len(image.data) for at in order for image in items[at].images]
    surplus = len(sizes) - sum(total <= most_bytes for total in islice(accumulate(reversed(sizes)), max(most, 0)))
    batch = max(most // 2, 1)
    surplus = max(surplus, min(-(-surplus // batch) * batch, image_count([items[at] for at in seen])))
    shown = list(items)
    for at in order:
        item = items[at]
        if left_out := min(surplus, len(item.images)):
            surplus -= left_out
            which = "No image of this message is" if left_out == len(item.images) else f"Images 1 to {left_out} are not"
            note = f"[{which} shown to you. Do not guess at what is missing; say so if it matters.]"
            without = {"text": f"{item.message.text}\n\n{note}", "images": item.images[left_out:]}
            shown[at] = Item(item.message.model_copy(update=without), item.keep)
    return shown


def each_within(items: list[Item], allowance: int) -> list[Item]:
    """Shortens the results and corrections that are larger than that. What a person wrote stays whole."""
    return [item if item.size <= allowance else _within(item, allowance) for item in items]


def _within(item: Item, allowance: int) -> Item:
    if item.keep == Keep.ALWAYS or isinstance(item.message, AssistantMessage):
        return item
    text = item.message.text
    # In a request the text is JSON, whose escapes take room too.
    limit = allowance * len(text.encode()) // item.size
    return Item(item.message.model_copy(update={"text": shortened(text, limit)}), item.keep)


def squeeze(items: list[Item], limit: int) -> list[Item]:
    """The last resort, for one turn that is too large: shortens its largest results until it fits, if it can."""
    shown, allowance = items, limit
    while size(shown) > limit and allowance > LEAST_BYTES:
        allowance = allowance * 3 // 4
        shown = each_within(items, allowance)
    return shown
