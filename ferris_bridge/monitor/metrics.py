"""The metrics that are watched: how each is named, judged and put into words."""

from dataclasses import dataclass
from functools import partial
from typing import Literal

import numpy as np

Kind = Literal["performance", "distribution_shift", "safety", "operator"]
ERROR_FLOOR = 0.1
"""Added to the tracking error before its logarithm is taken, so that small ones count little."""
RATIO_FLOOR = 0.02
"""The same for the other logarithms."""


@dataclass(frozen=True)
class HealthMetric:
    """One quantity that the monitor compares with its baseline."""

    name: str
    least: float
    """The smallest change that is worth a trigger, however steady the metric is."""
    words: str
    unit: Literal["%", "kg", "cm", "cm/s", "ms", "N m", "°", "error", "log", "-log"]
    kind: Kind = "distribution_shift"
    physical: bool = False
    """Whether it tells of the robot, whatever the policy does."""
    either_way: bool = True
    """False if a fall is no trouble."""
    exact: bool = False
    """True if it differs between healthy robots, but on any one is the same at all commands."""
    quick: bool = False
    """True if pauses hide it and pushes hardly move it, so that a clear change triggers sooner."""
    spreads: float = 2.5
    """The threshold, in the baseline's spreads. Chosen on bench/detection.py --tuning."""
    unfamiliar: float = 0.6
    """How much wider it is for a robot that has only just begun to walk."""

    def show(self, value: float) -> str:
        if self.unit == "error":
            return f"{max(np.exp(value) - ERROR_FLOOR, 0.0):.2f}"
        if self.unit in ("log", "-log"):
            return f"{np.exp(value if self.unit == 'log' else -value):.2f}"
        if self.unit == "N m":
            return f"{value:.2f} N m"
        scale = {"%": 100.0, "kg": 1.0, "cm": 100.0, "cm/s": 100.0, "ms": 1e3, "°": 180 / np.pi}[
            self.unit
        ]
        digits = int(self.unit in ("kg", "cm", "°"))
        return f"{round(value * scale, digits) + 0:.{digits}f} {self.unit}".replace(" °", "°")


def health_metrics(mass_kg: float, torque_nm: float, stance_m: float) -> list[HealthMetric]:
    """For a robot of that mass and mean torque limit, whose feet stand that far from its middle."""
    bracing = "the feet brace against each other with only {} of their load, as on slippery ground"
    sliding = "the feet skid, with a sliding index of {}"
    warp = "by the encoders, the planted feet are {} out of one plane"
    shear = "by the encoders and the efforts, the ground pushes {} with {{}} of the weight"
    of_ground = partial(HealthMetric, unfamiliar=0.1)  # these differ more by command than by robot
    return [
        HealthMetric("weight", 0.07 * mass_kg, "the legs seem to bear {}", "kg", physical=True),
        HealthMetric("balance_x", 0.06 * stance_m, "the load lies {} ahead", "cm", physical=True),
        HealthMetric(
            "balance_y", 0.04 * stance_m, "the load lies {} to the left", "cm", physical=True
        ),
        HealthMetric("delay", 0.008, "the delay is {}", "ms", physical=True, exact=True),
        HealthMetric(
            "loss",
            0.017 * torque_nm,
            "the joints lose power as to a friction of {}",
            "N m",
            quick=True,
        ),
        HealthMetric("effort", 0.04, "the efforts are {} of their limits", "%"),
        HealthMetric("slip", 0.12, "the feet that bear load slip by {}", "cm/s", either_way=False),
        of_ground("bracing", 0.31, bracing, "-log", either_way=False, spreads=1.5),
        of_ground("sliding", 0.58, sliding, "log", either_way=False, spreads=1.2),
        of_ground("warp", 0.025 * stance_m, warp, "cm", spreads=2.0),
        of_ground("shear_x", 0.05, shear.format("ahead"), "%", spreads=2.2),
        of_ground("shear_y", 0.04, shear.format("to the left"), "%", spreads=3.0),
        HealthMetric("roll", 0.07, "the body rolls by {}", "°"),
        HealthMetric("pitch", 0.07, "the body pitches by {}", "°"),
        HealthMetric(
            "tracking", 0.4, "the tracking error is {}", "error", "performance", either_way=False
        ),
        HealthMetric(
            "limited", 0.2, "the shield limits {} of the steps", "%", "safety", either_way=False
        ),
    ]
