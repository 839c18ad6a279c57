"""A recording, with all that is known of the robot and the policy in it."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path

import mujoco
import numpy as np

from ferris_bridge.core.arrays import Array, Mask
from ferris_bridge.core.contract import CONTRACT_FILE, read_contract
from ferris_bridge.core.errors import InputError
from ferris_bridge.core.legs import Legs
from ferris_bridge.core.robot import Robot
from ferris_bridge.logs.bag import Bag, is_bag
from ferris_bridge.logs.log import Log
from ferris_bridge.logs.reading import read_log
from ferris_bridge.logs.setup_files import choose_robot
from ferris_bridge.logs.triggers import Change, read_changes
from ferris_bridge.sim.legs import read_legs
from ferris_bridge.sim.model import RobotModel

_SLACK_S = 0.05


@dataclass
class Subject:
    name: str
    log: Log
    robot: Robot
    policy_hash: str | None = None
    tolerated_delay_ms: float | None = None
    inertia: Array | None = None
    """That each joint moves in the standing pose, with its leg in the air."""
    legs: Legs | None = None
    changes: list[Change] = field(default_factory=list)

    def spans(self, *modes: str) -> list[tuple[float, float]]:
        """When the robot was in one of `modes`. A log without modes is walking throughout."""
        time = self.log.need("position").time
        changes = self.log.modes or [(time[0], "walk")]
        ends = [*(at for at, _ in changes[1:]), time[-1]]
        spans = [
            (max(at, time[0]), min(end, time[-1]), m)
            for (at, m), end in zip(changes, ends, strict=True)
        ]
        return [(float(at), float(end)) for at, end, mode in spans if mode in modes and end > at]

    def policy_in_charge(self, times: Array) -> Mask:
        """While walking, once the shield has blended the policy's targets and gains in."""
        blend_s = self.robot.safety.blend_s + _SLACK_S if self.log.modes else 0.0
        inside = np.zeros(len(times), bool)
        for first, last in self.spans("walk"):
            inside |= (times >= first + blend_s) & (times < last)
        return inside

    def main_span(self) -> tuple[float, float] | None:
        """The longest walk, or else the longest stand."""
        return max(self.spans("walk") or self.spans("stand"), key=np.ptp, default=None)


def open_subject(
    path: Path, robot_name: str | None, topics: Mapping[str, str], degrees: bool
) -> Subject:
    """A bag of this package brings its own robot; `robot_name` is for the others."""
    bag = Bag(path) if is_bag(path) else None
    recording = bag.recording if bag else None
    robot = choose_robot(None if recording else robot_name, recording, path)
    log = read_log(
        path, robot, topics=None if recording else topics, degrees=degrees and not recording
    )
    if len(log.need("position").time) < 2:
        raise InputError(f"{path}: has a single joint state")
    subject = Subject(path.absolute().name, log, robot)
    if bag and recording:
        subject.changes = read_changes(bag)
        contract = recording.policy / CONTRACT_FILE
        subject.tolerated_delay_ms = read_contract(contract).tolerated_delay_ms
        subject.policy_hash = str(recording.facts.get("policy", {}).get("sha256"))
    try:
        model = RobotModel(robot)
        subject.inertia = _inertia(model)
        subject.legs = read_legs(model) if robot.feet else None
    except InputError as error:
        log.notes.append(f"the robot's model is not used: {error}")
    return subject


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
