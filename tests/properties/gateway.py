"""Stands between schemathesis and Brabo's API, so that generated requests meet real rows and reach nothing else."""

import json
import re
import traceback
from collections import defaultdict
from urllib.parse import quote

from django.db import connection, transaction
from django.test import Client
from werkzeug import Request, Response

ADDRESS = re.compile("repository|url|host|address|webhook|endpoint|folder|location")
"""A field with such a name never carries a generated value."""
LISTS_OF_IDS = ("after", "tasks", "actions", "attachments")


class Gateway:
    """Each write is rolled back, so all meet the same rows. One that changed something is first sent again.

    Many requests are the same once they are pinned, and those get the first one's answer.
    """

    def __init__(self, token, row, pins, elsewhere):
        self.client = Client(headers={"Authorization": f"Bearer {token}"}, raise_request_exception=False)
        self.row, self.pins, self.elsewhere = row, pins, elsewhere
        self.schema = self.client.get("/api/v1/schema/").json()
        self.errors, self.statuses, self.answers = {}, defaultdict(set), {}
        for operation in self.operations().values():
            for parameter in operation.get("parameters", ()):
                if parameter["in"] == "path":
                    parameter["schema"]["enum"] = [row if parameter["schema"]["type"] == "integer" else "dev"]

    def operations(self):
        paths = self.schema["paths"].items()
        return {f"{method.upper()} {path}": one for path, methods in paths for method, one in methods.items()}

    @Request.application
    def __call__(self, request):
        if request.path == "/schema":
            return Response(json.dumps(self.schema), content_type="application/json")
        pins = self.pins.get(re.sub(r"/\d+/", "/ID/", request.path).removeprefix("/api/v1/"), {})
        query = {name: self._pinned(values, pins, name) for name, values in request.args.lists()}
        body = request.get_data()
        if request.is_json and body:
            body = self._pinned_body(body, pins)
        elif pins and request.method not in ("GET", "DELETE"):
            body = json.dumps(pins).encode()
        if (sent := (request.method, request.path, repr(query), request.content_type, body)) not in self.answers:
            try:
                answer = (self._send if request.method == "GET" else self._write)(request, query, body)
            finally:
                connection.close()
            self.answers[sent] = answer.getvalue(), answer.status_code, {"Content-Type": answer.get("Content-Type", "")}
        return Response(*self.answers[sent])

    @transaction.atomic
    def _write(self, request, query, body):
        answer = self._send(request, query, body)
        if answer.status_code < 300:
            self._send(request, query, body)
        transaction.set_rollback(True)
        return answer

    def _pinned_body(self, body, pins):
        try:
            value = json.loads(body)
        except ValueError:
            return body
        # A pin is also added where the field is missing, since a provider with no address gets its vendor's.
        return json.dumps(self._pinned(value | pins if isinstance(value, dict) else value, pins)).encode()

    def _pinned(self, value, pins, name=""):
        if name in pins or ADDRESS.search(name):
            return pins.get(name, self.elsewhere)
        if isinstance(value, dict):
            return {key: self._pinned(item, pins, key) for key, item in value.items()}
        if isinstance(value, list):
            return [self.row if item == 0 and name in LISTS_OF_IDS else self._pinned(item, pins) for item in value]
        return value

    def _send(self, request, query, body):
        content_type = request.content_type or "application/json"
        answer = self.client.generic(request.method, quote(request.path), body, content_type, query_params=query)
        if match := answer.wsgi_request.resolver_match:
            self.statuses[request.method, match.route].add(answer.status_code)
        if answer.status_code >= 500:
            cause = (
                "".join(traceback.format_exception(*answer.exc_info, limit=-4, chain=False)) if answer.exc_info else ""
            )
            place = (request.method, request.path, answer.exc_info and answer.exc_info[0])
            self.errors.setdefault(place, f"{request.method} {request.path} {query} {body[:300]!r}\n{cause}")
        return answer
