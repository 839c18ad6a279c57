"""Steps in a walking robot's load, motors, joints and encoders, by its equations of motion.

The equations hold whatever the policy does, so a robot that shakes or stumbles does not look
changed. Each step adds one unknown, which acts from its time on. Steps are added one by one, for
as long as one explains much of what the equations miss.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

import numpy as np

from ferris_bridge.core import Array, Legs
from ferris_bridge.identify.changes.change import HARM, Change
from ferris_bridge.identify.floating.equations import OFFSET, Equations, Unknowns
from ferris_bridge.identify.floating.estimates import System, in_the_air, planted
from ferris_bridge.identify.floating.stretches import Stretch, reported_torque
from ferris_bridge.sim.model import RobotModel

_BLOCK_S = 0.1
_MOST_BLOCKS = 400
_SHORTEST_S = 0.3
_APART_S = 1.0
_LINEAR_RAD = 0.08  # beyond it, the equations are worked out again around the offset
_MOST_STEPS = 5
_ITERATIONS = 3
_ROWS_PER_READING = 4.0
_OUTLIER = 2.5
_LEAST_GAIN = 100.0  # in log-likelihood; on the walks that it was tuned on, false steps reached 81
_PROMISING = 0.3  # of the best step's promise; the others are not worth solving for
_HEALTHY = 0.04
"""A healthy robot's distance from its model, as a share of what a fit allows for."""


@dataclass(frozen=True)
class _Step:
    """Some of the unknowns, changed together from a time on."""

    key: str
    joints: tuple[int, ...]
    direction: Array
    """(unknowns, width). The first column's factor is the step's size."""
    least: float
    """A smaller step is none."""
    at_s: float = -np.inf


def _candidates(model: RobotModel, legs: Legs, unknowns: Unknowns) -> Iterator[_Step]:
    unit = np.eye(unknowns.size)
    at = unknowns.at
    count = len(model.robot.joints)
    load = np.hstack([unit[:, at["mass"]], unit[:, at["moment"]][:, :2]])
    yield _Step("payload_kg", (), load, 0.12 * model.mass)
    torque = float(np.median(model.robot.limits.torque))
    singly = [(joint,) for chain in legs.chains() for joint in map(int, chain)]
    groups = [tuple(range(count)), *(tuple(map(int, chain)) for chain in legs.chains()), *singly]
    for key, least, some in (
        ("motor_strength", 0.2, groups),
        ("joint_friction_nm", 0.03 * torque, groups),
        (OFFSET, 0.08, singly),
    ):
        for joints in dict.fromkeys(some):
            yield _Step(key, joints, unit[:, at[key]][:, joints].sum(1, keepdims=True), least)


@dataclass(frozen=True)
class _Solution:
    steps: tuple[_Step, ...]
    values: Array
    """The unknowns at the start, and then each step's factors."""
    cost: float
    error: Array
    slope: Array
    """Of the errors, by the unknowns at each row's own time."""
    weight: Array

    def sizes(self) -> list[float]:
        widths = [step.direction.shape[1] for step in self.steps]
        firsts = len(self.values) - sum(widths) + np.cumsum([0, *widths])[:-1]
        return [float(self.values[first]) for first in firsts]


def _unknowns_at(time: Array, steps: Sequence[_Step], values: Array) -> Array:
    """(times, unknowns), from the `values` of a solution."""
    first = len(values) - sum(step.direction.shape[1] for step in steps)
    unknowns = np.tile(values[:first], (len(time), 1))
    for step in steps:
        last = first + step.direction.shape[1]
        unknowns[time >= step.at_s] += step.direction @ values[first:last]
        first = last
    return unknowns


