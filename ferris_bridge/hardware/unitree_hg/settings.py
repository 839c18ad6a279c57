"""The robot file's `hardware` for the driver `unitree_hg`."""

from typing import Annotated

import numpy as np
from pydantic import Field

from ferris_bridge.core import Indices, InputError, Robot
from ferris_bridge.hardware.go2.settings import Go2Settings
from ferris_bridge.hardware.unitree_hg.frames import MOTORS


class HgSettings(Go2Settings):
    mode_machine: int = Field(ge=0, le=255)
    """The variant that the robot file describes. The robot ignores commands for another."""
    empty_slots: list[Annotated[int, Field(ge=0, lt=MOTORS)]] = []
    """Those that `motor_order` skips, as for a locked waist."""

    def slots(self, robot: Robot) -> Indices:
        if self.empty_slots and robot.empty_slots:
            raise InputError("empty_slots: motor_order has its gaps already; leave this key out")
        used = [slot for slot in range(MOTORS) if slot not in self.empty_slots]
        if robot.motor_order is None or len(robot.motor_slots) > len(used):
            raise InputError(
                f"the driver {self.driver} needs the robot's `motor_order`, of {len(used)} at most"
            )
        return np.array([used[robot.motor_slots.index(joint)] for joint in robot.joints])
