"""Finding every route, and visiting one as someone. Each visit is rolled back, so all meet the same rows."""

import re
from dataclasses import dataclass, field
from http.cookies import SimpleCookie

from django.conf import settings
from django.core.files import File
from django.db import connection, transaction
from django.test import Client
from django.urls import URLResolver
from django.utils.regex_helper import normalize

from apps.accounts import tokens
from apps.accounts.models import Token
from apps.core import request_fields
from tests.access import world

WRITE = re.compile(r'(?:INSERT INTO|(?<!FOR )(?<!KEY )(?<!DO )UPDATE|DELETE FROM) "?(\w+)')


@dataclass(frozen=True)
class Route:
    name: str
    path: str
    has_id: bool
    view: object
    given: dict | None

    @property
    def is_api(self):
        return self.path.startswith("/api/v1/")

    @property
    def is_admin(self):
        return self.path.startswith("/admin/")

    @property
    def writes(self):
        """Only an API's view says which methods it takes."""
        if not hasattr(self.view, "cls"):
            return ["POST"]
        taken = getattr(self.view, "actions", None) or dir(self.view.cls)
        return [method.upper() for method in ("post", "put", "patch", "delete") if method in taken]


def routes(patterns, first, inputs, above=(), namespace=""):
    for entry in patterns:
        parts = (*above, entry.pattern)
        if isinstance(entry, URLResolver):
            inner = f"{namespace}{entry.namespace}:" if entry.namespace else namespace
            yield from routes(entry.url_patterns, first, inputs, parts, inner)
            continue
        path, names = normalize(
            "".join(part.regex.pattern.removeprefix("^").replace("(?!docs$)", "") for part in parts)
        )[0]
        numbers = {name for part in parts for name, kind in part.converters.items() if kind.regex == "[0-9]+"}
        numbers |= {"object_id", "content_type_id"} & set(names)
        name = namespace + entry.name if entry.name else "".join(map(str, parts))
        given = dict(inputs.get(name, {}))
        values = {part: given.pop(part, first if part in numbers else "word") for part in names}
        yield Route(name, "/" + path % values, bool(numbers), entry.callback, given or None)


@dataclass
class Visitor:
    called: str
    role: int = 0
    cookies: dict = field(default_factory=dict)
    headers: dict = field(default_factory=dict)

    @classmethod
    def signed_in(cls, user, called, role=0):
        (client := Client()).force_login(user)
        cookies = {settings.SESSION_COOKIE_NAME: client.cookies[settings.SESSION_COOKIE_NAME].value}
        return cls(called, role, cookies, {"Authorization": f"Bearer {tokens.issue(user, Token.Purpose.API)}"})


@dataclass(frozen=True)
class Outcome:
    status: int
    text: str
    sent_to_sign_in: bool
    written: set
    harmed: set
    """The tables in which a row of the workspace changed or went."""

    @property
    def turned_away(self):
        return self.status in (401, 403, 404, 405) or self.sent_to_sign_in


class Walker:
    def __init__(self, fields, rows):
        self.fields, self.rows, self.client = fields, rows, Client(raise_request_exception=False)

    def visit(self, visitor, method, route, query=None):
        written = set()

        def note(execute, sql, parameters, many, context):
            if str(sql).startswith("SET TRANSACTION"):
                return None  # It must be a transaction's first statement, and the visit's has begun.
            result = execute(sql, parameters, many, context)
            if context["cursor"].rowcount:
                written.update(set(WRITE.findall(str(sql))) - {"django_session"})
            return result

        with transaction.atomic():
            connection.cursor().execute("SET LOCAL idle_in_transaction_session_timeout = 0")
            with connection.execute_wrapper(note):
                response = self._send(visitor, method, route, query)
            compared = () if visitor.role or connection.needs_rollback else written
            harmed = {table for table, now in world.contents(compared) if self.rows[table] - now}
            transaction.set_rollback(True)
        body = b"".join(response) if response.streaming else response.content
        text = repr(response.exc_info[1]) if response.exc_info else f"{response.headers}{body.decode(errors='replace')}"
        onward = response.get("Location", "").startswith(("/sign-in/", "/admin/login/")) or "HX-Refresh" in response
        return Outcome(response.status_code, text, onward, written, harmed)

    def _send(self, visitor, method, route, query):
        self.client.cookies = SimpleCookie(visitor.cookies)
        headers = visitor.headers
        if method == "GET":
            return self.client.get(route.path, query, headers=headers)
        body = route.given or self.fields
        files = [value.open() for value in body.values() if isinstance(value, File)]
        if route.is_api and not files:
            body = {name: value for name, value in body.items() if name in request_fields.taken_by(route.view, method)}
            return getattr(self.client, method.lower())(route.path, body, "application/json", headers=headers)
        return self.client.post(route.path, body, headers={"HX-Request": "true", **headers})
