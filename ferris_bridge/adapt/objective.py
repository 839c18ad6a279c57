"""What a tuning is judged by. Both searches and the acceptance test take it from here."""

from dataclasses import dataclass, replace

import numpy as np

from ferris_bridge.core import Array, World
from ferris_bridge.core.world import CONTACT_KEYS, Range

FALL = 1.0
"""As a tracking error."""
MORE_DELAY_MS = 10.0
PUSH_MPS = 0.6
_LEAST_GAIN = 0.1
_SMALLEST_GAIN = 0.005
_STANDARD_ERRORS = 2.5
_MORE_LIMITED = 0.01
_MORE_DRIFT = 0.01
_MORE_LOAD = 1.5
_LENIENCE = 5.0  # on those two allowances, for a candidate that falls less often


@dataclass(frozen=True)
class Score:
    """A policy's figures in a twin."""

    tracking_error: float
    """Over the episodes without a fall."""
    falls: int
    stress_falls: int
    """At any command: with pushes and more delay, and on the robot without the change."""
    limited_share: float
    load: float
    drift_at_rest: float


@dataclass(frozen=True)
class Weights:
    """Of each figure in a search, as a multiple of its usual weight."""

    tracking_error: float = 1.0
    falls: float = 1.0
    stress_falls: float = 1.0
    limited_share: float = 1.0
    load: float = 1.0
    drift_at_rest: float = 1.0

    def stressing(self, figures: list[str]) -> "Weights":
        """To repair a candidate that missed these."""
        return replace(self, **{name: 5.0 * getattr(self, name) for name in figures})


_COMPLAINTS = {
    "falls": "it falls more often",
    "stress_falls": "it falls more often in the stress tests ({new} against {old})",
    "tracking_error": "it is not clearly better",
    "limited_share": "the shield has to limit it more often ({new:.0%} of steps against {old:.0%})",
    "drift_at_rest": "it creeps at a command of zero ({new:.3f} against {old:.3f})",
    "load": "it heats the motors more",
}


def misses(running: Score, candidate: Score, before: Array, after: Array) -> dict[str, str]:
    """The figures that keep a candidate from taking over, with words for each; the gravest first.

    `before` and `after` are the errors of the same episodes, with `FALL` for a fall.
    """
    saved = running.falls - candidate.falls
    lenience = _LENIENCE if saved > 0 else 1.0
    # A rare fall makes the mean unsure, though it is no reason to doubt the other episodes.
    walked = (before < FALL) & (after < FALL)
    gains = [before - after] + [(before - after)[walked]] * bool(walked.sum() > 1)
    least = max(_LEAST_GAIN * before[walked].mean() if walked.any() else 0.0, _SMALLEST_GAIN)
    better = any(
        gain.mean() >= max(least, _STANDARD_ERRORS * gain.std(ddof=1) / np.sqrt(len(gain)))
        for gain in gains
    )
    missed = {
        "falls": saved < 0,
        "stress_falls": candidate.stress_falls > running.stress_falls + max(saved, 0) // 2,
        "tracking_error": not better,
        "limited_share": candidate.limited_share > running.limited_share + _MORE_LIMITED * lenience,
        "drift_at_rest": candidate.drift_at_rest > running.drift_at_rest + _MORE_DRIFT * lenience,
        "load": candidate.load > _MORE_LOAD * running.load and saved <= 0,
    }
    return {
        name: words.format(old=getattr(running, name), new=getattr(candidate, name))
        for name, words in _COMPLAINTS.items()
        if missed[name]
    }


def stress_worlds(twin: World) -> tuple[World, World]:
    """The twin with more delay, in which the robot is also pushed; and `unchanged`."""
    delay = twin.ranges.get("action_delay_ms", Range(np.zeros(1), np.zeros(1)))
    later = Range(delay.low + MORE_DELAY_MS, delay.high + MORE_DELAY_MS)

    return replace(twin, ranges=twin.ranges | {"action_delay_ms": later}), unchanged(twin)


def unchanged(twin: World) -> World:
    """The model's own robot on level ground. How its feet meet that is no change, and stays."""
    return World({key: twin.ranges[key] for key in CONTACT_KEYS if key in twin.ranges})
