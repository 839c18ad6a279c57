"""The robot file's `hardware` for the driver `unitree_hg`."""

from typing import Annotated

from pydantic import Field

from ferris_bridge.core.config.unitree import Byte
from ferris_bridge.hardware.go2.settings import Go2Settings
from ferris_bridge.hardware.unitree_hg.frames import MOTORS


class HgSettings(Go2Settings):
    mode_machine: Byte | None = None
    """The variant, which a G1 requires. The file's joints must be that variant's, and the robot
    ignores commands for another. Only for `unitree_hg`."""
    empty_slots: list[Annotated[int, Field(ge=0, lt=MOTORS)]] = []
    """The slots that a `motor_order` without `null`s skips. It is checked, and locks no joint. Only
    for `unitree_hg`."""
