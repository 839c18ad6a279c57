"""Recorded targets played open loop through the simulator's own drive and physics."""

from pathlib import Path

import numpy as np

from ferris_bridge.core.arrays import Array
from ferris_bridge.core.world import Values, World
from ferris_bridge.identify.fixed.windows import LONGEST_DELAY_S, SAMPLE_S, Windows
from ferris_bridge.sim.drive import Drive
from ferris_bridge.sim.hung import HungPhysics
from ferris_bridge.sim.model import RobotModel
from ferris_bridge.sim.simulator import TIMESTEP_S
from ferris_bridge.sim.terrain import Terrain

_PULLING = 5.0
_SHARED_FROM = 32  # fewer simulations than this lose more by waiting for a thread than they gain


class Rollout:
    """Plays every window in each of `candidates` worlds.

    With `coarse` it steps by `SAMPLE_S`, for a fifth of the cost and nearly the same motion.
    """

    def __init__(
        self,
        model: RobotModel,
        windows: Windows,
        candidates: int,
        *,
        coarse: bool = False,
        network: Path | None = None,
        threads: int = 0,
    ) -> None:
        self._windows, self._candidates = windows, candidates
        self._timestep = SAMPLE_S if coarse else TIMESTEP_S
        count = candidates * len(windows.starts)
        self._ids = np.arange(count)
        terrain, threads = Terrain(World(), count, False), threads if count >= _SHARED_FROM else 1
        self._physics = HungPhysics(model, terrain, count, self._timestep, threads)
        self._drive = Drive(model.robot, count, self._timestep, network)

    def _each(self, by_window: Array) -> Array:
        return np.tile(by_window, (self._candidates, 1))

    def run(self, values: Values) -> Array:
        """What the encoders read, (candidates, windows, samples, joints).

        `values` has a row per candidate; `action_delay_ms` may have a column per joint.
        """
        windows, physics, drive, ids = self._windows, self._physics, self._drive, self._ids
        count, samples, joints = windows.position.shape
        delay_s = np.clip(values["action_delay_ms"] * 1e-3, 0.0, LONGEST_DELAY_S)
        targets = windows.targets(delay_s * np.ones(joints), self._timestep)
        targets = targets.reshape(-1, len(ids), joints)
        values = {key: np.repeat(value, count, 0) for key, value in values.items()}
        # The drive's damping acts half a step late, which takes from the inertia. A longer step
        # gets back what it loses beyond the simulator's, and so also stays stable at any kd.
        late = self._each(windows.kd.mean(1)) * values["kd_scale"] - values["joint_damping"]
        values["armature"] += np.maximum(late, 0.0) * (self._timestep - TIMESTEP_S) / 2
        gravity = np.linalg.norm(physics.model.opt.gravity) * windows.down()
        physics.batch.expand("opt.gravity")[:] = self._each(gravity)
        physics.configure(ids, values)
        drive.configure(values)
        drive.reset(ids)
        offset = values["encoder_offset_rad"]
        # A reading includes the slack, which is all taken up wherever the drive clearly pulls.
        start, play = self._each(windows.position[:, 0]), values["backlash_rad"] / 2
        start -= offset + np.clip(_PULLING * (targets[0] - start), -play, play)
        physics.set_joints(ids, start, self._each(windows.velocity))

        stride = round(SAMPLE_S / self._timestep)
        readings = np.zeros((samples, len(ids), joints))
        for step, target in enumerate(targets):
            sample, phase = divmod(step, stride)
            if not phase:
                kp, kd = self._each(windows.kp[:, sample]), self._each(windows.kd[:, sample])
            position, slack = physics.joint_positions() + offset, drive.slack
            frame = np.array([kp * target, kp, kd])
            torque = drive.torque(frame, position, physics.joint_velocities())
            if not phase:  # the simulator shows the slack of a millisecond ago
                readings[sample] = position + (drive.slack if stride == 1 else slack)
            physics.step(torque)
        return np.moveaxis(readings.reshape(samples, -1, count, joints), 0, 2)
