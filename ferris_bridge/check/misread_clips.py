"""Other readings of the clip that a tracking policy has inside, which might be the right one."""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import permutations

import numpy as np

from ferris_bridge.core import Array, Robot
from ferris_bridge.core.policy import Policy, PolicySource
from ferris_bridge.core.policy.motion import torso_orientation
from ferris_bridge.importers.clips import evidence
from ferris_bridge.importers.clips.embedding import came_from_a_file
from ferris_bridge.importers.joints import usual_orders

_TILT_SLACK_RAD = 0.1


@dataclass(frozen=True)
class Rereading:
    kind: str
    condition: str
    """Completes "if ..."."""
    key: str
    value: str
    """With `key`, what states it for the clip's file."""
    rows: Array
    """As `core.policy.motion.Clip` gives them."""


def rereadings(source: PolicySource, robot: Robot) -> Iterator[Rereading]:
    """Of a clip that came from a file: those that suit the robot about as well, or better."""
    motion = source.contract.motion
    if motion is None or not came_from_a_file(motion.outputs):
        return
    io = Policy(source, robot).io
    assert io.playback
    own = io.playback.clip(np.arange(io.playback.frames))
    position, velocity = np.zeros((2, len(own), len(robot.joints)))
    position[:, io.order], velocity[:, io.order] = np.split(own[:, :-4], 2, 1)
    waist = robot.indices([link.joint for link in motion.waist])
    axes = np.array([link.axis for link in motion.waist]).reshape(-1, 3)
    base = torso_orientation(own[:, -4:], -position[:, waist[::-1]], axes[::-1])

    def rows(base: Array, position: Array, velocity: Array) -> Array:
        torso = torso_orientation(base, position[:, waist], axes)
        return np.hstack([position[:, io.order], velocity[:, io.order], torso])

    for order, shift in ("xyzw", 1), ("wxyz", -1):
        turned = np.roll(base, shift, -1)
        if evidence.mean_tilt(turned) < evidence.mean_tilt(base) + _TILT_SLACK_RAD:
            words = f"the clip's quaternions are {order}"
            yield Rereading(
                "clip_quaternion",
                words,
                "motion.quaternion",
                order,
                rows(turned, position, velocity),
            )
    strangeness = evidence.strangeness(robot, position)
    for name, moved in _reorderings(source.contract.joints, robot):
        if evidence.strangeness(robot, position[:, moved]) < strangeness:
            other = rows(base, position[:, moved], velocity[:, moved])
            words = f"the order of the clip's joints is {name}"
            yield Rereading("clip_joint_order", words, "motion.joints", name, other)
    if np.abs(position).max() > 2 * np.pi:
        other = rows(base, np.radians(position), np.radians(velocity))
        yield Rereading("clip_angles", "the clip is in degrees", "motion.angles", "deg", other)


def _reorderings(driven: list[str], robot: Robot) -> Iterator[tuple[str, list[int]]]:
    """For a file in the order of that name which was read in another: each joint's place now."""
    orders = {n: [j for j in order if j in driven] for n, order in usual_orders(robot).items()}
    seen = [list(range(len(robot.joints)))]
    for (_, read), (name, true) in permutations(orders.items(), 2):
        holder = dict(zip(true, read, strict=True))
        moved = robot.indices([holder.get(joint, joint) for joint in robot.joints]).tolist()
        if moved not in seen:
            seen.append(moved)
            yield name, moved
