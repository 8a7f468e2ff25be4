"""The commit holds the agent's work, whole, or the agent is told why not."""

from types import SimpleNamespace

import pytest

from apps.agents.engine import trimming
from apps.agents.tools import file_history
from apps.agents.transcript import Item
from apps.delivery.commands import check_settings
from apps.llm.messages import AssistantMessage, ToolCall, ToolResult
from apps.repos.mirror import Mirror
from tests.support import repos
from tests.support.model import call, together
from tests.support.shop import ASK, DONE, terminal, write


def committed(work, path):
    return Mirror.of(work.task.project_id).read(work.round.commit, path)


def test_what_the_model_was_shown_is_known_after_a_wait(start, store, scripts):
    repos.commit(store, {"old.txt": (latin := b"fa\xe7ade\nn = 1\n"), "win.txt": b"\xef\xbb\xbfn = 1\r\n"})
    reads = [call("read_file", path=path) for path in ("old.txt", "win.txt")]
    dev = [together(*reads, ASK), write("old.txt", "facade\nn = 2\n"), together(write("win.txt", "n = 2\n"), DONE)]
    work = start(dev, test_command="")
    work.approve("question")
    assert "line 1 holds bytes that are not UTF-8" in scripts.seen("dev")[2].results[-1]
    assert (committed(work, "old.txt"), committed(work, "win.txt")) == (latin, b"\xef\xbb\xbfn = 2\r\n")


@pytest.mark.parametrize(
    ("allowance", "summarised_before", "whole"), [(9000, 0, True), (900, 0, False), (9000, 2, False)]
)
def test_a_result_that_was_cut_to_fit_the_context_was_not_shown(allowance, summarised_before, whole):
    read = ToolCall(id="a", name="read_file", arguments='{"path": "a.py"}')
    result = ToolResult(call_id="a", name="read_file", text="".join(f"{n}\tx = {n}\n" for n in range(1, 400)))
    items = [Item(AssistantMessage(calls=(read,))), Item(result)]
    items.append(Item(AssistantMessage(shortened=trimming.shortened_results(trimming.each_within(items, allowance)))))
    (visit,) = file_history.of(SimpleNamespace(items=items, run=SimpleNamespace(summarised_before=summarised_before)))
    assert visit.is_whole == whole


def test_the_agent_is_told_once_of_its_ignored_files_and_not_of_build_output(start, store, scripts, owner, adopted):
    rules = "lib/\ndist/\n*.log\nlocal.ini\n!web/lib\n/web/lib/*\n!kept.js\n"
    repos.commit(
        store, {".gitignore": rules, "local.ini": "a", "build.sh": "mkdir lib; cd lib; touch a.js used.js kept.js"}
    )
    check_settings.configure(owner, adopted, linters=[{"paths": ["*"], "command": "true"}])
    writes = [
        write("web/lib/money.js", "1"),
        write("web/lib/kept.js", "import '../../lib/used'"),
        write("local.ini", "b"),
    ]
    noise = "sh build.sh; mkdir -p dist __pycache__; touch dist/app.js run.log __pycache__/a.pyc web/lib/tax.js"
    noise += "; ls lib/kept.js; mkdir -p env/lib; touch env/pyvenv.cfg env/lib/own.py"
    cure = terminal("git add -f web/lib/money.js; git rm -q --cached local.ini")
    work = start([together(*writes, terminal(noise)), DONE, cure, DONE], test_command="")
    money, kept, tracked, _, told, _ = scripts.seen("dev")[3].results
    assert "Git ignores it (`/web/lib/*` in line 6 of .gitignore)" in money and "ignores" not in kept + tracked
    listed = [line[2:] for line in told.splitlines() if line.startswith("- ")]
    assert listed == ["web/lib/money.js", "lib/used.js", "web/lib/tax.js"]
    assert [committed(work, path) for path in ("web/lib/money.js", "web/lib/tax.js", "local.ini")] == [b"1", None, None]
