"""The nodes' ROS parameters: what there are, and what a params file sets."""

import logging
import re
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any, NamedTuple

from ferris_bridge.core import schema
from ferris_bridge.core.config.safety import Safety
from ferris_bridge.core.config.yaml_files import read_yaml
from ferris_bridge.core.errors import InputError, suggest
from ferris_bridge.core.robot import Robot

SAFETY = "safety."
"""Before any key of the robot file's `safety`, which it then replaces."""
ROS_OWN = {"start_type_description_service"}
_ROS_SECTION = "ros__parameters"


class Parameter(NamedTuple):
    default: str | float | bool
    description: str
    nodes: tuple[str, ...] = ()
    """Empty for all."""


_SIMULATORS, _BACKENDS = ("sim", "emulator"), ("sim", "hardware")
_ADAPTING = "policy", "shield", "performance_monitor"
_WITH_POLICY = *_ADAPTING, "recorder", "adapter", "dashboard"
_FRAMED = "policy", "elevation_map", *_BACKENDS, "emulator"
_WITH_WORLD = *_SIMULATORS, "dashboard"
_WITH_CAMERAS = *_SIMULATORS, "recorder", "delay_monitor", "dashboard"
PARAMETERS = {
    "robot": Parameter("ferris", "A shipped robot or a robot file"),
    "use_sim_time": Parameter(False, "Follow /clock"),
    "lockstep": Parameter("", "The nodes for which the simulator waits, with commas between"),
    "real_time_factor": Parameter(0.0, "The most that lockstep runs at; 0 is no limit", ("sim",)),
    "world": Parameter("", "A shipped world or a world file", _WITH_WORLD),
    "seed": Parameter(0, "For the simulator's noise and ranges", _WITH_WORLD),
    "policy": Parameter("", "A policy folder or an export; empty for the robot's", _WITH_POLICY),
    "policies": Parameter("", "NAME=PATH,… for further policies", _WITH_POLICY),
    "adapt": Parameter(False, "Whether an adapter runs", _ADAPTING),
    "require_shield": Parameter(True, "False lets your own controller drive it", ("sim",)),
    "await_recorder": Parameter(False, "Stand up only once a bag is written", ("shield",)),
    "delay_compensation": Parameter(True, "Show policies the end of the delay", ("forecast",)),
    "external_joints": Parameter(
        "", "Those of the policies' contracts, with spaces between", ("forecast", "hardware")
    ),
    "kp_scale": Parameter(1.0, "A factor on the selected policy's `kp`", ("shield",)),
    "kd_scale": Parameter(1.0, "A factor on the selected policy's `kd`", ("shield",)),
    "action_scale": Parameter(1.0, "A factor on its `action.scale`", ("shield",)),
    "hardware": Parameter(
        "", "The robot file's `hardware`, as JSON", ("hardware", "emulator", "elevation_map")
    ),
    "cameras": Parameter("", "Those that the graph uses, with commas between", _WITH_CAMERAS),
    "camera_policy": Parameter("", "Its folder, or a shipped one", ("camera_policy",)),
    "map_size_m": Parameter(3.2, "The side of the elevation map", ("elevation_map",)),
    "interface": Parameter("", "The network interface that the robot is wired to", ("hardware",)),
    "attended": Parameter(False, "Tell the graph when the robot hangs", ("emulator",)),
    "fault": Parameter("", "A fault to bring about", ("emulator",)),
    "fault_at_ms": Parameter(0, "When, from the start of walking", ("emulator",)),
    "record": Parameter("auto", "A new folder for the bag, or auto", ("recorder",)),
    "record_topics": Parameter("", "Further topics to record, with commas between", ("recorder",)),
    "record_mb_per_s": Parameter(
        2.0,
        "The most that a bag takes of a camera or a further topic; 0 is no limit",
        ("recorder",),
    ),
    "note": Parameter("", "Stored with the bag, for `ferris runs`", ("recorder",)),
    "require_recording": Parameter(False, "Not ready while nothing can be written", ("recorder",)),
    "ask_operator": Parameter(True, "An adaptation waits for take_over", ("adapter",)),
    "address": Parameter("", "HOST:PORT to serve on, in place of loopback", ("dashboard",)),
    "require_token": Parameter(True, "Ask for the token on loopback too", ("dashboard",)),
    "frame_prefix": Parameter("", "Before each frame's name; transforms then go to /tf", _FRAMED),
    "base_frame": Parameter("", "A name for the trunk's frame; empty for the model's", _FRAMED),
    "odom_frame": Parameter("odom", "The frame in which the pose is estimated", _FRAMED),
    "imu_frame": Parameter("imu_link", "The frame of imu/data", _FRAMED),
    "publish_odom_tf": Parameter(True, "Publish the transform from odom_frame", ("policy",)),
    "imu_orientation_stddev": Parameter(0.01, "In rad; 0 is unknown", _BACKENDS),
    "imu_angular_velocity_stddev": Parameter(0.02, "In rad/s; 0 is unknown", _BACKENDS),
    "imu_linear_acceleration_stddev": Parameter(0.2, "In m/s²; 0 is unknown", _BACKENDS),
}
_KINDS = {str: "text", bool: "true or false", int: "a whole number", float: "a number"}


