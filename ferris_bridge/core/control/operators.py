"""The operators' velocity commands, their gamepad and their wired stop button."""

import math
from collections.abc import Iterator, Sequence

import numpy as np

from ferris_bridge.core.config.safety import Safety
from ferris_bridge.core.control.arbiter import AUTONOMOUS, CommandArbiter
from ferris_bridge.core.control.modes import Mode
from ferris_bridge.core.control.requests import HOISTED, HOISTED_HOLD_S
from ferris_bridge.core.faults import Code, Fault
from ferris_bridge.core.policy.contract import Commands
from ferris_bridge.core.shield.trips import Alarm, Response

NEXT_POLICY, PREVIOUS_POLICY = "next_policy", "previous_policy"
TURNS = {NEXT_POLICY: 1, PREVIOUS_POLICY: -1}
_ARMED = "stand", "walk", "get_up", NEXT_POLICY, PREVIOUS_POLICY
# `joy_node` gives more of one, and fewer of the other.
_CONTROLLER_AXES, _CONTROLLER_BUTTONS = 6, 15


def stick_reach(safety: Safety, ranges: Commands) -> list[tuple[float, float]]:
    """The lowest and the highest vx, vy and wz that a stick asks for."""
    limit = safety.stick_speed_mps
    speeds = np.clip([ranges.vx, ranges.vy], -limit, limit)
    return [*map(tuple, speeds.tolist()), ranges.wz]


class Operators:
    """The operators' commands and the gamepad's requests."""

    def __init__(self, safety: Safety, ranges: Commands) -> None:
        self._safety = safety
        self.arbiter = CommandArbiter(safety.command_timeout_s)
        self.set_ranges(ranges)
        self._held: set[int] = set()
        self._gamepad_at = -math.inf
        self._wrong_layout = False
        self._hoisted = LongPress(HOISTED_HOLD_S, safety.command_timeout_s)

    def set_ranges(self, ranges: Commands) -> None:
        """What a stick's full travel stands for."""
        self._reach = np.abs(stick_reach(self._safety, ranges))

    def gamepad(self, now: float, axes: Sequence[float], buttons: Sequence[int]) -> str | None:
        """Takes a Joy message. Returns the service that a newly pressed button asks for."""
        held = {index for index, down in enumerate(buttons) if down}
        before, self._held, self._gamepad_at = self._held, held, now
        layout = self._safety.gamepad
        sticks_at = layout.vx, layout.vy, layout.wz
        foreign = len(axes) > _CONTROLLER_AXES and len(buttons) < _CONTROLLER_BUTTONS
        self._wrong_layout = (
            len(axes) <= max(sticks_at)
            or len(buttons) <= max(layout.enable, layout.estop)
            or (foreign and not layout.model_fields_set)
        )
        driving = layout.enable in held and not self._wrong_layout
        if driving:
            sticks = np.clip([axes[axis] for axis in sticks_at], -1.0, 1.0)
            reach = np.where(sticks < 0, self._reach[:, 0], self._reach[:, 1])
            self.arbiter.offer("joy", now, *(sticks * reach))
        elif layout.enable in before:
            self.arbiter.offer("joy", now, 0.0, 0.0, 0.0)
        if layout.resume_button in held - before and not self._wrong_layout:
            self.arbiter.resume(now)
        hangs = self._hoisted.completes(now, driving and layout.get_up in held)
        if layout.estop in held:
            return "estop"
        live = "sit", *(_ARMED if driving else ())
        pressed = (name for name in live if getattr(layout, name) in held - before)
        return next(pressed, HOISTED if hangs else None)

    def paused(self, now: float) -> tuple[str, ...]:
        """The autonomous sources that may not drive. A silent gamepad pauses them all."""
        if self._safety.command_timeout_s < now - self._gamepad_at < math.inf:
            self.arbiter.paused.update(AUTONOMOUS)
        return tuple(sorted(self.arbiter.paused))

    def alarms(self, now: float, mode: Mode) -> Iterator[Alarm]:
        safety = self._safety
        if self._wrong_layout:
            yield Alarm(Response.WARN, Fault(Code.GAMEPAD_LAYOUT))
        if mode in (Mode.PASSIVE, Mode.FAULT):
            if now - self._gamepad_at > safety.command_timeout_s:
                self._gamepad_at = -math.inf  # so that the robot can be used without it again
            return
        spoke_at, command = self.arbiter.newest()
        speaking = self.arbiter.speaking(now)
        age_s, limit_s = now - self._gamepad_at, safety.operator_timeout_s
        # The gamepad carries a stop button, so no other operator stands in for it.
        if limit_s < age_s < math.inf:
            yield Alarm(Response.SIT, Fault(Code.OPERATOR_LOST, value=age_s, limit=limit_s))
        elif mode == Mode.WALK and command.any() and now - spoke_at > safety.command_timeout_s:
            yield Alarm(Response.WARN, Fault(Code.OPERATOR_SILENT))
        elif safety.command_timeout_s < age_s < math.inf:
            yield Alarm(Response.WARN, Fault(Code.GAMEPAD_SILENT))
        elif mode == Mode.WALK and speaking and self.arbiter.paused.issuperset(speaking):
            yield Alarm(Response.WARN, Fault(Code.SOURCE_PAUSED, detail=speaking[0]))


class LongPress:
    """A button that counts once it has been held for `hold_s`, in messages without a gap."""

    def __init__(self, hold_s: float, gap_s: float) -> None:
        self._hold_s = hold_s
        self._gap_s = gap_s
        self._held_at = -math.inf
        self._due_at = math.inf

    def completes(self, now: float, held: bool) -> bool:
        """True once for each press."""
        if now - self._held_at > self._gap_s:
            self._due_at = now + self._hold_s
        self._held_at = now if held else -math.inf
        if not held or now < self._due_at:
            return False
        self._due_at = math.inf
        return True


class StopButton:
    """A wired button that says all the time that it is not pressed, so a cut wire stops too."""

    def __init__(self, safety: Safety) -> None:
        self._required, self._limit_s = safety.require_button, safety.button_timeout_s
        self._heard_at, self._pressed = -math.inf, False

    def on_message(self, now: float, pressed: bool) -> None:
        self._heard_at, self._pressed = now, pressed

    def alarms(self, now: float) -> Iterator[Alarm]:
        age_s = now - self._heard_at
        if self._pressed:
            yield Alarm(Response.ESTOP, Fault(Code.BUTTON_PRESSED))
        elif math.isinf(age_s):
            if self._required:
                yield Alarm(Response.DAMP, Fault(Code.BUTTON_MISSING))
        elif age_s > self._limit_s:
            yield Alarm(Response.ESTOP, Fault(Code.BUTTON_SILENT, value=age_s, limit=self._limit_s))
