"""One guarded port for the page, its controls and viser's scene."""

import asyncio
import io
import json
import logging
import secrets
import socket
import time
from concurrent.futures import TimeoutError as FutureTimeoutError
from contextlib import redirect_stdout, suppress
from http import HTTPStatus
from pathlib import Path

import viser
from websockets.asyncio.client import connect
from websockets.asyncio.connection import Connection
from websockets.asyncio.server import Server as WebSocketServer
from websockets.asyncio.server import ServerConnection, serve
from websockets.datastructures import Headers
from websockets.exceptions import ConnectionClosed
from websockets.http11 import Request, Response
from websockets.typing import Subprotocol

from ferris_bridge.runtime.http_endpoint import AUTHORITY, is_loopback
from ferris_bridge.ui.dashboard.sessions import ClientSessions

_PAGE = Path(__file__).parent / "page"
_FILES = {
    "": _PAGE / "index.html",
    "scene/": Path(viser.__file__).parent / "client/build/index.html",
    **{path.name: path for kind in ("css", "js") for path in _PAGE.glob(f"*.{kind}")},
}
_SIGN_IN = _PAGE / "sign_in.html"
_SOCKETS = "control", "scene"
_TYPES = {".html": "text/html", ".css": "text/css", ".js": "text/javascript"}
# The browser itself then keeps everything on this server, and the page out of other sites' frames.
_POLICY = (
    "default-src 'self' blob: data: 'unsafe-inline' 'unsafe-eval'; "
    "connect-src 'self' blob: data: ws://{host} wss://{host}; frame-ancestors 'self'"
)
_LARGEST_MESSAGE = 1 << 14
_QUIET = logging.Logger("dashboard", logging.CRITICAL)  # it would log paths, and so the token
_VISER_PROTOCOL = Subprotocol(f"viser-v{viser.__version__}")


class RequestAuth:
    """Authorises HTTP requests and WebSocket handshakes.

    With a token, everything lies under /TOKEN/, so the browser never sends it unasked.
    """

    def __init__(self, token: str | None) -> None:
        self._prefix = f"/{token}/" if token else "/"
        # Read now: the loop that serves them also carries STOP, and must not wait for a disk.
        self._pages = {path: path.read_bytes() for path in (*_FILES.values(), _SIGN_IN)}

    def answer(self, request: Request) -> Response | None:
        """None lets a socket open."""
        hosts = request.headers.get_all("Host")
        parts = AUTHORITY.fullmatch(hosts[0]) if len(hosts) == 1 else None
        # Without a token only the name tells our page from a site that resolves to this machine.
        if not parts or (self._prefix == "/" and not is_loopback(parts["six"] or parts["name"])):
            return _refusal(HTTPStatus.FORBIDDEN, "open the dashboard as localhost")
        host, origins = hosts[0], request.headers.get_all("Origin")
        upgrade = "Upgrade" in request.headers
        if (upgrade or origins) and origins not in ([f"http://{host}"], [f"https://{host}"]):
            return _refusal(HTTPStatus.FORBIDDEN, "only the dashboard's own page may ask")
        start, name = request.path[: len(self._prefix)], request.path[len(self._prefix) :]
        if not secrets.compare_digest(start.encode(errors="replace"), self._prefix.encode()):
            return self._file(HTTPStatus.UNAUTHORIZED, _SIGN_IN, host)
        # No query is served: viser's page would connect to, and run the scripts of, any server
        # that a link names in one.
        if name not in (_SOCKETS if upgrade else _FILES):
            return _refusal(HTTPStatus.NOT_FOUND, "no such page")
        return None if upgrade else self._file(HTTPStatus.OK, _FILES[name], host)

    def _file(self, status: HTTPStatus, path: Path, host: str) -> Response:
        response = _response(status, _TYPES[path.suffix], self._pages[path])
        response.headers["Content-Security-Policy"] = _POLICY.format(host=host)
        return response


def _refusal(status: HTTPStatus, reason: str) -> Response:
    return _response(status, "text/plain", f"{reason}\n".encode())


