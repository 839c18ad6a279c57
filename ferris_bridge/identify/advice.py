"""What to do with a policy, from how it walks in the fitted world."""

from dataclasses import dataclass, field
from typing import Any

from ferris_bridge.core.policy import PolicySource
from ferris_bridge.core.world import World
from ferris_bridge.sim.evaluate import evaluate
from ferris_bridge.sim.model import RobotModel

EPISODES, DURATION_S = 16, 5.0
_WORSE, _WORSE_FLOOR = 1.3, 0.02  # a tracking error beyond this multiple, plus this, is worse
_LOST = 0.5  # with less success, or this much tracking error, there is no gait left to adapt


@dataclass(frozen=True)
class Advice:
    action: str | None
    """`deploy`, `adapt` or `retrain`; None where nothing can be advised."""
    reason: str
    scores: dict[str, dict[str, Any]] = field(default_factory=dict)
    """`evaluate`'s summaries, for `nominal` and `fitted`."""


def advise(model: RobotModel, source: PolicySource, world: World, threads: int = 0) -> Advice:
    """Both worlds get the same commands."""
    scores = {
        name: evaluate(
            model, source, one, episodes=EPISODES, duration_s=DURATION_S, threads=threads
        ).summary()
        for name, one in (("nominal", World()), ("fitted", world))
    }
    return Advice(*judge(scores["nominal"], scores["fitted"]), scores)


def judge(nominal: dict[str, Any], fitted: dict[str, Any]) -> tuple[str, str]:
    def words(score: dict[str, Any]) -> str:
        error = score["tracking_error"]
        tracking = "" if error is None else f", with a tracking error of {error:.3f}"
        return f"{score['success_rate']:.0%} of the episodes{tracking}"

    facts = (
        f"In the fitted world the policy gets through {words(fitted)}; "
        f"in the nominal one, {words(nominal)}."
    )
    if fitted["success_rate"] < _LOST or fitted["tracking_error"] > _LOST:
        return "retrain", facts
    usual = nominal["tracking_error"] or 0.0
    worse = fitted["tracking_error"] > _WORSE * usual + _WORSE_FLOOR
    return "adapt" if worse or fitted["success_rate"] < 1.0 else "deploy", facts
