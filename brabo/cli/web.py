"""`brabo web`."""

import ipaddress
import logging

import click

from brabo.processes import standalone
from brabo.supervisor import presence
from brabo.supervisor.supervisor import HOST, listen

log = logging.getLogger(__name__)


def _networks(context: click.Context, option: click.Parameter, given: tuple[str, ...]) -> list[str]:
    try:
        return [str(ipaddress.ip_network(one.strip(), strict=False)) for one in given]
    except ValueError as error:
        raise click.BadParameter(f"{error}.") from error


@click.command("web")
@click.option("--host", default=HOST, show_default=True, help="The address to listen on.")
@click.option("--port", type=click.IntRange(0, 65535), default=8470, show_default=True, help="0 picks a free port.")
@click.option(
    "--trust-proxy",
    "proxies",
    multiple=True,
    callback=_networks,
    metavar="NETWORK",
    help="An address or network whose X-Forwarded headers count, beside loopback. Repeatable.",
)
def command(host: str, port: int, proxies: list[str]) -> None:
    """Run only the web server, for systemd or a container."""
    home = standalone.enter_with_database()
    from apps.core.locks import release_connection
    from apps.onboarding.demo import provider
    from brabo.processes import web

    with presence.claim(home), listen(host, port) as listener:
        address, port = listener.getsockname()[:2]
        provider.move_to(port)
        release_connection()
        address = {"0.0.0.0": HOST, "::": "::1"}.get(address, address)
        url = f"http://{f'[{address}]' if ':' in address else address}:{port}"
        presence.announce(home, url, temporary=False)
        log.info("The web server listens at %s.", url)
        web.serve(listener, ",".join([web.LOOPBACK, *proxies]))
