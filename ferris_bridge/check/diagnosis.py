"""Looks for the mistake that spoils a policy's walk, by trying the known ones in simulation."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from ferris_bridge.check import trial
from ferris_bridge.check.mistakes import Fix, known_fixes
from ferris_bridge.check.screen import screen
from ferris_bridge.check.verdict import Verdict, judge
from ferris_bridge.core.arrays import Array
from ferris_bridge.core.contract import Contract
from ferris_bridge.core.errors import InputError
from ferris_bridge.core.policy import PolicySource
from ferris_bridge.core.policy_io import PolicyIO
from ferris_bridge.importers import robot_legs
from ferris_bridge.sim.model import RobotModel

_SHORTLIST, _FINALISTS = 16, 3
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

    Every fix gets one short, coarse walk, the best get several, and the best of those the same
    trial that `verdict` came from. `options` are those of `trial.walk`.
    """
    contract = source.contract
    tried = [pair for pair in candidates(model, contract) if verdict.problems or not pair[0].tunes]
    commands, best = trial.trial_commands(contract), tried

    def ranked(pairs: list[tuple[Fix, Contract]], asked: Array, seconds: float) -> list[Any]:
        walks = screen(model, source, [fixed for _, fixed in pairs], asked, seconds, **options)
        cost = walks.error + _ROUGHNESS * trial.speed(walks.spread)
        cost = np.where(walks.fell, _FALL, np.minimum(cost, _FALL)).reshape(len(pairs), -1).mean(1)
        cost += [_RARE * fix.rare for fix, _ in pairs]
        return [pairs[i] for i in np.argsort(cost, kind="stable") if cost[i] < _FALL]

    if best:
        best = ranked(best, trial.trial_commands(contract, "on a curve"), 2.0)[:_SHORTLIST]
    if best:
        best = ranked(best, commands, 2.4)[:_FINALISTS]
    for fix, fixed in best:
        after = judge(trial.walk(model, replace(source, contract=fixed), commands, **options))
        if after.clearly_better_than(verdict, fix.tunes or fix.rare):
            return Cause(fix, after), len(tried)
    return None, len(tried)
