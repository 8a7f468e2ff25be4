"""The overhead of one step, and how it grows: Brabo and its peers run the same 500 commands for the same model."""

from statistics import median

from tests.benchmarks.figures import Figure, ms
from tests.benchmarks.peers import MINI, OPENHANDS
from tests.benchmarks.rig import STOP
from tests.benchmarks.stopwatch import task_named
from tests.support.model import Reply, call, together

STEPS, LAST, ROUNDS = 500, 50, 3
STORED = "SELECT pg_database_size(current_database())"
BARS = {MINI: ("at most 2 ×", 2), OPENHANDS: ("at most a third", 1 / 3)}
ENDINGS = {MINI: call("bash", command="echo COMPLETE_TASK_AND_SUBMIT_FINAL_OUTPUT"), OPENHANDS: Reply("Done.")}


def echo(number, tool="terminal"):
    return together(Reply(f"This is step {number}."), call(tool, command=f"echo $((1000000 + {number}))"))


def echoes(count, tool="terminal", ending=STOP):
    """A script. Its last request must hold the output of every command, so nobody gains by skipping or trimming."""

    def script(number, body):
        if number <= count:
            return echo(number, tool)
        results = [str(message["content"]) for message in body["messages"] if message["role"] == "tool"]
        script.is_whole = [str(1000001 + at) in text for at, text in enumerate(results)] == [True] * count
        return ending

    script.is_whole = False
    return script


def of_brabo(rig, name, count):
    script = echoes(count)
    rig.await_end(rig.task(rig.project(name), name, script), name, count + 1)
    assert script.is_whole, "Brabo's last request lacks a command's output."
    return rig.model.overheads(name)


def of_peer(rig, peer, name):
    script = rig.model.scripts[name] = echoes(STEPS, peer.tool, ENDINGS[peer])
    peer.work(task_named(name), rig.model, rig.folder / name)
    assert script.is_whole, f"The last request of {peer.title} lacks a command's output."
    return rig.model.overheads(name)


def _median(rounds, steps):
    return median(overhead for one in rounds for overhead in one[steps])


def measure(rig):
    """A machine's speed drifts by more than the gap to the closer peer, so those two take turns."""
    for peer in BARS:
        peer.install()
    stored, ours, theirs = rig.sql(STORED), [], {MINI: []}
    for number in range(ROUNDS):
        ours.append(of_brabo(rig, f"steps-{number}", STEPS))
        theirs[MINI].append(of_peer(rig, MINI, f"mini-{number}"))
    theirs[OPENHANDS] = [of_peer(rig, OPENHANDS, "openhands")]
    yield Figure("Stored for each step", f"{(rig.sql(STORED) - stored) / STEPS / ROUNDS / 1000:.1f} kB")
    yield Figure("The last request", f"{rig.model.turns['steps-0'][-1].size / 1000:.0f} kB")
    stretches = {f"all {STEPS} steps": slice(None), f"the last {LAST}": slice(-LAST, None)}
    for stretch, steps in stretches.items():
        yield Figure(f"Brabo, {stretch}", ms(_median(ours, steps)))
    for peer, (bar, most) in BARS.items():
        for stretch, steps in stretches.items():
            ratio = _median(ours, steps) / _median(theirs[peer], steps)
            measured = f"{ms(_median(theirs[peer], steps))}, and Brabo takes {ratio:.2f} × that"
            yield Figure(f"{peer.title}, {stretch}", measured, bar, ratio <= most)
