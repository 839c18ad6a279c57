"""What a recording's second IMU says of its first."""

from ferris_bridge.core import Legs
from ferris_bridge.core.second_imu import disagreement, tilt_apart
from ferris_bridge.logs.log import Log

_MOST_LOOKS = 2000


def imu_disagreement(log: Log, legs: Legs | None) -> str | None:
    """None also if the robot or the log has no second IMU."""
    second, first = log.signals.get("second_orientation"), log.signals.get("orientation")
    if not (legs and legs.second_imu and second and first):
        return None
    times = second.time[:: len(second.time) // _MOST_LOOKS + 1]
    readings = log.need("position").at(times), first.at(times), second.at(times)
    return disagreement(tilt_apart(legs, *readings))
