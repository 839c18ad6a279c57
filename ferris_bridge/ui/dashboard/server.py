"""One guarded port for the page, its controls and viser's scene."""

import io
import json
import logging
import socket
import time
from collections.abc import Awaitable, Callable
from contextlib import redirect_stdout, suppress
from typing import Any
from unittest.mock import patch

import viser
from websockets.asyncio.server import ServerConnection, serve
from websockets.exceptions import ConnectionClosed

from ferris_bridge.ui.dashboard.desk import Desk
from ferris_bridge.ui.dashboard.gate import Gate

_LARGEST_MESSAGE = 1 << 14
_QUIET = logging.Logger("dashboard", logging.CRITICAL)  # it would log paths, and so the token


class Server(viser.ViserServer):
    """viser has no way to check a request, so its one call of `serve` is given ours."""

    def __init__(self, listener: socket.socket, token: str | None, desk: Desk) -> None:
        gate, guarded = Gate(token), []

        def guarded_serve(
            serve_scene: Callable[[ServerConnection], Awaitable[None]], *_: object, **options: Any
        ) -> serve:
            async def route(connection: ServerConnection) -> None:
                assert connection.request is not None
                if connection.request.path.endswith("/scene"):
                    await serve_scene(connection)
                else:
                    await _serve_controls(connection, desk)

            guarded.append(True)
            options["process_request"] = lambda _, request: gate.answer(request)
            options |= {"sock": listener, "logger": _QUIET, "max_size": _LARGEST_MESSAGE}
            return serve(route, **options)

        with patch("websockets.asyncio.server.serve", guarded_serve), _silence():
            super().__init__("127.0.0.1", 0, verbose=False)
        if not guarded:
            self.stop()
            raise RuntimeError(f"cannot guard viser {viser.__version__}; install viser 1.1")

    def request_share_url(self, verbose: bool = True) -> None:
        """Never: a page could otherwise ask for a tunnel to the internet."""

    def stop(self) -> None:
        with _silence():
            super().stop()


def _silence() -> "redirect_stdout[io.StringIO]":
    return redirect_stdout(io.StringIO())


async def _serve_controls(connection: ServerConnection, desk: Desk) -> None:
    """Only answers, so nothing piles up for a slow tab, and a frozen one costs nothing."""
    try:
        with suppress(ConnectionClosed):
            await connection.send(json.dumps(desk.introduction))
            async for text in connection:
                now = time.monotonic()
                try:
                    desk.hear(connection, text, now)
                except ValueError:
                    return
                await connection.send(f'{{"now": {now}, "state": {desk.state}}}')
    finally:
        desk.leave(connection)
