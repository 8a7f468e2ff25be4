"""One sandbox's HTTP proxy: CONNECT tunnels, and plain requests one to a connection. It is imported at first use.

It looks into no tunnel but a set-up's to a private index, whose requests it gives the credential.
"""

import asyncio
import logging
import resource
import socket
from collections.abc import Callable
from contextlib import ExitStack, suppress
from http import HTTPStatus
from urllib.parse import urlsplit

import h11

from apps.core.leases import LeaseLost
from apps.sandbox.egress import upstream
from apps.sandbox.egress.admission import Admission, Refused
from apps.sandbox.egress.destinations import Destination
from apps.sandbox.egress.indexes import READING, Login
from apps.sandbox.egress.upstream import Link, Unreachable

log = logging.getLogger(__name__)
CONNECTIONS = 128
"""At a time. Further ones wait in the listener's queue."""
DESCRIPTORS = 16384
HEAD_SECONDS = 30
CHUNK = 1 << 16
NOT_PASSED_ON = {
    *(b"connection", b"keep-alive", b"proxy-connection", b"proxy-authorization", b"proxy-authenticate"),
    *(b"upgrade", b"expect", b"host"),
}
CLOSE = (b"Connection", b"close")
ESTABLISHED = b"HTTP/1.1 200 Connection established\r\n\r\n"


def serve(listener: socket.socket, admission: Admission, until_closed: socket.socket) -> None:
    # Under the usual limit of 1,024, a few busy sandboxes would leave the worker unable to open a file.
    soft, hard = resource.getrlimit(resource.RLIMIT_NOFILE)
    resource.setrlimit(resource.RLIMIT_NOFILE, (max(soft, min(hard, DESCRIPTORS)), hard))
    listener.setblocking(False)
    listener.set_inheritable(False)
    asyncio.run(_serve(listener, admission, until_closed))


async def _serve(listener: socket.socket, admission: Admission, until_closed: socket.socket) -> None:
    loop, closed = asyncio.get_running_loop(), asyncio.Event()
    loop.add_reader(until_closed, closed.set)
    accepting = asyncio.create_task(_accept(listener, admission))
    await closed.wait()
    loop.remove_reader(until_closed)
    accepting.cancel()


async def _accept(listener: socket.socket, admission: Admission) -> None:
    free = asyncio.Semaphore(CONNECTIONS)
    async with asyncio.TaskGroup() as connections:
        while await free.acquire():
            accepted, _ = await asyncio.get_running_loop().sock_accept(listener)
            connections.create_task(_handle(accepted, admission)).add_done_callback(lambda task: free.release())


async def _handle(accepted: socket.socket, admission: Admission) -> None:
    with ExitStack() as opened:
        try:
            client = await _link(opened.enter_context(accepted))
            opened.callback(client.writer.transport.abort)
            await _answer(client, admission, opened)
            client.writer.close()
            await client.writer.wait_closed()
        except* (OSError, h11.ProtocolError, LeaseLost):
            pass
        except* Exception:
            log.exception("The egress proxy dropped a connection.")


async def _link(accepted: socket.socket) -> Link:
    """Streams as a server's are made, so that `start_tls` takes the server's side."""
    loop, reader, links = asyncio.get_running_loop(), asyncio.StreamReader(), []
    protocol = asyncio.StreamReaderProtocol(reader, lambda reader, writer: links.append(Link(reader, writer)))
    await loop.connect_accepted_socket(lambda: protocol, accepted)
    return links[0]


async def _answer(client: Link, admission: Admission, opened: ExitStack, within: Login | None = None) -> None:
    """Answers one request. `within` is an index on the host for which the proxy stands in, at a tunnel's far end."""
    incoming = h11.Connection(h11.SERVER)
    try:
        async with asyncio.timeout(HEAD_SECONDS):
            request = await _next(incoming, client)
        if not isinstance(request, h11.Request):
            return None
        destination = within.destination if within else _destination(request)
        tunnel, path = request.method == b"CONNECT" and not within, _path(request)
    except (ValueError, h11.RemoteProtocolError):
        return _say(client, HTTPStatus.BAD_REQUEST, "Brabo's proxy takes CONNECT HOST:PORT, or a whole http:// URL.")
    logins, is_secure = admission.indexes.at(destination), bool(within and within.is_secure)
    if tunnel and logins:
        client.writer.write(ESTABLISHED)
        if logins[0].is_secure and admission.indexes.authority:
            await client.writer.start_tls(admission.indexes.authority.context)
        return await _answer(client, admission, opened, logins[0])
    login = next((one for one in logins if one.is_secure == is_secure and one.covers(path.partition("?")[0])), None)
    if login and request.method not in READING:
        return _say(client, HTTPStatus.FORBIDDEN, "Brabo lets a set-up only read from a private index.")
    try:
        found = await (admission.admit_index(login) if login else admission.admit(destination))
        server = await upstream.connect(destination, found, opened, tunnel=tunnel or is_secure)
        server = await upstream.secure(server, destination) if is_secure else server
    except Refused as refused:
        return (
            _say(client, HTTPStatus.FORBIDDEN, str(refused)) if not tunnel or admission.tells_why(destination) else None
        )
    except Unreachable as error:
        why = admission.remark(f"Brabo could not reach {destination}: {error}.")
        return _say(client, HTTPStatus.BAD_GATEWAY, why) if not tunnel or admission.tells_why(destination) else None
    if tunnel:
        return await _splice(client, server, incoming.trailing_data[0])

    def explain(status: int) -> None:
        if login and status in (HTTPStatus.UNAUTHORIZED, HTTPStatus.FORBIDDEN):
            admission.remark(f"The private index {login.url} refused its credential, with status {status}.")
        elif logins and status == HTTPStatus.UNAUTHORIZED:
            uncovered = f"{path[:100]}, which no private index's address covers"
            admission.remark(f"{destination.name} wants a login for {uncovered}.")

    return await _forward(request, destination, incoming, client, server, login, explain, is_secure=is_secure)


