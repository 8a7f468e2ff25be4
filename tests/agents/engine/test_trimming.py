import json

from apps.agents.engine import request_limits, trimming
from apps.agents.models import Keep
from apps.agents.transcript import Item
from apps.llm.messages import AssistantMessage, Image, Reasoning, ToolCall, ToolResult, UserMessage


def transcript(shape):
    items = [Item(UserMessage(text="The task"), Keep.ALWAYS)]
    for turn, (sizes, keep) in enumerate(shape):
        ids = [f"{turn}-{at}" for at in range(len(sizes))]
        calls = [
            ToolCall(id=id, name="t", arguments=json.dumps({"a": "é" * n})) for id, n in zip(ids, sizes, strict=True)
        ]
        items.append(Item(AssistantMessage(calls=tuple(calls))))
        items += [Item(ToolResult(call_id=id, name="t", text="é" * n)) for id, n in zip(ids, sizes, strict=True)]
        items.append(Item(UserMessage(text=f"Message {turn}"), keep))
    return items


def test_a_cut_leaves_room_so_that_the_next_requests_share_a_prefix():
    items, longer = transcript([([2000], Keep.LATEST)] * 10), transcript([([2000], Keep.LATEST)] * 12)
    cut = trimming.Cut(trimming.summary_point(items, trimming.Cut(), 60_000), "So far.")
    before, after = trimming.view(items, cut), trimming.view(longer, cut)
    assert trimming.size(before) <= 20_000 and after[: len(before)] == before


def test_images_of_earlier_results_go_before_a_persons_and_several_at_a_time():
    image = Image(media_type="image/png", data="AAAA")
    items, held = [Item(UserMessage(text="Make it so", images=(image,)), Keep.ALWAYS)], []
    for number in range(7):
        items.append(Item(AssistantMessage(calls=(ToolCall(id=str(number), name="t", arguments="{}"),))))
        items.append(Item(ToolResult(call_id=str(number), name="t", text="Seen.", images=(image,))))
        shown = trimming.with_images(items, 4, 1000)
        assert shown[0].images and shown[-1].images and shown[2].message.call_id == "0"
        held.append(trimming.image_count(shown))
    assert held == [2, 3, 4, 3, 4, 3, 4] and "No image of this message is shown" in shown[2].message.text


def test_encrypted_reasoning_counts_for_less_than_its_bytes():
    item = Item(AssistantMessage(reasoning=(Reasoning(text="", signature="A" * 30_000),)))
    assert 10_000 < item.size < 10_200 and item.uncounted == 20_000


def test_a_count_of_tokens_that_cannot_be_of_the_whole_request_is_no_guide():
    assert [request_limits.bytes_per_token(40_000, n) for n in (0, 100, 8000, 20_000)] == [None, None, 4.5, 2]
