"""Looks for the mistake that spoils a policy's walk, by trying the known ones in simulation."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from ferris_bridge.check import trial
from ferris_bridge.check.mistakes import Fix, known_fixes
from ferris_bridge.check.screen import screen
from ferris_bridge.check.verdict import Verdict, judge
from ferris_bridge.core.contract import Contract
from ferris_bridge.core.errors import InputError
from ferris_bridge.core.policy import PolicySource
from ferris_bridge.core.policy_io import PolicyIO
from ferris_bridge.importers import robot_legs
from ferris_bridge.sim.model import RobotModel

_FALL = 2.0
_ROUGHNESS = 0.3
_RARE = 0.06
"""Added to the score of an unusual fix, so that it must be clearly the better one."""
_POSE_SLACK_RAD = 0.1


@dataclass(frozen=True)
class Cause:
    fix: Fix
    verdict: Verdict
    """Of the walk with the fix."""


def candidates(model: RobotModel, contract: Contract) -> list[tuple[Fix, Contract]]:
    """The known fixes that change something and suit the robot, each once."""
    robot, found, seen = model.robot, [], [contract]
    low, high = robot.limits.lower - _POSE_SLACK_RAD, robot.limits.upper + _POSE_SLACK_RAD
    for fix in known_fixes(contract, robot, robot_legs(robot) if robot.feet else None):
        try:
            fixed = fix.apply(contract)
            if fixed in seen:
                continue
            io = PolicyIO(fixed, robot)
        except InputError:
            continue
        if ((low[io.order] <= io.default_pose) & (io.default_pose <= high[io.order])).all():
            found.append((fix, fixed))
            seen.append(fixed)
    return found


def find_cause(
    model: RobotModel, source: PolicySource, verdict: Verdict, **options: Any
) -> tuple[Cause | None, int]:
    """The fix that makes the policy walk, if any does, and how many were tried.

    The common mistakes come first, and end the search if one of them gives a good walk.
    `options` are those of `trial.walk`.
    """
    every = [p for p in candidates(model, source.contract) if verdict.problems or not p[0].tunes]
    common = [pair for pair in every if not (pair[0].rare or pair[0].tunes)]
    first = _best(model, source, verdict, common, 4, 1, options)
    if first and not first.verdict.weak:
        return first, len(common)
    return _best(model, source, verdict, every, 12, 2, options) or first, len(every)


def _best(
    model: RobotModel,
    source: PolicySource,
    verdict: Verdict,
    pairs: list[tuple[Fix, Contract]],
    shortlist: int,
    finalists: int,
    options: dict[str, Any],
) -> Cause | None:
    """Every fix gets one short, coarse walk, the best get several, and the finalists the trial."""
    commands = trial.trial_commands(source.contract)
    curve = trial.trial_commands(source.contract, "on a curve")
    for asked, seconds, kept in ((curve, 2.0, shortlist), (commands, 2.4, finalists)):
        if len(pairs) > 1:
            walks = screen(model, source, [fixed for _, fixed in pairs], asked, seconds, **options)
            cost = walks.error + _ROUGHNESS * trial.speed(walks.spread)
            cost = np.where(walks.fell, _FALL, np.minimum(cost, _FALL)).reshape(len(pairs), -1)
            score = cost.mean(1) + [_RARE * fix.rare for fix, _ in pairs]
            pairs = [pairs[i] for i in np.argsort(score, kind="stable")[:kept] if score[i] < _FALL]
    for fix, fixed in pairs:
        after = judge(trial.walk(model, replace(source, contract=fixed), commands, **options))
        if after.clearly_better_than(verdict, fix.tunes or fix.rare):
            return Cause(fix, after)
    return None
