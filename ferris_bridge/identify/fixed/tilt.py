"""How the rig held the base, for logs with no IMU to say so."""

import numpy as np
from scipy.optimize import least_squares

from ferris_bridge.core.arrays import Array
from ferris_bridge.core.world import Values
from ferris_bridge.identify.fixed.rollout import Rollout
from ferris_bridge.identify.fixed.windows import Windows
from ferris_bridge.sim.model import RobotModel

_DIFFERENCE = 0.01
_EVALUATIONS = 5


def find_tilt(model: RobotModel, windows: Windows, values: Values, threads: int) -> Array:
    """The direction of gravity that fits best. It is left in `windows` as the assumed one."""
    rollout = Rollout(model, windows, 1, coarse=True, threads=threads)

    def errors(slopes: Array) -> Array:
        windows.assumed_down = np.append(slopes, -1.0) / np.sqrt(1 + slopes @ slopes)
        return (rollout.run(values)[0] - windows.position).ravel()

    def jacobian(slopes: Array) -> Array:
        moved = [errors(slopes + step) for step in _DIFFERENCE * np.eye(2)]
        return (np.array(moved) - errors(slopes)).T / _DIFFERENCE

    errors(least_squares(errors, np.zeros(2), jacobian, ftol=1e-3, max_nfev=_EVALUATIONS).x)
    return windows.assumed_down
