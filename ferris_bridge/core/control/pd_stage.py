"""The PD controller's decisions: which targets it takes, and how it answers a joint state."""

import math
from collections.abc import Callable

import numpy as np

from ferris_bridge.core.arrays import Array
from ferris_bridge.core.control.handshake import StageReport
from ferris_bridge.core.control.watchdog import WatchdogStage
from ferris_bridge.core.faults import Code, Fault
from ferris_bridge.core.pd import pd_torque
from ferris_bridge.core.robot import Robot


class PdStage(WatchdogStage):
    """Computes a torque for each joint state, while the shield's targets keep coming."""

    def __init__(self, robot: Robot, name: str, report: Callable[[StageReport], None]) -> None:
        super().__init__(robot, name, "joint_targets", report)
        self._targets, self._limit = np.zeros(len(robot.joints)), robot.limits.torque

    def on_targets(self, now: float, targets: Array | None) -> bool:
        """Of a message that `on_permit` believes. None asks for damping.

        Returns whether these are new targets to follow.
        """
        self.heard_at = now
        if targets is None:
            self._set_driving(now, False)
            return False
        if not np.isfinite(targets).all():
            self.trip(now, Fault(Code.MESSAGE_NOT_FINITE, topic=self.source))
            return False
        self._targets[:] = targets
        return True

    def torque(self, now: float, position: Array, velocity: Array) -> Array | None:
        """The answer to a joint state; None asks for damping."""
        if not self.permits(now):
            return None
        if not math.isfinite(position.dot(velocity)):
            joint = self.robot.joints[np.isfinite(position * velocity).argmin()]
            self.trip(now, Fault(Code.JOINT_NOT_FINITE, joint))
        elif gains := self.gains:
            return pd_torque(self._targets, position, velocity, gains.kp, gains.kd, self._limit)
        return None

    def on_unusable_state(self, now: float) -> None:
        """It names the robot's joints, but lacks some of them, or their velocities."""
        self._foreign_state_at = now
