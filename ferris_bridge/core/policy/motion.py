"""Motion tracking: the frame of a clip that a policy is to follow, in the robot's own heading."""

from collections.abc import Callable
from math import prod

import numpy as np

from ferris_bridge.core import rotations, schema
from ferris_bridge.core.arrays import Array, Indices, Mask
from ferris_bridge.core.easing import minimum_jerk
from ferris_bridge.core.errors import InputError
from ferris_bridge.core.policy.contract import Contract, Motion
from ferris_bridge.core.policy.network import Network
from ferris_bridge.core.policy.path import PathError
from ferris_bridge.core.robot import Robot
from ferris_bridge.core.signals import SHIELD_PERIOD_S, Sensors
from ferris_bridge.core.terms import Reference

Clip = Callable[[Indices], Array]
"""For each frame's index, a row: the joints' positions, their velocities, and a quaternion."""

_LEVEL = np.array([1.0, 0.0, 0.0, 0.0])
_CLIP_TERMS = "motion_joints", "motion_attitude", "motion_position"
_JOINING_SHARE = 0.42  # of the settling


def torso_orientation(base: Array, angles: Array, axes: Array) -> Array:
    """From the base's, through the joints between the two. `angles` has a row for each."""
    for angle, axis in zip(angles.T, axes, strict=True):
        base = rotations.multiply(base, rotations.from_rotation_vector(angle[:, None] * axis))
    return base


def network_clip(contract: Contract, network: Network) -> Clip | None:
    """The clip that a network holds: some of its outputs depend on the frame's index alone."""
    motion, joints = contract.motion, len(contract.joints)
    if motion is None or (outputs := motion.outputs) is None:
        if motion and not motion.file and (reading := list(filter(contract.reads, _CLIP_TERMS))):
            raise InputError(f"motion: {min(reading)} reads a clip; give `outputs` or a `file`")
        return None
    index = motion.frame_input or ""
    if network.size_of("motion.frame_input", index, "inputs") != 1:
        raise InputError(f"motion.frame_input: {index} must take one value")
    first = 4 * outputs.body
    for key in "joint_position", "joint_velocity", "orientation":
        name, of_body = getattr(outputs, key), key == "orientation"
        size = network.size_of(f"motion.outputs.{key}", name, "outputs")
        if size < first + 4 if of_body else size != joints:
            wanted = f"no quaternion number {outputs.body}" if of_body else f"not {joints}"
            raise InputError(f"motion.outputs.{key}: {name} has {size} values, {wanted}")
    order = [first + outputs.order.index(part) for part in "wxyz"]

    def clip(frames: Indices) -> Array:
        found, rows = _look_up(network, index, frames)
        quaternion = found[outputs.orientation][:, order].astype(float)
        quaternion /= np.linalg.norm(quaternion, axis=-1, keepdims=True)
        parts = found[outputs.joint_position], found[outputs.joint_velocity], quaternion
        return np.concatenate(parts, -1)[rows]

    return clip


def network_path(contract: Contract, network: Network) -> Clip | None:
    """For each frame of that clip, the torso's place. None unless the contract names them."""
    motion = contract.motion
    if not (motion and motion.outputs and (name := motion.outputs.position)):
        return None
    first = 3 * motion.outputs.body
    if (size := network.size_of("motion.outputs.position", name, "outputs")) < first + 3:
        raise InputError(
            f"motion.outputs.position: {name} has {size} values, no place number {first // 3}"
        )

    def path(frames: Indices) -> Array:
        found, rows = _look_up(network, motion.frame_input or "", frames)
        return found[name][rows, first : first + 3].astype(float)

    return path


def _look_up(network: Network, index: str, frames: Indices) -> tuple[dict[str, Array], Indices]:
    """The outputs for these frames, each once, and each frame's row in them."""
    unique, rows = np.unique(frames, return_inverse=True)
    feed = {n: np.zeros((len(unique), prod(s)), np.float32) for n, s in network.inputs.items()}
    feed[index][:, 0] = unique
    return network.run(feed), rows


