"""What the driver `unitree_hg` and its emulator have to agree on."""

from typing import TYPE_CHECKING

from ferris_bridge.core import Robot
from ferris_bridge.hardware.driver import Section
from ferris_bridge.hardware.go2.dialect import Go2Dialect
from ferris_bridge.hardware.unitree_hg.frames import LowCmd
from ferris_bridge.hardware.unitree_hg.monitor import HgMonitor
from ferris_bridge.hardware.unitree_hg.settings import HgSettings

if TYPE_CHECKING:
    from ferris_bridge.hardware.go2.link import Messages


class HgDialect(Go2Dialect):
    settings, monitor = HgSettings, HgMonitor

    def messages(self) -> "Messages":
        from ferris_bridge.hardware.unitree_hg.idl import MESSAGES

        return MESSAGES

    def command_frame(self, robot: Robot, section: Section) -> LowCmd:
        settings = HgSettings.parse(section)
        return LowCmd(settings.slots(robot), settings.mode_machine)
