"""The search without gradients: CMA-ES over a tuning's gains and offsets."""

import time
from collections.abc import Callable
from functools import cached_property

import numpy as np
from cmaes import CMA

from ferris_bridge.adapt.evaluator import Episodes, Evaluator, Kind, Outcome
from ferris_bridge.adapt.objective import Weights
from ferris_bridge.core import Array
from ferris_bridge.core.metrics import tracking_error
from ferris_bridge.core.policy import TuningLayout
from ferris_bridge.core.policy.tuning import bias_share
from ferris_bridge.sim.model import RobotModel, read_legs

GENERATIONS = 10
_FEWEST_GENERATIONS = 2
_HURRIED_S = 60.0
_POPULATION = 16
_EPISODES = (10, 1, 1)
_SCORED_S = (1.0, 2.0)
_CALIBRATIONS = 2
_CALIBRATION_EPISODES = (64, 0, 0)
_CALIBRATION_SCORED_S = (1.5, 2.5)
# In metres per second of tracking error.
_FALL = 0.5
_STRESS_FALL = 0.05
_MORE_LIMITED = 0.3
_LOAD = 0.05
_DRIFT = 0.3
_STRAYING = 5e-5
_CALIBRATED_SHARE = 0.7  # of the error that a calibration could remove, the search ignores this


def _regressors(trial: Outcome) -> Array:
    """A row for each episode, which is zero unless the robot is to move in the twin."""
    commands = trial.episodes.commands * (trial.episodes.kinds[:, None] == Kind.MOVING)
    return np.hstack([commands, bias_share(commands)])


def calibrate(layout: TuningLayout, tuning: Array, trial: Outcome, share: float) -> Array:
    """Takes `share` of the error that is linear in the command out of what the policy is told."""
    walked = ~trial.failed
    rows = np.broadcast_to(_regressors(trial), (*walked.shape, 4))[walked]
    ridge = 0.01 * len(trial.failed) * np.eye(4)
    slopes = np.linalg.solve(rows.T @ rows + ridge, rows.T @ trial.error.mean(2)[walked]).T
    calibrated = tuning.copy()
    calibrated[layout.gain] -= share * slopes[:, :3].ravel()
    calibrated[layout.bias] -= share * slopes[:, 3]
    return np.clip(calibrated, *layout.bounds(tuning))


def _cost(trial: Outcome, limited: float, weights: Weights) -> Array:
    """`limited` is how often the shield limits the running policy."""
    rows = _regressors(trial)
    kinds = trial.episodes.kinds
    usual = trial.episodes.usual
    steady = trial.error.mean(2) * ~trial.failed[..., None]
    linear = rows @ np.linalg.pinv(rows) @ steady
    error = tracking_error(trial.error - _CALIBRATED_SHARE * linear[:, :, None]).mean(-1)
    error = np.where(trial.failed, 0.0, np.minimum(error, _FALL))
    terms = {
        "tracking_error": error[:, kinds == Kind.MOVING].mean(-1),
        "falls": _FALL * trial.failed[:, usual].mean(-1),
        "stress_falls": _STRESS_FALL * trial.failed[:, ~usual].mean(-1),
        "limited_share": _MORE_LIMITED * (trial.limited[:, usual].mean(-1) - 0.9 * limited).clip(0),
        "load": _LOAD * trial.load[:, usual].mean(-1),
        "drift_at_rest": _DRIFT * error[:, kinds == Kind.STANDING].mean(-1),
    }
    return np.sum([weight * terms[name] for name, weight in vars(weights).items()], 0)


