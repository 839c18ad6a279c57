"""The ground's friction, which shows only where the feet slip.

The shear on a foot, over its load, then piles up under a ceiling, and at that ceiling the loaded
feet move against each other. The ground is taken as level.
"""

from collections.abc import Sequence

import numpy as np
from scipy.ndimage import minimum_filter1d

from ferris_bridge.core.arrays import Array
from ferris_bridge.identify.result import Estimate

_LOADED = 0.15  # of the weight; the force on a lighter foot is too uncertain
_CEILING, _USUAL = 0.99, 0.9  # quantiles
_PILED_UP, _SLIP_MPS = 1.27, 0.15
_FEWEST_ROWS, _PLANTED_ROWS = 200, 5
_DOUBT = 0.9, 1.45  # as factors; averaging blunts the peaks, and soft feet creep before them


def fit_friction(
    forces: Sequence[Array], velocities: Sequence[Array], weight_n: float
) -> tuple[Estimate | None, float]:
    """None if nothing slips clearly; and the least that the friction can be.

    The arrays are (rows, feet, 3).
    """
    force, velocity = np.concatenate(forces), np.concatenate(velocities)
    loaded = force[..., 2] > _LOADED * weight_n
    if loaded.sum() < _FEWEST_ROWS:
        return None, 0.0
    ratio = np.linalg.norm(force[loaded][:, :2], axis=-1) / force[loaded][:, 2]
    usual, ceiling = np.quantile(ratio, [_USUAL, _CEILING]).tolist()
    apart = np.linalg.norm(velocity[:, :, None] - velocity[:, None], axis=-1)
    # Each row is an average, which must not reach into a swing.
    planted = minimum_filter1d(loaded, _PLANTED_ROWS, axis=0)
    pairs = planted[:, :, None] & planted[:, None] & ~np.eye(force.shape[1], dtype=bool)
    slip = np.append(apart[pairs], 0.0)
    if ceiling > _PILED_UP * usual or np.quantile(slip, _USUAL) < _SLIP_MPS:
        return None, usual
    return Estimate(ceiling * 1.05, ceiling * _DOUBT[0], ceiling * _DOUBT[1]), usual
