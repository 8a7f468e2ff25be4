"""Walks every page, API route, admin view and socket as each role, as another workspace's owner, and signed out.

The routes come from the URLconf, and one that `expected.py` does not name fails the walk.
"""

from contextlib import suppress
from functools import cache

import pytest
from django.db import connection
from django.urls import get_resolver
from websockets.exceptions import InvalidStatus
from websockets.sync.client import connect

from apps.accounts.models import MemberRole, Membership, User, Workspace
from apps.actions.models import Action
from apps.actions.proposals import KINDS
from apps.agents.kinds import Query, Question
from apps.planning.roles import inquiries
from apps.sandbox.kinds import Terminal
from apps.timeline import sessions, sockets
from apps.web import overview
from tests.access import expected, inputs, world
from tests.access.walking import Visitor, Walker, routes
from tests.access.world import MARK, SECRET
from tests.support.model import Reply

SIGNED_OUT = Visitor("someone signed out")
HERE, INPUTS = "tests/access/expected.py", "tests/access/inputs.py"


@pytest.fixture
def quietly(no_logs, monkeypatch):
    """Spares what each visit would repeat for nothing: a person's count in the navigation, and copying each context."""
    monkeypatch.setattr(overview, "count_needs", cache(overview.count_needs))
    monkeypatch.setattr("django.test.client.store_rendered_templates", lambda *given, **named: None)


def furnish(fixture):
    """Real work where routes need git or a run, and made-up rows for the rest."""
    first, project, url = world.align_ids(), fixture("adopted"), fixture("receiver").url
    project.name = MARK
    project.save()
    Workspace.objects.update(name=MARK)
    for one in (Terminal(command=MARK), Question(questions=[Query(question=MARK, recommended=MARK)])):
        card = {"kind": one.kind, "payload": one.model_dump(), "status": "pending"}
        Action.objects.create(workspace_id=first, project=project, session=sessions.standing(project), **card)
    fixture("start")(title=MARK).approve("pr_open")
    fixture("model").respond = lambda seen: Reply(text="Hello")
    inquiries.ask(fixture("owner"), project, MARK)
    world.fill(first, url)
    return first, inputs.common(first, url, str(fixture("store"))), inputs.by_route(first, url)


def gather(owner, member):
    members = [Visitor.signed_in(owner, "the owner", MemberRole.OWNER)]
    for role in (MemberRole.VIEWER, MemberRole.DEVELOPER, MemberRole.MAINTAINER):
        user = member(role)
        User.objects.filter(pk=user.pk).update(is_staff=role >= MemberRole.MAINTAINER)
        members.append(Visitor.signed_in(user, f"a {role.label.lower()}", role))
    stranger = User.objects.create_superuser("stranger")
    Membership.objects.create(
        user=stranger, workspace=Workspace.objects.create(name="Elsewhere"), role=MemberRole.OWNER
    )
    return members, Visitor.signed_in(stranger, "the owner of another workspace")


def faults_for_anyone(got):
    if SECRET in got.text:
        yield "sees a credential. Never send one back."
    if got.status == 500:
        yield f"gets {got.text[:200]}. Fix the view or, if a made-up row is at fault, give it values in world.py."


def faults_for_outsider(route, visitor, got):
    yield from faults_for_anyone(got)
    if MARK in got.text or got.harmed:
        yield "sees or changes this workspace's rows. Fetch them through visible_to(user) or workspaces_of(user)."
    elif route.name in expected.PUBLIC:
        return
    elif visitor is SIGNED_OUT and not (got.sent_to_sign_in or got.status in (401, 403)):
        yield f"gets {got.status}. Require signing in, or add the route to PUBLIC in {HERE}, with the reason."
    elif route.has_id and not route.is_admin and not got.turned_away:
        yield f"gets {got.status}, not 404. Fetch the row first, or give the route valid input in {INPUTS}."


def faults_for_member(method, least, visitor, got, owners):
    """`owners` is what came of the owner's visit, and so shows whether the request does anything."""
    yield from faults_for_anyone(got)
    if visitor.role >= least:
        if got.status == 403 != owners.status:
            yield f"is refused. If that is meant, move the route to its least role in {HERE}."
    elif got.turned_away:
        return
    elif got.written or method == "GET":
        yield f"gets in, and writes {sorted(got.written)}. Call access.require."
    elif not owners.written:
        yield f"gets {got.status}, not 403. Check the role first, or give the route valid input in {INPUTS}."