def _response(status: HTTPStatus, kind: str, body: bytes) -> Response:
    headers = {
        "Content-Type": f"{kind}; charset=utf-8",
        "Content-Length": str(len(body)),
        "Cache-Control": "no-store",
        "Connection": "close",
        "Referrer-Policy": "same-origin",
        "X-Content-Type-Options": "nosniff",
    }
    return Response(status, status.phrase, Headers(headers), body)


class Server(viser.ViserServer):
    """viser cannot check a request, so it sits behind a reverse proxy that does.

    Its own port is on loopback, and closes every socket that lacks this process's secret.
    """

    def __init__(
        self, listener: socket.socket, token: str | None, sessions: ClientSessions
    ) -> None:
        self._secret_path, self._sessions = f"/{secrets.token_urlsafe(18)}", sessions
        with _silence():
            super().__init__("127.0.0.1", 0, verbose=False)
        self._websock_server.on_client_connect(self._admit_only_the_proxy)
        self._websock_server.disconnect_all_clients()
        starting = self._start_proxy(listener, RequestAuth(token))
        self._proxy = asyncio.run_coroutine_threadsafe(starting, self.get_event_loop()).result()

    def request_share_url(self, verbose: bool = True) -> None:
        """Never: a page could otherwise ask for a tunnel to the internet."""

    def stop(self) -> None:
        if (loop := self.get_event_loop()).is_running():
            with suppress(FutureTimeoutError):
                asyncio.run_coroutine_threadsafe(self._stop_proxy(), loop).result(1.0)
        with _silence():
            super().stop()

    async def _start_proxy(self, listener: socket.socket, auth: RequestAuth) -> WebSocketServer:
        return await serve(
            self._route,
            sock=listener,
            process_request=lambda _, request: auth.answer(request),
            select_subprotocol=lambda _, offered: next(iter(offered), None),
            compression=None,
            max_size=_LARGEST_MESSAGE,
            logger=_QUIET,
        )

    async def _stop_proxy(self) -> None:
        self._proxy.close()
        await self._proxy.wait_closed()

    async def _admit_only_the_proxy(self, client: viser.infra.WebsockClientConnection) -> None:
        connection = self._websock_server._live_connections[client.client_id]
        path = connection.request.path if connection.request else ""
        if not secrets.compare_digest(path.encode(errors="replace"), self._secret_path.encode()):
            await connection.close()
            with suppress(ConnectionClosed):
                async for _ in connection:  # so that viser finds nothing left to read
                    pass

    async def _route(self, tab: ServerConnection) -> None:
        assert tab.request is not None
        if not tab.request.path.endswith("/scene"):
            await _serve_controls(tab, self._sessions)
            return
        address = f"ws://127.0.0.1:{self.get_port()}{self._secret_path}"
        async with connect(
            address, subprotocols=[_VISER_PROTOCOL], compression=None, max_size=None, proxy=None,
            ping_interval=None, logger=_QUIET,
        ) as scene:  # fmt: skip
            await asyncio.gather(_forward(tab, scene), _forward(scene, tab))


async def _forward(source: Connection, target: Connection) -> None:
    with suppress(ConnectionClosed):
        async for message in source:
            await target.send(message)
    await target.close()


def _silence() -> "redirect_stdout[io.StringIO]":
    return redirect_stdout(io.StringIO())


async def _serve_controls(connection: ServerConnection, sessions: ClientSessions) -> None:
    """Only answers, so nothing piles up for a slow tab, and a frozen one costs nothing."""
    try:
        with suppress(ConnectionClosed):
            await connection.send(json.dumps(sessions.introduction))
            async for text in connection:
                now = time.monotonic()
                try:
                    dropped = json.dumps(sessions.on_message(connection, text, now))
                except ValueError:
                    return
                taken = json.dumps(sessions.is_driven_by_another(connection, now))
                head = f'"now": {now}, "taken": {taken}, "dropped": {dropped}'
                await connection.send(f'{{{head}, "state": {sessions.state}}}')
    finally:
        sessions.leave(connection)
