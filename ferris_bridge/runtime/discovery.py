"""Keeping the ROS graph on this machine, yet in reach of the terminal that has to stop it."""

import logging
import re
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path

Environment = Mapping[str, str]
ZENOH_ROUTER_FILE = "ZENOH_ROUTER_CONFIG_URI"
RANGE = "ROS_AUTOMATIC_DISCOVERY_RANGE"
LOCALHOST_ONLY = "ROS_LOCALHOST_ONLY"
PROFILE_VARIABLES = "FASTDDS_DEFAULT_PROFILES_FILE", "FASTRTPS_DEFAULT_PROFILES_FILE"
TRANSPORTS = "FASTDDS_BUILTIN_TRANSPORTS"
FAST_DDS_CHOICES = *PROFILE_VARIABLES, TRANSPORTS, "ROS_DISCOVERY_SERVER"
"""With any of these, the user's settings stand in the place of our profile."""
_OPEN = "FERRIS_OPEN_GRAPH"
_CYCLONE = "CYCLONEDDS_URI"
_ADDED = "FERRIS_DISCOVERY_ADDED"  # names what we have set, and other terminals need too
# On loopback Cyclone 0.10 admits ten processes. From Jazzy on, its rmw raises that to this.
_MORE_PROCESSES = "<Discovery><MaxAutoParticipantIndex>32</MaxAutoParticipantIndex></Discovery>"
# From Jazzy on, LOCALHOST leaves Cyclone on the network, where any static peer gets an answer.
_ON_LOOPBACK = '<General><Interfaces><NetworkInterface address="127.0.0.1"/></Interfaces></General>'
_INTERFACE = re.compile(r"<NetworkInterface(?:Address)?\b[^<]*", re.IGNORECASE)


def discovery_environment(current: Environment) -> dict[str, str]:
    """The variables to add for any process of the graph; the user's own choices stand."""
    # ROS's own setup scripts export SUBNET and 0, so those values are not a user's choice there.
    sourced = "ROS_DISTRO" in current and not current.get(_OPEN)
    humble = is_humble(current)
    variable, local, default = (
        (LOCALHOST_ONLY, "1", "0") if humble else (RANGE, "LOCALHOST", "SUBNET")
    )
    added = {}
    if variable not in current or (sourced and current[variable] == default):
        added[variable] = local
    if humble and {**current, **added}[LOCALHOST_ONLY] == "1" and _uses(current, "cyclonedds"):
        given = current.get(_CYCLONE, "")
        if not _limits_processes(given):
            added[_CYCLONE] = ",".join(filter(None, [_MORE_PROCESSES, given]))
    if humble:
        return added | {_ADDED: " ".join(added)} if added else added
    graph = {**current, **added}
    given = current.get(_CYCLONE, "")
    closed = _discovers_locally(graph) and not graph.get("ROS_STATIC_PEERS")
    if closed and _uses(graph, "cyclonedds") and not _interfaces(given):
        added[_CYCLONE] = ",".join(filter(None, [_ON_LOOPBACK, given]))
        return added | {_ADDED: " ".join(added)}
    return added


def stays_local(current: Environment) -> bool:
    """Whether no other machine can join the graph that we would start."""
    graph = {**current, **discovery_environment(current)}
    return not uses_zenoh(graph) and _discovers_locally(graph) and not _opening(graph)


def _discovers_locally(graph: Environment) -> bool:
    ranged = not is_humble(graph) and graph.get(RANGE) in ("LOCALHOST", "OFF")
    return ranged or graph.get(LOCALHOST_ONLY) == "1"


def _opening(graph: Environment) -> str | None:
    """The variable that keeps the nodes from being bound to loopback, though discovery is local."""
    if is_humble(graph):  # its ROS_LOCALHOST_ONLY binds them
        return None
    if graph.get("ROS_STATIC_PEERS"):
        return "ROS_STATIC_PEERS"
    if not _uses(graph, "cyclonedds"):
        return next(filter(graph.get, FAST_DDS_CHOICES), None)
    named = _interfaces(graph.get(_CYCLONE, ""))
    on_loopback = all(re.search(r"\blo\b|127\.0\.0\.1", each) for each in named)
    return None if on_loopback else _CYCLONE


def _interfaces(uri: str) -> list[str]:
    return _INTERFACE.findall(cyclone_settings(uri))


def uses_zenoh(current: Environment) -> bool:
    """It reads neither variable, and its router listens on every interface."""
    return _uses(current, "zenoh")


def out_of_reach(current: Environment) -> str | None:
    """Why `ros2 service call /estop` may hang in a terminal that is set up like this one."""
    graph = {**current, **discovery_environment(current)}
    if uses_zenoh(graph) or not (names := graph.get(_ADDED, "").split()):
        return None
    exports = " ".join(f"{name}='{graph[name]}'" for name in names)
    return (
        f"{'on Humble' if is_humble(graph) else 'with Cyclone DDS'}, "
        "other terminals may not reach the graph, not even to stop it; "
        f"run `export {exports}` in every terminal, this one too, and then `ros2 daemon stop`"
    )


def exposed(current: Environment) -> str | None:
    """Why the graph is open although the user has not opened it."""
    graph = {**current, **discovery_environment(current)}
    if uses_zenoh(graph) and not graph.get(ZENOH_ROUTER_FILE):
        return (
            "rmw_zenoh's router listens on every interface, so any host can move the robot; "
            f"have it listen on tcp/localhost:7447 alone, in a file named by {ZENOH_ROUTER_FILE}"
        )
    if uses_zenoh(graph) or graph.get(_OPEN) or not _discovers_locally(graph):
        return None
    if variable := _opening(graph):
        return (
            f"with {variable} the graph is not bound to loopback, so other hosts can move the "
            f"robot; unset it, or on a network that you trust export {_OPEN}=1"
        )
    return None


def check_discovery(current: Environment, real_hardware: bool) -> None:
    """Refuses real hardware that others could move, or no terminal stop; otherwise warns."""
    from ferris_bridge.core import InputError  # nodes need this module before they import NumPy

    for problem in filter(None, [out_of_reach(current), exposed(current)]):
        if real_hardware and not (uses_zenoh(current) and current.get(_OPEN)):
            raise InputError(problem)
        logging.getLogger(__name__).warning(f"warning: {problem}")


def is_humble(current: Environment) -> bool:
    return current.get("ROS_DISTRO") == "humble"


def _uses(current: Environment, middleware: str) -> bool:
    return middleware in current.get("RMW_IMPLEMENTATION", "")


def cyclone_settings(uri: str) -> str:
    """The text of CYCLONEDDS_URI, which lists pieces of XML and files, with those files'."""
    texts = [uri]
    for part in uri.split(","):
        with suppress(OSError):
            texts.append(Path(part.strip().removeprefix("file://")).read_text(errors="replace"))
    return "\n".join(texts)


def _limits_processes(uri: str) -> bool:
    return "maxautoparticipantindex" in cyclone_settings(uri).lower()
