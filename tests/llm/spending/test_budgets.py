import threading
from concurrent.futures import ThreadPoolExecutor
from datetime import UTC, datetime

import pytest
from django.db import connection
from django.db.models import F

from apps.accounts.models import Workspace
from apps.actions import decisions
from apps.actions.models import Action
from apps.agents import control
from apps.core import schedule
from apps.core.leases import Lease, Wait
from apps.core.models import Job
from apps.llm import editing, preferences
from apps.llm.calling import metering
from apps.llm.models import Call, Meter, Model
from apps.llm.spending import budgets, ledger, prices
from apps.llm.wire.reply import Usage
from apps.oversight import spend
from apps.projects.models import Project
from tests.support.model import Reply, in_turn
from tests.support.waiting import drain


@pytest.fixture
def limit(owner, workspace):
    return lambda project=None, **typed: preferences.set_budget(owner, workspace, project, typed)


@pytest.fixture
def dollar_a_call(model):
    model.respond = in_turn(Reply("Done.", cost=1.0))
    return model


def card():
    return Action.objects.pending().get(kind="spend")


def test_a_call_is_priced_by_the_provider_then_settings_then_the_catalogue(scripted, connect, ask, owner):
    model = connect(name="gpt-4o")
    scripted.respond = in_turn(*[Reply(usage=(1000, 100, 400))] * 2, Reply(usage=(1000, 100), cost=0.0000071))
    ask()
    editing.describe(owner, model, input_price="1", cached_price="0.1", output_price="2")
    ask()
    ask()
    assert list(Call.objects.order_by("pk").values_list("cost", "estimated")) == [
        (3000, True),
        (840, False),
        (8, False),
    ]
    spent = ledger.spent(task_id=1)
    assert (str(spent), spent.calls, spent.tokens, spent.cached) == ("~$0.0038", 3, 3300, 800)


@pytest.mark.parametrize("usage", [None, (-1, -1)])
def test_missing_usage_is_estimated_and_never_free(either, ask, usage):
    Model.objects.update(input_price=1, output_price=1)
    either.respond = in_turn(Reply("x" * 400, usage=usage))
    ask()
    call = Call.objects.get()
    assert call.estimated and call.output_tokens == 100 and call.cost > 100


def test_a_call_whose_worker_died_is_counted_once_and_a_live_one_is_left(model, ask, lease):
    go_on, seen = threading.Event(), []
    model.respond = in_turn(Reply("one two", hold=go_on))

    def meanwhile(text):
        if not go_on.is_set():
            for takeovers in (0, 1):
                Job.objects.update(fence=F("fence") + takeovers)
                metering.settle_abandoned()
                seen.append(Call.objects.get().outcome)
            go_on.set()

    ask(on_text=meanwhile)
    assert seen == ["running", "interrupted"]
    assert Meter.objects.get(key="task:1").used == Call.objects.get().input_tokens > 0


def test_warnings_come_once_each_at_70_and_90_percent(model, ask, session):
    model.respond = in_turn(Reply(cost=1))
    for _ in range(10):
        ask()
    assert [event.sentence for event in session.events.order_by("seq")] == [
        "The task budget has passed 70%: $7.00 of $10.00.",
        "The task budget has passed 90%: $9.00 of $10.00.",
    ]
    with pytest.raises(Wait, match=r"Raise the task budget by \$10.00"):
        ask()
    assert ledger.spent_by_task([1, 2])[1].micros == 10_000_000 and ask(task_id=2)


@pytest.mark.parametrize("scope", ["task", "session", "day", "month"])
def test_zero_means_zero_until_a_person_approves_more(dollar_a_call, run, limit, owner, scope):
    limit(**{scope: "0"})
    waiting = run()
    drain()
    assert not dollar_a_call.requests and card().payload["scope"] == scope
    decisions.decide(owner, card(), approve=True)
    drain()
    assert waiting.outcome.text == "Done." and Action.objects.get().status == "executed"
    waiting.again()
    drain()
    assert len(dollar_a_call.requests) == 1 and card().payload["limit"] == 1_000_000


def test_a_model_with_no_price_is_capped_in_tokens(model, ask, limit):
    limit(task="3")
    model.respond = in_turn(Reply(usage=(2_999_000, 1000)))
    ask()
    with pytest.raises(Wait, match="3M tokens"):
        ask()
    assert str(ledger.spent(task_id=1)) == "3M tokens"


def test_a_denial_stops_every_run_that_waited_and_a_retry_asks_again(model, run, limit, owner):
    limit(day="0")
    runs = [run(), run()]
    drain()
    decisions.decide(owner, card(), approve=False, reason="Not today")
    drain()
    assert all(one.outcome.origin == "policy" and "Not today" in str(one.outcome) for one in runs)
    runs[0].again()
    drain()
    decisions.decide(owner, card(), approve=True)
    drain()
    assert runs[0].outcome.text == "Hello."


def test_raising_the_limit_in_settings_wakes_the_run_and_withdraws_its_card(model, run, limit, project):
    limit(task="0")
    waiting = run()
    drain()
    limit(project, task="2")
    drain()
    assert waiting.outcome.text == "Hello." and Action.objects.get().status == "voided"


