"""How much of each prompt a provider can take from its cache, over a run that outgrows its context."""

import json
import os.path
import random
import sysconfig
from pathlib import Path

from tests.benchmarks import rig as rigs
from tests.benchmarks.figures import Figure
from tests.benchmarks.rig import STOP
from tests.support.model import Reply, call, together
from tests.support.shop import asks_for_notes

STEPS, BAR = 250, 0.92
CONTEXT, SMALL_CONTEXT = 128_000, 32_000
LIBRARY = {
    path.name: path.read_text()
    for path in sorted(Path(sysconfig.get_path("stdlib")).glob("[a-z]*.py"))
    if path.stat().st_size < 80_000
}


def work():
    """Of five steps, one reads a whole file and one a part, one searches, one writes, and one runs a command."""
    chance = random.Random(1)
    for number in range(STEPS):
        name = chance.choice(list(LIBRARY))
        step = [
            call("read_file", path=name),
            call("search_workspace", query="def ", path=name),
            call("read_file", path=name, line_count=100),
            call("write_file", path=f"new/{number}.py", content=LIBRARY[name][:2000]),
            call("terminal", command=f"tail -n 40 {name}"),
        ][number % 5]
        plan = call("update_plan", plan=[{"step": f"Part {number}", "status": "in_progress"}])
        yield together(Reply(f"This is step {number}."), step, *[plan] * (number % 25 == 0))


class Script:
    """Counts the bytes at the start of each prompt that the prompt before began with too."""

    def __init__(self):
        self.steps, self.before = work(), b""
        self.sent = self.repeated = self.summaries = 0

    def __call__(self, number, body):
        prompt = json.dumps([body.get("tools"), *body["messages"]], ensure_ascii=False).encode()
        self.sent += len(prompt)
        self.repeated += len(os.path.commonprefix([self.before, prompt]))  # noqa: RUF071
        self.before = prompt
        if asks_for_notes(body["messages"]):
            self.summaries += 1
            reply = Reply(f"Notes {number}. " + "I read a file, and found nothing wrong in it. " * 60)
        else:
            reply = next(self.steps, STOP)
        return Reply(reply.text, reply.calls, usage=(len(prompt) // 4, 100))


def _run(rig, context):
    name, script = f"long-{context}", Script()
    [model] = rig.sql("SELECT array_agg(DISTINCT model_id) FROM llm_assignment")
    figures = {"context_tokens": context, "input_price": 0, "cached_price": 0, "output_price": 0}
    rig.brabo.api.patch(f"models/{model}/", json=figures).raise_for_status()
    rig.await_end(rig.task(rig.project(name, files=LIBRARY), name, script), name, STEPS + 1)
    assert script.summaries and next(script.steps, None) is None, "The run did not outgrow its context, and end."
    share = script.repeated / script.sent
    return share, f"{share:.1%} of {script.sent / 1e6:.0f} MB, with {script.summaries} summaries"


def measure():
    with rigs.running() as rig:
        share, measured = _run(rig, CONTEXT)
        yield Figure(f"Repeated, in a context of {CONTEXT:,} tokens", measured, f"at least {BAR:.0%}", share >= BAR)
        yield Figure(f"Repeated, in a context of {SMALL_CONTEXT:,} tokens", _run(rig, SMALL_CONTEXT)[1])
