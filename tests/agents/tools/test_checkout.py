"""The checkout tools as a model meets them, and what policy sees of their calls."""

import json
import re

import pytest

from apps.actions import policy
from apps.agents.models import Run
from apps.agents.roles import ROLES
from apps.agents.tools import background
from apps.agents.tools.checkout import COMMANDS, READING, WRITING
from apps.agents.tools.interface import spec_of
from apps.agents.transcript import Transcript
from apps.llm.messages import ToolResult
from apps.sandbox import kinds
from tests.support.model import call, together
from tests.support.shop import terminal
from tests.support.tinkerer import BLOCK

ASK = call("ask_person", questions=[{"question": "Go on?", "recommended": "Yes"}])
EDITS = [
    {"path": "README.md", "old_text": "Store", "new_text": "Shop"},
    {"path": "store/shipping.py", "old_text": "return RATE", "new_text": "return 0"},
]


def behind(command):
    return call("terminal", command=command, background=True)


def stored():
    return [item.message for item in Transcript(Run.objects.get()).items if isinstance(item.message, ToolResult)]


def test_a_background_command_is_waited_for_and_ended(tinker):
    serve = behind("echo up; until [ -e go ]; do sleep 0.02; done; echo asked; sleep 600")
    looks = [
        call("read_command", id=1, wait_seconds=0),
        terminal("touch go"),
        call("read_command", id=1, until="asked"),
    ]
    work = tinker([together(serve, *looks, call("end_command", id=1), behind("exit 3"), ASK), BLOCK])
    work.approve("question")
    assert [(result.text, result.waited) for result in stored()[:7]] == [
        ("up\n[Background command 1 is running]", False),
        ("[No new output]\n[Background command 1 is running]", True),
        ("[Exit 0]", True),
        ("asked\n[Background command 1 is running]", True),
        ("[Background command 1 has ended: exit 137]", False),
        ("[Background command 2 has ended: exit 3]", False),
        ("Go on?\n→ Yes", False),
    ]


def test_after_a_wait_the_agent_is_told_that_its_command_is_gone_and_no_id_comes_twice(tinker):
    work = tinker([together(behind("sleep 600"), ASK, behind("true"), call("read_command", id=1)), BLOCK])
    work.approve("question")
    _, answered, second, gone = (result.text for result in stored()[:4])
    assert answered.startswith(background.ENDED) and second == "[Background command 2 has ended: exit 0]"
    assert gone.startswith("There is no background command 1.")


def test_a_background_command_asks_as_any_other_and_the_agent_learns_why_the_next_card_ends_it(tinker):
    work = tinker([behind("sleep 600"), terminal("true"), BLOCK], autonomy="supervised")
    assert work.card("terminal").sentence == "Run sleep 600 in the background"
    work.approve("terminal")
    work.approve("terminal")
    assert "approval of a call" in stored()[1].text and "in one command" in stored()[1].text


def test_a_time_out_is_told_once_and_leaves_the_server(tinker):
    late = terminal("echo so far; sleep 600", timeout_seconds=1)
    tinker([together(behind("sleep 600"), late, call("read_command", id=1, wait_seconds=0)), BLOCK])
    _, ended, server = (result.text for result in stored()[:3])
    assert ended.splitlines() == [
        "so far",
        "[The command timed out after 1 s. It was ended with all that it had started, and nothing else was.]",
        "[If it needs longer, raise timeout_seconds. If it is a server, set background.]",
    ]
    assert server.endswith("[Background command 1 is running]")


def test_several_edits_are_one_card_and_read_as_a_diff_in_the_thread(start, client, owner):
    work = start([call("edit_files", edits=EDITS), BLOCK], autonomy="supervised", test_command="")
    client.force_login(owner)
    page = client.get(work.card("edit_files").get_absolute_url(), follow=True).text
    assert "Edit 2 files: README.md, store/shipping.py" in page
    assert "<ins>Shop</ins>" in page and "<ins>return 0</ins>" in page
    work.approve("edit_files")
    assert stored()[0].text.startswith("Edited README.md at line 1.\n1\t# Shop\n")
    called = work.events("tool_called")[0]
    assert called.summary == "README.md, store/shipping.py"
    assert called.arguments["edits"] == "README.md\n-Store\n+Shop\n\nstore/shipping.py\n-return RATE\n+return 0"


@pytest.mark.parametrize(
    ("autonomy", "rules", "verdict"),
    [
        ("balanced", {}, "allow"),
        ("balanced", {"deny": ["WriteFile(store/**)"]}, "deny"),
        ("balanced", {"ask": ["WriteFile(*.py)"]}, "ask"),
        ("supervised", {"allow": ["WriteFile(*.md)"]}, "ask"),
        ("supervised", {"allow": ["WriteFile(*.md)", "WriteFile(*.py)"]}, "allow"),
    ],
)
def test_the_rules_on_paths_see_every_file_of_a_call(autonomy, rules, verdict):
    settings = policy.Settings(autonomy, project_rules=rules)
    assert policy.judge(kinds.EditFiles(edits=EDITS), settings).verdict == verdict


@pytest.mark.parametrize("path", [".git/config", "../other"])
def test_uncontained_any_one_file_can_make_a_call_ask(path):
    proposal = kinds.EditFiles(edits=[*EDITS, {**EDITS[0], "path": path}], contained=False)
    assert policy.judge(proposal, policy.Settings(project_rules={"allow": ["WriteFile()"]})).verdict == "ask"


def test_a_long_file_and_an_image_reach_the_transcript_whole(tinker):
    gif = "R0lGODlhAQABAIAAAP///wAAACH5BAEAAAAALAAAAAABAAEAAAICRAEAOw=="
    make = terminal(
        f"yes {'x' * 44} | head -n 2000 > long; echo {gif} | base64 -d > dot.gif; head -c 9 /dev/zero > bin"
    )
    tinker([together(make, *(call("read_file", path=path) for path in ("long", "dot.gif", "bin"))), BLOCK])
    _, long, image, binary = stored()[:4]
    assert long.text.count("\n") == 1999 and [one.media_type for one in image.images] == ["image/png"]
    assert binary.text.endswith("Use od or iconv in the terminal.")


def test_schemas_are_plain():
    for tool in (*COMMANDS, *READING, *WRITING):
        assert not re.search(r'"(anyOf|allOf|\$ref|exclusiveMinimum|pattern)":', json.dumps(spec_of(tool).parameters))


def test_no_description_names_a_checkout_tool_that_its_role_lacks():
    names = {tool.name for tool in (*COMMANDS, *READING, *WRITING)}
    for role in ROLES.values():
        said = " ".join(repr(spec_of(tool)) for tool in getattr(role, "tools", ()))
        assert names & set(re.findall(r"\w+", said)) <= {tool.name for tool in getattr(role, "tools", ())}, role
