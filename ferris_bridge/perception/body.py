"""The robot's own shape: where its links are, and which points lie on it."""

import mujoco
import numpy as np

from ferris_bridge.core import Array, InputError, Mask, Robot, suggest

_MARGIN_M = 0.04  # for covers and cables that a model lacks, and for a leg's way within a frame


class RobotBody:
    """Kinematics alone, in the base's frame. `model` holds the robot and nothing else."""

    def __init__(self, robot: Robot, model: mujoco.MjModel, base: str) -> None:
        self._model, self._data, self.base = model, mujoco.MjData(model), base
        root = model.body(base)
        self._links = [model.body(i).name for i in np.flatnonzero(model.body_rootid == root.id)]
        self._geoms = np.flatnonzero(model.body_rootid[model.geom_bodyid] == root.id)
        self._angles = [model.joint(name).qposadr[0] for name in robot.joints]
        free = model.jnt_qposadr[root.jntadr[0]]
        self._data.qpos[free : free + 7] = 0, 0, 0, 1, 0, 0, 0
        self.pose(robot.stand_pose)

    def pose(self, angles: Array) -> None:
        self._data.qpos[self._angles] = angles
        mujoco.mj_kinematics(self._model, self._data)

    def check_link(self, name: str | None) -> None:
        if name is not None and name not in self._links:
            raise InputError(f"link: the robot has no body {name}; {suggest(name, self._links)}")

    def link(self, name: str | None) -> tuple[Array, Array]:
        """Its position and quaternion. None is the base."""
        body = self._data.body(name or self.base)
        return body.xpos.copy(), body.xquat.copy()

    def boxes(self) -> tuple[Array, Array, Array]:
        """Around each geom: its centre, its axes as columns, and its half sizes."""
        geoms, data = self._geoms, self._data
        axes, bounds = data.geom_xmat[geoms].reshape(-1, 3, 3), self._model.geom_aabb[geoms]
        return data.geom_xpos[geoms] + (axes @ bounds[:, :3, None])[..., 0], axes, bounds[:, 3:]

    def covers(self, points: Array) -> Mask:
        """Whether each of (points, 3) is on the robot, or nearly."""
        centres, axes, halves = self.boxes()
        halves = halves + _MARGIN_M
        reach = (np.abs(axes) @ halves[..., None])[..., 0]
        low, high = (centres - reach).min(0), (centres + reach).max(0)
        x, y, z = points.T
        covered = (x > low[0]) & (x < high[0]) & (y > low[1]) & (y < high[1])
        covered &= (z > low[2]) & (z < high[2])
        if covered.any():
            local = axes.swapaxes(1, 2) @ (points[covered].T - centres[..., None])
            covered[covered] = (np.abs(local) < halves[..., None]).all(1).any(0)
        return covered
