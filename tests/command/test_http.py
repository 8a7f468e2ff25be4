import http.client
import json
import urllib.error
import urllib.request

import httpx2
import pytest
from django.core.management import call_command

from apps.accounts.models import MemberRole
from brabo.home import Home
from tests.support.polling import wait_for

LIMIT = 2_000_000


@pytest.mark.parametrize(
    ("header", "sent"),
    [(("Content-Length", 10**10), b""), (("Transfer-Encoding", "chunked"), b"%x\r\n" % 10**9 + b"x" * (LIMIT + 1))],
    ids=["declared", "chunked"],
)
def test_a_large_body_is_refused_before_it_has_arrived(running, header, sent):
    server = http.client.HTTPConnection("127.0.0.1", running.port, timeout=30)
    server.putrequest("POST", "/api/v1/projects/")
    server.putheader(*header)
    server.endheaders(sent)
    reply = server.getresponse()
    assert reply.status == 413 and "2 MB" in json.load(reply)["detail"]


def test_a_client_that_sends_everything_first_still_reads_the_refusal(running):
    with pytest.raises(urllib.error.HTTPError) as caught:
        urllib.request.build_opener(urllib.request.ProxyHandler({})).open(running.url, b"x" * 10 * LIMIT)
    assert caught.value.status == 413 and b"2 MB" in caught.value.read()


def test_a_body_at_the_limit_gets_through(running):
    body = b"{}".ljust(LIMIT)
    for content in (body, iter([body])):
        answer = running.api.post("actions/0/approve/", content=content, headers={"Content-Type": "application/json"})
        assert answer.status_code == 404


@pytest.mark.parametrize(
    ("method", "path", "headers", "status", "said"),
    [
        ("GET", "nothing/", {}, 404, "/api/docs/"),
        ("POST", "actions/1/approve", {}, 404, "slash"),
        ("GET", "actions/", {"Host": "elsewhere.example"}, 400, "host name"),
        ("GET", "actions/", {"Authorization": "Bearer wrong"}, 401, "brabo token"),
        ("DELETE", "actions/", {"Accept": "text/html, */*"}, 405, "DELETE"),
    ],
)
def test_api_errors_are_json(running, method, path, headers, status, said):
    reply = running.api.request(method, path, headers=headers)
    assert reply.status_code == status and said in reply.json()["detail"]


def test_static_files_are_served_without_a_warning(running):
    for name in ("css/tokens.css", "admin/js/core.js"):
        reply = running.get(f"/static/{name}")
        assert reply.status_code == 200 and reply.text
    again = httpx2.get(reply.url, headers={"If-None-Match": reply.headers["ETag"]}, trust_env=False)
    assert again.status_code == 304
    assert "Warning:" not in (running.home / "logs/web.log").read_text()


@pytest.mark.parametrize("path", ["/flower/", "/flower/api/workers", "/api/docs/", "/api/v1/schema/"])
def test_tools_are_closed_to_strangers(running, path):
    assert running.get(path).status_code in (302, 401)


def test_flower_is_closed_to_members_who_are_not_staff(client, member):
    client.force_login(member(MemberRole.MAINTAINER))
    assert client.get("/flower/").status_code == 403


def test_the_schema_is_valid_and_describes_every_route(db, tmp_path):
    call_command("spectacular", "--validate", "--fail-on-warn", "--file", tmp_path / "schema.yml")


def test_flower_and_the_api_docs_work_in_a_browser(running, browser):
    wait_for("Flower", Home(running.home).flower_socket.exists)
    with browser.new_context(base_url=running.url) as context:
        page, errors = context.new_page(), []
        page.goto(running.new_link())
        page.on("pageerror", errors.append)
        page.on("console", lambda line: line.type == "error" and errors.append(line.text))
        page.goto("/flower/")
        page.get_by_role("link", name=f"{Home(running.home).machine}@").click()
        page.get_by_text("Max concurrency").wait_for()
        with page.expect_response("**/tasks/datatable*") as tasks:
            page.goto("/flower/tasks")
        assert tasks.value.ok
        page.goto("/api/docs/")
        page.get_by_text("/api/v1/actions/{id}/approve/").click()
        page.get_by_text("Try it out").wait_for()
    assert not errors