class Evolution:
    """A `Search` in `fast`, with the command's gain and bias set at last in `exact`."""

    def __init__(
        self, fast: Evaluator, exact: Evaluator, start: Array, rng: np.random.Generator
    ) -> None:
        self._fast = fast
        self._exact = exact
        self._rng = rng
        self.weights = Weights()
        self._layout = TuningLayout(fast.source.contract, fast.model.robot)
        self._space = SearchSpace(fast.model, self._layout)
        self._best = start

    def run(self, effort: float, hurried: bool, advance: Callable[[float], None]) -> list[Array]:
        layout = self._layout
        space = self._space
        rng = self._rng
        generations = max(round(effort * GENERATIONS), 1)
        share = 1 / (generations + _CALIBRATIONS)
        deadline = time.monotonic() + effort * _HURRIED_S
        start = self._best
        seed = int(rng.integers(1 << 31))
        strategy = CMA(np.zeros(space.size), 1.0, population_size=_POPULATION, seed=seed)
        for generation in range(generations):
            advance(share)
            if hurried and generation >= _FEWEST_GENERATIONS and time.monotonic() > deadline:
                continue
            half = np.array([strategy.ask() for _ in range(_POPULATION // 2)])
            steps = np.vstack([half, 2 * strategy.mean - half])  # in mirrored pairs
            trial = self._try(space.moved(start, steps))
            costs = _cost(trial, self._limited, self.weights) + _STRAYING * (steps**2).sum(-1)
            strategy.tell(list(zip(steps, costs.tolist(), strict=True)))
            start = calibrate(layout, start, trial, 0.7 if generation < 2 else 0.35)
        best = space.moved(start, strategy.mean[None])[0]
        contract = self._fast.source.contract
        for _ in range(_CALIBRATIONS):
            episodes = Episodes.draw(contract, rng, _CALIBRATION_EPISODES, _CALIBRATION_SCORED_S)
            best = calibrate(layout, best, self._exact.run(best[None], episodes), 0.85)
            advance(share)
        self._best = best
        return [best]

    @cached_property
    def _limited(self) -> float:
        return self._try(self._layout.stored()[None]).score(0).limited_share

    def _try(self, tunings: Array) -> Outcome:
        episodes = Episodes.draw(self._fast.source.contract, self._rng, _EPISODES, _SCORED_S)
        return self._fast.run(tunings, episodes)


# The search's first steps.
_OFFSET_RAD = 0.025
_GAIN = 0.1
_LATENT = 0.25


class SearchSpace:
    """The directions in which a tuning is varied.

    An offset for each joint; kp for each leg; kp and kd for each depth in a leg; the latent.

    The command's gain and bias are not searched for: `calibrate` solves for them.
    """

    def __init__(self, model: RobotModel, layout: TuningLayout) -> None:
        self._layout = layout
        joints = len(model.robot.joints)
        chains = read_legs(model).chains()
        depths = [[c[d] for c in chains if d < len(c)] for d in range(max(map(len, chains)))]

        def direction(step: float, *places: tuple[slice, list[int]]) -> Array:
            row = np.zeros_like(layout.neutral)
            for part, elements in places:
                row[part][elements] = step
            return row

        latent = len(layout.neutral[layout.latent])
        rows = [direction(_OFFSET_RAD, (layout.offset, [joint])) for joint in range(joints)]
        rows += [direction(_GAIN, (layout.kp, leg), (layout.kd, leg)) for leg in chains]
        rows += [
            direction(_GAIN, (part, same)) for part in (layout.kp, layout.kd) for same in depths
        ]
        rows += [direction(_LATENT, (layout.latent, [element])) for element in range(latent)]
        self._directions = np.array(rows)
        self._gains = slice(layout.kp.start, layout.kd.stop)
        self.size = len(rows)

    def moved(self, tuning: Array, steps: Array) -> Array:
        """A tuning for each row of `steps`. Gains move by factors."""
        change = np.zeros((len(steps), len(tuning)))  # a residual network stays as it is
        change[:, : self._directions.shape[1]] = steps @ self._directions
        tunings = tuning + change
        tunings[:, self._gains] = tuning[self._gains] * np.exp(change[:, self._gains])
        return np.clip(tunings, *self._layout.bounds(tuning))
