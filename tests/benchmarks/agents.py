"""Fifty agents at once, each in its own sandbox, with a model that takes 2 s for each reply."""

import threading
import time
from statistics import median

from tests.benchmarks.figures import Figure, ms
from tests.benchmarks.rig import STOP, cpu_seconds, megabytes
from tests.benchmarks.steps import echo

AGENTS, THINKS, SECONDS = 50, 2.0, 20


def measure(rig):
    over, memory_before = threading.Event(), megabytes(rig.brabo)

    def script(number, body):
        time.sleep(THINKS)
        return STOP if over.is_set() else echo(number)

    project, names = rig.project("agents", max_parallel=AGENTS), [f"agent-{number}" for number in range(AGENTS)]
    tasks = [rig.task(project, name, script) for name in names]
    for name in names:
        rig.await_turns(name, 2)
    began, cpu = time.time(), cpu_seconds(rig.brabo)
    time.sleep(SECONDS)
    ended, cpu, memory = time.time(), cpu_seconds(rig.brabo) - cpu, megabytes(rig.brabo)
    over.set()
    for task, name in zip(tasks, names, strict=True):
        rig.await_end(task, name)

    # Each agent's rate is over its whole steps, so that the window's edges cost nothing.
    asked = [[turn.asked for turn in rig.model.turns[name] if began <= turn.asked <= ended] for name in names]
    rate = sum((len(times) - 1) / (times[-1] - times[0]) for times in asked if len(times) > 1)
    share = rate / (AGENTS / THINKS)
    yield Figure("Step rate", f"{rate:.1f} a second, {share:.1%} of the ideal", "at least 80%", share >= 0.8)
    yield Figure("Memory of all processes", f"{memory:.0f} MB", "at most 1,200 MB", memory <= 1200)
    yield Figure("Overhead of a step", ms(median(one for name in names for one in rig.model.overheads(name)[1:])))
    yield Figure("Memory for each agent", f"{(memory - memory_before) / AGENTS:.1f} MB")
    for part, seconds in cpu.most_common():
        yield Figure(f"CPU time of a step in {part}", ms(seconds / (rate * (ended - began))))
