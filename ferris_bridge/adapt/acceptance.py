"""Whether a candidate may replace the running policy, by new episodes in MuJoCo."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from ferris_bridge.adapt.evaluator import Episodes, Evaluator, Outcome
from ferris_bridge.adapt.objective import MORE_DELAY_MS, Score, misses, unchanged
from ferris_bridge.check.margins import measure_margins
from ferris_bridge.core.policy import PolicySource, TuningLayout

EPISODES = 32, 4, 8
"""Moving, standing, and in each stress test."""
_SCORED_S = 1.5, 3.0
_DELAYS_MS = 20, 30, 40, 60, 80
_POOR_FACTOR = 1.5
_POOR_MARGIN = 0.05
_UNSAFE_FALLS = 0.1


@dataclass(frozen=True)
class Verdict:
    """The acceptance test's decision, with both policies' scores."""

    running: Score
    candidate: Score
    missed: dict[str, str]
    """As from `misses`."""
    error: float
    """The candidate's mean tracking error, with its falls."""
    episodes: int

    @property
    def accepted(self) -> bool:
        return not self.missed

    @property
    def rank(self) -> tuple[bool, int, float]:
        """The least is the best."""
        return "falls" in self.missed, len(self.missed), self.error

    @property
    def reason(self) -> str:
        old = self.running
        new = self.candidate
        figures = f"tracking error {old.tracking_error:.3f} to {new.tracking_error:.3f} in the twin"
        if old.falls or new.falls:
            figures += f", falls {old.falls} to {new.falls} of {self.episodes}"
        return f"{next(iter(self.missed.values()))}: {figures}" if self.missed else figures


def compare(running: Outcome, candidates: Outcome, row: int = 0) -> Verdict:
    """The first tuning of `running` against one of `candidates`."""
    scores = (running.score(0), candidates.score(row))
    errors = candidates.errors()[row]
    missed = misses(*scores, running.errors()[0], errors)
    return Verdict(*scores, missed, float(errors.mean()), int(running.episodes.usual.sum()))


class Judge:
    """`evaluator` has the running policy and the twin. Every policy meets the same episodes."""

    def __init__(self, evaluator: Evaluator, rng: np.random.Generator) -> None:
        self._evaluator = evaluator
        self._episodes = Episodes.draw(evaluator.source.contract, rng, EPISODES, _SCORED_S)

    def test(self, candidate: PolicySource) -> Verdict:
        return compare(self._running, self._walk(replace(self._evaluator, source=candidate)))

    def advice(self, verdict: Verdict) -> str | None:
        """`slow` or `sit`, where the policy that is left does badly."""
        kept = verdict.candidate if verdict.accepted else verdict.running
        if kept.falls > _UNSAFE_FALLS * verdict.episodes:
            return "sit"
        if verdict.accepted:
            return None
        if kept.falls:
            return "slow"
        healthy = self._walk(replace(self._evaluator, world=unchanged(self._evaluator.world)))
        now, usual = (float(np.median(each.errors())) for each in (self._running, healthy))
        return "slow" if now > max(_POOR_FACTOR * usual, usual + _POOR_MARGIN) else None

    @cached_property
    def _running(self) -> Outcome:
        return self._walk(self._evaluator)

    def _walk(self, evaluator: Evaluator) -> Outcome:
        tuning = TuningLayout(evaluator.source.contract, evaluator.model.robot).stored()
        return evaluator.run(tuning[None], self._episodes)


def with_delay_margin(evaluator: Evaluator, accepted: PolicySource) -> PolicySource:
    """Other gains tolerate another delay, so a figure in the contract is measured anew."""
    if accepted.contract.tolerated_delay_ms is None:
        return accepted
    world = evaluator.world
    keys = ("sensor_delay_ms", "action_delay_ms")
    tested_ms = round(sum(map(world.highest, keys)) + MORE_DELAY_MS)
    longer = {"delay_ms": [level for level in _DELAYS_MS if level > tested_ms]}
    margins = measure_margins(
        evaluator.model, accepted, ["delay_ms"], world=world, threads=evaluator.threads,
        levels=longer, engine=evaluator.engine,
    )  # fmt: skip
    tolerated = {"tolerated_delay_ms": float(max(margins["delay_ms"] or 0, tested_ms))}
    return replace(accepted, contract=accepted.contract.model_copy(update=tolerated))
