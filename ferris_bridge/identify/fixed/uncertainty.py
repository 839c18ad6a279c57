"""How well the data pin each unknown down."""

import numpy as np
from scipy import stats

from ferris_bridge.core.arrays import Array, Mask
from ferris_bridge.identify.fixed.polish import Linearised
from ferris_bridge.identify.fixed.unknowns import DELAY, Unknowns
from ferris_bridge.identify.result import CONFIDENCE, Estimate, Fit

UNDETERMINED = 0.5
"""Data that do not halve an unknown's deviation do not determine it."""
_CONFOUNDED = 0.9
_TILT_RAD = {True: 0.005, False: 0.02}  # by whether an IMU tells; a tilt looks like an offset
_TIMING_MS = 0.3  # of stamps, and of a delay that the simulator rounds


def deviations(local: Linearised) -> Array:
    """In the unknowns' own scale, where 1 is what was known beforehand.

    The larger of two answers counts. One takes correlated residuals for fewer samples; the other
    leaves out each window in turn. Neither sees an error that all windows share, such as a link's
    wrong weight, so the effect of one is added.
    """
    count, size = local.gradients.shape
    total = local.curvatures.sum(0) + np.eye(size)
    covariance = np.linalg.inv(total)
    surplus = (local.gradients - local.gradients.mean(0))[..., None]
    moves = np.linalg.solve(total - local.curvatures, surplus)[..., 0]
    left_out = (count - 1) * moves.var(0) + np.square(covariance).sum(0)
    shared = np.square(local.steady_pulls @ covariance).sum(0)
    return np.sqrt(np.minimum(np.maximum(np.diag(covariance), left_out) + shared, 1.0))


def confounded(unknowns: Unknowns, local: Linearised) -> list[tuple[str, str]]:
    """The keys in which, at some joint, more of one can make up for less of the other."""
    covariance = np.linalg.inv(local.curvatures.sum(0) + np.eye(len(unknowns.names)))
    deviation = np.sqrt(np.diag(covariance))
    close = np.triu(np.abs(covariance / np.outer(deviation, deviation)) > _CONFOUNDED, 1)
    pairs = []
    for one, other in np.array(unknowns.names)[np.argwhere(close)].tolist():
        keys = one.partition(".")[0], other.partition(".")[0]
        pairs.append(keys if keys[0] != keys[1] else (one, other))
    return list(dict.fromkeys(pairs))


def as_fit(
    unknowns: Unknowns, best: Array, chosen: Array, local: Linearised, known: Mask, imu: bool
) -> Fit:
    """`chosen` is what the world gets, with all but the `known` nominal. Intervals cover both."""
    floors = {"encoder_offset_rad": _TILT_RAD[imu], DELAY: _TIMING_MS}
    floor = np.array([floors.get(name.partition(".")[0], 0.0) for name in unknowns.names])
    factor = stats.t.ppf(0.5 + CONFIDENCE / 2, max(len(local.gradients) - 1, 1))
    half = factor * np.hypot(deviations(local), floor / unknowns.spread)
    rows = np.array([chosen, np.minimum(best, chosen) - half, np.maximum(best, chosen) + half])
    rows = unknowns.physical(np.clip(rows, unknowns.low, unknowns.high)).round(9) + 0.0
    return Fit(
        {name: Estimate(*row) for name, row in zip(unknowns.names, rows.T.tolist(), strict=True)},
        [name for name, sure in zip(unknowns.names, known, strict=True) if not sure],
        confounded(unknowns, local),
    )
