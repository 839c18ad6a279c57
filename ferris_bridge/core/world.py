"""A world: everything physical that is uncertain, as fixed values or as ranges."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Literal

import numpy as np

from ferris_bridge.core import schema, shipped
from ferris_bridge.core.arrays import Array
from ferris_bridge.core.errors import InputError, suggest
from ferris_bridge.core.files import read_yaml

FORMAT = 1
TERRAIN_KINDS = ("flat", "rough", "steps", "slope")

Values = dict[str, Array]
"""Drawn parameters, each of shape (episodes, width). NaN means "not set here"."""


@dataclass(frozen=True)
class Parameter:
    shape: Literal["scalar", "vector", "joint", "body"]
    low: float
    high: float
    default: float | tuple[float, ...]
    """NaN where the robot's model has the nominal value."""


PARAMETERS = {
    "friction": Parameter("scalar", 0.0, 10.0, np.nan),
    "mass_scale": Parameter("body", 0.05, 20.0, 1.0),
    "payload_kg": Parameter("scalar", 0.0, 1000.0, 0.0),
    "payload_position_m": Parameter("vector", -2.0, 2.0, (0.0, 0.0, 0.08)),
    "com_offset_m": Parameter("vector", -1.0, 1.0, 0.0),
    "motor_strength": Parameter("joint", 0.0, 10.0, 1.0),
    "kp_scale": Parameter("joint", 0.0, 10.0, 1.0),
    "kd_scale": Parameter("joint", 0.0, 10.0, 1.0),
    "gear_ratio_scale": Parameter("joint", 0.1, 10.0, 1.0),
    "armature": Parameter("joint", 0.0, 100.0, np.nan),
    "joint_damping": Parameter("joint", 0.0, 1000.0, np.nan),
    "joint_friction_nm": Parameter("joint", 0.0, 1000.0, np.nan),
    "backlash_rad": Parameter("joint", 0.0, 1.0, 0.0),
    "encoder_offset_rad": Parameter("joint", -6.3, 6.3, 0.0),
    "sensor_delay_ms": Parameter("scalar", 0.0, 500.0, 0.0),
    "action_delay_ms": Parameter("scalar", 0.0, 500.0, 0.0),
    "jitter_ms": Parameter("scalar", 0.0, 500.0, 0.0),
    "packet_loss": Parameter("scalar", 0.0, 1.0, 0.0),
    "noise_scale": Parameter("scalar", 0.0, 100.0, 1.0),
}
TERRAIN_PARAMETERS = {
    "terrain.height_m": Parameter("scalar", 0.0, 0.5, 0.0),
    "terrain.angle_deg": Parameter("scalar", -45.0, 45.0, 0.0),
}
_EVENT_TIME = Parameter("scalar", 0.0, np.inf, 0.0)
_PUSH = Parameter("vector", -20.0, 20.0, 0.0)


@dataclass(frozen=True)
class Range:
    """Bounds for each element of a parameter; they are equal for a fixed value."""

    low: Array
    high: Array

    def draw(self, rng: np.random.Generator, count: int) -> Array:
        return self.low + (self.high - self.low) * rng.random((count, len(self.low)))


@dataclass(frozen=True)
class Event:
    at_s: Range
    changes: dict[str, Range]
    push_mps: Range


@dataclass(frozen=True)
class World:
    """A validated world file, resolved against one robot's joints and bodies."""

    ranges: dict[str, Range] = field(default_factory=dict)
    """Only the parameters that the file sets."""
    terrain: str = "flat"
    events: tuple[Event, ...] = ()
    actuator_net: Path | None = None
    fixed_base: bool = False

    def draw(self, nominal: Values, rng: np.random.Generator, count: int) -> Values:
        """Values for `count` episodes. Each joint, body and axis is drawn on its own."""
        values = {}
        for key, default in nominal.items():
            # Every key takes its share of random numbers, so that setting one moves no other.
            unset = np.full(default.shape[-1], np.nan)
            drawn = self.ranges.get(key, Range(unset, unset)).draw(rng, count)
            values[key] = np.where(np.isnan(drawn), default, drawn)
        return values

    def highest(self, key: str) -> float:
        """The largest value that a scalar whose default is zero ever takes, events included."""
        sources = [self.ranges, *(event.changes for event in self.events)]
        return max((float(s[key].high[0]) for s in sources if key in s), default=0.0)


@dataclass(frozen=True)
class Parts:
    """The names that a world's patterns are matched against."""

    joints: Sequence[str]
    bodies: Sequence[str]

    def width(self, parameter: Parameter) -> int:
        widths = {"scalar": 1, "vector": 3, "joint": len(self.joints), "body": len(self.bodies)}
        return widths[parameter.shape]


