"""An operator's velocity command, on `teleop/cmd_vel`."""

import math
from collections.abc import Sequence

from geometry_msgs.msg import Twist, Vector3

from ferris_bridge.nodes import topics
from ferris_bridge.nodes.transport import Transport

_ZEROS_S = 0.3  # repeated, since the topic is read best effort


class TeleopPublisher:
    """Says zero when the operator lets go, and then nothing, so that `cmd_vel` counts again."""

    def __init__(self, transport: Transport) -> None:
        self._publish = transport.publisher(topics.TELEOP)
        self._released_at = -math.inf

    def send(self, now: float, command: Sequence[float] | None) -> None:
        self._released_at = math.inf if command else min(self._released_at, now)
        if now - self._released_at <= _ZEROS_S:
            vx, vy, wz = map(float, command or (0, 0, 0))
            self._publish(Twist(linear=Vector3(x=vx, y=vy), angular=Vector3(z=wz)))
