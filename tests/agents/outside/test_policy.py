"""An outside agent's requests for permission are actions, and its hosts ask as any sandbox's do."""

import threading

from django.conf import settings
from django.db import connection

from apps.actions import decisions
from apps.actions.models import Action
from apps.agents.outside import permissions
from apps.environments import configuring
from tests.agents.outside.test_work import last_prompt
from tests.support.model import Reply, call, together
from tests.support.polling import wait_for
from tests.support.shop import FIX, terminal, write
from tests.support.tinkerer import BLOCK


def statuses():
    return list(Action.objects.order_by("pk").values_list("kind", "status"))


def test_a_long_wait_ends_the_process_and_an_approval_serves_that_one_call(hire, scripts, client_of, owner):
    once = terminal("echo once >> log; cat log")
    work = hire([once, once, once, call("weather", city="<b>Gent"), FIX, BLOCK], autonomy="supervised")
    assert work.card("terminal").payload["command"] == "echo once >> log; cat log" and "a decision" in work.waiting_for
    assert not list(settings.BRABO_HOME.glob("sandbox-processes/*"))

    work.approve("terminal")
    assert "Make exactly the same call again" in last_prompt(scripts)
    assert scripts.seen("dev")[-1].results[-1] == "once\n"

    work.deny("terminal", "Once is enough.")
    assert "Once is enough." in last_prompt(scripts) and work.card("worker_tool")
    assert "&lt;b&gt;Gent" in client_of(owner).get(work.task.get_absolute_url()).text

    work.approve("worker_tool")
    assert work.card("write_file").payload["path"] == "store/shipping.py"
    work.deny("write_file")
    assert [status for _, status in statuses()] == ["executed", "denied", "voided", "denied"]
    assert len(work.events("tool_called")) == len(work.events("tool_returned"))


def test_a_quick_decision_reaches_the_process_that_asked(hire, scripts, owner, monkeypatch):
    monkeypatch.setattr(permissions, "HOLD_SECONDS", 60)

    def approve():
        decisions.decide(owner, wait_for("the card", Action.objects.pending().first), approve=True)
        connection.close()

    threading.Thread(target=approve).start()
    hire([terminal("echo approved"), BLOCK], autonomy="supervised")
    assert [one["content"] for one in scripts.seen("dev")[-1].messages[2:]] == ["approved\n"]


def test_rules_and_built_in_denials_apply_and_a_turn_that_ends_on_one_is_no_hand_in(hire, scripts):
    def gives_up_unless_told(seen):
        return BLOCK if "Do not try the same thing" in seen.messages[-1]["content"] else Reply("I may not.")

    refused = together(terminal("git push origin main"), write("secrets/key", "x"))
    work = hire([refused, gives_up_unless_told], permissions={"deny": ["WriteFile(secrets/**)"]})
    assert statuses()[0] == ("terminal", "denied") and {status for _, status in statuses()} == {"denied"}
    assert "report_done" in last_prompt(scripts) and work.failure[1] == "dev cannot go on: That is all."


def test_a_new_host_asks_and_the_agent_is_told_to_retry(hire, scripts, internet):
    def until_told(seen):
        return BLOCK if "may now be reached" in seen.text else Reply("I could not fetch it.")

    fetch = terminal("python3 -Sc 'import urllib.request as u; u.urlopen(\"http://packages.test/\")'")
    work = hire([fetch, until_told])
    assert work.card("network_access").payload["host"] == "packages.test" and work.task.run.status == "waiting"
    work.approve("network_access")
    assert work.failure[1] == "dev cannot go on: That is all."


def test_uncontained_a_command_asks_and_its_card_holds_no_secret(uncontained, hire, owner, adopted):
    configuring.give(owner, adopted, "variable", "PAYMENTS", "sk-live-0123456789", secret=True)
    work = hire([FIX, terminal("echo sk-live-0123456789")])
    assert statuses() == [("write_file", "executed"), ("terminal", "pending")]
    asked = work.card("terminal").payload
    assert (asked["command"], asked["contained"]) == ("echo [masked secret]", False)
