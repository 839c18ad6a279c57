"""The robot's modes, and the smooth motions that lead from one to the next."""

from enum import IntEnum

import numpy as np

from ferris_bridge.core.arrays import Array, Mask
from ferris_bridge.core.robot import Gains, Robot

_TUCK_SPEED_RAD_S = 1.0
_SHORTEST_TUCK_S = 0.4


class Mode(IntEnum):
    PASSIVE = 0
    STAND = 1
    WALK = 2
    SIT = 3
    FAULT = 4

    @property
    def label(self) -> str:
        """As it is published."""
        return self.name.lower()


class Phase(IntEnum):
    """What the legs are doing on the way to a mode."""

    DAMP = 0
    TUCK = 1
    """From wherever the legs lie to the rest pose, while the gains come up from nothing."""
    RISE = 2
    HOLD = 3
    POLICY = 4
    HALT = 5
    """The policy still has the legs, with a command of zero."""
    RETURN = 6
    LOWER = 7


# NumPy compares with a plain int several times faster than with a member of an enum.
_WALK = Mode.WALK.value
_DAMP, _POLICY, _HALT = Phase.DAMP.value, Phase.POLICY.value, Phase.HALT.value


def _minimum_jerk(progress: Array) -> Array:
    s = np.clip(progress, 0.0, 1.0)
    return s**3 * (10.0 - 15.0 * s + 6.0 * s * s)


class Motion:
    """Leads a batch of robots to their `mode`. Targets and gains never jump, except to damping."""

    def __init__(self, robot: Robot, policy_gains: Gains, count: int) -> None:
        self.mode = np.full(count, Mode.PASSIVE, dtype=int)
        self.phase = np.full(count, Phase.DAMP, dtype=int)
        self._rest, safety = robot.rest_pose, robot.safety
        stand, zero = robot.stand_gains, 0 * robot.damping
        standing, lying = (
            (robot.stand_pose, stand.kp, stand.kd),
            (robot.rest_pose, stand.kp, stand.kd),
        )
        walking = (zero, zero, zero)  # the policy's own, for each robot
        table = {
            Phase.DAMP: ((zero, zero, robot.damping), np.inf),
            Phase.TUCK: (lying, _SHORTEST_TUCK_S),
            Phase.RISE: (standing, safety.stand_s),
            Phase.HOLD: (standing, np.inf),
            Phase.POLICY: (walking, safety.blend_s),
            Phase.HALT: (walking, safety.stop_s),
            Phase.RETURN: (standing, safety.blend_s),
            Phase.LOWER: (lying, safety.sit_s),
        }
        self._goals = np.array([table[phase][0] for phase in Phase])
        self._durations = np.array([table[phase][1] for phase in Phase])
        self.setpoint = np.tile(self._goals[Phase.DAMP], (count, 1, 1))
        """Targets, kp and kd: (robots, 3, joints)."""
        self._from = self.setpoint.copy()
        self._began, self._ends = np.zeros(count), np.full(count, np.inf)
        self._ramp_s = np.ones(count)
        self._walking = np.zeros_like(self.setpoint)
        self.set_policy_gains(policy_gains)

    def set_policy_gains(self, gains: Gains) -> None:
        """They hold from the next update, so change them in small steps while walking."""
        self._walking[:, 1], self._walking[:, 2] = gains.kp, gains.kd
        self._blended = False

    def uses_policy(self) -> Mask:
        return (self.phase == _POLICY) | (self.phase == _HALT)

    def is_damped(self) -> Mask:
        return self.phase == _DAMP

    def damp(self, which: Mask, mode: Mode) -> None:
        self.mode[which], self.phase[which] = mode, Phase.DAMP
        self.setpoint[which] = self._from[which] = self._goals[Phase.DAMP]

    def take_from_policy(self, now: float, which: Mask) -> None:
        """Goes back to standing without the policy's help."""
        self._begin(now, which & self.uses_policy(), Phase.RETURN)

    def assume_standing(self) -> None:
        """For a simulation that starts on its feet."""
        self.mode[:], self.phase[:] = Mode.STAND, Phase.HOLD
        self.setpoint[:] = self._from[:] = self._goals[Phase.HOLD]

    def update(self, now: float, position: Array, policy_targets: Array) -> None:
        if self._blended and ((self.mode == _WALK) & (self.phase == _POLICY)).all():
            self.setpoint[:, 0] = policy_targets  # the usual step, which is part of the delay
            return
        stand, sit = self.mode == Mode.STAND, self.mode == Mode.SIT
        phase, over = self.phase.copy(), now >= self._ends
        waking = stand & (phase == Phase.DAMP)
        if waking.any():
            self.setpoint[waking, 0] = position[waking]
            self._begin(now, waking, Phase.TUCK)
            way = np.abs(position[waking] - self._rest).max(-1)
            self._ramp_s[waking] = np.maximum(way / _TUCK_SPEED_RAD_S, _SHORTEST_TUCK_S)
            self._ends[waking] = now + self._ramp_s[waking]
        upright = over & ((phase == Phase.RISE) | (phase == Phase.RETURN))
        self._begin(
            now, stand & ((over & (phase == Phase.TUCK)) | (phase == Phase.LOWER)), Phase.RISE
        )
        self._begin(now, upright & ~sit, Phase.HOLD)
        self._begin(now, (self.mode == Mode.WALK) & (phase == Phase.HOLD), Phase.POLICY)
        self._begin(now, over & (phase == Phase.HALT), Phase.RETURN)
        self._begin(
            now, sit & (upright | (phase == Phase.RISE) | (phase == Phase.HOLD)), Phase.LOWER
        )
        halting = (stand | sit) & (phase == Phase.POLICY)
        self.phase[halting], self._ends[halting] = Phase.HALT, now + self._durations[Phase.HALT]
        down = (phase == Phase.DAMP) | (over & ((phase == Phase.LOWER) | (phase == Phase.TUCK)))
        self.damp(sit & down, Mode.PASSIVE)

        self._walking[:, 0] = policy_targets
        goal = np.where(self.uses_policy()[:, None, None], self._walking, self._goals[self.phase])
        share = _minimum_jerk((now - self._began) / self._ramp_s)[:, None, None]
        self.setpoint = np.where(share < 1.0, self._from + share * (goal - self._from), goal)
        self._blended = bool((share >= 1.0).all() and (self.phase == _POLICY).all())

    def _begin(self, now: float, which: Mask, phase: Phase) -> None:
        if which.any():
            self.phase[which], self._from[which] = phase, self.setpoint[which]
            self._began[which], self._ends[which] = now, now + self._durations[phase]
            self._ramp_s[which] = self._durations[phase]
