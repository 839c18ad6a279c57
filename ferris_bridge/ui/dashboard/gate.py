"""Who may have the page and open its sockets. Anything not expected is refused."""

import secrets
from http import HTTPStatus
from pathlib import Path

import viser
from websockets.datastructures import Headers
from websockets.http11 import Request, Response

from ferris_bridge.ui.dashboard.settings import AUTHORITY, is_loopback

_PAGE = Path(__file__).parent / "page"
_FILES = {
    "": _PAGE / "index.html",
    "scene/": Path(viser.__file__).parent / "client/build/index.html",
    **{path.name: path for kind in ("css", "js") for path in _PAGE.glob(f"*.{kind}")},
}
_SOCKETS = "control", "scene"
_TYPES = {".html": "text/html", ".css": "text/css", ".js": "text/javascript"}
# The browser itself then keeps everything on this server, and the page out of other sites' frames.
_POLICY = (
    "default-src 'self' blob: data: 'unsafe-inline' 'unsafe-eval'; "
    "connect-src 'self' blob: data: ws://{host} wss://{host}; frame-ancestors 'self'"
)


class Gate:
    """With a token, everything lies under /TOKEN/, so the browser never sends it unasked."""

    def __init__(self, token: str | None) -> None:
        self._prefix = f"/{token}/" if token else "/"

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
            return _file(HTTPStatus.UNAUTHORIZED, _PAGE / "sign_in.html", host)
        # No query is served: viser's page would connect to, and run the scripts of, any server
        # that a link names in one.
        if name not in (_SOCKETS if upgrade else _FILES):
            return _refusal(HTTPStatus.NOT_FOUND, "no such page")
        return None if upgrade else _file(HTTPStatus.OK, _FILES[name], host)


def _file(status: HTTPStatus, path: Path, host: str) -> Response:
    response = _response(status, _TYPES[path.suffix], path.read_bytes())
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
