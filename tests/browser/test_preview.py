"""Opening a card's app in Chromium, where it then tries all that a page can try against Brabo and its neighbours."""

from urllib.parse import urlencode

import pytest
from django.conf import settings as brabo
from playwright.sync_api import expect

from apps.actions.models import Action
from apps.previews import control
from apps.previews.models import Preview
from tests.support.browser import assert_accessible_everywhere, new_context
from tests.support.polling import wait_for

SOCKET = """address => new Promise(done => {
    const socket = new WebSocket(address);
    socket.onmessage = ({ data }) => done(data);
    socket.onclose = () => done("refused");
})"""
FETCH = """([address, options]) =>
    fetch(address, { credentials: "include", ...options }).then(got => got.text(), () => "refused")"""
FRAME = """address => new Promise(onload => {
    document.body.append(Object.assign(document.createElement("iframe"), { src: address, onload }));
}).then(() => null)"""
POST = """([action, fields]) => {
    const form = Object.assign(document.createElement("form"), { method: "post", action });
    for (const [name, value] of fields) form.append(Object.assign(document.createElement("input"), { name, value }));
    document.body.appendChild(form).submit();
}"""
WORKER = "navigator.serviceWorker.register('/worker.js').then(() => 'installed', () => 'refused')"
OWN_COOKIES = "fetch('/echo').then(got => got.json()).then(told => [told.headers.cookie ?? '', document.cookie])"


@pytest.fixture
def tabs(browser, site, owner, client):
    """Signed in under both of a laptop's names. Refused requests are the point here, so console errors are allowed."""
    context = new_context(browser, site)
    client.force_login(owner)
    names = [site, site.replace("127.0.0.1", "localhost")]
    cookie = {"name": brabo.SESSION_COOKIE_NAME, "value": client.cookies[brabo.SESSION_COOKIE_NAME].value}
    context.add_cookies([cookie | {"url": name, "httpOnly": True, "sameSite": "Lax"} for name in names])
    yield context, names
    context.close()


def set_cookies(app, *cookies):
    app.evaluate(FETCH, [f"/headers?{urlencode([('Set-Cookie', one) for one in cookies])}", {}])


def origin(app):
    return app.evaluate("origin")


def test_the_app_opens_from_its_card_and_cannot_act_as_the_person(app_card, live_worker, tabs, owner, settings):
    context, names = tabs
    page = context.new_page()
    page.goto(f"{names[1]}/tasks/{app_card.task_id}/")
    page.get_by_role("button", name="Open the app").first.click()
    expect(page.get_by_role("heading", name="The app is running")).to_be_visible()
    expect(page.get_by_role("group", name="The output")).to_contain_text("Serving the shop")
    assert_accessible_everywhere(page)
    with context.expect_page() as opened:
        page.get_by_role("link", name="Open it in a new tab").click()
    app = opened.value
    expect(app.get_by_role("heading")).to_have_text("Three parcels cost 1470")
    home = app.url

    set_cookies(app, "own=1", "brabo-preview=mine")
    assert app.evaluate(OWN_COOKIES) == ["own=1", "own=1"]
    assert app.evaluate(SOCKET, home.replace("http", "ws")) == "cookies: own=1"
    assert app.evaluate("[opener, document.referrer]") == [None, ""]
    assert app.evaluate(WORKER) == "refused"
    set_cookies(app, "by_header=1; Domain=localhost")
    app.evaluate("document.cookie = 'by_script=1; Domain=localhost'")
    assert {one["name"] for one in context.cookies(names)} <= {brabo.SESSION_COOKIE_NAME, brabo.CSRF_COOKIE_NAME}

    # Even with the person's own CSRF token, which the app has no way to get.
    token = page.locator("[name=csrfmiddlewaretoken]").first.input_value()
    fields = [["decision", "approve"], ["csrfmiddlewaretoken", token]]
    for name in names:
        decide = f"{name}/actions/{app_card.pk}/decide/"
        assert app.evaluate(FETCH, [f"{name}/inbox/", {}]) == "refused"
        assert app.evaluate(SOCKET, f"{name.replace('http', 'ws')}/ws/workspace/") == "refused"
        form = {"headers": {"Content-Type": "application/x-www-form-urlencoded"}, "body": urlencode(dict(fields))}
        with app.expect_request(decide) as sent:
            app.evaluate(FETCH, [decide, {"method": "POST", "mode": "no-cors", **form}])
        assert "cookie" not in sent.value.all_headers()
        app.evaluate(FRAME, f"{name}/inbox/")
        assert app.frames[-1].url.startswith("chrome-error:")
        with app.expect_response(decide) as posted:
            app.evaluate(POST, [decide, fields])
        assert posted.value.status == 403 and "cookie" not in posted.value.request.all_headers()
        app.wait_for_url(decide)
        app.goto(home)
    with context.expect_page() as popup:
        app.evaluate("address => { window.brabo = open(address) }", f"{names[1]}/inbox/")
    popup.value.wait_for_load_state()
    assert app.evaluate("brabo.closed"), "the app keeps no handle on a window of Brabo's"
    popup.value.close()
    assert Action.objects.get(pk=app_card.pk).status == "pending"

    # A second card's preview, served by the same sandbox.
    first, twin = Preview.objects.get(), Action.objects.get(pk=app_card.pk)
    twin.pk, twin.attempt = None, 9
    live_worker.reconcilers = []
    twin.save()
    first.pk, first.card, first.label = None, twin, "app-twin"
    first.save()
    other = context.new_page()
    # Under a domain of two labels they are one site, as on a server, so a request of one has the other's pass.
    for domain in ("localhost", "previews.localhost"):
        settings.BRABO_PREVIEW_DOMAIN = domain
        for tab, card in ((app, app_card), (other, twin)):
            tab.goto(f"{names[0]}/actions/{card.pk}/preview/enter/")
        set_cookies(app, f"wide=1; Domain={domain}")
        assert other.evaluate(OWN_COOKIES) == ["", ""]
        set_cookies(other, "theirs=1")
        app.evaluate(f"document.cookie = 'left=1; Domain={domain}'")
        other.goto(f"{names[0]}/actions/{twin.pk}/preview/enter/")
        assert other.evaluate(OWN_COOKIES) == ["theirs=1", "theirs=1"]
        lax = urlencode({"Access-Control-Allow-Origin": origin(app), "Access-Control-Allow-Credentials": "true"})
        assert app.evaluate(FETCH, [f"{origin(other)}/headers?{lax}", {}]) == "refused"
        assert app.evaluate(SOCKET, origin(other).replace("http", "ws")) == "refused"
        with app.expect_response(f"{origin(other)}/echo") as posted:
            app.evaluate(POST, [f"{origin(other)}/echo", []])
        assert posted.value.status == 403
        app.wait_for_url(f"{origin(other)}/echo")

    app.goto(f"{names[0]}/actions/{app_card.pk}/preview/enter/")
    page.get_by_role("button", name="Stop").click()
    expect(page.get_by_text("owner stopped it.")).to_be_visible()
    app.reload()
    app.get_by_role("link", name="Go on in Brabo").click()
    expect(app.get_by_role("button", name="Start it again")).to_be_visible()
    wait_for("the sandbox to close", lambda: not live_worker.leases)
    assert control.latest(app_card).passes.count() == 0
