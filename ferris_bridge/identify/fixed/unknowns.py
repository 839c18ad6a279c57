"""What a fixed-base fit looks for, as one vector in units of what was known beforehand."""

import mujoco
import numpy as np

from ferris_bridge.core.arrays import Array, Indices
from ferris_bridge.core.world import PARAMETERS, Values
from ferris_bridge.identify.fixed.windows import LONGEST_DELAY_S
from ferris_bridge.sim.model import RobotModel

DELAY = "action_delay_ms"
_DELAY_SPREAD_MS = 15.0
_KD_SPREAD, _OTHER_KD = 0.1, 1.25


def joint_spreads(model: RobotModel) -> dict[str, Array]:
    """How far from its nominal value each per-joint key may plausibly be, as a deviation."""
    limits, nominal = model.robot.limits, model.nominal
    compiled, ones = model.model, np.ones(len(model.robot.joints))
    dofs = [compiled.joint(name).dofadr[0] for name in model.robot.joints]
    return {
        "armature": np.maximum(2 * nominal["armature"][0], 0.5 * compiled.dof_M0[dofs]),
        "joint_damping": np.maximum(
            nominal["joint_damping"][0], 0.4 * limits.torque / limits.speed
        ),
        "joint_friction_nm": np.maximum(nominal["joint_friction_nm"][0], 0.025 * limits.torque),
        "backlash_rad": 0.02 * ones,
        "encoder_offset_rad": 0.05 * ones,
    }


def limbs(model: RobotModel) -> Indices:
    """A number for each joint, the same for those that can move each other on a held base."""
    compiled: mujoco.MjModel = model.model
    if compiled.neq or compiled.ntendon:
        return np.zeros(len(model.robot.joints), int)
    roots = []
    for name in model.robot.joints:
        dof = compiled.joint(name).dofadr[0]
        while compiled.dof_bodyid[compiled.dof_parentid[dof]] != compiled.body(model.base).id:
            dof = compiled.dof_parentid[dof]
        roots.append(dof)
    return np.unique(roots, return_inverse=True)[1]


class Unknowns:
    """Each per-joint key for every joint, then the delay. Zero is the nominal world."""

    def __init__(self, model: RobotModel, kd: Array) -> None:
        """`kd` has a row for each window. Only a change in it tells its scale from damping."""
        spreads, joints = joint_spreads(model), model.robot.joints
        if (kd.max(0) > _OTHER_KD * kd.min(0)).any():
            spreads["kd_scale"] = np.full(len(joints), _KD_SPREAD)
        self._model, self.keys = model, list(spreads)
        self.names = [*(f"{key}.{joint}" for key in spreads for joint in joints), DELAY]
        self.nominal = np.concatenate([model.nominal[key][0] for key in (*spreads, DELAY)])
        self.spread = np.append(np.concatenate(list(spreads.values())), _DELAY_SPREAD_MS)
        bounds = [PARAMETERS[name.partition(".")[0]] for name in self.names]
        self.low, self.high = np.array([(b.low, b.high) for b in bounds]).T
        self.high[-1] = LONGEST_DELAY_S * 1e3
        self.low, self.high = self.scaled(self.low), self.scaled(self.high)
        self.limb_of_joint = limbs(model)
        self.by_limb = [
            np.flatnonzero(np.tile(self.limb_of_joint == limb, len(spreads)))
            for limb in range(self.limb_of_joint.max() + 1)
        ]
        """Where each limb's own unknowns are in the vector."""

    def scaled(self, values: Array) -> Array:
        return (values - self.nominal) / self.spread

    def physical(self, point: Array) -> Array:
        return self.nominal + self.spread * point

    def values(self, points: Array, limb_delays: Array | None = None) -> Values:
        """A world for each row. `limb_delays` is (rows, limbs), in place of the common delay."""
        rows = self.physical(points)
        values = {key: np.repeat(v, len(rows), 0) for key, v in self._model.nominal.items()}
        values |= dict(zip(self.keys, np.split(rows[:, :-1], len(self.keys), 1), strict=True))
        values[DELAY] = rows[:, -1:]
        if limb_delays is not None:
            values[DELAY] = self.nominal[-1] + self.spread[-1] * limb_delays[:, self.limb_of_joint]
        return values
