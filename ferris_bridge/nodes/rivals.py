"""A second publisher on a topic that moves the robot."""

from rclpy.node import Node

from ferris_bridge.core.trips import Concern, Response
from ferris_bridge.nodes import topics

_GUARDED = {
    topics.JOINT_COMMANDS.name: Response.DAMP,
    topics.JOINT_TARGETS.name: Response.DAMP,
    topics.JOINT_GAINS.name: Response.DAMP,
    topics.POLICY_TARGETS.name: Response.SIT_UNAIDED,
}
_LISTED_S = 25.0  # Fast DDS lists a killed process's publishers for 20 s


class Rivals:
    def __init__(self, node: Node) -> None:
        self._node = node
        self._names = {topic: node.resolve_topic_name(topic) for topic in _GUARDED}
        self._silent: dict[str, tuple[float, list[bytes]]] = {}

    def fell_silent(self, topic: str, now: float) -> None:
        """Its present publishers may be dead, so one that replaces them is no rival."""
        listed = self._node.get_publishers_info_by_topic(self._names[topic])
        self._silent[topic] = now + _LISTED_S, [bytes(p.endpoint_gid) for p in listed]

    def concerns(self, now: float) -> list[Concern]:
        found = []
        for topic, name in self._names.items():
            if self._node.count_publishers(name) < 2:
                continue
            until, silent = self._silent.get(topic, (now, []))
            nodes = sorted(
                publisher.node_name
                for publisher in self._node.get_publishers_info_by_topic(name)
                if now >= until or bytes(publisher.endpoint_gid) not in silent
            )
            if len(nodes) > 1:
                reason = f"{topic} has {len(nodes)} publishers, limit 1: {', '.join(nodes)}"
                found.append(Concern(_GUARDED[topic], reason))
        return found
