"""Where the dashboard listens, and its token."""

import errno
import ipaddress
import os
import re
import secrets
import socket
import tempfile
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from ferris_bridge.core import InputError
from ferris_bridge.core.config.files import read_text

TOKEN_VARIABLE = "FERRIS_UI_TOKEN"
USUAL_PORTS = range(8080, 8100)
AUTHORITY = re.compile(
    r"(?:\[(?P<six>[0-9A-Fa-f:.]+)\]|(?P<name>[\w.-]+))(?::(?P<port>\d{1,5}))?", re.A
)
_TOKEN = re.compile(r"[\w-]{16,128}", re.A)


class Token(NamedTuple):
    secret: str
    source: str
    """Where the user finds it. Unlike the secret, this may be logged."""


def is_loopback(host: str) -> bool:
    """Names are not looked up: anyone can point theirs at 127.0.0.1."""
    try:
        return ipaddress.ip_address(host).is_loopback
    except ValueError:
        return host.lower() == "localhost"


def listen(address: str) -> socket.socket:
    """On HOST:PORT; for an empty address, on loopback at the first usual port that is free."""
    host, ports = "127.0.0.1", USUAL_PORTS
    if address:
        parts = AUTHORITY.fullmatch(address)
        if not parts or not parts["port"] or int(parts["port"]) > 65535:
            raise InputError(
                f"ui_address: expected HOST:PORT, as in 0.0.0.0:8080; found {address!r}"
            )
        host, ports = (
            parts["six"] or parts["name"],
            range(int(parts["port"]), int(parts["port"]) + 1),
        )
    family = socket.AF_INET6 if ":" in host else socket.AF_INET
    for port in ports:
        try:
            return socket.create_server((host, port), family=family)
        except OSError as error:
            code = error.errno
    problems = {
        errno.EADDRINUSE: "another program has that port; choose another with --ui-address",
        errno.EACCES: "that port needs privileges; choose one above 1023",
    }
    problem = problems.get(code or 0, "that is no address of this machine; 0.0.0.0 means all")
    raise InputError(f"ui_address: cannot listen on {address or f'{host}:{ports[0]}'}: {problem}")


def url_of(listener: socket.socket) -> str:
    host, port = listener.getsockname()[:2]
    if ipaddress.ip_address(host).is_unspecified:
        host = socket.gethostname()
    return f"http://[{host}]:{port}/" if ":" in host else f"http://{host}:{port}/"


def token_for(listener: socket.socket, required: bool) -> Token | None:
    """The user's own, or else a stored one. On loopback only if it is `required`."""
    if secret := os.environ.get(TOKEN_VARIABLE):
        token = Token(secret, TOKEN_VARIABLE)
    elif not required and is_loopback(listener.getsockname()[0]):
        return None
    else:
        token = _stored_token()
    if not _TOKEN.fullmatch(token.secret):
        raise InputError(f"{token.source}: a token is 16 to 128 letters, digits, - and _")
    return token


def _stored_token() -> Token:
    state = Path(os.environ.get("XDG_STATE_HOME") or Path.home() / ".local/state")
    path = state / "ferris_bridge/dashboard_token"
    try:
        if not path.exists():
            path.parent.mkdir(parents=True, exist_ok=True)
            with tempfile.NamedTemporaryFile("w", dir=path.parent) as private:
                print(secrets.token_urlsafe(18), file=private, flush=True)
                with suppress(FileExistsError):  # a second robot's dashboard was quicker
                    os.link(private.name, path)
        if path.stat().st_mode & 0o077:
            raise InputError(f"{path}: other users can read this token; remove it for a new one")
    except OSError as error:
        raise InputError(
            f"{path}: cannot keep a token there: {error.strerror}; set {TOKEN_VARIABLE}"
        ) from None
    return Token(read_text(path, 1024).strip(), str(path))
