"""A sensor's noise, told from the motion that it measures."""

import numpy as np

from ferris_bridge.core import Array
from ferris_bridge.logs.log import Signal

NOISY = {"velocity": 0.5, "position": 0.005, "angular_velocity": 0.1, "orientation": 0.015}
"""From these deviations on, in SI units: five times the simulator's nominal noise."""
SLOWEST_NOISE_S = 0.0055  # at lower rates, motion cannot be told from noise
FEWEST_SAMPLES = 20
_ORDER, _GAIN = 3, np.sqrt(20.0)  # of the differences, and what they make of white noise
_RATTLE = 0.15  # of the gyro's whole variation
_BLOCK = 12
_QUIET = 0.25
_QUIET_SHARE = 0.78  # of white noise's deviation, that a block at this quantile shows


def measure_noise(name: str, signal: Signal) -> Array:
    """Each column's standard deviation, or NaN if it cannot be told from motion.

    Noise is there all the time, while impacts and shaking come in bursts. So it is measured in the
    quietest moments, by differences that take out smooth motion.
    """
    values = signal.values.astype(float)
    if name == "orientation":  # q and -q are one turn, and the vector part is half its angle
        flips = np.cumprod(np.sign((values[1:] * values[:-1]).sum(-1)))
        values = 2 * values[1:] * flips[:, None]
    if len(values) < FEWEST_SAMPLES or not 0 < signal.period_s() < SLOWEST_NOISE_S:
        return np.full(values.shape[1], np.nan)
    noise = np.array([_of_column(column, signal.period_s(), NOISY[name]) for column in values.T])
    if name == "angular_velocity":  # a trunk that is thrown about has no quiet moments
        noise[(noise > NOISY[name]) & (noise < _RATTLE * np.linalg.norm(values.std(0)))] = np.nan
    return noise


def _of_column(values: Array, period_s: float, limit: float) -> float:
    """A drive may report at a rate of its own, so repeats are left out column by column."""
    readings = values[np.diff(values, prepend=np.nan) != 0]
    if len(readings) < _BLOCK + _ORDER:
        return 0.0
    differences = np.diff(readings, _ORDER)
    blocks = differences[: len(differences) // _BLOCK * _BLOCK].reshape(-1, _BLOCK)
    noise = float(np.quantile(np.sqrt(np.square(blocks).mean(1)), _QUIET)) / _GAIN / _QUIET_SHARE
    too_slow = period_s * len(values) / len(readings) > SLOWEST_NOISE_S
    return np.nan if too_slow and noise > limit else noise
