"""What a fit finds, whichever way the robot was held."""

from collections.abc import Mapping, Sequence
from dataclasses import astuple, dataclass, field, replace
from pathlib import Path
from typing import TypeVar

import numpy as np

from ferris_bridge.core import Array, World
from ferris_bridge.core.world import PARAMETERS, RESIDUAL_KEYS, TERRAIN_PARAMETERS, Parts, Range

CONFIDENCE = 0.9
AXES = ("x", "y", "z")
SLOPE = "terrain.angle_deg"
_Fit = TypeVar("_Fit", bound="Fit")


@dataclass(frozen=True)
class Estimate:
    """A value, and the interval that holds the truth with `CONFIDENCE`."""

    value: float
    low: float
    high: float


@dataclass
class Fit:
    """The estimated parameters of a world."""

    parameters: dict[str, Estimate]
    """By the world file's keys, with the element after a dot: `armature.FL_hip_joint`,
    `com_offset_m.x`, `mass_scale.base`."""
    undetermined: list[str] = field(default_factory=list)
    """Those of `parameters` that the data say little about. They keep their nominal value."""
    confounded: list[tuple[str, str]] = field(default_factory=list)
    """Pairs of world keys that the data cannot tell apart."""
    notes: list[str] = field(default_factory=list)
    uphill_rad: float = field(default=0.0, kw_only=True)
    """Where a slope rises, as a heading of the logs' IMU. In a world it rises along x."""
    residual: dict[str, Array] = field(default_factory=dict, kw_only=True)
    """The learned residual's weights. They mean nothing singly, and so have no intervals."""

    def values(self, joints: Sequence[str]) -> dict[str, float]:
        """Of `parameters`, and of the residual's weights, which are zero if there is none."""
        values = {name: estimate.value for name, estimate in self.parameters.items()}
        for key in RESIDUAL_KEYS:
            weights = self.residual.get(key, np.zeros(len(joints))).tolist()
            values |= {f"{key}.{joint}": w for joint, w in zip(joints, weights, strict=True)}
        return values

    def moved_to(self: _Fit, values: Mapping[str, float], joints: Sequence[str]) -> _Fit:
        """After a further fit, which may have a residual. Each interval moves with its value."""
        moved = dict(self.parameters)
        for name in (set(values) & set(moved)) - set(self.undetermined):
            bounds, shift = PARAMETERS[name.partition(".")[0]], values[name] - moved[name].value
            ends = np.clip(np.add(astuple(moved[name]), shift), bounds.low, bounds.high)
            moved[name] = Estimate(*ends.tolist())
        keys = [key for key in RESIDUAL_KEYS if f"{key}.{joints[0]}" in values]
        weights = {key: np.array([values[f"{key}.{joint}"] for joint in joints]) for key in keys}
        return replace(self, parameters=moved, residual=weights)

    def world(self, parts: Parts, *, uncertain: bool = False) -> World:
        """The determined parameters: their values, or with `uncertain` their intervals."""
        ranges = {key: Range(weights, weights) for key, weights in self.residual.items()}
        for name, estimate in self.parameters.items():
            if name in self.undetermined:
                continue
            key, element = (name, "") if name == SLOPE else name.partition(".")[::2]
            parameter = (PARAMETERS | TERRAIN_PARAMETERS)[key]
            names = {"vector": AXES, "joint": parts.joints, "body": parts.bodies}
            at = names[parameter.shape].index(element) if element else slice(None)
            bounds = ranges.setdefault(key, Range(*np.full((2, parts.width(parameter)), np.nan)))
            bounds.low[at] = estimate.low if uncertain else estimate.value
            bounds.high[at] = estimate.high if uncertain else estimate.value
        return World(ranges, "slope" if SLOPE in ranges else "flat")


@dataclass(frozen=True)
class Comparison:
    """Recorded joint angles beside simulated ones, each (samples, joints).

    Where the simulation ran in short windows, a row of NaN parts them.
    """

    log: Path
    time: Array
    recorded: Array
    before: Array
    """In the nominal world."""
    after: Array

    def without_overlaps(self) -> "Comparison":
        """Only windows that follow each other, so that time never runs backwards."""
        gaps = np.flatnonzero(np.isnan(self.recorded).any(-1))
        kept: list[int] = []
        for rows in np.split(np.arange(len(self.time)), gaps):
            if len(rows) and (not kept or self.time[rows[0]] >= self.time[kept[-1]] - 1e-6):
                kept += rows.tolist()
        arrays = self.time, self.recorded, self.before, self.after
        return Comparison(self.log, *(values[kept] for values in arrays))

    def rmse_rad(self) -> tuple[float, float]:
        """Before the fit and after it."""
        before, after = (
            float(np.sqrt(np.nanmean((simulated - self.recorded) ** 2)))
            for simulated in (self.before, self.after)
        )
        return before, after
