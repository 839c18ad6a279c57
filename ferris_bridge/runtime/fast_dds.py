"""Keeping a node off Fast DDS's shared memory, whose locks tie its timing to other processes.

A subscriber that is paused or killed while it holds one blocks the publisher for a second.
"""

import os
import sys
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext
from pathlib import Path

from ferris_bridge.core import InputError
from ferris_bridge.runtime.discovery import RANGE, Environment, is_humble

PROFILE_VARIABLES = "FASTDDS_DEFAULT_PROFILES_FILE", "FASTRTPS_DEFAULT_PROFILES_FILE"
_TRANSPORTS = "FASTDDS_BUILTIN_TRANSPORTS"
_OWN_CHOICES = *PROFILE_VARIABLES, _TRANSPORTS, "SKIP_DEFAULT_XML_FILE", "ROS_DISCOVERY_SERVER"
_PROFILE = Path(__file__).with_name("localhost.xml")


def udp_environment(current: Environment, version: int | None) -> dict[str, str]:
    """The variables that leave discovery as it is and use UDP alone; the user's choices stand.

    `version` is Fast DDS's major one, and None with another middleware.
    """
    if version is None or any(map(current.get, _OWN_CHOICES)):
        return {}
    udp = {_TRANSPORTS: "UDPv4"}  # without effect on a graph that stays on this machine
    if is_humble(current):
        return udp
    if current.get(RANGE) != "LOCALHOST" or current.get("ROS_STATIC_PEERS"):
        return udp | {PROFILE_VARIABLES[version < 3]: str(_PROFILE.with_name("services.xml"))}
    # With LOCALHOST the rmw adds shared memory whatever a profile says, so a profile replaces it.
    return {RANGE: "SYSTEM_DEFAULT", PROFILE_VARIABLES[version < 3]: str(_PROFILE)}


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
            f"export {_TRANSPORTS}=DEFAULT to do without it"
        )


def announcing_often(middleware: str) -> AbstractContextManager[None]:
    """Create a client's node in it, so that nodes which start after it find it at once.

    It does nothing if the process has made a node before, or the user has a profile.
    """
    version = _version(middleware)
    if version is None or any(map(os.environ.get, _OWN_CHOICES)):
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
