import json
import signal
import threading

import psutil
import pytest

from tests.support import shop
from tests.support.instance import Instance, is_alive
from tests.support.model import Reply, call
from tests.support.polling import wait_for


@pytest.fixture
def brabo(tmp_path, scripted):
    (tmp_path / "tmp").mkdir()
    variables = {**scripted.environment, "TMPDIR": str(tmp_path / "tmp"), "DATABASE_URL": f"postgres://x@{tmp_path}/no"}
    return Instance(tmp_path / "home", **variables)


@pytest.mark.slow
def test_a_run_that_is_stopped_reports_what_it_finished_and_leaves_nothing(brabo, scripted, save, line, tmp_path):
    scripts, never = shop.Scripts(), threading.Event()
    scripts.set(dev=(shop.FIX, shop.DONE))
    scripts.set("Take your time", dev=(Reply("Let me think.", hold=never),))
    trial = call("confirm_connection", word="ready")
    scripted.respond = lambda seen: trial if "confirm_connection" in seen.tools else scripts(seen)
    file = save(line(), line(id="slow", description="Take your time"))
    process = brabo.spawn("eval", file, "--model=anthropic:x", "--json", "--parallel=1", "--predictions=out.jsonl")
    assert "are for openai" in process.communicate()[1] and process.returncode == 2 and not scripted.requests

    brabo.environment["BRABO_MODEL_EFFORT"] = "high"
    process = brabo.spawn("eval", file, "--model=openai:x", "--json", "--parallel=1", "--predictions=out.jsonl")
    try:
        wait_for("the second task", lambda: scripts.seen("dev", "Take your time") or process.poll() is not None, 300)
        assert process.poll() is None, process.communicate()
        family = psutil.Process(process.pid).children(recursive=True)
    finally:
        process.send_signal(signal.SIGINT)
        stdout, stderr = process.communicate(timeout=120)
        never.set()

    report = json.loads(stdout)
    assert report["effort"] == "high" and {seen.body["reasoning_effort"] for seen in scripted.requests} == {"high"}
    assert process.returncode == 130 and "Stopped after 1 of 2 tasks" in stderr, stderr
    assert [(task["id"], task["outcome"], task["steps"]) for task in report["tasks"]] == [("shipping", "resolved", 3)]
    assert (report["total"]["judged"], report["total"]["resolved"], report["total"]["tokens"]) == (1, 1, 360)
    prediction = json.loads((tmp_path / "out.jsonl").read_text())
    assert prediction.pop("model_patch").startswith("diff --git a/store/shipping.py")
    assert prediction == {"instance_id": "shipping", "model_name_or_path": "openai:x"}
    wait_for("every process to end", lambda: not any(map(is_alive, family)), 10)
    assert not brabo.home.exists() and not list((tmp_path / "tmp").iterdir())


def test_bad_input_is_refused_before_anything_starts(brabo, scripted, save, line):
    bad_line = brabo.run("eval", save(line(), line(id="b", commit=None)))
    assert bad_line.returncode == 2 and "Line 2: `commit` is missing" in bad_line.stderr
    file = save(line())
    overwriting = brabo.run("eval", file, "--predictions", file)
    assert overwriting.returncode == 2 and "does not overwrite" in overwriting.stderr and file.read_text()
    assert not scripted.requests