def least_role(route, method):
    """None for a write that nobody may make."""
    if method != "GET":
        return expected.least_role(expected.WRITES, route.name)
    return expected.least_role(expected.READS, route.name) or (
        MemberRole.MAINTAINER if route.is_admin else MemberRole.VIEWER
    )


def queries(walker, route, method, visitor):
    """A page with no id in its path may take one in its query."""
    yield route.given
    if method == "GET" and visitor.cookies and not (route.has_id or route.is_admin):
        yield from ({name: walker.fields[name]} for name in ("workspace", "project"))


def walk(walker, route, members, outsiders):
    owner, is_public = members[0], route.name in expected.PUBLIC
    owners = {method: walker.visit(owner, method, route, route.given) for method in ("GET", *route.writes)}
    for method, theirs in owners.items():
        if theirs.status == 405:
            continue
        if not (least := least_role(route, method)) and not is_public:
            if theirs.written - owners["GET"].written or theirs.status not in (owners["GET"].status, 403):
                yield method, owner, f"can write. Add the route to WRITES in {HERE}. In the admin, subclass AuditAdmin."
            continue
        for visitor in () if is_public else members:
            got = theirs if visitor is owner else walker.visit(visitor, method, route, route.given)
            yield from ((method, visitor, fault) for fault in faults_for_member(method, least, visitor, got, theirs))
        for visitor in outsiders:
            for query in queries(walker, route, method, visitor):
                got = walker.visit(visitor, method, route, query)
                yield from ((method, visitor, fault) for fault in faults_for_outsider(route, visitor, got))
    missed = route.has_id and all(got.status in (404, 405) for got in owners.values())
    if missed and not (route.is_admin or is_public or route.name in expected.NO_ROW):
        yield (
            "",
            owner,
            f"gets 404, which proves nothing. Make its row in world.py, or give its path's parts in {INPUTS}.",
        )


def opens(site, route, visitor):
    cookie = {"Cookie": "; ".join(f"{name}={value}" for name, value in visitor.cookies.items())}
    address = site.replace("http", "ws") + route.path
    with suppress(InvalidStatus), connect(address, origin=site, additional_headers=cookie, proxy=None):
        return True
    return False


def every_route(first=1, given=None):
    """Of two with one path, only the first is ever reached."""
    found = list(routes(get_resolver().url_patterns, first, given or {}))
    return list({route.path: route for route in reversed(found)}.values())


def test_each_route_has_an_expectation():
    every = every_route()
    new = {route.name for route in every if not route.is_admin} - expected.named()
    assert not new, f"Add each of these to READ_ONLY, or to WRITES under its least role, in {HERE}."
    assert not expected.named() - {route.name for route in every}, f"These routes are gone. Remove them from {HERE}."


def test_a_developer_decides_commands_and_a_maintainer_the_rest():
    roles = {
        kind: MemberRole.DEVELOPER if kind in expected.DEVELOPERS_DECIDE else MemberRole.MAINTAINER for kind in KINDS
    }
    assert {kind: proposal.role_needed for kind, proposal in KINDS.items()} == roles


def test_each_route_lets_in_only_those_whom_it_is_for(db, quietly, request):
    fixture = request.getfixturevalue
    first, fields, given = furnish(fixture)
    walker = Walker(fields, dict(world.contents(connection.introspection.table_names())))
    members, stranger = gather(fixture("owner"), fixture("member"))
    faults = [
        f"{method} {route.path} (“{route.name}”): {visitor.called} {fault}"
        for route in every_route(first, given)
        for method, visitor, fault in walk(walker, route, members, [SIGNED_OUT, stranger])
    ]
    site = fixture("site")
    for route in routes(sockets.routes, first, given):
        meant = [] if route.path == "/" else members if route.has_id else [*members, stranger]
        if (let_in := [one for one in (*members, stranger, SIGNED_OUT) if opens(site, route, one)]) != meant:
            faults.append(f"The socket {route.path} lets in {[one.called for one in let_in]}. Subclass PageSocket.")
    if faults:
        pytest.fail("\n".join(dict.fromkeys(faults)), pytrace=False)
