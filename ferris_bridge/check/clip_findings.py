"""From a tracking policy's failed trial to its cause: a known mistake, or a limit too narrow."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Any

from ferris_bridge.check.diagnosis import candidates
from ferris_bridge.check.findings import Finding
from ferris_bridge.check.misread_clips import rereadings
from ferris_bridge.check.mistakes import describe_changes
from ferris_bridge.check.performance import Performance, perform
from ferris_bridge.core import Array, Code, Robot
from ferris_bridge.core.config.policies import PolicyEntry
from ferris_bridge.core.config.safety import PLAUSIBLE
from ferris_bridge.core.config.yaml_files import inline_yaml
from ferris_bridge.core.faults import Fault
from ferris_bridge.core.policy import PolicySource
from ferris_bridge.importers.symmetry import twins
from ferris_bridge.sim.model import RobotModel

LOOSE_TRACKING_RAD = 0.3
_BEYOND_S = 3.0
"""How far past the failure a brief trial goes."""
_EARLY_S = 10.0
"""A wrong order or scale in the contract shows within so much of a clip."""
_CLEARLY_CLOSER = 0.65
_MOST_WIDENINGS = 4
_ENVELOPE_KEYS = {
    Code.TILT: "max_tilt_rad",
    Code.COLLAPSED: "collapse_share",
    Code.OVERSPEED: "overspeed_factor",
    Code.HARD_STOP: "leaning_joints",
}


@dataclass(frozen=True)
class ClipTrial:
    """A tracking policy with all that `perform` needs."""

    model: RobotModel
    source: PolicySource
    walker: PolicySource | None
    name: str
    options: dict[str, Any]

    def play(self, **more: Any) -> Performance:
        return perform(self.model, self.source, self.walker, self.name, **self.options, **more)


@dataclass(frozen=True)
class _Mistake:
    """A known one, with the trial in which it is undone."""

    kind: str
    condition: str
    changes: list[dict[str, Any]]
    trial: ClipTrial
    clip: Array | None = None

    def finding(self, played: Performance) -> Finding:
        message = f"it follows its whole clip{_within(played)} if {self.condition}"
        return Finding("error", "cause", message, self.kind, self.changes)


def explain_straying(trial: ClipTrial, error_rad: float) -> Iterator[Finding]:
    """For a policy that stays up but far from its clip: whether the clip was misread."""
    for mistake in _misreadings(trial):
        played = trial.play(clip=mistake.clip)
        if _is_good(played) and (played.error_rad or 0.0) < _CLEARLY_CLOSER * error_rad:
            yield mistake.finding(played)
            return


def explain_failure(trial: ClipTrial, failed: Performance, may_widen: bool) -> Finding:
    """Known mistakes come first, since a wider limit may let a misread policy through."""
    mistakes = [*_misreadings(trial), *_contract_mistakes(trial, failed)]
    for mistake in mistakes:
        briefly = mistake.trial.play(clip=mistake.clip, most_s=failed.played_s + _BEYOND_S)
        if _is_good(briefly) and _is_good(whole := mistake.trial.play(clip=mistake.clip)):
            return mistake.finding(whole)
    message = f"none of {len(mistakes)} known mistakes explains it"
    envelope, widened = _widened(trial, failed) if may_widen else ({}, failed)
    if envelope and _is_good(widened):
        message += (
            f", and it follows its whole clip{_within(widened)} with wider limits. If the motion "
            f"asks for them, give this policy its own `safety: {inline_yaml(envelope)}`"
        )
        return Finding("warning", "cause", message, "limits")
    if envelope:
        ending = widened.ending if widened.failure else "it strays from the clip"
        message += f", and a wider {' and '.join(envelope)} does not help ({ending})"
    message += "; leave the limits, and compare the clip, the gains and the model with training"
    return Finding("warning", "cause", message)


def _is_good(played: Performance) -> bool:
    return not played.failure and (played.error_rad or 0.0) <= LOOSE_TRACKING_RAD


def _within(played: Performance) -> str:
    return "" if played.error_rad is None else f", within {played.error_rad:.2f} rad RMS,"


def _misreadings(trial: ClipTrial) -> Iterator[_Mistake]:
    for other in rereadings(trial.source, trial.model.robot):
        change = {
            "key": other.key,
            "value": other.value,
            "file": str(trial.source.origin),
            "line": None,
            "text": f"how the clip is read: `ferris import` with --set {other.key}={other.value}",
        }
        yield _Mistake(other.kind, other.condition, [change], trial, other.rows)


def _contract_mistakes(trial: ClipTrial, failed: Performance) -> Iterator[_Mistake]:
    """The common ones, less those that the trainer's own files rule out."""
    source = trial.source
    for fix, fixed in candidates(trial.model, source.contract):
        too_late = failed.played_s > _EARLY_S and not fix.kind.startswith("clip")
        if fix.rare or fix.tunes or too_late:
            continue
        stated = source.provenance.broken_by(source.contract, fixed).values()
        if not any(statement.generated or fix.kind == "scale" for statement in stated):
            mended = replace(trial, source=replace(source, contract=fixed))
            yield _Mistake(fix.kind, fix.condition, describe_changes(fix, source), mended)


def _widened(trial: ClipTrial, failed: Performance) -> tuple[dict[str, Any], Performance]:
    """Widens whichever limit ends the trial, step by step. Gives them, and the last trial."""
    robot = trial.model.robot
    own = robot.policies[trial.name].safety if trial.name in robot.policies else {}
    envelope: dict[str, Any] = {}
    for _ in range(_MOST_WIDENINGS):
        if not (key := _limit_that_ended(failed)):
            break
        now = (robot.safety.model_dump() | own | envelope)[key]
        if failed.fault and key == "leaning_joints":
            joint = failed.fault.joint
            pair = next((pair for pair in twins(robot.joints) if joint in pair), [joint])
            envelope[key] = "|".join(filter(None, [now, *map(re.escape, pair)]))
        elif now < (most := PLAUSIBLE[key][1]):
            envelope[key] = min(round(1.25 * now, 2), most)
        else:
            break
        model = RobotModel(_with_envelope(robot, trial, own | envelope))
        failed = replace(trial, model=model).play()
    return envelope, failed


def _limit_that_ended(played: Performance) -> str | None:
    if str(played.failure).startswith(str(Fault(Code.HANDOVER_JUMP)).partition(":")[0]):
        return "handover_rad"  # a switch that is refused gives its reason as text, and no fault
    return _ENVELOPE_KEYS.get(played.fault.code) if played.fault else None


def _with_envelope(robot: Robot, trial: ClipTrial, envelope: dict[str, Any]) -> Robot:
    if trial.walker is None:
        return replace(robot, safety=robot.safety.model_copy(update=envelope))
    entry = PolicyEntry(trial.source.origin, envelope)
    return replace(robot, policies=robot.policies | {trial.name: entry})
