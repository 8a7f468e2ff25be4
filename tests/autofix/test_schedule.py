from datetime import datetime, timedelta

import pytest

from apps.accounts.models import MemberRole
from apps.autofix import cron, triggers
from apps.autofix.models import AutofixRun, Schedule
from apps.core.refusals import Forbidden
from apps.llm.models import Assignment
from apps.notifications.models import Notification
from apps.timeline import sessions
from tests.autofix.conftest import CHECK, GIVE_UP


@pytest.mark.parametrize(
    ("expression", "now", "tick"),
    [
        ("0 3 * * *", "2027-03-13T12:00Z", "2027-03-14T07:00Z"),
        ("30 2 * * *", "2027-03-13T12:00Z", "2027-03-14T07:00Z"),  # There is no 02:30 that night.
        ("30 1 * * *", "2027-11-07T05:00Z", "2027-11-07T05:30Z"),  # There are two 01:30s.
        ("30 1 * * *", "2027-11-07T05:30Z", "2027-11-08T06:30Z"),
        ("30 1 * * *", "2027-11-07T06:10Z", "2027-11-08T06:30Z"),
        ("30 * * * *", "2027-11-07T05:30Z", "2027-11-07T06:30Z"),
    ],
)
def test_a_tick_comes_once_when_the_clocks_change(expression, now, tick):
    assert cron.next_tick(expression, "America/New_York", datetime.fromisoformat(now)) == datetime.fromisoformat(tick)


def test_missed_ticks_make_one_run_and_a_tick_never_overlaps_a_run(manual):
    due = triggers.configure(manual.owner, manual.project, check=CHECK, cron="@hourly").next_at
    triggers.tick(due - timedelta(seconds=1))
    assert not AutofixRun.objects.exists()
    triggers.tick(due + timedelta(hours=30, minutes=1))
    triggers.tick(due + timedelta(hours=30, minutes=2))
    assert Schedule.of(manual.project.pk).next_at == due + timedelta(hours=31)
    triggers.tick(due + timedelta(hours=31))
    assert sessions.standing(manual.project).events.filter(type="autofix_tick_skipped").count() == 1
    report = manual.finish(AutofixRun.objects.get())
    assert (report.outcome, report.invoked_by) == ("clean", "the schedule")


def test_a_run_that_is_started_during_another_takes_its_turn(red):
    red.agent(GIVE_UP)
    runs = [AutofixRun.objects.get(), red.start()]
    first, second = map(red.finish, runs)
    assert (first.agent_ran, second.agent_ran, second.same_as, len(red.requests)) == (True, False, first.id, 1)


def test_a_schedule_that_cannot_work_notifies_once(manual):
    Assignment.objects.all().delete()
    triggers.configure(manual.owner, manual.project, check=CHECK, cron="@daily")
    for _ in range(2):
        triggers.tick(Schedule.of(manual.project.pk).next_at)
        assert manual.finish(AutofixRun.objects.last()).outcome == "unavailable"
    assert Notification.objects.get(key__startswith="autofix").sentence.startswith("No model is connected")


def test_only_a_maintainer_sets_or_starts_it(manual, member):
    developer = member(MemberRole.DEVELOPER)
    with pytest.raises(Forbidden):
        triggers.configure(developer, manual.project, check=CHECK)
    with pytest.raises(Forbidden):
        triggers.start(developer, manual.project, "a test", CHECK)


def test_the_api_keeps_a_schedule_names_bad_input_and_gives_reports(manual, api):
    url = f"/api/v1/projects/{manual.project.pk}/autofix/"
    for body, field, cause in [
        ({"cron": "0 3 * * *"}, "check", "needs a check"),
        ({"check": CHECK, "cron": "0 0 3 * * *"}, "cron", "this has 6"),
        ({"check": CHECK, "cron": "0 24 * * *"}, "cron", "Bad hour"),
        ({"check": CHECK, "cron": "0 0 31 2 *"}, "cron", "Bad day-of-month"),
        ({"check": CHECK, "time_zone": "../Lisbon"}, "time_zone", "no time zone"),
    ]:
        reply = api.patch(url, body)
        assert reply.status_code == 400 and cause in reply.json()[field][0]
    assert "no check yet" in api.post(f"{url}runs/").json()["check"][0]

    api.patch(url, {"check": CHECK, "cron": " 0  3 * * Mon-Fri", "time_zone": "america/sao paulo", "protect": ["a"]})
    saved = api.get(url).json()
    assert (saved["cron"], saved["time_zone"]) == ("0 3 * * Mon-Fri", "America/Sao_Paulo")
    assert saved["next_at"].endswith("T06:00:00Z")

    started = api.post(f"{url}runs/", {"protect": ["b"]}).json()
    assert (started["outcome"], started["check"], started["protected"]) == (None, CHECK, ["a", "b"])
    manual.finish(AutofixRun.objects.get())
    report = api.get(f"/api/v1/autofix-runs/{started['id']}/").json()
    assert report["outcome"] == "clean" and api.get(f"{url}runs/").json()["results"] == [report]
    assert api.patch(url, {"cron": ""}).json()["next_at"] is None
