"""The egress proxy, from inside a real sandbox."""

import base64
import hashlib
import json
import ssl
import subprocess
import threading
from ipaddress import ip_address

import pytest

from apps.actions.models import Action
from apps.sandbox.egress import addresses, hosts, proxy_socket
from apps.sandbox.egress.destinations import Destination
from apps.sandbox.models import Host
from tests.support.internet import PUBLIC

CURL = "curl -sS -m 20 --noproxy ''"


@pytest.fixture
def allow(owner, project):
    return lambda host, effect="allowed": hosts.put(owner, project, host, effect)


def refusals(session):
    return [event.payload for event in session.events.filter(type="connection_refused").order_by("seq")]


def raw(box, request):
    return box.run(f"exec 5<>/dev/tcp/127.0.0.1/${{http_proxy##*:}}; printf '{request}' >&5; cat <&5").output


def test_an_allowed_host_is_reached_by_request_and_by_tunnel(online, internet, allow):
    allow("packages.test")
    internet.site.files["/big"] = big = bytes(range(256)) * 20_000
    for how in ("", "--proxytunnel"):
        got = online.run(f"{CURL} {how} http://Packages.TEST./big | sha256sum")
        assert got.output.split()[0] == hashlib.sha256(big).hexdigest()
    sent = online.run(f"head -c 2000000 /dev/zero | {CURL} --data-binary @- 'http://packages.test/up?a=1'")
    assert sent.output == "served\n" and not sent.asked
    method, path, headers, body = internet.site.requests[-1]
    assert (method, path, body) == ("POST", "/up?a=1", bytes(2_000_000)) and "Proxy-Connection" not in headers
    assert set(internet.dialled) == {(PUBLIC, 80)} and not Action.objects.exists()


def test_tls_is_verified_against_the_machines_bundle(open_box, connected, internet, allow, tmp_path, monkeypatch):
    key, certificate = tmp_path / "key.pem", tmp_path / "company.pem"
    make = "openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -subj /CN=packages.test"
    names = ["-addext", "subjectAltName=DNS:packages.test"]
    subprocess.run([*make.split(), *names, "-keyout", key, "-out", certificate], check=True, capture_output=True)
    tls = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    tls.load_cert_chain(certificate, key)
    internet.site = internet.server(tls)
    allow("packages.test")
    for name in ("REQUESTS_CA_BUNDLE", "CURL_CA_BUNDLE", "NODE_EXTRA_CA_CERTS", "PIP_CERT"):
        monkeypatch.delenv(name, raising=False)
    monkeypatch.setenv("SSL_CERT_FILE", str(certificate))
    fetch = "from urllib.request import urlopen; print(urlopen('https://packages.test/').read())"
    with open_box(connected) as box:
        assert box.run(f'curl -sS https://packages.test/; python3 -S -c "{fetch}"').output == "served\nb'served\\n'\n"
        assert box.run('cat "$NODE_EXTRA_CA_CERTS" "$PIP_CERT"').output == certificate.read_text() * 2
        assert box.run('cat "$REQUESTS_CA_BUNDLE"').output == certificate.read_text()


def test_requests_is_told_of_a_bundle_only_where_there_is_a_private_authority(
    open_box, connected, tmp_path, monkeypatch
):
    def named():
        with open_box(connected) as box:
            return set(box.run("compgen -e").output.split()) & set(proxy_socket.BUNDLE_VARIABLES)

    for name in proxy_socket.BUNDLE_VARIABLES:
        monkeypatch.delenv(name, raising=False)
    (added := tmp_path / "anchors").mkdir()
    monkeypatch.setattr(proxy_socket, "ADDED_AUTHORITIES", [added])
    assert set(proxy_socket.BUNDLE_VARIABLES) - named() == {"REQUESTS_CA_BUNDLE", "CURL_CA_BUNDLE"}
    (added / "company.crt").touch()
    assert named() == set(proxy_socket.BUNDLE_VARIABLES)


def test_a_request_cannot_name_a_second_host(online, internet, allow):
    allow("packages.test")
    first, second = (
        rf"GET http://{host}/ HTTP/1.1\r\nHost: other.test\r\n\r\n" for host in ("packages.test", "b.test")
    )
    assert raw(online, first + second).count("served") == 1
    assert [headers["Host"] for _, _, headers, _ in internet.site.requests] == ["packages.test"]


