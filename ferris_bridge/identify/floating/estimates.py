"""From the solved unknowns to a world's keys."""

from dataclasses import dataclass
from itertools import combinations

import numpy as np
from scipy.stats import norm

from ferris_bridge.core.arrays import Array
from ferris_bridge.core.world import PARAMETERS
from ferris_bridge.identify.floating.solution import Solution
from ferris_bridge.identify.floating.unknowns import PER_JOINT, Unknowns
from ferris_bridge.identify.result import AXES, CONFIDENCE, Estimate, Fit
from ferris_bridge.sim.model import RobotModel

_DEVIATIONS = float(norm.ppf((1 + CONFIDENCE) / 2))
_UNTOLD = 0.6  # the share of its doubt that an undetermined parameter keeps
_CONFOUNDED, _SURE = 0.9, 0.15  # a correlation; and the share of doubt below which it is harmless


@dataclass(frozen=True)
class Belief:
    """A normal distribution over parameters, by the names of a `Fit`."""

    names: list[str]
    mean: Array
    covariance: Array
    nominal: Array
    prior_deviation: Array

    @staticmethod
    def of(model: RobotModel, unknowns: Unknowns, solution: Solution) -> "Belief":
        at, joints = unknowns.at, model.robot.joints
        names = ["payload_kg", *(f"com_offset_m.{axis}" for axis in AXES)]
        names += [f"{key}.{joint}" for key in reversed(PER_JOINT) for joint in joints]
        pick = np.vstack(
            [np.eye(unknowns.size)[at[k]] for k in ("mass", "moment", *PER_JOINT[::-1])]
        )
        pick[1:4] /= model.model.body(model.base).mass[0]
        prior = np.sqrt(np.diag(pick @ unknowns.covariance @ pick.T))
        covariance = pick @ solution.covariance @ pick.T
        if not solution.stepping:  # joints that stick hold unknown torques besides
            covariance = covariance + pick @ unknowns.covariance @ pick.T / 2
        return Belief(names, pick @ solution.values, covariance, pick @ unknowns.mean, prior)

    def fit(self) -> Fit:
        fit, deviation = Fit({}), np.sqrt(np.diag(self.covariance))
        for name, mean, spread, nominal, prior in zip(
            self.names, self.mean, deviation, self.nominal, self.prior_deviation, strict=True
        ):
            parameter = PARAMETERS[name.partition(".")[0]]
            value = float(np.clip(mean, parameter.low, parameter.high))
            low, high = (
                float(np.clip(value + side * _DEVIATIONS * spread, parameter.low, parameter.high))
                for side in (-1, 1)
            )
            if spread > _UNTOLD * prior:
                fit.undetermined.append(name)
                value, low, high = float(nominal), min(low, nominal), max(high, nominal)
            fit.parameters[name] = Estimate(value, float(low), float(high))
        keys = np.array([name.partition(".")[0] for name in self.names])
        for pair in combinations(dict.fromkeys(keys.tolist()), 2):
            sums = np.array([keys == key for key in pair], float)
            (first, both), (_, second) = sums @ self.covariance @ sums.T
            unsure = (sums @ deviation > _SURE * sums @ self.prior_deviation).all()
            if unsure and both**2 > _CONFOUNDED**2 * first * second:
                fit.confounded.append(pair)
        return fit
