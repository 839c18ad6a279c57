"""What a driver and its emulator have to agree on."""

from typing import TYPE_CHECKING

from ferris_bridge.core import Robot
from ferris_bridge.hardware.driver import Section
from ferris_bridge.hardware.go2.frames import CommandFrame, LowCmd
from ferris_bridge.hardware.go2.monitor import StateMonitor
from ferris_bridge.hardware.go2.settings import Go2Settings, motor_slots

if TYPE_CHECKING:
    from ferris_bridge.hardware.go2.link import Messages


class Go2Dialect:
    settings: type[Go2Settings] = Go2Settings
    monitor: type[StateMonitor] = StateMonitor

    def messages(self) -> "Messages":
        from ferris_bridge.hardware.go2.link import MESSAGES

        return MESSAGES

    def command_frame(self, robot: Robot, section: Section) -> CommandFrame:
        return LowCmd(motor_slots(robot))
