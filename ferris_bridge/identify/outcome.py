"""All that an identification finds, and whether its fit has failed."""

from dataclasses import dataclass, field, replace
from pathlib import Path

import numpy as np

from ferris_bridge.core import World
from ferris_bridge.identify.advice import Advice
from ferris_bridge.identify.gap import Gap
from ferris_bridge.identify.network import TorqueScore
from ferris_bridge.identify.parts import Part
from ferris_bridge.identify.result import Comparison, Fit
from ferris_bridge.identify.review import Review
from ferris_bridge.sim.model import RobotModel

SAME = 1.05
"""Errors of motion within this ratio are as good as each other."""
_UNEXPLAINED = 0.5  # of the recorded motion, RMS
_EXPLAINED = 0.1


@dataclass(frozen=True)
class NetworkTrial:
    """An actuator network's scores against the PD law."""

    scores: list[TorqueScore]
    rmse_rad: float
    """Of the held-out motion, with the network."""
    parametric_rmse_rad: float
    delay_ms: float
    recommended: bool
    reason: str


@dataclass(frozen=True)
class RefinementTrial:
    """A further fit, by the mean RMSE and the gap of the held-out logs."""

    kept: bool
    rmse_rad: float
    rmse_without_rad: float
    gap: float | None
    gap_without: float | None


@dataclass
class Outcome:
    """All that `ferris identify` reports."""

    model: RobotModel
    base: str
    logs: list[Path]
    fit: Fit
    comparisons: list[Comparison]
    notes: list[str] = field(default_factory=list)
    reviews: list[Review] = field(default_factory=list)
    parts: list[Part] = field(default_factory=list)
    """Between the robot's changes. `fit` is that of the last."""
    network: Path | None = None
    """Set where the actuator network is recommended."""
    trial: NetworkTrial | None = None
    gap: Gap | None = None
    refinements: dict[str, RefinementTrial] = field(default_factory=dict)
    """`residual` and `gap_term`, if they were asked for."""
    advice: Advice = field(
        default_factory=lambda: Advice(None, "There is no policy; give --policy.")
    )

    def world(self, *, uncertain: bool = False) -> World:
        world = self.fit.world(self.model.parts, uncertain=uncertain)
        return replace(world, actuator_net=self.network)

    @property
    def worse_than_nominal(self) -> bool:
        errors = [one.rmse_rad() for one in self.comparisons]
        return bool(errors) and _is_worse(*np.mean(errors, 0))

    @property
    def nominal_explains(self) -> bool:
        return all(one.rmse_rad()[0] < _EXPLAINED * _motion_rad(one) for one in self.comparisons)

    @property
    def problem(self) -> str | None:
        """Why the fit has failed, if it has."""
        return next(filter(None, map(_problem, self.comparisons)), None)


def _is_worse(before_rad: float, after_rad: float) -> bool:
    return bool(after_rad > SAME * before_rad + 1e-3)


def _motion_rad(one: Comparison) -> float:
    return float(np.sqrt(np.nanvar(one.recorded, 0).mean()))


def _problem(one: Comparison) -> str | None:
    before, after = one.rmse_rad()
    off = f"On {one.log.name} the fitted world is off by {after * 1e3:.0f} mrad"
    if _is_worse(before, after):
        return f"{off}, and the nominal one only by {before * 1e3:.0f}."
    if after > _UNEXPLAINED * (motion := _motion_rad(one)) + 5e-3:
        return (
            f"{off}, in a motion of {motion * 1e3:.0f}. Check the robot file, the gains and --base."
        )
    return None
