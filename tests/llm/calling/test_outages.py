import threading
from datetime import timedelta

import pytest
from django.utils import timezone
from django.utils.http import http_date

from apps.core.failures import Failure
from apps.core.leases import Wait
from apps.llm import editing
from apps.llm.models import Call, Hold, Provider
from apps.llm.providers import choice, connections, outages
from apps.llm.wire import exchange
from tests.support.model import Reply, ScriptedModel, in_turn
from tests.support.waiting import drain, skip_timers

DOWN = Reply("Overloaded.", status=503, headers={"Retry-After": 30})


def let_time_pass():
    Provider.objects.update(paused_until=timezone.now())
    Hold.objects.update(waits_until=None)
    skip_timers()
    drain()


@pytest.fixture
def spare(workspace):
    with ScriptedModel(in_turn(Reply("From the spare."))) as server:
        provider = connections.store(workspace.pk, connections.read("anthropic", server.url, server.key))
        connections.assign(workspace.pk, choice.FALLBACK, provider.offered.create(name="spare"))
        yield server


def test_with_no_model_a_run_waits_and_is_woken_when_one_is_connected(run, connect):
    waiting = run()
    drain()
    assert waiting.waiting_for == "a model to be connected in Settings"
    connect()
    drain()
    assert waiting.outcome.text == "Hello."


@pytest.mark.parametrize(
    ("trouble", "said", "is_charged"),
    [
        (Reply("Slow down.", status=429), "is limiting the rate of calls (Slow down.)", False),
        (Reply(raw=b"<html>Bad gateway</html>", status=502), "answered with error 502", False),
        (Reply("one two", cut=True), "cut its reply short", True),
        (Reply(raw=b": nothing\n\n"), "cut its reply short", True),
        (Reply(raw=b"data: {broken\n\n"), "cannot be read", True),
        (Reply("one two", error="Overloaded"), "error midway through a reply (Overloaded)", True),
        (Reply("one two", hold=threading.Event()), "stalled", True),
    ],
)
def test_trouble_that_may_pass_is_metered_and_waited_out(either, ask, monkeypatch, trouble, said, is_charged):
    monkeypatch.setattr(exchange, "STALL_SECONDS", 0.5)
    either.respond = in_turn(trouble)
    with pytest.raises(Wait) as wait:
        ask()
    assert said in str(wait.value) and wait.value.seconds <= 1
    call = Call.objects.get()
    assert (call.outcome, call.input_tokens > 0, call.estimated) == ("failed", is_charged, is_charged)


def test_a_server_that_has_gone_is_waited_for(connect, ask):
    with ScriptedModel() as gone:
        connect(server=gone)
    with pytest.raises(Wait, match=f"cannot be reached at {gone.url}"):
        ask()


@pytest.mark.parametrize("as_date", [False, True])
def test_retry_after_is_honoured(model, ask, as_date):
    later = http_date(timezone.now().timestamp() + 600) if as_date else "600"
    model.respond = in_turn(Reply(status=429, headers={"Retry-After": later}))
    with pytest.raises(Wait) as wait:
        ask()
    assert 580 < wait.value.seconds <= 600


def test_an_outage_pauses_every_run_says_so_once_and_ends_by_itself(model, run):
    model.respond = in_turn(DOWN, DOWN, Reply("Back."))
    runs = [run(), run()]
    drain()
    assert len(model.requests) == 1 and all("error 503" in one.waiting_for for one in runs)
    let_time_pass()
    let_time_pass()
    assert [(one.outcome.text, one.events) for one in runs] == [("Back.", ["provider_paused", "provider_resumed"])] * 2
    assert Provider.objects.get().strikes == 0 and not Hold.objects.exists()


def test_the_pause_doubles_up_to_a_limit(model, ask):
    model.respond, pauses = in_turn(Reply(status=500)), []
    for _ in range(9):
        with pytest.raises(Wait) as wait:
            ask()
        pauses.append(wait.value.seconds)
        Provider.objects.update(paused_until=timezone.now())
    assert pauses == pytest.approx([1, 2, 4, 8, 16, 32, 64, 120, 120], abs=0.9)


