"""Real PostgreSQL and Redis for the whole run, and the rows that most tests start from."""

import gc
import shutil
import signal
from contextlib import ExitStack, nullcontext
from pathlib import Path

import pytest
from django.conf import settings
from django.db import connection, transaction
from rest_framework.test import APIClient

from apps.accounts import access, tokens
from apps.accounts.models import Membership, Token, User
from apps.agents.tools import readonly_db_role
from apps.core import schedule
from apps.core.leases import Lease
from apps.projects.models import Project
from apps.timeline import sessions
from apps.timeline.models import Session
from brabo.home import Home
from tests.support import servers, states

pytest_plugins = [f"tests.fixtures.{file.stem}" for file in (Path(__file__).parent / "fixtures").glob("[a-z]*.py")]


def pytest_configure():
    """A shell starts background jobs with SIGINT ignored, and the commands under test would inherit that."""
    signal.signal(signal.SIGINT, signal.default_int_handler)


def pytest_collection_modifyitems(items):
    """Tests that share a costly server go to one worker. xdist hands out those groups first, and the rest one by one.

    pytest-django puts tests without a database last. They are the quick ones, so both workers end together.
    """
    for item in items:
        parameters = item.callspec.params.values() if hasattr(item, "callspec") else ()
        if "running" in item.fixturenames:
            item.add_marker(pytest.mark.xdist_group("instance"))
        elif "gitea" in item.fixturenames or "gitea" in parameters:
            item.add_marker(pytest.mark.xdist_group("gitea"))


def pytest_collection_finish():
    """Otherwise each full garbage collection walks every module and every collected test."""
    gc.freeze()


@pytest.fixture(autouse=True)
def settings_are_put_back():
    """The `settings` fixture, used inside an `override_settings` block, brings that block's values back for good."""
    before = settings._wrapped
    yield
    left, settings._wrapped = settings._wrapped, before
    assert left is before, "The test left its settings to the tests after it."


@pytest.fixture(scope="session")
def django_db_setup(django_db_blocker):
    with ExitStack() as stack:
        with django_db_blocker.unblock():
            stack.enter_context(servers.running(Home.current()))
            readonly_db_role.provide()
        yield


@pytest.fixture(scope="session")
def emptying(django_db_setup, django_db_blocker):
    """Many times quicker than Django's flush. The replica role switches off foreign keys and append-only triggers."""
    with django_db_blocker.unblock():
        tables = set(connection.introspection.table_names())
    tables -= {"django_migrations", "django_content_type", "auth_permission"}
    return "SET LOCAL session_replication_role = replica;" + "".join(f"DELETE FROM {table};" for table in tables)


@pytest.fixture
def db(request, emptying, django_db_blocker):
    """Jobs, locks and nudges depend on commits, so no test runs inside a transaction."""
    with django_db_blocker.unblock():
        with states.same_ids() if "stored_states" in request.fixturenames else nullcontext():
            yield
        with transaction.atomic(), connection.cursor() as cursor:
            cursor.execute(emptying)
        connection.close()
    for pattern in (*states.WORK_FOLDERS, "layers/[0-9]*"):
        for folder in settings.BRABO_HOME.glob(pattern):
            shutil.rmtree(folder, ignore_errors=True)


@pytest.fixture
def migrated(tmp_path, django_db_setup):
    """The data folder `tmp_path / "home"` with a database in it, for a Brabo whose first start is not the subject."""
    servers.copy_database(tmp_path / "home")
    return tmp_path / "home"


@pytest.fixture
def owner(db):
    return access.first_owner()


@pytest.fixture
def workspace(owner):
    return access.workspace_of(owner)


@pytest.fixture
def member(workspace):
    """Makes a member of the workspace with the given role."""

    def make(role):
        user = User.objects.create_user(role.label.lower())
        Membership.objects.create(workspace=workspace, user=user, role=role)
        return user

    return make


@pytest.fixture
def project(workspace):
    return Project.objects.create(workspace=workspace, name="Shop")


@pytest.fixture
def session(project):
    return sessions.create(Session.Kind.TASK, "Apply discounts", project.workspace_id, project)


@pytest.fixture
def lease(session):
    """A lease on a job in the session, for code that a job would call."""
    job = schedule.start("test", session.pk, session.pk)
    return Lease.take(job.pk, job.fence)


@pytest.fixture
def api(owner):
    client = APIClient()
    client.default_format = "json"
    client.credentials(HTTP_AUTHORIZATION=f"Bearer {tokens.issue(owner, Token.Purpose.API)}")
    return client
