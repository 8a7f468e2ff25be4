"""A conversation that grows turn by turn, and is trimmed again and again as the engine does it."""

import json

from hypothesis import given
from hypothesis import strategies as st

from apps.agents.engine import trimming
from apps.agents.models import Keep
from apps.agents.transcript import Item
from apps.llm.messages import AssistantMessage, Image, ToolCall, ToolResult, UserMessage
from tests.properties.depth import examples

BULK = st.builds(str.__mul__, st.sampled_from(["a", "é", '"', "\x01"]), st.sampled_from([0, 200, 700, 3000, 20_000]))
TURNS = st.tuples(BULK, st.lists(st.tuples(BULK, BULK), max_size=3), st.none() | st.sampled_from(Keep))


def turn(number, said, calls, keep):
    made = [ToolCall(id=f"{number}-{at}", name="t", arguments=json.dumps({"a": a})) for at, (a, _) in enumerate(calls)]
    yield Item(AssistantMessage(text=said, calls=tuple(made)))
    for one, (_, output) in zip(made, calls, strict=True):
        yield Item(ToolResult(call_id=one.id, name="t", text=output))
    if keep is not None or not calls:
        yield Item(UserMessage(text=f"Message {number}"), keep or Keep.NO)


def assert_each_call_has_its_result(messages):
    waiting = []
    for message in messages:
        if isinstance(message, ToolResult):
            assert waiting.pop(0) == message.call_id
            continue
        assert not waiting
        calls = getattr(message, "calls", ())
        assert all(isinstance(json.loads(call.arguments), dict) for call in calls)
        waiting = [call.id for call in calls]
    assert not waiting


@examples(40)
@given(st.lists(TURNS, min_size=3, max_size=14), st.integers(16_000, 60_000))
def test_every_request_fits_is_valid_and_keeps_what_people_wrote(turns, limit):
    items, cuts = [Item(UserMessage(text="The task"), Keep.ALWAYS)], trimming.Cut()
    for number, shape in enumerate(turns):
        items += turn(number, *shape)
        earlier = cuts
        if trimming.size(trimming.view(items, cuts)) > limit:
            cuts = trimming.Cut(trimming.summary_point(items, cuts, limit), "So far.")
        shown = trimming.squeeze(trimming.view(items, cuts), limit)
        if trimming.size(shown) > limit:
            assert trimming.size([item for item in shown if isinstance(item.message, AssistantMessage)]) > limit / 2
            cuts = trimming.Cut(len(items), "So far.")
            shown = trimming.view(items, cuts)
        messages = [item.message for item in shown]
        assert trimming.size(shown) <= limit
        assert_each_call_has_its_result(messages)
        assert all(item in items for item in shown if isinstance(item.message, AssistantMessage))
        assert cuts.summarised_before >= earlier.summarised_before
        written = [item.message for item in items if item.keep == Keep.ALWAYS]
        assert [message for message in messages if message in written] == written
        assert all(one in messages for one in [item.message for item in items if item.keep == Keep.LATEST][-1:])


@examples(40)
@given(st.lists(st.lists(st.integers(1, 9), max_size=3), max_size=5), st.integers(-1, 8), st.integers(0, 40))
def test_the_newest_images_that_fit_are_kept_and_the_model_is_told_of_the_rest(sizes, most, most_bytes):
    items = [
        Item(UserMessage(text="See", images=tuple(Image(media_type="image/png", data="A" * size) for size in some)))
        for some in sizes
    ]
    shown = trimming.with_images(items, most, most_bytes)
    whole, kept = ([len(image.data) for item in these for image in item.images] for these in (items, shown))
    assert kept == whole[len(whole) - len(kept) :] and len(kept) <= max(most, 0) and sum(kept) <= most_bytes
    assert kept == whole or len(kept) >= most or sum(whole[-len(kept) - 1 :]) > most_bytes
    for before, after in zip(items, shown, strict=True):
        assert ("shown to you" in after.message.text) == (before.images != after.images)
