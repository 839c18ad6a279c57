"""What a training run is asked to do. Importing this needs no torch."""

import math
from dataclasses import dataclass

ROLLOUT_STEPS = 24
PHASES = ("teacher", "distil", "polish", "harden")
FULL_STEPS = 26_000_000
QUICK_STEPS = 4_000_000
_SHARES = (0.62, 0.08, 0.30)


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

    def iterations(self) -> dict[str, int]:
        total = self.steps / (self.robots * ROLLOUT_STEPS)
        lengths = [max(round(total * share), 1) for share in _SHARES]
        lengths.append(math.ceil(self.harden / (self.robots * ROLLOUT_STEPS)))
        return {phase: length for phase, length in zip(PHASES, lengths, strict=True) if length}
