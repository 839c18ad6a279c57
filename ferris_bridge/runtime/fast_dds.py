"""Keeping a process of Fast DDS on loopback, and off shared memory.

The locks of shared memory tie a node's timing to other processes: a subscriber that is paused or
killed while it holds one blocks the publisher for a second.
"""

import os
import sys
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext
from pathlib import Path

from ferris_bridge.core import InputError
from ferris_bridge.runtime.discovery import (
    FAST_DDS_CHOICES,
    LOCALHOST_ONLY,
    PROFILE_VARIABLES,
    RANGE,
    TRANSPORTS,
    Environment,
    is_humble,
    stays_local,
)

_PROFILE = Path(__file__).with_name("localhost.xml")
_NO_PROFILE_FROM_WORKING_FOLDER = {"SKIP_DEFAULT_XML_FILE": "1"}


def udp_environment(current: Environment, version: int | None) -> dict[str, str]:
    """The variables that leave discovery as it is and use UDP alone; the user's choices stand.

    `version` is Fast DDS's major one, and None with another middleware.
    """
    if version is None or any(map(current.get, FAST_DDS_CHOICES)):
        return {}
    udp = {TRANSPORTS: "UDPv4"}  # without effect on a graph that stays on this machine
    if is_humble(current):
        return udp | _NO_PROFILE_FROM_WORKING_FOLDER if stays_local(current) else udp
    profile = PROFILE_VARIABLES[version < 3]
    if current.get(RANGE) == "OFF" or not stays_local(current):
        return udp | {profile: str(_PROFILE.with_name("services.xml"))}
    # With LOCALHOST the rmw adds its transports whatever a profile says, so a profile replaces it.
    replaced = {LOCALHOST_ONLY: ""} if LOCALHOST_ONLY in current else {}
    ours = {RANGE: "SYSTEM_DEFAULT", profile: str(_PROFILE)}
    return replaced | ours | _NO_PROFILE_FROM_WORKING_FOLDER


def loopback_environment(middleware: str) -> dict[str, str]:
    """The variables that keep a process on loopback, unless the graph has been opened."""
    changes = udp_environment(os.environ, _version(middleware))
    return changes if RANGE in changes else {}


@contextmanager
def without_shared_memory(middleware: str) -> Iterator[None]:
    """Call `rclpy.init` and create the process's first node in it.

    Fast DDS reads its profiles once, so this is only for a process that is ours from the start.
    """
    with _environment(changes := udp_environment(os.environ, _version(middleware))):
        yield
    if RANGE in changes and uses_shared_memory():
        raise InputError(
            f"Fast DDS has ignored {_PROFILE}, which keeps the graph on this machine; "
            f"export {TRANSPORTS}=DEFAULT to do without it"
        )


def client_settings(middleware: str, own_process: bool) -> AbstractContextManager[None]:
    """Create a client's node in it, so that nodes which start after it find it at once.

    In our `own_process`, where no other program has made a node, it stays on loopback as the nodes
    do. It does nothing if the user has a profile.
    """
    if own_process and loopback_environment(middleware):
        return without_shared_memory(middleware)
    version = _version(middleware)
    if version is None or any(map(os.environ.get, FAST_DDS_CHOICES)):
        return nullcontext()
    return _environment({PROFILE_VARIABLES[version < 3]: str(_PROFILE.with_name("client.xml"))})


def _version(middleware: str) -> int | None:
    if "fastrtps" not in middleware or sys.platform != "linux":
        return None
    return 3 if b"/libfastdds." in _mapped_files() else 2


@contextmanager
def _environment(changes: Environment) -> Iterator[None]:
    before = dict(os.environ)
    os.environ.update(changes)
    try:
        yield
    finally:
        for name in changes:
            del os.environ[name]
        os.environ.update(before)


def uses_shared_memory(pid: int | str = "self") -> bool:
    return b"/dev/shm/fast" in _mapped_files(pid)


def _mapped_files(pid: int | str = "self") -> bytes:
    return Path(f"/proc/{pid}/maps").read_bytes()