class Mechanics:
    """The equations of motion along a walk, solved with the steps that they show."""

    def __init__(self, model: RobotModel, legs: Legs, stretches: Sequence[Stretch]) -> None:
        self.model = model
        self.legs = legs
        self._unknowns = unknowns = Unknowns(model, legs)
        offsets = np.zeros(len(model.robot.joints))
        self.equations = [Equations(model, legs, unknowns, each, offsets) for each in stretches]
        self._prior = _healthy_precision(unknowns)
        self._candidates = list(_candidates(model, legs, unknowns))
        self._set_up([unknowns.mean] * len(stretches), by_load=False)
        self._solution = self._solve((), unknowns.mean)
        for _ in range(2):  # which feet are in the air is known well only once the steps are
            self._set_up(self._by_stretch(), by_load=True)
            self._solution = self._search()
            if not self._solution.steps:
                break

    def _by_stretch(self) -> list[Array]:
        middles = np.array([each.time.mean() for each in self.equations])
        return list(_unknowns_at(middles, self._solution.steps, self._solution.values))

    def _set_up(self, guesses: list[Array], by_load: bool) -> None:
        rows, free, down = [], [], []
        for index, guess in enumerate(guesses):
            each = self.equations[index]
            offsets = guess[self._unknowns.at[OFFSET]]
            if np.abs(offsets).max() > _LINEAR_RAD:
                each = Equations(self.model, self.legs, self._unknowns, each.stretch, offsets)
                self.equations[index] = each
            rows.append(each.rows(reported_torque(each.stretch), guess))
            free.append(in_the_air(self.model, self.legs, rows[-1], guess if by_load else None))
            down.append(planted(self.legs, rows[-1], guess if by_load else None))
        self._system = System(self.model, self._unknowns, rows, free, down)
        self._time = np.concatenate([each.time for each in self.equations])[self._system.row]

    def _columns(self, slope: Array, steps: Sequence[_Step]) -> Array:
        later = ((self._time >= step.at_s)[:, None] * (slope @ step.direction) for step in steps)
        return np.hstack([slope, *later])

    def _precision(self, width: int) -> Array:
        precision = 1e-6 * np.eye(width)
        precision[: len(self._prior), : len(self._prior)] = self._prior
        return precision

    def _solve(self, steps: tuple[_Step, ...], start: Array) -> _Solution:
        """Gauss-Newton. The cost is the negative logarithm of the likelihood, with the prior."""
        system = self._system
        width = len(self._prior) + sum(step.direction.shape[1] for step in steps)
        mean = np.append(self._unknowns.mean, np.zeros(width - len(self._prior)))
        values = np.append(start, mean[len(start) :])
        precision = self._precision(width)
        for iteration in range(_ITERATIONS + 1):
            error, slope = system.linearised(_unknowns_at(self._time, steps, values))
            deviation = system.deviations(error)
            weight = 1 / (deviation**2 + (error / _OUTLIER) ** 2) / _ROWS_PER_READING
            if iteration < _ITERATIONS:
                columns = self._columns(slope, steps)
                weighted = columns.T * weight
                pull = weighted @ error + precision @ (values - mean)
                values = values - np.linalg.solve(weighted @ columns + precision, pull)
        misfit = (np.log(deviation) + _misfit(error, deviation)).sum() / _ROWS_PER_READING
        cost = misfit + (values - mean) @ precision @ (values - mean) / 2
        return _Solution(steps, values, float(cost), error, slope, weight)

    def _likeliest(self, found: _Solution) -> list[_Step]:
        """Of each key, the further step and its time that promise most, to the first order."""
        times = np.unique(self._time)
        stride = max(np.searchsorted(times, times[0] + _BLOCK_S), len(times) // _MOST_BLOCKS)
        starts = times[times <= times[-1] - _SHORTEST_S][::stride]
        block = np.searchsorted(starts, self._time, side="right") - 1
        columns = self._columns(found.slope, found.steps)
        inverse = np.linalg.inv(
            (columns.T * found.weight) @ columns + self._precision(columns.shape[1])
        )
        moved = found.slope @ np.hstack([each.direction[:, :1] for each in self._candidates])
        weighted = moved * found.weight[:, None]
        crossed = np.zeros((moved.shape[1], columns.shape[1]))
        pull, own = np.zeros((2, moved.shape[1]))
        gains = np.zeros((len(starts), moved.shape[1]))
        for index in reversed(range(len(starts))):
            rows = block == index
            crossed += weighted[rows].T @ columns[rows]
            pull += found.error[rows] @ weighted[rows]
            own += (weighted[rows] * moved[rows]).sum(0)
            gains[index] = pull**2 / (
                own - ((crossed @ inverse) * crossed).sum(1) + 1e-9 * own + 1e-12
            )
        for step in found.steps:  # the same step again would only halve it
            same = [each.direction is step.direction for each in self._candidates]
            gains[np.ix_(np.abs(starts - max(step.at_s, starts[0])) < _APART_S, same)] = 0.0
        starts[0] = -np.inf
        best: dict[tuple[str, bool], _Step] = {}
        for index in np.argsort(gains.max(0)).tolist():
            if gains[:, index].max() < _PROMISING * max(_LEAST_GAIN, gains.max()):
                continue
            step = self._candidates[index]
            whole = len(step.joints) == len(self.model.robot.joints)
            best[step.key, whole] = replace(step, at_s=float(starts[gains[:, index].argmax()]))
        return list(best.values())

    def _retimed(self, found: _Solution) -> _Solution:
        """With its last step at the time that suits that step's size best."""
        *others, step = found.steps
        deviation = self._system.deviations(found.error)

        def misfit(at_s: float) -> Array:
            moved = _unknowns_at(self._time, (*others, replace(step, at_s=at_s)), found.values)
            return _misfit(self._system.linearised(moved)[0], deviation)

        times, row = np.unique(self._time, return_inverse=True)
        saved = np.cumsum(np.bincount(row, misfit(np.inf) - misfit(-np.inf))[::-1])[::-1]
        at_s = float(times[saved[times <= times[-1] - _SHORTEST_S].argmax()])
        at_s = at_s if at_s > times[0] + _SHORTEST_S else -np.inf
        if np.isclose(at_s, step.at_s, rtol=0.0, atol=_BLOCK_S):
            return found
        return self._solve((*others, replace(step, at_s=at_s)), found.values)

    def _with_best_step(self, found: _Solution) -> _Solution | None:
        tried = [self._solve((*found.steps, step), found.values) for step in self._likeliest(found)]
        tried = [self._retimed(each) for each in sorted(tried, key=lambda each: each.cost)[:2]]
        best = min(tried, key=lambda each: each.cost, default=None)
        return best if best and found.cost - best.cost > _LEAST_GAIN else None

    def _search(self) -> _Solution:
        found = self._solve((), self._unknowns.mean)
        while len(found.steps) < _MOST_STEPS and (better := self._with_best_step(found)):
            found = better
        # An early choice had to stand for the later ones too, so each is made again beside them.
        for step in found.steps if len(found.steps) > 1 else ():
            others = tuple(each for each in found.steps if each is not step)
            without = self._solve(others, self._unknowns.mean)
            found = self._with_best_step(without) or without
        return found

    def changes(self) -> list[Change]:
        """A step that would make the robot better than its model is an error of the model."""
        changes: list[Change] = []
        steps = zip(self._solution.steps, self._solution.sizes(), strict=True)
        for step, size in sorted(steps, key=lambda each: each[0].at_s):
            joints = tuple(self.model.robot.joints[index] for index in step.joints)
            nominal = float(self.model.nominal[step.key][0, list(step.joints) or 0].mean())
            before = nominal + sum(
                earlier.after - earlier.before
                for earlier in changes
                if earlier.key == step.key and set(joints) <= set(earlier.joints)
            )
            better = (before + size - nominal) * HARM.get(step.key, 0.0) < -step.least
            if abs(size) > step.least and not better:
                changes.append(Change(step.key, step.at_s, before, before + size, joints))
        return changes

    def unexplained_acceleration(self) -> tuple[Array, Array]:
        """The rows' times, and what of the trunk's acceleration no foot accounts for."""
        rows = self._system.equation < 3
        error = self._solution.error[rows].reshape(-1, 3)
        time, order = np.unique(self._time[rows][::3], return_index=True)
        return time, error[order] / self.model.mass

    def foot_forces(self) -> list[Array]:
        """For each stretch, (rows, legs, 3), with z up."""
        level = np.array([1.0, 0.0, 0.0, 0.0])
        return [
            each.foot_forces(reported_torque(each.stretch), values, level)
            for each, values in zip(self.equations, self._by_stretch(), strict=True)
        ]


def _misfit(error: Array, deviation: Array) -> Array:
    """Half the squared error in deviations, but less for outliers."""
    return _OUTLIER**2 / 2 * np.log1p((error / deviation / _OUTLIER) ** 2)


def _healthy_precision(unknowns: Unknowns) -> Array:
    """What can change in a step is held near the model. The rest is as free as in a fit."""
    scale = np.ones(unknowns.size)
    for key in ("mass", "motor_strength", "joint_friction_nm", OFFSET):
        scale[unknowns.at[key]] = _HEALTHY
    return unknowns.precision / np.outer(scale, scale)