def load_world(name: str | Path | None, parts: Parts) -> World:
    """A shipped world by name, a user's file, or for None the nominal world."""
    if name is None:
        return World()
    path = shipped.find(name, "world")
    data = read_yaml(path)
    with schema.in_file(path):
        return parse_world(data, parts, path.parent)


def parse_world(data: Mapping[str, Any], parts: Parts, folder: Path = Path()) -> World:
    """A world from the mapping that a world file holds; `folder` anchors relative paths."""
    schema.check_format(data, FORMAT)
    others = "actuator_net", "fixed_base", "terrain", "events", "format"
    schema.check_keys(data, [*PARAMETERS, *others])
    ranges = _parameters({key: data[key] for key in PARAMETERS if key in data}, parts)
    with schema.under("terrain"):
        kind = _terrain(data.get("terrain") or {}, parts, ranges)
    listed = data.get("events") or []
    if not isinstance(listed, list):
        raise InputError("events: expected a list such as [{at_s: 5, push_mps: [0, 1, 0]}]")
    events = []
    for index, entry in enumerate(listed):
        with schema.under("events", index):
            events.append(_event(entry, parts))
    network = None
    if data.get("actuator_net") is not None:
        network = (folder / str(data["actuator_net"])).absolute()
        if not network.is_file():
            raise InputError(f"actuator_net: no such file {network}")
    fixed_base = data.get("fixed_base", False)
    if not isinstance(fixed_base, bool):
        raise InputError(f"fixed_base: expected true or false, found {fixed_base!r:.40}")
    return World(ranges, kind, tuple(events), network, fixed_base)


def _parameters(data: object, parts: Parts) -> dict[str, Range]:
    ranges = {}
    for key, value in schema.check_keys(data, list(PARAMETERS)).items():
        with schema.under(key):
            ranges[key] = parse_range(value, PARAMETERS[key], parts)
    return ranges


def _terrain(data: object, parts: Parts, ranges: dict[str, Range]) -> str:
    entries = schema.check_keys(data, ["kind", "height_m", "angle_deg"])
    kind = entries.get("kind", "flat")
    if kind not in TERRAIN_KINDS:
        raise schema.KeyedError(["kind"], f"no terrain {kind!r}; {suggest(kind, TERRAIN_KINDS)}")
    required = {"flat": None, "slope": "angle_deg"}.get(kind, "height_m")
    if required and required not in entries:
        raise schema.KeyedError([required], f"missing; kind {kind} needs it")
    for key, kinds in (("height_m", ("rough", "steps")), ("angle_deg", TERRAIN_KINDS[1:])):
        if key in entries:
            with schema.under(key):
                if kind not in kinds:
                    raise InputError(f"has no effect on {kind}; set kind to {' or '.join(kinds)}")
                name = f"terrain.{key}"
                ranges[name] = parse_range(entries[key], TERRAIN_PARAMETERS[name], parts)
    return str(kind)


def _event(data: object, parts: Parts) -> Event:
    entries = schema.check_keys(data, ["at_s", "set", "push_mps"])
    if "at_s" not in entries or len(entries) == 1:
        raise InputError("an event needs at_s, and set or push_mps")
    with schema.under("at_s"):
        at_s = parse_range(entries["at_s"], _EVENT_TIME, parts)
    with schema.under("push_mps"):
        push = parse_range(entries.get("push_mps", [0, 0, 0]), _PUSH, parts)
    with schema.under("set"):
        return Event(at_s, _parameters(entries.get("set", {}), parts), push)


def parse_range(value: object, parameter: Parameter, parts: Parts) -> Range:
    def bounds(entry: object) -> tuple[float, float]:
        if not isinstance(entry, Mapping):
            return (schema.number(entry, parameter.low, parameter.high),) * 2
        if len(schema.check_keys(entry, ["min", "max"])) != 2:
            raise InputError("a range needs both ends, as in {min: 0.5, max: 1.0}")
        low, high = (schema.number(entry[k], parameter.low, parameter.high) for k in ("min", "max"))
        if low > high:
            raise InputError(f"min {low:g} is above max {high:g}; swap them")
        return low, high

    pairs: Sequence[tuple[float, float] | None]
    if parameter.shape == "vector":
        if not isinstance(value, list | tuple) or len(value) != 3:
            raise InputError(f"expected [x, y, z], found {value!r:.40}")
        pairs = [bounds(entry) for entry in value]
    elif parameter.shape == "scalar" or (
        isinstance(value, Mapping) and {"min", "max"} & set(value)
    ):
        pairs = [bounds(value)] * parts.width(parameter)
    else:
        names = parts.joints if parameter.shape == "joint" else parts.bodies
        pairs = schema.by_name(value, names, bounds, parameter.shape)
    low, high = np.array([pair or (np.nan, np.nan) for pair in pairs]).T
    return Range(low, high)