def is_read_by(name: str, node: str) -> bool:
    if name.startswith(SAFETY):
        return True
    return name in PARAMETERS and node in (PARAMETERS[name].nodes or (node,))


def checked(name: str, value: Any) -> Any:
    """Of a name in `PARAMETERS`. A whole number will do for a real one."""
    kind = type(PARAMETERS[name].default)
    with schema.in_file(f"parameter {name}"):
        if type(value) is not kind and (type(value), kind) != (int, float):
            raise InputError(f"expected {_KINDS[kind]}, found {value!r:.40}")
        return schema.non_negative(value) if kind is float else value


def unknown(names: Iterable[str], known: Iterable[str] = PARAMETERS) -> list[str]:
    """A warning for each name that has no effect."""
    valid = [*known, *flatten(Safety().model_dump(), SAFETY)]
    return [
        f"parameter {name} is unknown here and has no effect; {suggest(name, valid)}"
        for name in names
        if name not in valid and name not in ROS_OWN and not name.startswith(SAFETY)
    ]


def with_safety(robot: Robot, values: Mapping[str, Any]) -> Robot:
    """With those of the parameters that begin with `SAFETY`."""
    data, changed = robot.safety.model_dump(exclude_unset=True), False
    for name in filter(lambda name: name.startswith(SAFETY), values):
        *groups, key = name.removeprefix(SAFETY).split(".")
        section, changed = data, True
        for group in groups:
            if not isinstance(section.get(group), dict):
                section[group] = {}
            section = section[group]
        section[key] = values[name]
    with schema.in_file("parameter"), schema.under("safety"):
        return replace(robot, safety=Safety.parse(data)) if changed else robot


def flatten(data: Mapping[str, Any], prefix: str = "") -> dict[str, Any]:
    """ROS joins nested names with dots."""
    flat: dict[str, Any] = {}
    for key, value in data.items():
        name = f"{prefix}{key}"
        flat |= flatten(value, f"{name}.") if isinstance(value, Mapping) else {name: value}
    return flat


def read_params_file(path: Path, namespace: str, nodes: Iterable[str]) -> dict[str, Any]:
    """What it sets for any of these nodes. They all get the same, so that they agree."""
    names = {node: f"{namespace}/{node}".lstrip("/") for node in nodes}
    data, found = read_yaml(path), dict[str, Any]()
    with schema.in_file(path):
        if not (sections := list(_sections(data, ""))):
            raise InputError("is empty")
        ours = [
            (key, values)
            for key, values in sections
            if any(_matches(key, n) for n in names.values())
        ]
        for key, _ in sections:
            if (node := key.rpartition("/")[2]) in names and key == node != names[node]:
                raise InputError(f"{key}: the node is /{names[node]}; write that, or /**/{node}")
        for key, values in sections:
            limits = any(name.startswith(SAFETY) for name in values)
            if limits and not any(_matches(key.rpartition("/")[2], node) for node in names):
                raise InputError(
                    f"{key}: has `safety`, but is no node of ours; {suggest(key, names)}"
                )
        if not ours:
            logging.getLogger(__name__).warning(f"warning: {path} sets nothing for this graph")
        owners: dict[str, str] = {}
        for key, values in ours:
            for name, value in values.items():
                if value is None:
                    raise InputError(f"{name} has no value")
                owner = owners.setdefault(name, key)
                if found.get(name, value) != value and "*" not in owner + key:
                    raise InputError(
                        f"{name} differs between {owner} and {key}; the nodes share it"
                    )
                found[name], owners[name] = value, key
    return found


def _sections(data: object, key: str) -> Iterator[tuple[str, dict[str, Any]]]:
    if not isinstance(data, Mapping):
        raise InputError(f"{key}: expected a node's name, and under it {_ROS_SECTION}")
    for name, inner in data.items():
        if name == _ROS_SECTION and key and isinstance(inner, Mapping):
            yield key, flatten(inner)
        else:
            yield from _sections(inner, f"{key}/{name}".replace("//", "/").strip("/"))


def _matches(key: str, node: str) -> bool:
    """As in ROS, `*` is one part of a name, and `**` any number."""
    parts = ({"*": "/[^/]+", "**": "(/[^/]+)*"}.get(p, f"/{re.escape(p)}") for p in key.split("/"))
    return bool(re.fullmatch("".join(parts), f"/{node}"))
