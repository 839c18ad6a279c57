"""What a training run is asked to do. Importing this needs no torch."""

import math
from dataclasses import dataclass
from typing import NamedTuple

ROLLOUT_STEPS = 24
"""Of each robot in an iteration of PPO."""
HORIZON = 16
"""The same for SHAC."""
FULL_STEPS = 26_000_000
QUICK_STEPS = 4_000_000
TRAINING_SEEDS = 1 << 40
"""Evaluation seeds are small numbers; training draws its worlds from far beyond them."""
_SHARES = {"ppo": {"teacher": 0.62, "distil": 0.08, "polish": 0.30}, "shac": {"shac": 1.0}}


class Scoring(NamedTuple):
    """The episodes of the card's scores."""

    of_ranges: int
    """The student's in the ranges, where a rare fall has to show."""
    of_others: int


class Size(NamedTuple):
    steps: int
    robots: int
    episodes: Scoring


_USUAL_CLIP_S = 35.0
_FULL_SCORING = Scoring(100, 20)
_QUICK_SHAC = Size(500_000, 64, Scoring(10, 10))
SIZES = {
    "shac": {"full": Size(5_000_000, 128, _FULL_SCORING), "quick": _QUICK_SHAC},
    "ppo": {
        "full": Size(FULL_STEPS, 512, _FULL_SCORING),
        "quick": Size(QUICK_STEPS, 512, _FULL_SCORING),
    },
}
_OTHER_SIZES = {
    "shac biped": {
        "full": Size(7_000_000, 128, _FULL_SCORING),
        "quick": Size(1_500_000, 48, Scoring(10, 10)),
    },
    "shac biped arms": {
        "full": Size(24_000_000, 256, _FULL_SCORING),
        "quick": Size(3_000_000, 128, Scoring(10, 10)),
    },
    "shac stairs": {
        "full": Size(8_000_000, 128, Scoring(20, 20)),
        "quick": Size(1_200_000, 128, Scoring(4, 4)),
    },
    "shac on": {
        "full": Size(2_000_000, 64, _FULL_SCORING),
        "quick": Size(300_000, 48, Scoring(10, 10)),
    },
    "shac track": {
        "full": Size(3_200_000, 128, Scoring(6, 1)),
        "quick": Size(1_000_000, 64, Scoring(2, 1)),
    },
    "shac floor": {
        "full": Size(4_000_000, 128, Scoring(40, 40)),
        "quick": Size(1_500_000, 64, Scoring(10, 10)),
    },
    "shac get_up": {
        "full": Size(6_000_000, 128, Scoring(400, 100)),
        "quick": Size(2_000_000, 64, Scoring(50, 50)),
    },
    "ppo get_up": {
        "full": Size(8_000_000, 512, Scoring(400, 400)),
        "quick": Size(QUICK_STEPS, 512, Scoring(100, 100)),
    },
}


def size_of(method: str, kind: str, quick: bool) -> Size:
    """The default size of a run. `kind` is the built-in task, a biped's own, or `on` a policy."""
    return _OTHER_SIZES.get(f"{method} {kind}", SIZES[method])["quick" if quick else "full"]


def for_clips(size: Size, seconds: float) -> Size:
    """A longer clip takes more steps, though not in proportion."""
    share = max(seconds / _USUAL_CLIP_S, 0.5) ** 0.5
    return size._replace(steps=int(round(size.steps * share, -5)))


@dataclass(frozen=True)
class Plan:
    """Everything that decides a run's result. A checkpoint resumes only the same plan."""

    robot: str
    ranges: str | None
    """None trains in the nominal world alone."""
    steps: int = FULL_STEPS
    seed: int = 0
    robots: int = 512
    harden: int = 0
    """Further steps at the end, with hard pushes from the side."""
    method: str = "ppo"
    task: str = "walk"
    start: str | None = None
    """The SHA-256 of the network that it goes on from."""

    @property
    def steps_per_iteration(self) -> int:
        return self.robots * (HORIZON if self.method == "shac" else ROLLOUT_STEPS)

    def iterations(self) -> dict[str, int]:
        total = self.steps / self.steps_per_iteration
        shares = _SHARES[self.method]
        lengths = {phase: max(round(total * share), 1) for phase, share in shares.items()}
        if self.harden:
            lengths["harden"] = math.ceil(self.harden / self.steps_per_iteration)
        return lengths

    def phase(self, iteration: int) -> tuple[str, float]:
        """The phase of that iteration, and the share of it that is done before."""
        for phase, length in self.iterations().items():
            if iteration < length:
                return phase, iteration / length
            iteration -= length
        return phase, 1.0
