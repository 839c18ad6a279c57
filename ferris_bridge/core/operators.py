"""The people in charge: their velocity commands, their gamepad and their stop button."""

import math
from collections.abc import Iterator, Sequence

import numpy as np

from ferris_bridge.core.commands import CommandArbiter
from ferris_bridge.core.contract import Commands
from ferris_bridge.core.modes import Mode
from ferris_bridge.core.safety import Safety
from ferris_bridge.core.trips import Concern, Response, silence

# The fixed layout of the joy package's game_controller_node.
_AXES = 1, 0, 2
_A, _B, _X, _Y, _DEAD_MAN = 0, 1, 2, 3, 9


class Operators:
    """The gamepad outranks `teleop`, which outranks `cmd_vel`."""

    def __init__(self, safety: Safety, ranges: Commands) -> None:
        self._safety = safety
        self.arbiter = CommandArbiter(("joy", "teleop", "cmd_vel"), safety.command_timeout_s)
        self._reach = np.abs([ranges.vx, ranges.vy, ranges.wz])
        self._held: set[int] = set()
        self._gamepad_at = -math.inf
        self._unfit = False

    def gamepad(self, now: float, axes: Sequence[float], buttons: Sequence[int]) -> str | None:
        """Takes a Joy message. Returns the service that a newly pressed button asks for."""
        held = {index for index, down in enumerate(buttons) if down}
        before, self._held, self._gamepad_at = self._held, held, now
        self._unfit = len(axes) <= max(_AXES) or len(buttons) <= _DEAD_MAN
        driving = _DEAD_MAN in held and not self._unfit
        if driving:
            sticks = np.clip([axes[axis] for axis in _AXES], -1.0, 1.0)
            reach = np.where(sticks < 0, self._reach[:, 0], self._reach[:, 1])
            self.arbiter.offer("joy", now, *(sticks * reach))
        elif _DEAD_MAN in before:
            self.arbiter.offer("joy", now, 0.0, 0.0, 0.0)
        if _B in held:
            return "estop"
        asked = ((_Y, "sit", True), (_A, "stand", driving), (_X, "walk", driving))
        return next((name for key, name, armed in asked if armed and key in held - before), None)

    def concerns(self, now: float, mode: Mode) -> Iterator[Concern]:
        safety = self._safety
        if self._unfit:
            yield Concern(
                Response.WARN, "joy has too few axes or buttons to drive; use game_controller_node"
            )
        if mode in (Mode.PASSIVE, Mode.FAULT):
            if now - self._gamepad_at > safety.command_timeout_s:
                self._gamepad_at = -math.inf  # so that the robot can be used without it again
            return
        spoke_at, command = self.arbiter.newest()
        silent_s = now - max(spoke_at, self._gamepad_at)
        if self._gamepad_at > -math.inf and silent_s > safety.operator_timeout_s:
            reason = silence("joy", now - self._gamepad_at, safety.operator_timeout_s)
            yield Concern(Response.SIT, f"the operator is lost: {reason}")
        elif mode == Mode.WALK and command.any() and silent_s > safety.command_timeout_s:
            yield Concern(Response.WARN, "the operator fell silent, so the command is zero")


class StopButton:
    """A wired button that says all the time that it is not pressed, so a cut wire stops too."""

    def __init__(self, safety: Safety) -> None:
        self._required, self._limit_s = safety.require_button, safety.button_timeout_s
        self._heard_at, self._pressed = -math.inf, False

    def hear(self, now: float, pressed: bool) -> None:
        self._heard_at, self._pressed = now, pressed

    def concerns(self, now: float) -> Iterator[Concern]:
        age_s = now - self._heard_at
        if self._pressed:
            yield Concern(Response.ESTOP, "emergency stop: the wired button is pressed")
        elif math.isinf(age_s):
            if self._required:
                yield Concern(
                    Response.DAMP, "no estop_button yet, and safety.require_button is set"
                )
        elif age_s > self._limit_s:
            reason = silence("estop_button", age_s, self._limit_s)
            yield Concern(Response.ESTOP, f"emergency stop: {reason}")
