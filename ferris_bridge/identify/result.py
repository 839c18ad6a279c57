"""What a fit finds, whichever way the robot was held."""

from dataclasses import dataclass, field
from pathlib import Path

import numpy as np

from ferris_bridge.core import Array, World
from ferris_bridge.core.world import PARAMETERS, TERRAIN_PARAMETERS, Parts, Range

CONFIDENCE = 0.9
AXES = ("x", "y", "z")
SLOPE = "terrain.angle_deg"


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

    def world(self, parts: Parts, *, uncertain: bool = False) -> World:
        """The determined parameters: their values, or with `uncertain` their intervals."""
        ranges: dict[str, Range] = {}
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

    def rmse_rad(self) -> tuple[float, float]:
        """Before the fit and after it."""
        before, after = (
            float(np.sqrt(np.nanmean((simulated - self.recorded) ** 2)))
            for simulated in (self.before, self.after)
        )
        return before, after
