"""A recording with what is known of its robot and its policy, and when it stood or walked."""

import hashlib
import json
import os
from dataclasses import dataclass, field
from itertools import pairwise
from pathlib import Path
from typing import NamedTuple

import mujoco
import numpy as np

from ferris_bridge.core import Array, Indices, InputError, Legs, Mask, Robot
from ferris_bridge.core.config.policies import DEFAULT, GET_UP
from ferris_bridge.core.policy.contract import CONTRACT_FILE, DELAY_KEYS, read_contract
from ferris_bridge.core.policy.tuning import AS_TRAINED, Scales
from ferris_bridge.logs.commands import command_line, robot_option
from ferris_bridge.logs.fault_folder import find_fault_folder
from ferris_bridge.logs.incidents import with_modes
from ferris_bridge.logs.log import Log
from ferris_bridge.logs.options import NO_OPTIONS, ReadOptions
from ferris_bridge.logs.reading import find_robot, open_bag, read_for_analysis
from ferris_bridge.logs.runs import RunRecord
from ferris_bridge.sim.model import RobotModel, read_legs

WINDOW_S, SHORTEST_WINDOW_S = 1.0, 0.4
_SLACK_S, _BLEND_STEP_S = 0.05, 0.2
_LEAST_COMMAND, _LEAST_SWING_RAD = 0.05, 0.03


class Window(NamedTuple):
    begin: float
    end: float
    walking: bool
    """False for standing still, in whatever mode."""


@dataclass(frozen=True)
class Condition:
    """What the runs of a group have in common."""

    policy: str = field(default="unknown policy", compare=False)
    """A copy in another folder is the same policy."""
    fingerprint: str | None = None
    """Of the networks that walked, their contracts and their scales."""
    robot: str = ""
    backend: str | None = None


@dataclass
class ReportInput:
    """A log, with what is known of its robot and its policy."""

    name: str
    log: Log
    robot: Robot
    policy_hash: str | None = None
    tolerated_delays_ms: dict[str, float | None] = field(default_factory=dict)
    """By the policies' names. In a run without compensation, what they tolerate without it."""
    inertia: Array | None = None
    """That each joint moves in the standing pose, with its leg in the air."""
    legs: Legs | None = None
    model: RobotModel | None = None
    is_table: bool = False
    arguments: list[str | Path] = field(default_factory=list)
    """The options with which another command reads it in the same way."""
    condition: Condition = Condition()
    distance_m: float | None = None
    note: str = ""

    def command(self, name: str) -> str:
        return command_line(name, self.log.path, *self.arguments)

    def spans(self, *modes: str) -> list[tuple[float, float]]:
        """When the robot was in one of `modes`, but for long gaps in the log."""
        position, changes = self.log.need("position"), with_modes(self.log, self.robot).modes
        ends, recorded = [*(at for at, _ in changes[1:]), np.inf], position.spans(WINDOW_S / 4)
        spans = (
            (float(max(at, first)), float(min(end, last)))
            for (at, mode), end in zip(changes, ends, strict=True)
            if mode in modes
            for first, last in recorded
        )
        return [(at, end) for at, end in spans if end > at]

    def walk_begins_s(self) -> float:
        return next((begin for begin, _ in self.spans("walk")), 0.0)

    def walkers(self) -> dict[str, float]:
        """For how many seconds each policy had the legs in `walk`."""
        seconds: dict[str, float] = {}
        turns = [(-np.inf, DEFAULT), *self.log.switches(), (np.inf, "")]
        for begin, end in self.spans("walk"):
            for (at, name), (until, _) in pairwise(turns):
                if name != GET_UP and (shared := min(end, until) - max(begin, at)) > 0:
                    seconds[name] = seconds.get(name, 0.0) + shared
        return seconds

    def policy_in_charge(self, times: Array) -> Mask:
        """While walking, once the shield has blended the policy's targets and gains in."""
        if not self.log.modes:
            return np.ones(len(times), bool)
        log, safety = self.log, self.robot.safety
        earlier = times - safety.blend_s - _SLACK_S
        blended = log.since_switch_s(times + _SLACK_S) > safety.switch_s + 2 * _SLACK_S
        return (log.mode_at(times) == "walk") & (log.mode_at(earlier) == "walk") & blended

    def policy_changes(self) -> list[tuple[float, str]]:
        """Each switch, and the end of each change of the scales, in words."""
        changes = [(at, f"switched to {name}") for at, name in self.log.switches()]
        scales: dict[str, Scales] = {}
        for at, settings in self.log.settings:
            if settings.scales != scales.get(settings.policy, AS_TRAINED):
                scales[settings.policy] = settings.scales
                said = ", ".join(f"{k} {v:.3g}" for k, v in settings.scales._asdict().items())
                last_s, text = changes[-1] if changes else (0.0, "")
                if text.startswith(f"{settings.policy} with") and at - last_s < _BLEND_STEP_S:
                    changes.pop()
                changes.append((at, f"{settings.policy} with {said}"))
        return sorted(changes)

    def windows(self) -> list[Window]:
        """Of about a second each. It walks when it is told to; if it never is, when it steps."""
        command, position = self.log.signals.get("command"), self.log.need("position")
        told = command is not None and (np.abs(command.values) > _LEAST_COMMAND).any()

        def moves(begin: float, end: float) -> bool:
            if command and told:
                asked = np.abs(command.at(np.linspace(begin, end, 10))) > _LEAST_COMMAND
                return bool(asked.any(-1).mean() > 0.7)
            return bool((position.between(begin, end).values.std(0) > _LEAST_SWING_RAD).any())

        return sorted(
            Window(begin, end, mode == "walk" and moves(begin, end))
            for mode in ("stand", "walk")
            for first, last in self.spans(mode)
            if last - first >= SHORTEST_WINDOW_S
            for begin, end in pairwise(
                np.linspace(first, last, max(round((last - first) / WINDOW_S), 1) + 1).tolist()
            )
        )