class Playback:
    """Plays a clip from the hand-over on, and then holds its last frame.

    The clip's heading and the robot's are both taken off at the first step, so the motion begins
    in whatever direction the robot faces. Without `clip` it gives the default pose.
    """

    def __init__(
        self,
        motion: Motion,
        robot: Robot,
        order: Indices,
        pose: Array,
        count: int,
        clip: Clip | None,
        path: Clip | None = None,
        period_s: float = SHIELD_PERIOD_S,
    ) -> None:
        """`order` has the places of the policy's joints, and `pose` is their default."""
        if motion.file or not motion.frames:
            raise InputError("motion: needs `frames`, or a `file` that `open_policy` has read")
        self.frames, self._lag = motion.frames, motion.lag_steps
        self.frame_input = motion.frame_input
        still = np.concatenate([pose, 0 * pose, _LEVEL])
        self.clip: Clip = clip or (lambda frames: np.tile(still, (len(frames), 1)))
        with schema.under("motion", "waist"):
            self._waist = robot.indices([link.joint for link in motion.waist])
            axes = np.array([link.axis for link in motion.waist]).reshape(-1, 3)
            if not np.allclose(np.linalg.norm(axes, axis=-1), 1.0, atol=1e-3):
                raise InputError("each axis must have a length of 1")
        self._axes = axes
        self._turn = np.tile(_LEVEL, (count, 1))  # from the clip's world to the IMU's
        self.settle_steps = motion.settle_steps
        self._order = order
        self._found = np.tile(pose, (count, 1))  # the angles at the first step
        self._firsts = self.frames * np.arange(motion.clips)
        self._first = np.zeros(count, int)
        self._downs = rotations.gravity_direction(self.clip(self._firsts)[:, -4:])
        self._path_error: PathError | None = None
        if motion.outputs and motion.outputs.position:
            path = path or (lambda frames: np.zeros((len(frames), 3)))
            self._path_error = PathError(path, np.array(motion.torso_m), period_s, count)

    def frame(self, steps: Indices) -> Indices:
        """Each robot's row of the clips."""
        return self._first + np.clip(steps, 0, self.frames - 1)

    def base_orientation(self, torso: Array, angles: Array) -> Array:
        """From the torso's, and the angles of all the robot's joints."""
        return torso_orientation(torso, -angles[:, self._waist[::-1]], self._axes[::-1])

    def settling(self, steps: Indices) -> tuple[Mask, Array]:
        """The robots that the network does not lead yet, and their targets."""
        wanted = self.clip(self.frame(steps))[:, : len(self._order)]
        share = minimum_jerk(steps[:, None] / (_JOINING_SHARE * self.settle_steps))
        return steps[:, None] < self.settle_steps, self._found + share * (wanted - self._found)

    def reference(self, steps: Indices, sensors: Sensors) -> Reference:
        """`steps` counts from the hand-over."""
        torso = torso_orientation(sensors.orientation, sensors.position[:, self._waist], self._axes)
        if (first := steps <= self.settle_steps).any():
            nearest = (rotations.gravity_direction(torso) @ self._downs.T).argmax(-1)
            self._first[first] = self._firsts[nearest[first]]
            self._found[steps == 0] = sensors.position[steps == 0][:, self._order]
        frames = self.frame(steps - self._lag)
        rows = self.clip(frames)
        if first.any():
            clips = rotations.inverse(rotations.heading(rows[:, -4:]))
            self._turn[first] = rotations.multiply(rotations.heading(torso), clips)[first]
        wanted = rotations.multiply(self._turn, rows[:, -4:])
        attitude = rotations.matrix(rotations.multiply(rotations.inverse(torso), wanted))
        position = None
        if self._path_error:
            error_m = self._path_error.update(steps, frames, self._turn, sensors)
            position = rotations.unrotate(torso, error_m)
        progress = np.minimum(steps / self.frames, 1.0)[:, None]
        return Reference(rows[:, :-4], attitude, progress, position)
