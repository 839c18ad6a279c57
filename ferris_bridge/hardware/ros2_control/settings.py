"""The robot file's `hardware` for a robot under ros2_control."""

from pydantic import Field

from ferris_bridge.core import InputError, Robot, schema
from ferris_bridge.hardware.driver import Section
from ferris_bridge.hardware.imu import TOPIC_NAME, ImuSettings

NO_TIMEOUT = (
    "a forward controller repeats its last torque for ever, which also feeds the hardware's "
    "watchdog; use a controller with a time-out, and give that as hardware.command_timeout_ms"
)


class Ros2ControlSettings(schema.Section):
    driver: str
    """`ros2_control`."""
    commands: str = Field(pattern=TOPIC_NAME)
    """The effort controller's topic."""
    joints: list[str]
    """All of them, in the controller's order."""
    states: str = Field(pattern=TOPIC_NAME)
    """The topic of `joint_state_broadcaster`."""
    rate_hz: schema.Positive
    """The controller manager's."""
    imu: ImuSettings
    """From `imu_sensor_broadcaster`."""
    watchdog_ms: schema.Positive | None = None
    """The hardware's own. It is no protection, since a forward controller feeds it for ever."""
    command_timeout_ms: schema.Positive | None = None
    """After which the controller sets its efforts to zero, if no message has come."""
    manager: str | None = Field(default=None, pattern=TOPIC_NAME)
    """The controller manager's node; by default `controller_manager`, beside the controller."""
    drive_delay_ms: schema.NonNegative = 0.0
    """Between the controller manager and the motors, there and back, which no stamp shows."""


def parse_settings(robot: Robot, section: Section) -> Ros2ControlSettings:
    settings = Ros2ControlSettings.parse(section)
    with schema.under("joints"):
        robot.indices(settings.joints)
        if sorted(settings.joints) != sorted(robot.joints):
            raise InputError("must list each of the robot's joints once, in the controller's order")
    # A file with `watchdog_ms` alone stays valid, and the driver declines to drive a robot by it.
    if settings.command_timeout_ms is None and settings.watchdog_ms is None:
        raise schema.KeyedError(["command_timeout_ms"], f"missing: {NO_TIMEOUT}")
    return settings
