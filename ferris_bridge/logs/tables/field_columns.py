"""Columns that are the fields of ROS messages, as in /joint_states/FL_hip_joint/position.

PlotJuggler writes those, and so do `rostopic echo -p` and `ferris export --only`.
"""

import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field

from ferris_bridge.logs.bags import unitree
from ferris_bridge.logs.bags.roles import assign_roles
from ferris_bridge.logs.log import BODY_SIGNALS
from ferris_bridge.logs.payloads import messages
from ferris_bridge.logs.tables.columns import MODE, Column, split_unit

JOINT_NAME = "joint name"
"""The signal of a column that says which joint has a number."""
LOW_STATE, LOW_COMMAND = unitree.LOW_STATES[0], unitree.LOW_COMMANDS[0]
_ARRAYS = "position|velocity|effort"
# What follows the topic: a field, and its element. The first pattern that fits is taken.
_PATTERNS = [
    (kind, re.compile(rf"(?:(?P<topic>.*?)/)??{ending}", re.IGNORECASE))
    for kind, ending in [
        (LOW_STATE, r"motor_?state/(?P<element>\d+)/(?P<field>\w+)"),
        (
            LOW_STATE,
            r"imu(?:_state)?/(?P<field>quaternion|gyroscope|accelerometer)/0?(?P<element>\d)",
        ),
        (LOW_COMMAND, r"motor_?cmd/(?P<element>\d+)/(?P<field>\w+)"),
        (messages.JOINT_STATE, rf"(?P<field>{_ARRAYS}|name)/(?P<element>\d+)"),
        (messages.JOINT_STATE, rf"(?P<element>[^/]+)/(?P<field>{_ARRAYS})"),
        (messages.ODOMETRY, r"twist/twist/(?P<field>linear|angular)/(?P<element>[xyz])"),
        (messages.TWIST, r"(?:twist/)?(?P<field>linear|angular)/(?P<element>[xyz])"),
        (
            messages.IMU,
            r"(?P<field>orientation|angular_velocity|linear_acceleration)/(?P<element>[wxyz])",
        ),
        (messages.NUMBERS, r"(?P<field>data)/(?P<element>\d+)"),
        (messages.STRING, r"(?P<field>data)(?P<element>)"),
        (messages.DIAGNOSTICS, r"(?P<element>shield)/(?P<field>total_delay_ms)"),
    ]
]
_PLANAR = [("linear", "x"), ("linear", "y"), ("angular", "z")]
_JOINT_SIGNALS = {
    "joint_states": {name: name for name in _ARRAYS.split("|")} | unitree.STATE_FIELDS,
    "joint_targets": {"position": "target", "data": "target"} | unitree.COMMAND_FIELDS,
    "joint_gains": unitree.GAIN_FIELDS,
    "policy/targets": {"position": "policy_target"},
    "joint_commands": {"effort": "torque_command"},
}
_IMU_SIGNALS = unitree.IMU_FIELDS | {
    "orientation": "orientation",
    "angularvelocity": "angular_velocity",
    "linearacceleration": "acceleration",
}


@dataclass
class _Topic:
    kind: str
    columns: dict[int, tuple[str, str, str]] = field(default_factory=dict)
    """The field, the element and the unit, by the column's place."""

    def is_what_it_seems(self, name: str) -> bool:
        """A pose has an orientation too, and Unitree's SportModeState an array `position`."""
        fields = {field for field, _, _ in self.columns.values()}
        if self.kind == messages.JOINT_STATE:
            named = not all(element.isdecimal() for _, element, _ in self.columns.values())
            return named or "name" in fields or "joint" in name.lower()
        if self.kind == messages.IMU:
            return not name.lower().endswith("pose")
        return self.kind != LOW_STATE or "q" in fields


def find_topics(header: Sequence[str]) -> dict[str, _Topic]:
    topics: dict[tuple[str, str], _Topic] = {}
    for index, cell in enumerate(header):
        name, unit = split_unit(cell, suffixes=False)
        if name.lower().startswith("field."):  # rostopic joins the index to the field
            name = re.sub(r"(\d+)", r".\1", name[len("field.") :])
        path = re.sub(r"[.\[/]+", "/", name).replace("]", "")
        for kind, pattern in _PATTERNS if "/" in path else ():
            if found := pattern.fullmatch(path):
                topic = topics.setdefault((found["topic"] or "", kind), _Topic(kind))
                topic.columns[index] = unitree.field_key(found["field"]), found["element"], unit
                break
    return {name: t for (name, _), t in reversed(topics.items()) if t.is_what_it_seems(name)}


def field_columns(
    header: Sequence[str], chosen: Mapping[str, str], notes: list[str]
) -> dict[int, Column]:
    """By the place in `header`. Topics get their roles as in a bag, and `chosen` overrides that."""
    topics = find_topics(header)
    roles = assign_roles({name: topic.kind for name, topic in topics.items()}, chosen, notes)
    if "cmd_vel" in roles:
        roles.pop("cmd_vel_stamped", None)
    return {i: column for role, name in roles.items() for i, column in _of(role, topics[name])}


def _of(role: str, topic: _Topic) -> Iterator[tuple[int, Column]]:
    for index, (name, element, unit) in topic.columns.items():
        signal, part = _JOINT_SIGNALS.get(role, {}).get(name), element
        if name == "name":
            signal, part = JOINT_NAME, f"{role} {element}"
        elif role == "imu/data" and (signal := _IMU_SIGNALS.get(name)):
            parts = BODY_SIGNALS[signal]
            axes = {key: p for n, p in enumerate(parts) for key in (str(n), p[-1])}
            part = axes.get(element.lower(), "")
        elif topic.kind in (messages.TWIST, messages.ODOMETRY):
            signal = "base_velocity" if role == "odom" else "command"
            part = dict(zip(_PLANAR, BODY_SIGNALS[signal], strict=True)).get(
                (name, element.lower()), ""
            )
        elif (role, name) == ("joint_gains", "data"):
            half, number = divmod(int(element), max(len(topic.columns) // 2, 1))
            signal, part = "kd" if half else "kp", str(number)
        elif role == "mode":
            signal = part = MODE
        elif role == "diagnostics":
            signal, part, unit = "delay", "delay", "ms"
        if signal and part:
            yield index, Column(signal, part, unit, topic.kind)
