"""From a poor walk to what is said of it: a mistake in the contract, or a fragile policy."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import cache
from typing import Any, Literal

from ferris_bridge.check import fragility, normaliser, trial
from ferris_bridge.check.diagnosis import Cause, find_cause
from ferris_bridge.check.fragility import Explanation
from ferris_bridge.check.mistakes import describe_changes
from ferris_bridge.check.verdict import Verdict, confirm, judge
from ferris_bridge.core import World
from ferris_bridge.core.policy import PolicySource
from ferris_bridge.sim.model import RobotModel

_FRAGILE = "it is fragile here"
_POOR_ERROR = 0.5


@dataclass(frozen=True)
class Finding:
    """An error or a warning of `ferris check`."""

    level: Literal["error", "warning"]
    check: Literal["contract", "golden", "walk", "cause", "engine", "scan", "margins"]
    message: str
    cause: str | None = None
    """The kind of mistake, where one was found."""
    changes: list[dict[str, Any]] = field(default_factory=list)


def explain(
    model: RobotModel,
    source: PolicySource,
    first: Verdict,
    *,
    world: World | None = None,
    **options: Any,
) -> Iterator[Finding]:
    """What to make of a trial that was weak or failed. `options` are `seed` and `threads`."""
    verdict = confirm(model, source, world=world, **options)
    if first.problems and not verdict.problems:
        again = f"{len(verdict.failed)} more walks passed"
        yield Finding("warning", "walk", f"{_FRAGILE}; {first.problems[0]}, but {again}")
    if not (verdict.problems or verdict.weak):
        return
    if world is None or _is_nominal(world):
        causes = _of_contract_or_model(model, source, verdict, options)
    else:
        causes = _in_world(model, source, verdict, world, options)
    if verdict.problems:
        problem = (first.problems or verdict.problems)[0]
        yield Finding("error", "walk", f"it fails in simulation; {problem} ({verdict.score})")
    else:
        weak = f"it follows commands weakly, with an error of {verdict.error:.0%} of them"
        yield Finding("error" if any(f.cause for f in causes) else "warning", "walk", weak)
    yield from causes


def _is_nominal(world: World) -> bool:
    return not world.ranges and world == World()


def _in_world(
    model: RobotModel, source: PolicySource, verdict: Verdict, world: World, options: dict[str, Any]
) -> list[Finding]:
    """A mistake shows in every world, whereas in a harsh one a wrong value may happen to help."""
    findings = []
    nominal = judge(trial.walk(model, source, trial.trial_commands(source.contract), **options))
    if nominal.problems or nominal.weak:
        nominal = confirm(model, source, **options)
    if nominal.problems or nominal.weak:
        findings = _of_contract_or_model(model, source, nominal, options)
        if nominal.gross or any(finding.cause for finding in findings):
            return findings
    if nominal.failed.mean() >= verdict.failed.mean() and nominal.error > verdict.error - 0.1:
        return findings
    message = f"{_FRAGILE}: in the nominal world {nominal.score}"
    variations = list(fragility.world_variations(model, world))
    if len(variations) == 1:
        message += f", which is {variations[0].condition}"
    elif found := fragility.find_explanation(model, source, verdict, variations, world, **options):
        message += f"; {found.condition}, {found.verdict.score}"
    elif world.fixed_base:
        message += "; with fixed_base nothing can walk"
    else:
        keys = [*world.ranges, *["events"] * bool(world.events)]
        message += f"; no single one of {', '.join(keys)} explains the difference"
    return [Finding("warning", "cause", f"{message}. Leave the contract as it is"), *findings]


def _of_contract_or_model(
    model: RobotModel, source: PolicySource, verdict: Verdict, options: dict[str, Any]
) -> list[Finding]:
    @cache
    def rival() -> Explanation | None:
        variations = list(fragility.model_variations(model))
        return fragility.find_explanation(model, source, verdict, variations, **options)

    rigid = fragility.rigid_body_variations(model, source) if not verdict.gross else []
    if rigid and (found := fragility.find_explanation(model, source, verdict, rigid, **options)):
        message = f"it expects the joints that it does not drive to be rigid: {found.condition}"
        return [Finding("warning", "cause", f"{message}, {found.verdict.score}")]
    # Rare mistakes are many, and some always help a little: only a poor walk is worth the risk.
    poor = bool(verdict.problems) or verdict.error > _POOR_ERROR
    thorough = verdict.gross or (poor and not rival())
    cause, tried = find_cause(model, source, verdict, thorough=thorough, **options)
    stated = _stated(source, cause, verdict) if cause else None
    if cause and not stated and not cause.fix.mild:
        return [_blame(cause, source)]
    if (poor or cause) and (found := rival()) and (stated or not cause or _as_good(found, cause)):
        message = f"{_FRAGILE}: {found.condition}, {found.verdict.score}"
        advice = "Compare the model with the trainer's and with the robot; leave the contract"
        return [Finding("warning", "cause", f"{message}. {advice} as it is")]
    unsure = not cause or cause.fix.rare or (cause.fix.tunes and cause.verdict.weak)
    if verdict.gross and unsure and normaliser.is_missing(source, model.robot):
        message = (
            f"{source.network.name} probably lacks its normaliser: it holds none, and hardly "
            f"reacts to tilt or to joint angles. Unless it is barely trained, {normaliser.REMEDY}"
        )
        return [Finding("error", "cause", message, normaliser.KIND)]
    if cause and not stated:
        return [_blame(cause, source)]
    message = stated or f"none of {tried} known mistakes explains it"
    suspects = "rate_hz, the gains" if verdict.problems else "the command's and the action's scale"
    if edited := source.provenance.overridden(source.contract):
        suspects = f"{', '.join(edited)} (changed since the export)"
    message += f"; compare {suspects} and the robot's model with training"
    return [Finding("warning", "cause", f"{_FRAGILE}: {message}" if poor or stated else message)]


def _as_good(rival: Explanation, cause: Cause) -> bool:
    """In doubt the contract is right. A scale can be tuned beyond the trained one's tracking."""
    allowance = 0.25 if cause.fix.tunes else 0.1
    return rival.verdict.error < cause.verdict.error + allowance


def _stated(source: PolicySource, cause: Cause, verdict: Verdict) -> str | None:
    """Why the fix is not offered, if it contradicts the export.

    A file that people edit for deployment is overruled on orders and signs, by a gross failure.
    """
    if cause.fix.kind == normaliser.KIND:
        return None
    broken = source.provenance.broken_by(source.contract, cause.fix.apply(source.contract))
    for key, statement in broken.items():
        if statement.generated or cause.fix.kind == "scale" or not verdict.gross:
            return (
                f"it is sensitive to {key}, but {statement.file} states that, so keep it unless "
                "the file and the network are from different runs"
            )
    return None


def _blame(cause: Cause, source: PolicySource) -> Finding:
    message = f"walks if {cause.fix.condition} (then {cause.verdict.score})"
    if cause.fix.kind == normaliser.KIND:
        message += f", so {source.network.name} lacks its normaliser; {normaliser.REMEDY}"
        return Finding("error", "cause", message, normaliser.KIND)
    return Finding("error", "cause", message, cause.fix.kind, describe_changes(cause.fix, source))