def test_a_run_gives_up_in_the_end_and_a_retry_starts_afresh(model, run):
    model.respond = in_turn(Reply("Overloaded.", status=503, headers={"Retry-After": 3000}))
    patient = run()
    for _ in range(3):
        assert not patient.outcome
        let_time_pass()
    assert patient.outcome.origin == "infra" and "Overloaded" in str(patient.outcome)
    patient.again()
    drain()
    assert "error 503" in patient.waiting_for


def test_being_woken_early_uses_up_no_patience(model, run):
    model.respond = in_turn(Reply(status=429, headers={"Retry-After": 5000}))
    patient = run()
    for _ in range(3):
        skip_timers()
        drain()
    assert not patient.outcome and len(model.requests) == 1


def test_replies_that_keep_breaking_off_are_not_paid_for_for_long(model, run):
    model.respond = in_turn(Reply("one two", cut=True))
    unlucky = run()
    for _ in range(outages.MOST_BROKEN_REPLIES):
        let_time_pass()
    assert unlucky.outcome.origin == "infra" and len(model.requests) == outages.MOST_BROKEN_REPLIES


def test_the_fallback_takes_over_with_an_event_and_hands_back(model, spare, ask, session):
    model.respond = in_turn(DOWN, Reply("Back."))
    assert [ask().model, ask().model] == ["anthropic:spare"] * 2
    Provider.objects.update(paused_until=timezone.now() - timedelta(seconds=1))
    assert ask().model == "openai:scripted"
    assert [event.type for event in session.events.order_by("seq")] == ["fallback_used", "provider_resumed"]


def test_with_the_fallback_down_too_the_run_waits_for_the_sooner(model, spare, ask):
    model.respond, spare.respond = in_turn(Reply(status=429, headers={"Retry-After": 900})), in_turn(DOWN)
    with pytest.raises(Wait) as wait:
        ask()
    assert wait.value.seconds <= 30


def test_a_test_that_works_ends_the_pause(model, run, owner, session):
    model.respond = in_turn(DOWN, Reply("Back."))
    waiting = run()
    drain()
    editing.test(owner, choice.choose(session, None).model)
    drain()
    assert waiting.outcome.text == "Back."


@pytest.mark.parametrize(
    ("status", "said", "origin", "cause"),
    [
        (400, "API key not valid. Please pass a valid API key.", "infra", "rejected the key"),
        (402, "Pay up.", "infra", "out of credit"),
        (429, "insufficient_quota", "infra", "out of credit"),
        (400, "Your credit balance is too low to access the API.", "infra", "out of credit"),
        (403, "Not in your region.", "infra", "Not in your region"),
        (404, 'model "scripted" not found, try pulling it first', "model", "no model named scripted"),
        (404, "Not found", "infra", "Correct the address"),
        (400, "scripted does not support tools", "model", "cannot call tools"),
        (422, "Bad\0 temperature.", "model", "rejected the request"),
    ],
)
def test_trouble_that_needs_a_person_fails_at_once_with_its_cause(model, ask, status, said, origin, cause):
    model.respond = in_turn(Reply(said, status=status))
    with pytest.raises(Failure, match=cause) as failure:
        ask()
    assert failure.value.origin == origin and not Provider.objects.get().pause_left


def test_a_rejected_key_appears_in_no_message(either, ask):
    stored, either.key = either.key, "another"
    with pytest.raises(Failure, match="rejected the key") as failure:
        ask()
    assert stored not in f"{failure.value} {Call.objects.get().error}"


@pytest.mark.parametrize("kind", ["openai", "anthropic"])
def test_a_key_in_the_environment_is_never_sent(scripted, connect, ask, monkeypatch, kind):
    monkeypatch.setenv(f"{kind.upper()}_API_KEY", "not-for-brabo")
    scripted.key = ""
    connect(kind)
    ask()
    assert not {"authorization", "x-api-key"} & {name.lower() for name in scripted.requests[0].headers}
