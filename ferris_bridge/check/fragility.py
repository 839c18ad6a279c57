"""What in the robot's model or in the world would explain a failure with the contract as it is."""

from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from ferris_bridge.check import trial
from ferris_bridge.check.verdict import Verdict, confirm, judge
from ferris_bridge.core import Values, World
from ferris_bridge.core.policy import PolicySource
from ferris_bridge.core.world import CAMERA_PARAMETERS, PARAMETERS
from ferris_bridge.sim.model import RobotModel

_CLEAR_GAIN = 0.1
_RIGID = 5.0
_COMMANDS_TRIED = 3
"""Variations are ranked on the commands that went worst."""


@dataclass(frozen=True)
class Variation:
    """Other conditions to walk in."""

    condition: str
    """Completes "it does better ..."."""
    changes: Values = field(default_factory=dict)
    """World values, one row each."""
    world: World | None = None
    """In place of the world that is being explained."""
    last_resort: bool = False
    """Whether it changes several things at once, and so says less."""


@dataclass(frozen=True)
class Explanation:
    condition: str
    verdict: Verdict
    """Of fresh walks in that condition."""


def model_variations(model: RobotModel) -> Iterator[Variation]:
    """The ways in which trainers' simulators often differ from a robot's model."""
    nominal = model.nominal
    ideal = {  # what the robot file's `nominal` has added, and a trainer's usual joints
        key: np.broadcast_to(parameter.default, nominal[key].shape).astype(float)
        for key, parameter in PARAMETERS.items()
    }
    ideal["joint_damping"] = np.minimum(nominal["joint_damping"], 0.1)
    ideal["joint_friction_nm"] = 0 * nominal["joint_friction_nm"]
    ideal["armature"] = np.clip(nominal["armature"], 0.01, 0.03)
    ideal["friction"] = 0 * nominal["friction"] + 1.0
    ideal = {k: v for k, v in ideal.items() if (np.abs(v - nominal[k]) > 1e-3).any()}
    others = {
        "joint_damping": nominal["joint_damping"] + 0.5,
        "motor_strength": 1.2 * nominal["motor_strength"],
    }
    for key, value in [*ideal.items(), *others.items()]:
        words = f"with {key} {_span(value)} in place of the model's {_span(nominal[key])}"
        yield Variation(words, {key: value})
    if len(ideal) > 1:
        words = ", ".join(f"{key} {_span(value)}" for key, value in ideal.items())
        yield Variation(f"with a model that has {words}", ideal, last_resort=True)


def rigid_body_variations(model: RobotModel, source: PolicySource) -> list[Variation]:
    """A policy for the legs alone has often been trained with the rest of the body in one piece."""
    held = np.isin(model.robot.joints, source.contract.joints, invert=True)
    changes = {
        key: model.nominal[key] * np.where(held, _RIGID, 1.0) for key in ("kp_scale", "kd_scale")
    }
    words = f"with held.kp and held.kd {_RIGID:g} times as high"
    return [Variation(words, changes)] if held.any() else []


def world_variations(model: RobotModel, world: World) -> Iterator[Variation]:
    """The world with one thing left out."""
    for key in world.ranges:
        if key in PARAMETERS:
            yield Variation(f"without the world's {key}", {key: model.nominal[key]})
    for key in filter(world.ranges.__contains__, CAMERA_PARAMETERS):
        others = {name: value for name, value in world.ranges.items() if name != key}
        yield Variation(f"without the world's {key}", world=replace(world, ranges=others))
    if world.terrain != "flat":
        ranges = {k: value for k, value in world.ranges.items() if not k.startswith("terrain.")}
        yield Variation("on flat ground", world=replace(world, terrain="flat", ranges=ranges))
    if world.events:
        yield Variation("without the world's events", world=replace(world, events=()))
    if world.actuator_net:
        yield Variation("without the world's actuator_net", world=replace(world, actuator_net=None))


def find_explanation(
    model: RobotModel,
    source: PolicySource,
    verdict: Verdict,
    variations: list[Variation],
    world: World | None = None,
    **options: Any,
) -> Explanation | None:
    """The variation that helps most, if fresh walks bear that out. `verdict` is `confirm`'s."""
    walks, every = verdict.walks, trial.trial_commands(source.contract)
    costs = (walks.error + verdict.failed).reshape(-1, len(every)).mean(0)
    worst = np.argsort(-costs)[:_COMMANDS_TRIED]
    commands = every[worst]
    each, tried = len(commands), []
    if batch := [variation for variation in variations if variation.world is None]:
        changes = _stacked(model, batch, each)
        asked = np.tile(commands, (len(batch), 1))
        walks = trial.walk(model, source, asked, world=world, changes=changes, **options)
        tried = [(v, walks.rows(slice(i * each, (i + 1) * each))) for i, v in enumerate(batch)]
    for variation in variations:
        if variation.world:
            walks = trial.walk(model, source, commands, world=variation.world, **options)
            tried.append((variation, walks))
    scores = [
        (walks.error + judge(walks).failed).mean() + 0.03 * variation.last_resort
        for variation, walks in tried
    ]
    if min(scores, default=np.inf) > costs[worst].mean() - _CLEAR_GAIN / 2:
        return None
    best = tried[np.argmin(scores)][0]
    changes = _stacked(model, [best], len(verdict.failed))
    after = confirm(model, source, world=best.world or world, changes=changes, **options)
    return Explanation(best.condition, after) if _helps(after, verdict) else None


def _helps(after: Verdict, before: Verdict) -> bool:
    if after.gross or after.failed.mean() > before.failed.mean() / 2:
        return False
    return bool(before.failed.any()) or after.error < before.error - _CLEAR_GAIN


def _stacked(model: RobotModel, variations: list[Variation], each: int) -> Values:
    """`each` rows for every variation, with NaN for what it leaves as it is."""
    keys = dict.fromkeys(key for variation in variations for key in variation.changes)
    return {
        key: np.vstack(
            [v.changes.get(key, np.nan * model.nominal[key]) for v in variations]
        ).repeat(each, 0)
        for key in keys
    }


def _span(values: np.ndarray) -> str:
    low, high = f"{values.min():.2g}", f"{values.max():.2g}"
    return low if low == high else f"{low} to {high}"
