from concurrent.futures import ThreadPoolExecutor

import pytest
from django.db import DatabaseError, connection, transaction

from apps.accounts.models import MemberRole
from apps.core.models import Job
from apps.core.refusals import Conflict, Forbidden
from apps.timeline import sessions
from apps.timeline.events import PersonMessage
from apps.timeline.models import Event
from apps.timeline.record import record


def test_events_are_numbered_without_gaps(session):
    def append(number):
        with transaction.atomic():
            record(session.pk, PersonMessage(text="hello"))
            transaction.set_rollback(number % 3 == 0)
        connection.close()

    with ThreadPoolExecutor(6) as pool:
        list(pool.map(append, range(30)))
    assert sorted(session.events.values_list("seq", flat=True)) == list(range(1, 21))


def test_events_are_append_only(session):
    record(session.pk, PersonMessage(text="hello"))
    with pytest.raises(DatabaseError, match="append-only"):
        Event.objects.update(type="other")
    with pytest.raises(DatabaseError, match="append-only"):
        Event.objects.all().delete()


def test_text_that_postgresql_rejects_is_stored_visibly(session):
    record(session.pk, PersonMessage(text="a\0b\ud800"))
    assert Event.objects.get().payload.text == "a␀b\ufffd"


def test_a_session_closes_only_when_its_last_job_has_let_go(session, lease, owner):
    sessions.activate(session.pk)
    sessions.begin_closing(session.pk, cut_short=True)
    sessions.finish_closing()
    session.refresh_from_db()
    assert session.status == "closing"
    Job.objects.update(lease_until=None)
    sessions.finish_closing()
    sessions.activate(session.pk)
    session.refresh_from_db()
    assert session.status == "closed_abnormally"
    with pytest.raises(Conflict):
        record(session.pk, PersonMessage(text="late"))
    with pytest.raises(Conflict):
        sessions.say(owner, session, "late")


def test_a_viewer_cannot_steer(session, member):
    with pytest.raises(Forbidden):
        sessions.say(member(MemberRole.VIEWER), session, "Do it differently")
    assert sessions.say(member(MemberRole.DEVELOPER), session, "Do it differently").seq == 1


def test_the_api_lists_events_after_a_number(session, api):
    for text in ("one", "two"):
        assert api.post(f"/api/v1/sessions/{session.pk}/messages/", {"text": text}).status_code == 201
    page = api.get(f"/api/v1/sessions/{session.pk}/events/?after=1").json()
    assert [(event["seq"], event["actor"], event["payload"]) for event in page["results"]] == [
        (2, "owner", {"text": "two", "to": ""})
    ]
    assert "after" in api.get(f"/api/v1/sessions/{session.pk}/events/?after=x").json()
