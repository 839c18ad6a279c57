"""A task's clips as one table, which has all that training needs of each frame."""

from collections.abc import Sequence
from itertools import accumulate, pairwise

import mujoco
import numpy as np
from scipy.ndimage import gaussian_filter1d, minimum_filter1d

from ferris_bridge.core import Array, rotations
from ferris_bridge.core.policy import PolicyIO
from ferris_bridge.diffsim.dynamics import State
from ferris_bridge.diffsim.engine import Layout
from ferris_bridge.diffsim.ground import Ground
from ferris_bridge.diffsim.kernel import Kernel
from ferris_bridge.diffsim.tracing import Tensor
from ferris_bridge.importers.clips.envelope import is_low
from ferris_bridge.sim.poses import Poses
from ferris_bridge.tasks.biped import is_biped
from ferris_bridge.tasks.track.features import Body, Landmarks

Columns = dict[str, Array]
"""By name, each with a row for each frame."""
NO_TURN = np.array([1.0, 0.0, 0.0, 0.0])
_LOOK_AHEAD_S = 0.0, 0.1, 0.24, 0.48
PLANTED = 0.02
"""A sole so near the ground is on it. In standing heights, as is `_STEP_HEIGHT`."""
_STEP_HEIGHT = 0.09
_STRIDE_S = 0.6
_CUES = 62
_CUE_SPREAD = 0.7
_LEAST_SPREAD = 0.02  # so that what hardly varies in a clip is not magnified
_USUAL_DELAY_S = 0.005
_NOT_IN_TABLE = "position", "base_velocity"
_STATE = {
    "position": "position",
    "orientation": "orientation",
    "linear_velocity": "base_velocity",
    "angular_velocity": "gyro",
    "joint_position": "joints",
    "joint_velocity": "joint_speeds",
}
"""The column of each part of the engine's state."""


class Frames:
    """`table` has a row for each frame, whose columns `layout` names. `parts` are the clips'.

    Its columns `turn` are for each episode to fill in.
    """

    def __init__(self, clips: Sequence[Poses], landmarks: Landmarks, io: PolicyIO) -> None:
        self.poses = Poses.joined(*clips)
        self.parts = [range(*ends) for ends in pairwise([0, *accumulate(map(len, clips))])]
        self.ends = np.repeat([part.stop for part in self.parts], list(map(len, clips)))
        """For each frame, the one after its clip's last."""
        each = [_columns(self.poses[part.start : part.stop], io) for part in self.parts]
        self.columns = {name: np.concatenate([one[name] for one in each]) for name in each[0]}
        columns = self.columns
        self._features = _features_kernel(columns, landmarks)
        columns |= self.features(columns)
        columns["step_lift"], clock = self._rescue_steps(io.period_s)
        columns["cues"] = np.hstack([self._cues(io.period_s), clock])
        columns["turn"] = np.tile(NO_TURN, (len(self.poses), 1))
        columns["frame"] = np.arange(len(self.poses), dtype=float)[:, None]
        in_table = {name: rows for name, rows in columns.items() if name not in _NOT_IN_TABLE}
        self.layout = Layout({name: rows.shape[1] for name, rows in in_table.items()})
        self.table: Array = np.hstack(list(in_table.values())).astype(np.float32)

    def features(self, columns: Columns) -> Columns:
        """What is compared with a clip, of robots on level ground."""
        found = self._features(**{part: columns[name].T for part, name in _STATE.items()})
        return {name: rows.T.astype(float) for name, rows in found.items()}

    def _rescue_steps(self, period_s: float) -> tuple[Array, Array]:
        """How high each sole is to be if a biped is pushed while its clip stands, and that clock.

        No gradient leads from standing on both feet to taking a step, so a cost has to ask for it.
        """
        model = self.poses.model
        heights = self.columns["sole_heights"] / model.stand_height
        feet = heights.reshape(len(heights), len(model.feet), -1).min(-1)
        stands = (feet.max(-1) < 2 * PLANTED) & ~is_low(self.poses) & is_biped(model)
        width = round(_STRIDE_S / period_s / 2)
        stands = gaussian_filter1d(1.0 * minimum_filter1d(stands, width), width / 4)[:, None]
        phase = 2 * np.pi * np.arange(len(heights))[:, None] * period_s / _STRIDE_S
        sides = np.where(np.arange(heights.shape[1]) < heights.shape[1] / 2, 1.0, -1.0)
        lift = _STEP_HEIGHT * np.maximum(np.sin(phase) * sides, 0.0) ** 2
        return np.hstack([stands, stands * lift]), stands * np.hstack(
            [np.sin(phase), np.cos(phase)]
        )

    def _cues(self, period_s: float) -> Array:
        """What the networks know of a frame: principal components of the clip, then and ahead."""
        columns = self.columns
        attitude = columns["attitude"].reshape(-1, 3, 3)
        velocity = np.einsum("fi,fij->fj", columns["velocity"], attitude)
        known = [columns[name] for name in ("joints", "spin", "height", "sole_heights")]
        now = np.hstack([*known, velocity, attitude[:, 2]])
        now = (now - now.mean(0)) / (now.std(0) + _LEAST_SPREAD)
        frames = np.arange(len(now))
        ahead = [np.minimum(frames + round(s / period_s), self.ends - 1) for s in _LOOK_AHEAD_S]
        seen = np.hstack([now[rows] for rows in ahead])
        variances, axes = (each[..., ::-1][..., :_CUES] for each in np.linalg.eigh(seen.T @ seen))
        axes = axes * np.sign(axes[np.abs(axes).argmax(0), range(axes.shape[1])])
        cues = seen @ axes / (np.abs(variances) + 1.0) ** 0.25
        return np.asarray(cues * _CUE_SPREAD / (cues.std() + 1e-9))


