"""Golden samples: readings, with what the policy made of them when it was known to be right."""

import json
import re
from collections.abc import Mapping
from dataclasses import fields
from pathlib import Path
from typing import Any

import numpy as np

from ferris_bridge.check.patterns import show_patterns
from ferris_bridge.core import Array, InputError, Robot, Sensors, World, schema
from ferris_bridge.core.config.files import read_text, write_atomically
from ferris_bridge.core.config.yaml_files import MAX_YAML_BYTES
from ferris_bridge.core.policy import Policy, PolicyIO, PolicySource
from ferris_bridge.core.policy.contract import CONTRACT_FILE, read_contract, write_contract
from ferris_bridge.core.schema import Section
from ferris_bridge.importers import open_policy
from ferris_bridge.sim.loop import ClosedLoop
from ferris_bridge.sim.model import RobotModel
from ferris_bridge.sim.simulator import Simulator

FORMAT = 1
SAMPLES_FILE = "samples.json"
MAX_SAMPLES_BYTES = 16 << 20
TOLERANCE = 1e-4
_COMMANDS = np.array([[0.4, 0.2, -0.3], [0.0, 0.0, 0.0]])
_LEAD_IN_S, _MOST_STEPS = 0.3, 60
_WIDTHS = {"orientation": 4, "angular_velocity": 3, "acceleration": 3, "linear_velocity": 3}
_PER_JOINT = ("position", "velocity", "effort")
Rows = list[list[float]]


class _Step(Section):
    """Each array has a row per sample; the samples all start from a hand-over."""

    sensors: dict[str, Rows]
    command: Rows
    inputs: dict[str, Rows]
    output: Rows
    targets: Rows


class Samples(Section):
    """The content of `samples.json`."""

    format: int = FORMAT
    joints: list[str]
    """The order of `sensors` and `targets`."""
    rate_hz: float
    kp: list[float]
    kd: list[float]
    steps: list[_Step]
    encoder: Rows | None = None
    """Its output at the first step. The policy itself is shown a pattern in its place."""


def record_samples(folder: Path, model: RobotModel) -> Path:
    """Walks the policy in `folder` for a moment and writes its golden samples there, anew."""
    robot, count = model.robot, len(_COMMANDS)
    source = open_policy(folder, robot)
    loop = ClosedLoop(Simulator(model, World(), count, threads=1), source, cameras=False)
    loop.command = _COMMANDS
    loop.start_walking()
    loop.run(_LEAD_IN_S)
    policy = _with_patterns(source, robot, count)
    steps: list[dict[str, Any]] = []
    oldest = max(age for part in policy.io.observations.values() for _, age, _ in part.labels)
    for _ in range(min(oldest + 4, _MOST_STEPS)):
        loop.run(policy.io.period_s)
        live = loop.policy.sensors or loop.simulator.sensors
        readings = {f.name: getattr(live, f.name) for f in fields(Sensors)}
        readings = {
            key: np.round(np.zeros((count, 3)) if value is None else value.astype(float), 4)
            for key, value in readings.items()
            if key in (*_WIDTHS, *_PER_JOINT)
        }
        targets = policy.step(Sensors(**readings), _COMMANDS)
        if not np.isfinite(targets).all():
            raise InputError(f"{source.network}: gives actions that are not finite; export again")
        steps.append(
            {
                "sensors": readings,
                "command": _COMMANDS,
                "inputs": {name: policy.inputs[name] for name in source.contract.inputs},
                "output": policy.outputs[source.contract.action.output],
                "targets": targets,
            }
        )
    gains, rate_hz = policy.io.gains, source.contract.rate_hz
    data = {"format": FORMAT, "joints": robot.joints, "rate_hz": rate_hz}
    data |= {"kp": gains.kp, "kd": gains.kd, "steps": steps}
    if source.encoder:
        data["encoder"] = _encoded(source, robot, Sensors(**steps[0]["sensors"]), _COMMANDS)
    text = json.dumps(data, default=lambda x: x.astype(float).round(6).tolist(), separators=",:")  # type: ignore[arg-type]
    write_atomically(folder / SAMPLES_FILE, text.encode() + b"\n")
    return folder / SAMPLES_FILE


def _with_patterns(source: PolicySource, robot: Robot, count: int) -> Policy:
    policy = Policy(source, robot, count)
    policy.encoder = None
    show_patterns(policy.io.views)
    return policy


def _encoded(source: PolicySource, robot: Robot, sensors: Sensors, command: Array) -> Array:
    policy = Policy(source, robot, len(command))
    assert policy.encoder
    assert source.contract.encoder
    show_patterns(policy.encoder.views)
    policy.step(sensors, command)
    return policy.encoder.network.run(policy.encoder.inputs)[source.contract.encoder.output]


