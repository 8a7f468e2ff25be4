from datetime import timedelta

import pytest
from django.conf import settings
from django.db import connection, transaction
from django.utils import timezone

from apps.core.models import Machine
from apps.notifications.models import Notification
from apps.onboarding import adoption
from apps.oversight import alarms, invariants
from apps.oversight.models import Alarm
from tests.support.switches import switch_off


def beat():
    Machine.objects.update_or_create(name=settings.BRABO_MACHINE, defaults={"reconciled_at": timezone.now()})


@pytest.fixture
def adopted(owner, store):
    """The sample project with no test command, so that no suite runs."""
    return switch_off(adoption.adopt(owner, str(store), test_command=""))


@pytest.fixture
def found(workspace):
    """The findings' sentences by invariant, as of now, with this machine's reconciler alive."""

    def read():
        beat()
        health = invariants.health([workspace.pk])
        red = {one.name: [finding.sentence for finding in one.findings] for one in health.invariants if not one.ok}
        assert health.ok == (not red)
        return red

    return read


@pytest.fixture
def watch(workspace):
    """Lets the watch look twice, some minutes after its last look, and gives all that people were told of health."""

    def look():
        beat()
        Alarm.objects.update(seen_at=timezone.now() - alarms.CLEARED_AFTER - timedelta(seconds=1))
        alarms.look()
        alarms.look()
        told = Notification.objects.filter(key__startswith="health:").order_by("pk")
        return list(told.values_list("sentence", flat=True))

    return look


@pytest.fixture
def age(db):
    """Moves all that the record holds into the past. The replica role lets it change append-only rows."""
    moments = {
        "timeline_event": "created_at",
        "agents_run": "created_at",
        "llm_call": "started_at",
        "actions_action": "started_at",
        "oversight_watch": "awake_since",
    }

    def move(**span):
        with transaction.atomic(), connection.cursor() as cursor:
            cursor.execute("SET LOCAL session_replication_role = replica")
            for table, column in moments.items():
                cursor.execute(f"UPDATE {table} SET {column} = {column} - %s", [timedelta(**span)])

    return move