def test_what_is_no_proxy_request_is_told_so(online, internet):
    heads = ["GET / HTTP/1.1", "nonsense", "CONNECT a.test:0 HTTP/1.1", "CONNECT <b>:443 HTTP/1.1"]
    for head in [*heads, "GET ftp://a.test/ HTTP/1.1", "CONNECT a.test:99999 HTTP/1.1"]:
        assert raw(online, rf"{head}\r\nHost: a.test\r\n\r\n").startswith("HTTP/1.1 400"), head
    assert not internet.looked_up and not Action.objects.exists()


def test_a_private_address_needs_its_exact_host_and_port_listed(online, internet, allow, session):
    inside, other = internet.server(), internet.server()
    internet.names |= {"mirror.test": ["127.0.0.1"], "mixed.test": [PUBLIC, "127.0.0.1"]}
    allow(f"mirror.test:{inside.port}")
    allow(f"mixed.test:{inside.port}")
    for host in ("mirror.test", "mixed.test", "127.0.0.1", "localhost", "2130706433", "[::ffff:127.0.0.1]"):
        assert "no owner has listed" in online.run(f"{CURL} -g http://{host}:{inside.port}/").output, host
    assert len(refusals(session)) == 5 and not internet.dialled and not Action.objects.exists()

    allow(f"mirror.test:{inside.port}", "private")
    assert online.run(f"{CURL} http://mirror.test:{inside.port}/").output == "served\n"
    assert online.run(f"{CURL} http://mirror.test:{other.port}/").unanswered
    assert "no owner has listed" in online.run(f"{CURL} http://127.0.0.1:{inside.port}/").output
    assert len(inside.requests) == 1 and not other.requests


@pytest.fixture
def running_at(settings, tmp_path):
    def announce(port):
        settings.BRABO_HOME = tmp_path / "home"
        settings.BRABO_HOME.mkdir()
        (settings.BRABO_HOME / "instance.json").write_text(json.dumps({"url": f"http://127.0.0.1:{port}"}))

    return announce


def test_brabos_own_ports_are_refused_even_when_listed(online, internet, allow, running_at, settings, api, project):
    web, broker = internet.server(), internet.server()
    internet.names["alias.test"] = ["127.0.0.1"]
    for server in (web, broker):
        allow(f"alias.test:{server.port}", "private")
    running_at(web.port)
    settings.REDIS_URL = f"redis://localhost:{broker.port}/0"
    for server in (web, broker):
        assert "Brabo's own ports" in online.run(f"{CURL} -p http://alias.test:{server.port}/").output
    assert not internet.dialled
    listing = api.post(f"/api/v1/projects/{project.pk}/hosts/", {"host": f"127.0.0.2:{web.port}", "effect": "private"})
    assert "own ports" in listing.json()["host"][0]


def test_the_checked_address_is_the_one_connected_to(online, internet, allow):
    allow("shifty.test")
    internet.names["shifty.test"] = iter([[PUBLIC], ["127.0.0.1"]]).__next__
    assert online.run(f"{CURL} http://shifty.test/").output == "served\n"
    assert "no owner has listed" in online.run(f"{CURL} http://shifty.test/").output
    assert internet.dialled == [(PUBLIC, 80)]


def test_which_addresses_are_private():
    v4 = ["0.0.0.0", "10.1.2.3", "100.64.0.9", "127.9.9.9", "169.254.0.7", "172.31.0.1", "192.168.1.1", "224.0.0.9"]
    v6 = ["::", "::1", "fe80::7", "fd12::7", "::ffff:10.1.2.3", "64:ff9b::a01:203", "2002:a01:203::", "ff02::1"]
    public = [PUBLIC, "203.0.113.9", "2001:db8::7", f"::ffff:{PUBLIC}", f"64:ff9b::{PUBLIC}"]
    assert [text for text in [*v4, *v6, *public] if not addresses.is_private(ip_address(text))] == public


def test_a_host_has_one_spelling():
    spellings = {
        "Packages.Test.": "packages.test",
        "https://user:word@packages.test/simple/?a=1": "packages.test",
        "packages.test:80": "packages.test",
        "ssh://packages.test:22": "packages.test:22",
        "bücher.test": "xn--bcher-kva.test",
        "0x7f.1:81": "127.0.0.1:81",
        "[2001:DB8:0::7]:81": "[2001:db8::7]:81",
    }
    assert {text: Destination.parse(text).name for text in spellings} == spellings