def _rate(rows: Array, period_s: float) -> Array:
    return np.asarray(np.gradient(rows, period_s, axis=0))


def _columns(poses: Poses, io: PolicyIO) -> Columns:
    period_s = io.period_s
    turning = _rate(poses.orientation, period_s)
    gyro = 2 * rotations.multiply(rotations.inverse(poses.orientation), turning)[:, 1:]
    velocity = _rate(poses.position, period_s)
    speeds = _rate(poses.joint_position, period_s)
    # The target that gives the torque of the limbs' own motion, while it is held for a step.
    torque = _limb_torques(poses, np.hstack([velocity, gyro, speeds]), period_s)
    lead_s = io.gains.kd / io.gains.kp + period_s / 2 + _USUAL_DELAY_S
    aim = poses.joint_position + lead_s * speeds + torque / io.gains.kp
    action = (gaussian_filter1d(aim, 1.0, axis=0, mode="nearest") - io.default_pose) / io.scale
    return {
        "joints": poses.joint_position,
        "joint_speeds": speeds,
        "position": poses.position,
        "orientation": poses.orientation,
        "gyro": gyro,
        "base_velocity": velocity,
        "own_velocity": rotations.unrotate(poses.orientation, velocity),
        "feedforward": action,
        "last_feedforward": action[np.maximum(np.arange(len(action)) - 1, 0)],
        "earlier_feedforward": action[np.maximum(np.arange(len(action)) - 2, 0)],
    }


def _limb_torques(poses: Poses, velocity: Array, period_s: float) -> Array:
    """By inverse dynamics, without the ground's forces. `velocity` has the base's first."""
    robot_model = poses.model
    model = robot_model.model
    data = mujoco.MjData(model)
    free = model.jnt_dofadr[model.body(robot_model.base).jntadr[0]]
    joints = [model.joint(name).dofadr[0] for name in robot_model.robot.joints]
    dofs = [*range(free, free + 6), *joints]
    acceleration = gaussian_filter1d(_rate(velocity, period_s), 1.5, axis=0, mode="nearest")
    forces = np.zeros((len(poses), model.nv))
    for frame, data.qpos[:] in enumerate(poses.qpos()):
        data.qvel[dofs] = velocity[frame]
        data.qacc[dofs] = acceleration[frame]
        mujoco.mj_kinematics(model, data)
        mujoco.mj_comPos(model, data)
        mujoco.mj_comVel(model, data)
        mujoco.mj_rne(model, data, 1, forces[frame])
    return np.asarray(forces[:, joints] + model.dof_armature[joints] * acceleration[:, 6:])


def _features_kernel(columns: Columns, landmarks: Landmarks) -> Kernel:
    def features(**rows: Tensor) -> dict[str, Tensor]:
        motion = State(**rows, contact_force=np.zeros(0))
        return Body(landmarks, motion, Ground("flat", {}), NO_TURN).features()

    return Kernel.trace(features, {part: columns[name].shape[1] for part, name in _STATE.items()})
