"""Runs a recording through the policy and the shield again. The readings stay as they were."""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from ferris_bridge.core.arrays import Array, Mask
from ferris_bridge.core.modes import Mode
from ferris_bridge.core.pilot import Pilot
from ferris_bridge.core.policy import Policy
from ferris_bridge.core.robot import Gains, Robot
from ferris_bridge.core.shield import Shield
from ferris_bridge.core.snapshot import Ages
from ferris_bridge.logs.log import Log
from ferris_bridge.logs.replay_input import ReplayInput

TOLERANCE_RAD = 1e-6
_FRESH = Ages(*np.zeros((3, 1)))
_SAME_FAULT_S = 1.0  # the live shield read other samples, so it may trip a few steps apart


def replay_policy(
    given: ReplayInput, policy: Policy, robot: Robot, advance: Callable[[float], None]
) -> tuple[Array, Mask]:
    """The targets, and the steps at which the policy's memory can be what it was.

    It cannot after a step that the recording lacks, until the memory is next cleared.
    """
    steps, pilot = given.steps, Pilot(policy, robot.safety)
    targets, known = np.zeros(given.wanted.shape), np.ones(len(given.time), bool)
    for row, now in enumerate(steps.now.tolist()):
        if given.exact and steps.age[row] == 1:
            policy.reset()
        elif given.exact:
            known[row] = row and known[row - 1] and steps.number[row] == steps.number[row - 1] + 1
        if (tuning := given.tunings.get(steps.number[row])) is not None:
            policy.io.tunings = tuning[None]
        mode, command = steps.mode[row, None], steps.command[row, None]
        targets[row] = pilot.step(now, mode, steps.sensors_at(row), command)[0]
        advance(1 / len(targets))
    return targets, known


@dataclass
class ShieldRun:
    limited: Array
    """By how much each target was moved, in the steps where the policy had the legs; else NaN."""
    faults: list[tuple[float, str]] = field(default_factory=list)


class _Follower:
    """Makes the requests that the recorded modes imply."""

    def __init__(self, shield: Shield, first: int) -> None:
        self._shield, self._before = shield, first
        self._joined = first in (Mode.PASSIVE, Mode.FAULT)
        """A recording that begins in mid-motion is joined at its first walk or rest."""

    def ask(self, recorded: int) -> None:
        shield, before, self._before = self._shield, self._before, recorded
        if recorded == Mode.PASSIVE or before == Mode.FAULT != recorded:
            shield.reset()
        if not self._joined:
            self._joined = recorded not in (Mode.STAND, Mode.SIT)
            if recorded == Mode.WALK:
                shield.motion.assume_standing()
                shield.motion.mode[:] = Mode.WALK
        elif recorded != shield.mode():
            if recorded == Mode.STAND or (recorded == Mode.WALK and shield.mode() == Mode.PASSIVE):
                shield.stand()
            elif recorded == Mode.WALK:
                shield.walk()
            elif recorded != Mode.FAULT:
                shield.sit()


def replay_shield(
    given: ReplayInput,
    wanted: Array,
    shield: Shield,
    log: Log,
    advance: Callable[[float], None],
    gains_with: Callable[[Array], Gains] | None = None,
) -> ShieldRun:
    steps, run = given.steps, ShieldRun(np.full(wanted.shape, np.nan))
    follower, held = _Follower(shield, steps.mode[0]), shield.robot.stand_pose[None]
    delay = log.signals["delay"].at(given.time) if "delay" in log.signals else None
    blend_s, policy_since = shield.robot.safety.blend_s, np.inf
    for row, at in enumerate(given.time.tolist()):
        faulted = shield.faults[0]
        follower.ask(steps.mode[row])
        if gains_with and (tuning := given.tunings.get(steps.number[row])) is not None:
            shield.set_policy_gains(gains_with(tuning))
        if delay is not None:
            shield.delay.total_s = np.nan_to_num(delay[row])
        # This shield may hand over a few steps late, and must judge the preview, not a stride.
        late = steps.mode[row] == Mode.WALK and shield.mode() == Mode.STAND
        if not late and (given.exact or not np.isnan(wanted[row]).all()):
            held = wanted[row, None]
        allowed = shield.step(at, steps.sensors_at(row), held, _FRESH)
        if (fault := shield.faults[0]) and not faulted:
            run.faults.append((at, fault))
        if steps.mode[row] == Mode.FAULT:  # for a cause that no reading shows, such as a stop
            shield.estop(reason="as recorded")
        policy_since = min(policy_since, at) if shield.mode() == Mode.WALK else np.inf
        if at - policy_since > blend_s:
            run.limited[row] = np.abs(allowed.targets - held)[0]
        advance(1 / len(wanted))
    return run


def replay(
    given: ReplayInput,
    log: Log,
    robot: Robot,
    policy: Policy | None,
    advance: Callable[[float], None] = lambda share: None,
) -> dict[str, Any]:
    """Without `policy`, the shield alone runs, on the recorded targets and gains."""
    comparison, wanted = None, given.wanted
    if policy:
        wanted, known = replay_policy(given, policy, robot, lambda share: advance(share / 2))
        comparison = _compare(given, wanted, known, robot)
        shield = Shield(
            robot, policy.io.gains, 1, policy.io.period_s, policy.contract.tolerated_delay_ms
        )
    else:
        log.need("target")
        shield = Shield(robot, Gains(*(np.median(log.need(g).values, 0) for g in ("kp", "kd"))))
    gains_with = policy.io.gains_with if policy else None
    run = replay_shield(
        given, wanted, shield, log, lambda share: advance(share / (1 + bool(policy))), gains_with
    )
    walked = run.limited[~np.isnan(run.limited[:, 0])]
    limited = walked > TOLERANCE_RAD
    new = [f for f in run.faults if all(abs(f[0] - at) > _SAME_FAULT_S for at, _ in log.faults)]
    return {
        "same": not new and (comparison is None or comparison["same"]),
        "steps": len(given.time),
        "exact_inputs": given.exact,
        "policy": comparison,
        "shield": {
            "walking_steps": len(walked),
            "limited_steps": int(limited.any(-1).sum()),
            "largest_limit_rad": float(walked.max(initial=0.0)),
            "limited_joints": {
                j: int(n) for j, n in zip(robot.joints, limited.sum(0), strict=True) if n
            },
            "faults": _events(run.faults),
        },
        "recorded_faults": _events(log.faults),
        "notes": log.notes,
    }


def _events(faults: list[tuple[float, str]]) -> list[dict[str, Any]]:
    return [{"at_s": round(at, 3), "reason": reason} for at, reason in faults]


def _compare(given: ReplayInput, targets: Array, known: Mask, robot: Robot) -> dict[str, Any]:
    compared = known & np.isfinite(given.wanted).all(-1)
    error = np.nan_to_num(np.abs(targets - given.wanted)[compared], nan=1e9, posinf=1e9)
    time, differs = given.time[compared], error.max(-1) > TOLERANCE_RAD

    def place(row: int) -> dict[str, Any]:
        joint = int(error[row].argmax())
        return {"at_s": round(time[row], 3), "joint": robot.joints[joint], "rad": error[row, joint]}

    return {
        "same": bool(compared.any() and not differs.any()),
        "compared_steps": len(time),
        "differing_steps": int(differs.sum()),
        "first": place(int(differs.argmax())) if differs.any() else None,
        "largest": place(int(error.max(-1).argmax())) if len(time) else None,
        "rms_rad": dict(zip(robot.joints, np.sqrt((error**2).mean(0)).tolist(), strict=True))
        if len(time)
        else {},
    }
