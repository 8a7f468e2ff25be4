import sys

import psutil
import pytest

from brabo.home import Home
from brabo.supervisor.child import LOG_BYTES, Child, Program
from tests.support.instance import is_alive
from tests.support.polling import wait_for


@pytest.fixture
def start(tmp_path):
    home, children = Home(tmp_path), []
    home.logs.mkdir()

    def start(*command, held=False):
        children.append(Child(home, Program("sample", command, grace_seconds=0), held=held))
        return children[-1]

    yield start
    for child in children:
        child.ask_to_stop()
        child.finish()


def test_a_child_that_keeps_dying_waits_longer_each_time(start):
    child = start("false")
    assert [wait_for("its death", child.keep_alive) for _ in range(3)] == [0.5, 1, 2]


@pytest.mark.parametrize(
    ("script", "said"),
    [
        ("echo No room; exit 1", "Its log, {}, ends:\n    No room"),
        ("kill -KILL $$", "It was killed, as happens when memory runs out."),
    ],
)
def test_a_child_that_could_not_start_says_why(start, script, said):
    child = start("sh", "-c", script)
    wait_for("its death", child.keep_alive)
    assert child.why_not_started() == f"sample could not start. {said.format(child.log_path)}"


def test_a_dead_child_takes_its_own_children_along(start):
    child = start("sh", "-c", "sleep 600 & echo $!; wait")
    grandchild = psutil.Process(int(wait_for("the pid", lambda: child.last_lines)[0]))
    child.process.kill()
    wait_for("its death", child.keep_alive)
    wait_for("the grandchild's end", lambda: not is_alive(grandchild))


def test_a_held_child_waits_for_its_message_and_its_successor_gets_none(start):
    child = start("sh", "-c", 'echo Waiting; echo "Given: $(cat)"', held=True)
    wait_for("it to wait", lambda: child.last_lines)
    child.release("an order")
    wait_for("the order", lambda: "Given: an order" in child.last_lines)
    wait_for("its successor", lambda: not child.keep_alive() and "Given:" in child.last_lines)


def test_a_log_is_bounded_and_keeps_the_end(start, tmp_path):
    child = start(sys.executable, "-c", f"print('x' * {3 * LOG_BYTES}); print('the end')")
    wait_for("the last line", lambda: child.log_path.read_text().endswith("the end\n"))
    assert sum(file.stat().st_size for file in (tmp_path / "logs").iterdir()) <= 2 * LOG_BYTES
