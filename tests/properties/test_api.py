"""schemathesis finds no request, valid or not, that the API answers with a 5xx."""

import socket

import pytest

from apps.accounts import tokens
from apps.accounts.models import Token
from apps.core.models import Machine
from apps.delivery.models import Round
from apps.planning import briefs
from apps.planning.roles import inquiries
from apps.repos.source import Source
from tests.access import world
from tests.properties.depth import DEPTH
from tests.properties.gateway import Gateway
from tests.support import repos, shop
from tests.support.model import Reply


@pytest.fixture
def strays(scripted, tmp_path, monkeypatch):
    """Behind the pins: whatever is not for this test's server or folder is refused before it leaves, and fails it."""
    found = []

    def guard(owner, name, is_ours):
        def guarded(*arguments, **options):
            if not is_ours(*arguments):
                found.append((name, arguments))
                raise OSError("This is not the test's own.")
            return real(*arguments, **options)

        real = getattr(owner, name)
        monkeypatch.setattr(owner, name, guarded)

    guard(socket, "getaddrinfo", lambda host, *rest: host in ("127.0.0.1", b"127.0.0.1"))
    guard(socket.socket, "connect", lambda own, to: own.family == socket.AF_UNIX or to == scripted.server_address)
    guard(Source, "reach", lambda source, *rest: source.location.startswith(str(tmp_path)))
    yield
    assert not found


@pytest.fixture
def gateway(strays, no_logs, db, scripted, tmp_path, request):
    """A task whose card waits, a backlog, and a made-up row in each other table. The first of each has the same id."""
    row, fixture = world.align_ids(), request.getfixturevalue
    owner, spare = fixture("owner"), repos.bare(tmp_path / "spare.git", {"README.md": "# Spare\n"})
    fixture("start")([shop.terminal("true")], autonomy="supervised", test_command="")
    idea = fixture("submit")()
    idea.do(briefs.mark_ready, idea.brief)
    scripted.respond = lambda seen: Reply("Hello.")
    inquiries.ask(owner, idea.project, "How is it charged?")
    world.fill(row, scripted.url)
    Machine.objects.create(name="dev")
    tip = repos.git(fixture("store"), "rev-parse", "main")
    Round.objects.update(base=tip, commit=tip)
    provider = {"url": scripted.url, "key": scripted.key}
    pins = {
        "projects/": {"repository": str(spare), "host": None},
        "projects/ID/hosts/": {"host": f"127.0.0.1:{scripted.server_port}"},
        "hosts/": {"host": "packages.example"},
        "providers/": provider,
        "providers/ID/": provider,
    }
    return Gateway(tokens.issue(owner, Token.Purpose.API), row, pins, scripted.url)


def fuzz(gateway, *, examples, boundaries):
    import schemathesis  # It takes seconds, which a run of other tests need not wait for.
    from schemathesis.engine import events, from_schema

    off = {"enabled": False}
    config = {
        "seed": 1,
        "cache": off,
        "checks": off,
        "analysis": {"constants": off},
        "suppress-health-check": ["all"],
        "generation": {"mode": "all", "max-examples": examples, "database": "none", "with-security-parameters": False},
        "phases": {"examples": off, "stateful": off, "coverage": {"enabled": boundaries, "unexpected-methods": []}},
    }
    schema = schemathesis.openapi.from_wsgi("/schema", gateway, config=schemathesis.Config.from_dict(config))
    troubles = [
        one for one in from_schema(schema).execute() if isinstance(one, events.NonFatalError | events.FatalError)
    ]
    assert not gateway.errors, "\n".join(gateway.errors.values())
    assert not troubles, [(getattr(one, "label", ""), getattr(one, "value", one)) for one in troubles]
    assert len(gateway.statuses) >= len(gateway.operations())
    assert not [
        route for route, statuses in gateway.statuses.items() if statuses <= {401, 404} and "api/(" not in route[1]
    ]


def test_a_few_requests_to_every_operation(gateway):
    fuzz(gateway, examples=3, boundaries=False)


@pytest.mark.slow
def test_every_boundary_value_and_many_more_requests(gateway):
    fuzz(gateway, examples=5 * DEPTH, boundaries=True)
