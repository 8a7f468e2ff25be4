import os

import httpx2
import pytest
import requests

from apps.core import proxies
from apps.llm.models import Provider
from apps.llm.wire import exchange, listing
from tests.support.socks import SocksProxy


@pytest.mark.parametrize("scheme", ["socks5h", "socks"])
def test_http_clients_go_through_a_socks_proxy(scripted, monkeypatch, scheme):
    for name in [name for name in os.environ if name.lower().endswith("_proxy")]:
        monkeypatch.delenv(name)
    monkeypatch.setattr(listing, "client", exchange.client.__wrapped__)  # one that reads the variables anew
    with SocksProxy(scripted.server_port) as proxy:
        monkeypatch.setenv("ALL_PROXY", f"{scheme}://{proxy.address}/")
        proxies.name_socks_version()
        provider = Provider(name="far", kind="compatible", url="http://far.test/v1")
        assert [model.name for model in listing.fetch(provider, scripted.key)] == ["scripted"]
        # Hosts and notifications use the first library, and single sign-on the second.
        assert (
            httpx2.get("http://far.test/").status_code == requests.get("http://far.test/", timeout=9).status_code == 404
        )
    assert proxy.asked == [("far.test", 80)] * 3
