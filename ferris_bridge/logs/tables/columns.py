"""What each column of a table means, by its name or by the user's word."""

import math
import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

from ferris_bridge.core import InputError, suggest
from ferris_bridge.logs.log import ANGULAR_SIGNALS, BODY_SIGNALS, JOINT_SIGNALS, joint_key

TIME, MODE, EULER = "time", "mode", "euler"
EULER_COLUMNS = "rpy_r", "rpy_p", "rpy_y"
ANGULAR = (*ANGULAR_SIGNALS, EULER)
OURS, MAPPED, OTHER = "ours", "mapped", "other"
_TIME_NAMES = "t", "time", "timestamp", "stamp", "%time"
_WHOLE_NAMES = {
    **dict.fromkeys(_TIME_NAMES, TIME),
    **dict.fromkeys(EULER_COLUMNS, EULER),
    **{column: signal for signal, columns in BODY_SIGNALS.items() for column in columns},
    **{name: name for name in (MODE, "kp", "kd")},
}
_RL_SAR = {
    "joint_pos": "position",
    "joint_vel": "velocity",
    "joint_pos_target": "target",
    "tau_est": "effort",
    "tau_cal": "torque_command",
}
_PREFIXES = _RL_SAR | {prefix: signal for signal, prefix in JOINT_SIGNALS.items()}
_JOINT_COLUMN = re.compile(
    rf"({'|'.join(sorted(_PREFIXES, key=len, reverse=True))})(?:_(.+)|[.\[]?(\d+)\]?)",
    re.IGNORECASE,
)
_SECONDS = {"s": 1.0, "sec": 1.0, "seconds": 1.0, "ms": 1e-3, "us": 1e-6, "µs": 1e-6, "ns": 1e-9}
_ANGLES = {"rad": 1.0, "radians": 1.0, **dict.fromkeys(("deg", "degrees", "°"), math.pi / 180)}
_SPEEDS = {f"{unit}/s": scale for unit, scale in _ANGLES.items()} | {"rpm": math.pi / 30}
_TORQUES = {"nm": 1.0, "n·m": 1.0, "n*m": 1.0, "n.m": 1.0}
_UNITS = {
    **dict.fromkeys(ANGULAR, _ANGLES),
    **dict.fromkeys((TIME, "delay"), _SECONDS),
    **dict.fromkeys(("velocity", "target_velocity", "angular_velocity"), _SPEEDS),
    **dict.fromkeys(("effort", "torque_command", "feedforward"), _TORQUES),
    **dict.fromkeys(("command", "base_velocity"), _SPEEDS | {"m/s": 1.0}),
    "acceleration": {"m/s2": 1.0, "m/s^2": 1.0, "m/s²": 1.0, "g": 9.80665},
    "kp": {"nm/rad": 1.0},
    "kd": {"nms/rad": 1.0},
}
_BRACKETED = re.compile(r"\s*[\[(](?!\d+[\])])([^\[\]()]*)[\])]$")
_SUFFIX = re.compile(r"_((?:rad|deg)(?:_s)?|[mun]?s|nm)$", re.IGNORECASE)
_PLACES = re.compile(r"#(\d{1,5})(?:-#?(\d{1,5}))?")


@dataclass(frozen=True)
class Column:
    signal: str
    part: str
    """A joint as it is spelt there, or else our name for the column."""
    unit: str = ""
    source: str = OURS
    """`OURS`, `MAPPED` or `OTHER` by the kind of name; for a message's field, its type."""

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


def split_unit(name: str, suffixes: bool = True) -> tuple[str, str]:
    """The name, and the unit that ends it: in brackets, or as in t_ms."""
    name = name.strip(" '\"")
    if found := _BRACKETED.search(name) or (_SUFFIX.search(name) if suffixes else None):
        return name[: found.start()], found[1].lower().replace("_", "/").replace(" ", "")
    return name, ""


def parse_column(name: str) -> Column | None:
    """By our names, and rl_sar's. None for a column that means nothing here."""
    name, unit = split_unit(name)
    name = re.sub(r"[\s_-]+", "_", name).strip("_")
    if (lower := name.lower()) in _WHOLE_NAMES:
        return Column(_WHOLE_NAMES[lower], TIME if lower in _TIME_NAMES else lower, unit)
    if lower == "arrival.ns":  # of `ferris export --only`
        return Column(TIME, TIME, "ns", OTHER)
    if found := _JOINT_COLUMN.fullmatch(name):
        prefix = found[1].lower()
        source = OTHER if found[3] or prefix in _RL_SAR else OURS
        return Column(_PREFIXES[prefix], found[2] or found[3], unit, source)
    return None


def by_place(pairs: Mapping[str, str]) -> bool:
    """Whether the user counts the columns, so that the table needs no header."""
    return any(_PLACES.fullmatch(theirs) for theirs in pairs.values())


def map_columns(
    header: Sequence[str], pairs: Mapping[str, str], strict: bool = False
) -> dict[int, Column]:
    """By the place in `header`. `pairs` has their name for each of ours; * stands for the joint.

    With `strict`, a pair that fits no column is an error.
    """
    names, columns = [split_unit(name, suffixes=False) for name in header], {}
    # Where several pairs fit a column, the one that spells out most of it comes last, and wins.
    for ours, theirs in sorted(pairs.items(), key=lambda p: ("*" not in p[0], len(p[1]))):
        _ours(ours, "0")
        if not theirs:
            continue
        if places := _PLACES.fullmatch(theirs):
            first, last = int(places[1]), int(places[2] or places[1])
            counted = range(first - 1, last) if 0 < first <= last <= len(header) else ()
            found = {index: str(number) for number, index in enumerate(counted)}
        elif theirs.count("*") != ours.count("*"):
            raise InputError(f"--column: {ours}={theirs} needs one * on each side, or none")
        else:
            literal = re.escape(split_unit(theirs, suffixes=False)[0])
            pattern = re.compile(literal.replace(r"\*", "(.+)"), re.IGNORECASE)
            matches = ((index, pattern.fullmatch(name)) for index, (name, _) in enumerate(names))
            found = {index: match[match.lastindex or 0] for index, match in matches if match}
        if strict and not found:
            known = suggest(theirs, filter(None, header[:40]))
            raise InputError(f"--column: there is no column {theirs}; {known}")
        for index, joint in found.items():
            column = _ours(ours, joint)
            unit = column.unit or split_unit(header[index])[1]
            columns[index] = replace(column, unit=unit, source=MAPPED)
    return columns


def left_out(pairs: Mapping[str, str]) -> set[tuple[str, str]]:
    """The signal and the joint, or *, of each pair that names no column of theirs."""
    columns = (_ours(ours, "*") for ours, theirs in pairs.items() if not theirs)
    return {(column.signal, column.key) for column in columns}


def _ours(name: str, joint: str) -> Column:
    if name.count("*") > 1 or (column := parse_column(name.replace("*", joint))) is None:
        valid = [*_WHOLE_NAMES, *(f"{prefix}_*" for prefix in JOINT_SIGNALS.values())]
        raise InputError(f"--column: {name!r} is none of our columns; {suggest(name, valid)}")
    return column
