"""Whether a policy walks at, and follows, the other commands of the task on its card."""

from collections.abc import Iterator
from typing import Any

from ferris_bridge.check.findings import Finding
from ferris_bridge.core import World
from ferris_bridge.core.policy import PolicySource
from ferris_bridge.sim.evaluate import evaluate
from ferris_bridge.sim.model import RobotModel
from ferris_bridge.tasks.definition import HEIGHT, VELOCITY
from ferris_bridge.tasks.referee import HEIGHT_ERROR, Rules

_EPISODES = 8
_DURATION_S = 3.0
_WORST_SHARE = 0.2  # of the range; a base that stays in its middle errs by a quarter


def channel_findings(
    model: RobotModel, source: PolicySource, world: World | None = None, **options: Any
) -> Iterator[Finding]:
    rules = Rules.of_card(source)
    commands = rules.definition.commands if rules else {}
    if not (names := [n for n in commands if n not in VELOCITY and n in source.contract.channels]):
        return
    options |= {"episodes": _EPISODES, "duration_s": _DURATION_S, "rules": rules}
    score = evaluate(model, source, world or World(), **options).summary()
    for reason, count in score["failures"].items():
        message = (
            f"{count} of {_EPISODES} walks over the range of {', '.join(names)} fail: {reason}"
        )
        yield Finding("error", "walk", message)
    if error_m := score["task_figures"].get(HEIGHT_ERROR):
        low, high = commands[HEIGHT].range
        if error_m > _WORST_SHARE * (high - low) > 0:
            message = f"it misses a height from {low:g} to {high:g} m by {error_m:.3f} m on average"
            yield Finding("warning", "walk", message)
