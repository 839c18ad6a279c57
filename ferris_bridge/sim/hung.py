"""Robots that are hung up: the base is held, and the legs touch nothing."""

import mujoco
import numpy as np

from ferris_bridge.core.arrays import Array, Indices
from ferris_bridge.sim.physics import Physics

_HEIGHT = 2.0  # in standing heights
_TREMOR = 1e-7


class HungPhysics(Physics):
    """The base has no joint, so its pose and twist are kept outside MuJoCo's state."""

    def _scene(self, timestep: float) -> mujoco.MjSpec:
        spec = super()._scene(timestep)
        base = spec.body(self.robot_model.base)
        spec.delete(base.joints[0])
        base.pos = [0.0, 0.0, _HEIGHT * self.robot_model.stand_height]
        base.quat, base.alt.type = [1.0, 0.0, 0.0, 0.0], mujoco.mjtOrientation.mjORIENTATION_QUAT
        spec.option.disableflags |= mujoco.mjtDisableBit.mjDSBL_CONTACT
        spec.option.disableflags |= mujoco.mjtDisableBit.mjDSBL_SENSOR
        return spec

    def _base_state(self) -> tuple[Array, Array]:
        base, count = self.model.body(self.robot_model.base), self.batch.nsim
        return np.tile([*base.pos, *base.quat], (count, 1)), np.zeros((count, 6))

    def place(self, ids: Indices, pose: Array, height: float, yaw: Array) -> None:
        self.set_joints(ids, pose, 0 * pose)
        self.batch.forward(ids)

    def set_joints(self, ids: Indices, position: Array, velocity: Array) -> None:
        self._qpos[ids], self._qvel[ids], self._applied[ids] = self.model.qpos0, 0.0, 0.0
        self.batch.bind("qacc_warmstart")[ids] = 0.0
        self._qpos[ids[:, None], np.arange(self.model.nq)[self._angles]] = position
        self._qvel[ids[:, None], np.arange(self.model.nv)[self._dofs]] = velocity

    def step(self, torque: Array) -> None:
        super().step(torque)
        # An exact gyro that never changed while the legs swing would be taken for frozen.
        self.twist[:, 3] = _TREMOR * self._qvel.sum(-1)

    def push(self, ids: Indices, velocity: Array) -> None:
        """The rig takes it."""