def open_input(
    path: Path, robot_name: str | None, options: ReadOptions = NO_OPTIONS
) -> ReportInput:
    """A bag of this package brings its own robot; `robot_name` and `options` are for the others."""
    bag, fault = open_bag(path), find_fault_folder(path)
    if recording := bag.recording if bag else None:
        robot_name, options = None, NO_OPTIONS
    robot = find_robot(robot_name, path, recording)
    log = read_for_analysis(path, robot, options, bag)
    if len(log.need("position").time) < 2:
        raise InputError(f"{path}: has a single joint state")
    name = Path(os.path.abspath(fault.folder if fault else path)).name
    opened = ReportInput(name, log, robot, is_table=not (bag or fault))
    opened.condition = Condition(robot=robot.name)
    if recording:
        _add_record(opened, RunRecord(recording.folder.parent))
        for policy, folder in recording.policies.items():
            contract = read_contract(folder / CONTRACT_FILE)
            _leave_out(log, policy, robot.indices(contract.external_joints))
            opened.tolerated_delays_ms[policy] = contract.tolerated_delay_ms
            if contract.uncompensated_delay_ms and not log.shield_spans("delay_compensated"):
                opened.tolerated_delays_ms[policy] = contract.uncompensated_delay_ms
        stored = recording.facts.get("policies", {}) | {DEFAULT: recording.facts.get("policy", {})}
        walkers = opened.walkers() or [DEFAULT]
        opened.policy_hash = ", ".join(str(stored.get(n, {}).get("sha256"))[:8] for n in walkers)
    else:
        opened.arguments = [*robot_option(robot), *options.arguments()]
    try:
        model = opened.model = RobotModel(robot)
        opened.inertia = _inertia(model)
        opened.legs = read_legs(model) if robot.feet else None
    except InputError as error:
        log.notes.append(f"the robot's model is not used: {error}")
    return opened


def _add_record(opened: ReportInput, record: RunRecord) -> None:
    summary = record.scan()
    walkers = record.walkers()
    last_scales = {settings.policy: settings.scales for _, settings in opened.log.settings}
    identities, names = [], []
    for walker in sorted(walkers, key=lambda walker: walker.sha256):
        contract = read_contract(record.recording.policies[walker.key] / CONTRACT_FILE)
        scales = last_scales.get(walker.key, AS_TRAINED)
        # `ferris check --write` sets the delays of a policy that stays the same.
        identities += [walker.sha256, contract.model_dump_json(exclude=set(DELAY_KEYS)), scales]
        changed = [f"{key} {value:.3g}" for key, value in scales._asdict().items() if value != 1]
        names.append(walker.name + f" with {', '.join(changed)}" * bool(changed))
    fingerprint = hashlib.sha256(json.dumps(identities).encode()).hexdigest()[:8]
    opened.condition = Condition(" + ".join(names), fingerprint, record.robot, summary.backend)
    opened.distance_m = summary.distance_m
    opened.note = record.recording.note


def _leave_out(log: Log, policy: str, external: Indices) -> None:
    """A policy asks nothing of its external joints."""
    if wanted := log.signals.get("policy_target"):
        rows = np.flatnonzero(log.policy_at(wanted.time) == policy)[:, None]
        wanted.values[rows, external] = np.nan


def _inertia(model: RobotModel) -> Array:
    compiled, data = model.model, model.posed(model.robot.stand_pose)
    mujoco.mj_forward(compiled, data)
    dofs = [compiled.joint(name).dofadr[0] for name in model.robot.joints]
    inertia = np.zeros(len(dofs))
    for index, dof in enumerate(dofs):
        column = np.zeros(compiled.nv)
        mujoco.mj_mulM(compiled, data, column, np.eye(compiled.nv)[dof])
        inertia[index] = column[dof] - compiled.dof_armature[dof]
    return inertia + model.nominal["armature"][0]