def test_a_shared_card_moves_on_when_its_session_closes_and_goes_with_the_last_run(model, run, limit):
    limit(day="0")
    first, second = run(), run()
    drain()
    control.close_session(first.session.pk, cut_short=True)
    drain()
    assert card().session == second.session
    schedule.stop(Job.objects.all())
    drain()
    assert not Action.objects.pending().exists()


def test_a_run_that_waits_on_a_daily_budget_is_due_at_the_workspaces_midnight(model, run, limit, workspace):
    limit(day="0", time_zone="asia/kolkata")
    waiting = run()
    drain()
    due = Job.objects.get(pk=waiting.job.pk).due_at
    assert (due.astimezone(UTC).hour, due.minute) == (18, 30)


def test_days_and_months_turn_in_the_workspaces_time_zone(project, workspace):
    workspace.time_zone = "America/Sao_Paulo"
    call = Call(workspace=workspace, project=project, started_at=datetime(2027, 1, 1, 2, 59, tzinfo=UTC))
    midnight = datetime(2027, 1, 1, 3, tzinfo=UTC)
    periods = [(one.period, one.renews_at) for one in budgets.allowances(call)]
    assert periods == [("2026-12-31", midnight), ("2026-12", midnight)]


def test_twenty_agents_overshoot_by_at_most_their_calls_in_flight_and_share_one_card(
    dollar_a_call, run, ask, limit, owner, workspace, project
):
    limit(task="", day="30")
    runs = [run() for _ in range(20)]
    leases = [Lease.take(one.job.pk, one.job.fence) for one in runs]

    def spend_until_stopped(one, lease):
        with pytest.raises(Wait):
            while True:
                ask(lease=lease, session=one.session, task_id=one.session.pk)
        connection.close()

    for allowed in (30, 55):
        with ThreadPoolExecutor(20) as threads:
            list(threads.map(spend_until_stopped, runs, leases))
        calls = len(dollar_a_call.requests)
        assert allowed <= calls < allowed + 20 and card().payload["limit"] == allowed * 1_000_000
        assert budgets.today(project).used == calls * 1_000_000
        assert ledger.spent_today_by_project(workspace)[project.pk].calls == calls
        decisions.decide(owner, card(), approve=True)


def test_typed_prices_count_cache_writes_and_mark_cached_input_that_has_no_price(connect, owner):
    editing.describe(owner, model := connect(), input_price="4", output_price="20")
    assert prices.cost_of(model, Usage(input=1000, cache_write=1000)) == prices.Cost(5000)
    assert prices.cost_of(model, Usage(input=1000, cached=1000)) == prices.Cost(400, estimated=True)


def test_a_new_time_zone_keeps_what_was_spent_and_what_was_added(dollar_a_call, ask, limit, project, workspace):
    ask()
    Meter.objects.filter(key__startswith="day:").update(raised=5)
    for zone in ("Pacific/Kiritimati", "Pacific/Pago_Pago", "UTC"):
        limit(time_zone=zone)
        today, month = budgets.today(Project.objects.get(pk=project.pk)), budgets.this_month(workspace)
        assert (today.used, today.raised, month.used) == (1_000_000, 5, 1_000_000)
        assert Meter.objects.filter(key__startswith="day:").count() == 1


def test_calls_count_in_the_new_day_when_the_time_zone_changes_under_them(model, ask, owner, session, project):
    def change_zone(zone):
        preferences.set_budget(owner, Workspace.objects.get(pk=project.workspace_id), None, {"time_zone": zone})

    def respond(seen):
        change_zone("Pacific/Pago_Pago")
        connection.close()
        return Reply("Done.", cost=1.0)

    # These two zones are 25 hours apart, so they never share a date.
    change_zone("Pacific/Kiritimati")
    session.workspace.refresh_from_db()
    model.respond = respond
    ask()
    ask()
    assert budgets.today(Project.objects.get(pk=project.pk)).used == 2_000_000
    assert Meter.objects.filter(key__startswith="day:").count() == 1


@pytest.mark.parametrize(("own", "place"), [("day", "Models and budgets,"), ("task", "in Settings → Budgets,")])
def test_a_denial_names_the_place_where_the_limit_is_set(model, run, limit, owner, project, own, place):
    limit(day="0")
    limit(project, **{own: "0" if own == "day" else "5"})
    waiting = run()
    drain()
    decisions.decide(owner, card(), approve=False)
    drain()
    assert place in str(waiting.outcome)


def test_projects_of_one_name_have_a_row_each(project, workspace):
    twin = Project.objects.create(workspace=workspace, name=project.name)
    for one, cost in ((project, 2), (twin, 1)):
        Call.objects.create(workspace=workspace, project=one, cost=cost, outcome="answered")
    rows = [(bar.label, bar.spent.micros) for bar in spend.Report(workspace, None, 7).breakdowns["project"]]
    assert rows == [(f"Shop (project {project.pk})", 2), (f"Shop (project {twin.pk})", 1)]
