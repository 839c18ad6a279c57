"""The operators' topics."""

from ferris_bridge.core.contract import Commands
from ferris_bridge.core.operators import Operators
from ferris_bridge.core.safety import Safety
from ferris_bridge.nodes import topics
from ferris_bridge.nodes.transport import Transport


class OperatorFeed(Operators):
    def __init__(self, transport: Transport, safety: Safety, ranges: Commands) -> None:
        super().__init__(safety, ranges)
        self._twists = transport.inbox(topics.CMD_VEL)
        self._stamped_twists = transport.inbox(topics.CMD_VEL_STAMPED)
        self._teleop = transport.inbox(topics.TELEOP)
        self._joys = transport.inbox(topics.JOY)

    def poll(self, now: float) -> list[str]:
        """Returns the services that the gamepad has asked for."""
        stamped = self._stamped_twists.take()
        for source, twist in (
            ("cmd_vel", self._twists.take()),
            ("cmd_vel", stamped and stamped.twist),
            ("teleop", self._teleop.take()),
        ):
            if twist is not None:
                self.arbiter.offer(source, now, twist.linear.x, twist.linear.y, twist.angular.z)
        asked = [self.gamepad(now, joy.axes, joy.buttons) for joy in self._joys.drain()]
        return [service for service in asked if service]