async def _splice(client: Link, server: Link, sent_early: bytes) -> None:
    client.writer.write(ESTABLISHED)
    server.writer.write(sent_early)
    async with asyncio.TaskGroup() as both:
        sending = both.create_task(_copy(client, server))
        await _copy(server, client)
        sending.cancel()


def _destination(request: h11.Request) -> Destination:
    target = request.target.decode()
    if request.method != b"CONNECT" and not target.lower().startswith("http://"):
        raise ValueError(target)
    return Destination.parse(target)


def _path(request: h11.Request) -> str:
    if (target := request.target.decode()).startswith("/"):
        return target
    url = urlsplit(target)
    return (url.path or "/") + (f"?{url.query}" if url.query else "")


async def _copy(source: Link, sink: Link) -> None:
    while data := await source.reader.read(CHUNK):
        sink.writer.write(data)
        await sink.writer.drain()
    if sink.writer.can_write_eof():
        sink.writer.write_eof()


async def _forward(
    request: h11.Request,
    to: Destination,
    incoming: h11.Connection,
    client: Link,
    server: Link,
    login: Login | None,
    on_status: Callable[[int], None],
    *,
    is_secure: bool,
) -> None:
    """Passes a request on, written anew so that the far end cannot read another host or request into it.

    `on_status` gets the answer's status before the command does, since that may end on seeing it.
    """
    outgoing, path = h11.Connection(h11.CLIENT), _path(request)
    host = to.name if to.port == (443 if is_secure else 80) else str(to)
    sent = login.request_headers(_end_to_end(request)) if login else _end_to_end(request)
    headers = [(b"Host", host.encode()), *sent, *(server.proxy_headers or []), CLOSE]
    target = path if server.proxy_headers is None else f"http://{host}{path}"
    await _send(outgoing, server, h11.Request(method=request.method, target=target, headers=headers))
    if incoming.they_are_waiting_for_100_continue:
        await _send(incoming, client, h11.InformationalResponse(status_code=100, headers=[]))

    async def upload() -> None:
        # A server may answer and hang up without reading it all.
        with suppress(ConnectionError):
            await _pass_body(incoming, client, outgoing, server)

    async with asyncio.TaskGroup() as both:
        uploading = both.create_task(upload())
        while not isinstance(response := await _next(outgoing, server), h11.Response):
            pass
        on_status(response.status_code)
        got, reason = _end_to_end(response), response.reason
        got, reason = (login.answer_headers(got), login.hidden(reason)) if login else (got, reason)
        answer = h11.Response(status_code=response.status_code, reason=reason, headers=[*got, CLOSE])
        await _send(incoming, client, answer)
        await _pass_body(outgoing, server, incoming, client, login)
        uploading.cancel()


def _end_to_end(message: h11.Request | h11.Response) -> list[tuple[bytes, bytes]]:
    """The headers to pass on. A length beside chunks is dropped, since two readers might each believe another."""
    chunked = any(name == b"transfer-encoding" for name, _ in message.headers)
    dropped = NOT_PASSED_ON | ({b"content-length"} if chunked else set())
    return [(name, value) for name, value in message.headers.raw_items() if name.lower() not in dropped]


async def _pass_body(
    reading: h11.Connection, source: Link, writing: h11.Connection, sink: Link, hiding: Login | None = None
) -> None:
    held = b""
    while isinstance(event := await _next(reading, source), h11.Data):
        if hiding:
            # The end is held back, since the credential may lie across two parts.
            data, longest = hiding.hidden(held + event.data), len(hiding.forms[0])
            event, held = h11.Data(data[:-longest]), data[-longest:]
        await _send(writing, sink, event)
    if held:
        await _send(writing, sink, h11.Data(held))
    await _send(writing, sink, h11.EndOfMessage())


async def _next(connection: h11.Connection, link: Link) -> object:
    while (event := connection.next_event()) is h11.NEED_DATA:
        connection.receive_data(await link.reader.read(CHUNK))
    return event


async def _send(connection: h11.Connection, link: Link, event: h11.Event) -> None:
    link.writer.write(connection.send(event) or b"")
    await link.writer.drain()


def _say(client: Link, status: HTTPStatus, text: str) -> None:
    body = f"{text}\n".encode()
    head = f"HTTP/1.1 {status.value} {status.phrase}\r\nContent-Type: text/plain; charset=utf-8\r\n"
    client.writer.write(f"{head}Content-Length: {len(body)}\r\nConnection: close\r\n\r\n".encode() + body)
