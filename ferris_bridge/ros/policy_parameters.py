"""The policies that a node is started with."""

from ferris_bridge.core import schema
from ferris_bridge.core.config.policies import parse_named
from ferris_bridge.core.policy import PolicySource
from ferris_bridge.importers import open_policies, policy_paths
from ferris_bridge.ros.node_base import NodeBase


class PolicyParameters:
    """Reads the node's parameters `policy` and `policies`."""

    def __init__(self, owner: NodeBase) -> None:
        self._robot, self._default = owner.robot, owner.parameter("policy")
        with schema.in_file("parameter policies"):
            self._added = parse_named([owner.parameter("policies")])
        self.paths = policy_paths(self._robot, self._default, self._added)
        """By name. An empty one is the robot's own."""

    def open(self) -> dict[str, PolicySource]:
        return open_policies(self._robot, self._default, self._added)