def read_samples(path: Path, robot: Robot) -> Samples:
    text = read_text(path, MAX_SAMPLES_BYTES)
    remedy = "remove the file, and `ferris check --write` records it again"
    with schema.in_file(path):
        try:
            data = json.loads(text)
        except (ValueError, RecursionError):
            raise InputError(f"not whole JSON; {remedy}") from None
        schema.check_format(schema.check_keys(data, list(Samples.model_fields)), FORMAT)
        samples = Samples.parse(data)
        if sorted(samples.joints) != sorted(robot.joints):
            raise InputError(f"joints: these are not the joints of {robot.name}; {remedy}")
        joints = len(robot.joints)
        widths = _WIDTHS | dict.fromkeys((*_PER_JOINT, "targets"), joints) | {"command": 3}
        if not samples.steps or {len(samples.kp), len(samples.kd)} != {joints}:
            raise InputError(f"steps, kp or kd: values are missing; {remedy}")
        count = len(samples.steps[0].command)
        for index, step in enumerate(samples.steps):
            arrays = step.sensors | {"command": step.command, "targets": step.targets}
            whole = all(
                len(rows) == count and len(set(map(len, rows))) == 1
                for rows in [*arrays.values(), *step.inputs.values(), step.output]
            )
            if not whole or {key: len(rows[0]) for key, rows in arrays.items()} != widths:
                raise InputError(f"steps.{index}: an array has the wrong size; {remedy}")
    return samples


def contract_difference(samples: Samples, io: PolicyIO, robot: Robot) -> str | None:
    """The first thing that a fresh `io` does otherwise than the samples, without the network."""
    order = [samples.joints.index(name) for name in robot.joints]
    show_patterns(io.views)
    for index, step in enumerate(samples.steps):
        made = io.observe(_sensors(step, order), np.array(step.command))
        for name, values in made.items():
            if np.array(step.inputs.get(name, [])).shape != values.shape:
                return f"inputs.{name}: the samples have no input of this name and size"
            if found := _mismatch(values, step.inputs[name]):
                term, age, element = io.observations[name].labels[found[0]]
                frame = f" from {age} steps before" if age else ""
                return f"inputs.{name}: at step {index}, {term}[{element}]{frame} {found[1]}"
        if np.shape(step.output) != io.last_action.shape:
            return f"joints: the samples have {len(step.output[0])} actions"
        targets = io.targets(np.array(step.output))
        if found := _mismatch(targets, np.array(step.targets)[:, order]):
            return f"action: at step {index}, the target of {robot.joints[found[0]]} {found[1]}"
    for key in ("kp", "kd"):
        if found := _mismatch(getattr(io.gains, key)[None], np.array(getattr(samples, key))[order]):
            return f"{key}: {robot.joints[found[0]]} {found[1]}"
    if found := _mismatch(np.array([[1 / io.period_s]]), samples.rate_hz):
        return f"rate_hz: {found[1]}"
    return None


def first_difference(samples: Samples, source: PolicySource, robot: Robot) -> str | None:
    """Replays the samples, and names the first term, target or output that differs."""
    count = len(samples.steps[0].command)
    policy = _with_patterns(source, robot, count)
    order = [samples.joints.index(joint) for joint in robot.joints]
    io = PolicyIO(source.contract, robot, count, policy.clip, policy.path)
    if found := contract_difference(samples, io, robot):
        return found
    for index, step in enumerate(samples.steps):
        policy.step(_sensors(step, order), np.array(step.command))
        policy.io.last_action = policy.io.clip(np.array(step.output))  # keeps rounding from growing
        if wrong := _mismatch(policy.outputs[source.contract.action.output], step.output):
            return f"{source.network.name}: at step {index}, output {wrong[0]} {wrong[1]}"
    if source.encoder:
        first = samples.steps[0]
        made = _encoded(source, robot, _sensors(first, order), np.array(first.command))
        if [len(row) for row in samples.encoder or ()] != [len(row) for row in made]:
            return "encoder: the samples have no output of this size"
        if wrong := _mismatch(made, samples.encoder):
            return (
                f"encoder: with its inputs and {source.encoder.name}, output {wrong[0]} {wrong[1]}"
            )
    return None


def _sensors(step: _Step, order: list[int]) -> Sensors:
    arrays = {key: np.array(rows) for key, rows in step.sensors.items()}
    return Sensors(**arrays | {key: arrays[key][:, order] for key in _PER_JOINT})


def _mismatch(made: Array, recorded: Any) -> tuple[int, str] | None:
    """The first column that differs, and words for how."""
    wanted = np.broadcast_to(recorded, made.shape)
    for column, row in np.argwhere(~np.isclose(made, wanted, TOLERANCE, TOLERANCE).T):
        return int(column), f"is {made[row, column]:.5g}, recorded as {wanted[row, column]:.5g}"
    return None


def require_folder(source: PolicySource) -> None:
    if source.kind != "contract" or source.origin.name != CONTRACT_FILE:
        raise InputError(
            f"--write: {source.origin} is not a policy folder; `ferris import` it first"
        )


def approve(model: RobotModel, source: PolicySource, keys: Mapping[str, float | bool]) -> None:
    """Sets these keys of the contract, keeping its comments, and records golden samples."""
    for key, value in keys.items():
        if value != getattr(source.contract, key):
            _set_key(source.origin, key, value)
    record_samples(source.origin.parent, model)


def _set_key(path: Path, key: str, value: float | bool) -> None:
    text = read_text(path, MAX_YAML_BYTES)
    line = f"{key}: {str(value).lower() if isinstance(value, bool) else format(value, 'g')}"
    end = "\r\n" if "\r\n" in text else "\n"
    text, changed = re.subn(rf"(?m)^{key}:[ \t]*[^\s#]+", line, text)
    if changed:
        write_atomically(path, text.encode())
    elif key not in text and re.search(r"(?m)^(rate_hz)(?=:)", text):
        write_atomically(path, re.sub(r"(?m)^(?=rate_hz:)", line + end, text).encode())
    else:
        write_contract(path, read_contract(path).model_copy(update={key: value}))