def test_the_upstream_proxy_is_used_and_its_password_stays_outside(open_box, connected, internet, allow, monkeypatch):
    company = internet.server()
    for name in ("http_proxy", "HTTPS_PROXY"):
        monkeypatch.setenv(name, f"http://brabo:pass%40word@127.0.0.1:{company.port}")
    monkeypatch.setenv("NO_PROXY", "near.test")
    internet.names |= {"far.test": [], "inner.test": ["127.0.0.1"]}
    for host in ("far.test", "near.test", "inner.test"):
        allow(host)
    with open_box(connected) as box:
        fetched = box.run(f"{CURL} http://far.test/a; {CURL} -p http://far.test/b; {CURL} http://near.test/c")
        assert fetched.output == "served\n" * 3
        assert "no owner has listed" in box.run(f"{CURL} http://inner.test/").output
        assert "pass" not in box.run("env").output
    assert [path for _, path, _, _ in company.requests] == ["http://far.test/a", "far.test:80", "/b"]
    login = f"Basic {base64.b64encode(b'brabo:pass@word').decode()}"
    assert [headers.get("Proxy-Authorization") for _, _, headers, _ in company.requests] == [login, login, None]
    assert [path for _, path, _, _ in internet.site.requests] == ["/c"]


def test_the_upstream_proxy_can_be_a_socks_one(open_box, connected, internet, allow, monkeypatch):
    for name in ("http_proxy", "https_proxy", "all_proxy", "HTTP_PROXY", "HTTPS_PROXY"):
        monkeypatch.delenv(name, raising=False)
    internet.names["far.test"] = []
    allow("far.test")
    company = internet.socks_proxy()
    monkeypatch.setenv("ALL_PROXY", f"socks5://brabo:pass%40word@{company.address}")
    with open_box(connected) as box:
        assert box.run(f"{CURL} http://far.test/a; {CURL} -p http://far.test/b").output == "served\n" * 2
    assert (company.asked, company.logins) == ([("far.test", 80)] * 2, [("brabo", "pass@word")] * 2)
    assert [(path, headers.get("Proxy-Authorization")) for _, path, headers, _ in internet.site.requests] == [
        *(("/a", None), ("/b", None))
    ]


def test_a_host_that_is_down_is_named_in_the_result(online, internet, allow):
    allow("gone.test")
    internet.names["gone.test"] = []
    done = online.run("curl -sS https://gone.test/")
    assert "[Brabo could not reach gone.test:443: the name does not resolve.]" in done.output and not done.asked


def test_the_sandboxs_own_servers_are_not_proxied(online, internet):
    done = online.run("python3 -S -m http.server 8000 & until curl -so /dev/null localhost:8000; do sleep 0.1; done")
    assert done.exit_code == 0 and not internet.looked_up and not done.asked


def test_a_sandbox_with_no_project_has_no_way_out(box):
    assert box.run("env | grep -i proxy; : </dev/tcp/127.0.0.1/61080").output.endswith("Connection refused\n")


def test_the_proxy_costs_no_process_and_ends_with_the_sandbox(open_box, connected, allow):
    allow("packages.test")
    with open_box(connected) as box:
        assert box.run("echo /proc/[0-9]* /proc/self/fd/*; echo ${BRABO_PROXY_SOCKET-}").output.count("/proc/") == 2 + 4
        box.run(
            r"exec 5<>/dev/tcp/127.0.0.1/61080; printf 'CONNECT packages.test:80 HTTP/1.0\r\n\r\n' >&5;"
            " head -1 <&5; sleep 99 &"
        )
        assert box.run("sleep 9", seconds=0.1).exit_code is None
        assert box.run(f"{CURL} http://packages.test/").output == "served\n"
    assert "egress" not in [thread.name for thread in threading.enumerate()]


def test_taking_a_host_off_the_list_applies_to_the_next_connection(online, allow, owner):
    allow("packages.test")
    assert not online.run(f"{CURL} http://packages.test/").unanswered
    hosts.remove(owner, Host.objects.get())
    assert online.run(f"{CURL} http://packages.test/").unanswered == ("packages.test",)
