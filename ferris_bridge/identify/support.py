"""Whether a robot stood on its feet or was hung up, from how hard its joints pushed."""

import mujoco
import numpy as np

from ferris_bridge.core.arrays import Array
from ferris_bridge.identify.tracks import find_tracks
from ferris_bridge.logs.log import Log
from ferris_bridge.sim.model import RobotModel

BASES = ("fixed", "floating")
ON_FEET = 0.4
"""With more than this share of its weight on its feet, a robot is not hung up."""
_SAMPLES = 2000


def weight_on_feet(model: RobotModel, pose: Array, torque: Array) -> float:
    """The share that a steady `torque` carries, with the base level. The robot must name feet."""
    compiled, data = model.model, model.posed(pose)
    mujoco.mj_forward(compiled, data)
    dofs = [compiled.joint(name).dofadr[0] for name in model.robot.joints]
    jacobians = np.zeros((len(model.feet), 3, compiled.nv))
    for jacobian, foot in zip(jacobians, model.feet, strict=True):
        mujoco.mj_jacGeom(compiled, data, jacobian, None, compiled.geom(foot).id)
    levers = jacobians.reshape(-1, compiled.nv)[:, dofs].T
    forces = np.linalg.lstsq(levers, data.qfrc_bias[dofs] - torque, rcond=0.05)[0]
    return float(forces[2::3].sum() / (model.mass * np.linalg.norm(compiled.opt.gravity)))


def logged_weight_on_feet(model: RobotModel, log: Log) -> float:
    """By the mean torque of the PD law in the longest track, so no measured torque is needed."""
    track = max(find_tracks(log), key=lambda track: track.length_s)
    times = np.linspace(track.begin, track.end, _SAMPLES)
    position, limit = track.measured("position", times), model.robot.limits.torque
    torque = track.sent("kp", times) * (track.sent("target", times) - position)
    return weight_on_feet(model, position.mean(0), np.clip(torque, -limit, limit).mean(0))
