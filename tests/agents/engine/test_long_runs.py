"""A run that outgrows its context, and the plan that it keeps."""

import base64
import json
from itertools import pairwise

import pytest

from apps.llm.models import Model
from apps.llm.providers import connections
from tests.support.model import PROTOCOLS, Reply, call, together
from tests.support.pictures import screenshot
from tests.support.shop import asks_for_notes, terminal, write
from tests.support.tinkerer import BLOCK

CONTEXT = 12_000


def plan(*statuses):
    return call("update_plan", plan=[{"step": f"Part <b>{n}</b>", "status": one} for n, one in enumerate(statuses)])


def long_result(number):
    """With a fact in its middle that its command does not show."""
    return terminal(f"seq 500; echo fact-$((100 + {number})); seq 500")


@pytest.fixture
def small(model):
    Model.objects.update(context_tokens=CONTEXT)


def test_notes_are_asked_for_on_the_cached_prefix_and_the_plan_stays(small, tinker, scripts, model):
    steps = [long_result(number) for number in range(12)]
    work = tinker([plan("in_progress", "pending"), plan("completed", "in_progress"), *steps, BLOCK])
    assert work.finished
    asking, last = scripts.seen("summary"), scripts.seen("dev")[-1]
    assert len(asking) > 1 and all(seen.size < CONTEXT * 3 for seen in model.requests)
    for seen in asking:
        before = model.requests[model.requests.index(seen) - 1]
        assert seen.messages[:-1] == before.messages and seen.body["tools"] == before.body["tools"]
    assert all(any(f"fact-{100 + number}" in seen.text for seen in [*asking, last]) for number in range(12))
    assert "I have read some files." in last.text and "[in_progress] Part <b>1</b>" in last.text
    breaks = [b for a, b in pairwise(model.requests) if b.messages[: len(a.messages)] != a.messages]
    assert len(breaks) == len(asking)


def test_a_model_that_works_on_instead_is_asked_apart_with_the_real_results(small, tinker, scripts, model):
    model.respond = lambda seen: write("stray", "x") if asks_for_notes(seen.messages) else scripts(seen)
    work = tinker([*map(long_result, range(6)), BLOCK])
    apart = scripts.seen("summary")[0]
    assert not apart.tools and "fact-100" in apart.text and "I have read some" in scripts.seen("dev")[-1].text
    assert "write_file" not in [event.tool for event in work.events("tool_called")]


def test_a_history_of_many_contexts_is_summarised_in_parts(tinker, scripts, model):
    work = tinker([*map(long_result, range(14)), BLOCK])
    Model.objects.update(context_tokens=CONTEXT)
    first = len(model.requests)
    work.resume()
    later = model.requests[first:]
    assert work.finished and all(seen.size < CONTEXT * 3 for seen in later)
    assert all(any(f"fact-{100 + number}" in seen.text for seen in later) for number in range(14))


def test_no_call_is_shown_altered_and_the_mark_of_a_gap_is_never_written(small, tinker, scripts, model):
    content = "a line of the file\n" * 5000

    many = together(*[terminal(f"seq 2500 # {number}") for number in range(8)])
    work = tinker([write("big", content), many, lambda seen: write("copy", seen.results[-1]), terminal("ls"), BLOCK])
    assert work.finished and all(seen.size < CONTEXT * 3 for seen in model.requests)
    shown = [one["function"] for seen in model.requests for said in seen.messages for one in said.get("tool_calls", ())]
    made = [event.arguments for event in work.events("tool_called")]
    assert shown and all(json.loads(one["arguments"]) in made for one in shown)
    refused, listing = (event.output for event in work.events("tool_returned")[-3:-1])
    assert "send the real text" in refused and "big" in listing and "copy" not in listing


@pytest.mark.parametrize(("bytes_per_token", "fullest"), [(2, 1.6), (4.4, 3.4)])
def test_the_providers_count_decides_how_much_fits(small, tinker, model, scripts, bytes_per_token, fullest):
    def counting(seen):
        reply = scripts(seen)
        return Reply(reply.text, reply.calls, usage=(int(seen.size / bytes_per_token), 20))

    model.respond = counting
    tinker([*map(long_result, range(9)), BLOCK])
    assert (fullest - 0.4) * CONTEXT < max(seen.size for seen in model.requests) < fullest * CONTEXT


@pytest.mark.parametrize("protocol", PROTOCOLS)
def test_a_model_that_reasons_goes_on_after_a_summary(tinker, scripts, model, workspace, protocol):
    model.thinks, name = True, "claude-scripted" if protocol == "anthropic" else "scripted"
    connections.connect(workspace.pk, connections.read(protocol, model.url, model.key), name)
    Model.objects.update(context_tokens=CONTEXT)
    work = tinker([*map(long_result, range(6)), BLOCK])
    assert work.finished and scripts.seen("summary")[0].tools
    assert model.requests[-1].protocol == protocol and "I have read some files." in model.requests[-1].text


@pytest.mark.parametrize("sees", [True, False])
def test_images_of_tools_are_fitted_to_the_model(tinker, model, sees):
    Model.objects.update(context_tokens=24_000, sees_images=sees)
    make = terminal(f"echo {base64.b64encode(screenshot()).decode()} | base64 -d | tee {{0..7}}.png > /dev/null")
    work = tinker([make, *(call("read_file", path=f"{number}.png") for number in range(8)), BLOCK])
    held = [json.dumps(seen.body).count("data:image/") for seen in model.requests]
    assert work.finished and "No image of this message is shown" in model.requests[-1].text
    assert all(0 < count < 6 for count in held[2:]) if sees else not any(held)


def test_the_api_gives_the_plan_and_a_bad_one_changes_nothing(start, api, scripts):
    plans = [plan("completed", "pending"), plan("nearly"), call("update_plan", plan=[{"step": " "}])]
    work = start([*plans, BLOCK], test_command="")
    assert api.get(f"/api/v1/tasks/{work.pk}/").json()["plan"] == [
        {"step": "Part <b>0</b>", "status": "completed"},
        {"step": "Part <b>1</b>", "status": "pending"},
    ]
    assert "'in_progress' or 'completed'" in scripts.seen("dev")[-1].results[1]
