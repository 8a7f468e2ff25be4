"""What a model is told when a tool fails, and when its background processes end."""

from django.conf import settings
from django.db import connection

from apps.actions.models import Action
from apps.agents.engine import tool_calls
from apps.agents.tools import background
from apps.sandbox import files, search
from tests.support.model import call, together
from tests.support.shop import terminal, write
from tests.support.tinkerer import BLOCK


def test_a_bug_in_a_tool_shows_the_model_nothing_of_brabo_and_is_not_blamed_on_it(start, scripts, monkeypatch, caplog):
    def complain(*arguments):
        raise files.FileProblem(f"git cannot open {settings.BRABO_HOME}/mirrors/1/objects")

    monkeypatch.setattr(search, "lines", complain)
    monkeypatch.setattr(files, "write", lambda *arguments: connection.cursor().execute("SELECT nothing FROM nowhere"))
    monkeypatch.setattr(files, "read", lambda *arguments: (settings.BRABO_HOME / "missing").read_text())
    calls = together(call("search_workspace", query="a"), write("a", "a"), call("read_file", path="a"))
    work = start([calls, write("b", "b")], test_command="")
    assert scripts.seen("dev")[-1].results == ["git cannot open …/mirrors/1/objects", tool_calls.BUG, tool_calls.BUG]
    assert "nowhere" in caplog.text and {action.failure_origin for action in Action.objects.all()} == {"code"}
    assert work.failure[0] == "code"


def test_a_server_ends_when_the_run_waits_and_the_agent_is_told_once(tinker, scripts):
    ask, alive = (
        call("ask_person", questions=[{"question": "Go on?", "recommended": "Yes"}]),
        terminal("pgrep -c sleep"),
    )
    work = tinker([together(terminal("setsid sleep 600 &"), alive, ask, alive, ask), BLOCK])
    work.approve("question")
    work.approve("question")
    started, before, answered, after, again = scripts.seen("dev")[-1].results
    assert (started, before, after) == (f"{background.LEFT_RUNNING}\n[Exit 0]", "1\n[Exit 0]", "0\n[Exit 1]")
    assert answered.startswith(background.ENDED) and background.ENDED not in again


def test_an_ambiguous_edit_can_be_sent_again_as_its_error_advises(tinker, scripts):
    edit = {"path": "store/shipping.py", "old_text": "RATE", "new_text": "PRICE"}
    tinker([together(call("edit_file", **edit), call("edit_file", **edit, replace_all=True)), BLOCK])
    refused, done = scripts.seen("dev")[-1].results
    assert "set replace_all" in refused and done.startswith("Edited store/shipping.py at 2 places")
    assert Action.objects.get(status="executed").payload["replace_all"]


def test_a_tool_that_is_typed_as_a_command_is_pointed_out(tinker, scripts):
    tinker([together(terminal("read_file store/shipping.py"), terminal("no_such_program")), BLOCK])
    tool, program = scripts.seen("dev")[-1].results
    assert tool.endswith("[Exit 127]\nread_file is one of your tools, and no command. Call it as a tool.")
    assert program.endswith("[Exit 127]")
