"""Checks for a second publisher on a topic that moves the robot, or tells how it moves."""

from typing import NamedTuple, Protocol

from ferris_bridge.core.faults import Code, Fault
from ferris_bridge.core.shield.trips import Alarm, Response

GUARDED_TOPICS = {
    "joint_commands": Response.DAMP,
    "joint_targets": Response.DAMP,
    "joint_gains": Response.DAMP,
    "policy/targets": Response.CATCH,
    "joint_states": Response.WARN,
    "imu/data": Response.WARN,
    "mode": Response.WARN,
}
_LISTED_S = 25.0  # Fast DDS lists a killed process's publishers for 20 s
_PERIOD_S = 0.1


class Publisher(NamedTuple):
    gid: bytes
    node: str


class Discovery(Protocol):
    """What the middleware knows of the graph. Counting is cheaper than listing."""

    def count_publishers(self, topic: str) -> int: ...

    def publishers(self, topic: str) -> list[Publisher]: ...


class DuplicatePublisherCheck:
    """Raises an alarm for each guarded topic with two publishers."""

    def __init__(self, discovery: Discovery) -> None:
        self._discovery = discovery
        self._silent: dict[str, tuple[float, list[Publisher]]] = {}
        self._alive: dict[str, bool] = {}
        self._alarms: list[Alarm] = []
        self._due = 0.0

    def follow(self, now: float, topic: str, alive: bool) -> None:
        """The publishers of a topic that falls silent may be dead, so the next is no duplicate."""
        if not alive and self._alive.get(topic):
            self._silent[topic] = now + _LISTED_S, self._discovery.publishers(topic)
        self._alive[topic] = alive

    def alarms(self, now: float) -> list[Alarm]:
        if now >= self._due:
            self._due = now + _PERIOD_S
            self._alarms = [alarm for t in GUARDED_TOPICS if (alarm := self._check(now, t))]
        return self._alarms

    def _check(self, now: float, topic: str) -> Alarm | None:
        if self._discovery.count_publishers(topic) < 2:
            return None
        until, silent = self._silent.get(topic, (now, []))
        excused = [publisher.gid for publisher in silent if now < until]
        nodes = sorted(p.node for p in self._discovery.publishers(topic) if p.gid not in excused)
        if len(nodes) < 2:
            return None
        fault = Fault(Code.DUPLICATE_PUBLISHER, "", len(nodes), 1, topic, ", ".join(nodes))
        return Alarm(GUARDED_TOPICS[topic], fault)
