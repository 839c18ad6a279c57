"""CMA-ES over a tuning, across a twin's uncertainty."""

import math
import time
from collections.abc import Callable

import numpy as np
from cmaes import CMA

from ferris_bridge.adapt.space import Space
from ferris_bridge.adapt.trials import Arena, Outcome, tracking_error
from ferris_bridge.core.arrays import Array
from ferris_bridge.core.tuning import TuningLayout, bias_share

GENERATIONS, _FEWEST_GENERATIONS = 10, 2
_AFTERWARDS = 13  # the calibrations and the test of acceptance take as long as so many generations
_POPULATION, _EPISODES, _SCORED_S = 16, 10, (1.0, 2.0)
_COARSE_S, _FINE_S = 0.005, 0.002
_CALIBRATIONS, _CALIBRATION_EPISODES, _CALIBRATION_SCORED_S = 2, 64, (1.5, 2.5)
# In metres per second of tracking error.
_FALL, _MORE_LIMITED, _LOAD, _STRAYING = 0.5, 0.3, 0.05, 5e-5
_CALIBRATED_SHARE = 0.7  # of the error that a calibration could remove, the search ignores this


def _regressors(commands: Array) -> Array:
    return np.hstack([commands, bias_share(commands)])


def calibrate(
    layout: TuningLayout, tuning: Array, commands: Array, trial: Outcome, share: float
) -> Array:
    """Takes `share` of the error that is linear in the command out of what the policy is told."""
    walked = ~trial.failed
    rows = np.broadcast_to(_regressors(commands), (*walked.shape, 4))[walked]
    ridge = 0.01 * len(trial.failed) * np.eye(4)
    slopes = np.linalg.solve(rows.T @ rows + ridge, rows.T @ trial.error.mean(2)[walked]).T
    calibrated = tuning.copy()
    calibrated[layout.gain] -= share * slopes[:, :3].ravel()
    calibrated[layout.bias] -= share * slopes[:, 3]
    return np.clip(calibrated, layout.low, layout.high)


def _cost(commands: Array, trial: Outcome, limited: float) -> Array:
    """`limited` is how often the shield limits the running policy."""
    rows = _regressors(commands)
    steady = trial.error.mean(2) * ~trial.failed[..., None]
    linear = rows @ np.linalg.pinv(rows) @ steady
    error = tracking_error(trial.error - _CALIBRATED_SHARE * linear[:, :, None])
    each = np.where(trial.failed, _FALL, np.minimum(error + _LOAD * trial.load, _FALL))
    return each.mean(-1) + _MORE_LIMITED * np.maximum(trial.limited.mean(-1) - 0.9 * limited, 0.0)


def has_time(generations: int, began: float, now: float, deadline: float) -> bool:
    """For one more generation and all that follows it, after so many since `began`."""
    if generations < _FEWEST_GENERATIONS:
        return True
    return now + (1 + _AFTERWARDS) * (now - began) / generations <= deadline


def search(
    arena: Arena,
    rng: np.random.Generator,
    generations: int = GENERATIONS,
    seconds: float = math.inf,
    advance: Callable[[float], None] = lambda share: None,
) -> Array:
    """The best tuning found, whether or not it is good.

    It goes by its own pace to end so early that the result can be tested within `seconds`.
    """
    deadline = time.monotonic() + seconds
    layout = TuningLayout(arena.source.contract, arena.model.robot)
    space, share = Space(arena.model, layout), 1 / (generations + 1 + _CALIBRATIONS)
    starts, commands = (
        space.starts(layout.stored(), arena.world),
        arena.commands(rng, 2 * _EPISODES),
    )
    trial = arena.run(starts, commands, rng, _SCORED_S, _COARSE_S)
    limited = float(trial.limited[0].mean())
    start = starts[_cost(commands, trial, limited).argmin()]
    advance(share)
    strategy = CMA(
        np.zeros(space.size), 1.0, population_size=_POPULATION, seed=int(rng.integers(1 << 31))
    )
    began = time.monotonic()
    for generation in range(generations):
        if not has_time(generation, began, time.monotonic(), deadline):
            break
        half = np.array([strategy.ask() for _ in range(_POPULATION // 2)])
        steps = np.vstack([half, 2 * strategy.mean - half])  # in mirrored pairs
        commands = arena.commands(rng, _EPISODES)
        trial = arena.run(space.moved(start, steps), commands, rng, _SCORED_S, _COARSE_S)
        costs = _cost(commands, trial, limited) + _STRAYING * (steps**2).sum(-1)
        strategy.tell(list(zip(steps, costs.tolist(), strict=True)))
        start = calibrate(layout, start, commands, trial, 0.7 if generation < 2 else 0.35)
        advance(share)
    best = space.moved(start, strategy.mean[None])[0]
    for _ in range(_CALIBRATIONS):
        commands = arena.commands(rng, _CALIBRATION_EPISODES)
        trial = arena.run(best[None], commands, rng, _CALIBRATION_SCORED_S, _FINE_S)
        best = calibrate(layout, best, commands, trial, 0.85)
        advance(share)
    return layout.rounded(best)
