"""What a table's column holds, by its name."""

import math
import re
from dataclasses import dataclass

from ferris_bridge.core.errors import InputError
from ferris_bridge.logs.log import BODY_SIGNALS, JOINT_SIGNALS, joint_key

TIME, MODE, EULER = "time", "mode", "euler"
EULER_COLUMNS = "rpy_r", "rpy_p", "rpy_y"
ANGULAR = "target", "policy_target", "position", "velocity", "angular_velocity", EULER
_TIME_NAMES = "t", "time", "timestamp", "stamp"
_WHOLE_NAMES = {
    **dict.fromkeys(_TIME_NAMES, TIME),
    **dict.fromkeys(EULER_COLUMNS, EULER),
    **{column: signal for signal, columns in BODY_SIGNALS.items() for column in columns},
    **{name: name for name in (MODE, "kp", "kd")},
}
_PREFIXES = sorted(JOINT_SIGNALS.items(), key=lambda item: -len(item[1]))
_SECONDS = {"s": 1.0, "sec": 1.0, "seconds": 1.0, "ms": 1e-3, "us": 1e-6, "µs": 1e-6, "ns": 1e-9}
_ANGLES = {"rad": 1.0, "radians": 1.0, **dict.fromkeys(("deg", "degrees", "°"), math.pi / 180)}
_SPEEDS = {f"{unit}/s": scale for unit, scale in _ANGLES.items()} | {"rpm": math.pi / 30}
_TORQUES = {"nm": 1.0, "n·m": 1.0, "n*m": 1.0, "n.m": 1.0}
_UNITS = {
    **dict.fromkeys(ANGULAR, _ANGLES),
    **dict.fromkeys((TIME, "delay"), _SECONDS),
    **dict.fromkeys(("velocity", "angular_velocity"), _SPEEDS),
    **dict.fromkeys(("effort", "torque_command"), _TORQUES),
    **dict.fromkeys(("command", "base_velocity"), _SPEEDS | {"m/s": 1.0}),
    "acceleration": {"m/s2": 1.0, "m/s^2": 1.0, "m/s²": 1.0, "g": 9.80665},
    "kp": {"nm/rad": 1.0},
    "kd": {"nms/rad": 1.0},
}
_UNIT = re.compile(r"[\[(]([^\[\]()]*)[\])]$|_((?:rad|deg)(?:_s)?|[mun]?s|nm)$", re.IGNORECASE)


@dataclass(frozen=True)
class Column:
    signal: str
    part: str
    """A joint as it is spelt there, or else the column's own name in lower case."""
    unit: str

    @property
    def key(self) -> str:
        return joint_key(self.part)

    def scale(self, name: str, degrees: bool) -> float:
        """To SI units. `degrees` applies to angles that name no unit."""
        units = _UNITS.get(self.signal)
        if not self.unit or units is None:
            return _ANGLES["deg"] if degrees and self.signal in ANGULAR else 1.0
        if self.unit not in units:
            raise InputError(f"{name}: cannot use the unit {self.unit!r}; use {', '.join(units)}")
        return units[self.unit]


def parse_column(name: str) -> Column | None:
    """None for a column that means nothing here."""
    unit, name = "", name.strip(" '\"")
    if found := _UNIT.search(name):
        unit = (found[1] or found[2] or "").lower().replace("_", "/").replace(" ", "")
        name = name[: found.start()]
    name = re.sub(r"[\s_-]+", "_", name).strip("_")
    lower = name.lower()
    if lower in _WHOLE_NAMES:
        return Column(_WHOLE_NAMES[lower], TIME if lower in _TIME_NAMES else lower, unit)
    for signal, prefix in _PREFIXES:
        if lower.startswith(f"{prefix}_"):
            return Column(signal, name[len(prefix) + 1 :], unit)
    return None
