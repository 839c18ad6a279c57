"""The shield's say over which tuning is in force. It needs no adapter to take one back."""

import math

from ferris_bridge.core.arrays import Array
from ferris_bridge.core.tuning import TuningLayout

BLEND_S = 2.0
LEASE_S = 3.0
"""A tuning on probation is taken back unless it is offered again within this time."""


class TuningGate:
    """Tunings are numbered by whoever offers them, upwards; 0 is the policy's own."""

    def __init__(self, layout: TuningLayout) -> None:
        self._layout = layout
        self.active: Array = layout.stored()
        """Where the blend is now."""
        self._stack = [(0, self.active)]
        self._from, self._began = self.active, -math.inf
        self._lease_ends, self._newest = math.inf, 0
        self.ended: tuple[int, str] | None = None
        """The last tuning that was refused or taken back, and why."""

    @property
    def number(self) -> int:
        return self._stack[-1][0]

    @property
    def on_probation(self) -> bool:
        return self._lease_ends < math.inf

    def offer(self, now: float, number: int, tuning: Array, keep: bool, veto: str | None) -> None:
        """A new tuning starts on probation; a repeated one renews that, or ends it with `keep`."""
        if number == self.number and self.on_probation:
            self._lease_ends = math.inf if keep else now + LEASE_S
        elif number > self._newest:
            self._newest = number
            busy = "another tuning is on probation" if self.on_probation else None
            if refusal := veto or busy or self._layout.refusal(tuning):
                self.ended = number, f"refused: {refusal}"
                return
            self._stack.append((number, tuning))
            self._from, self._began, self._lease_ends = self.active, now, now + LEASE_S

    def roll_back(self, now: float, reason: str) -> str | None:
        """To the tuning before this one. None if that was done, and otherwise why not."""
        if len(self._stack) == 1:
            return "the policy runs as it was started; there is nothing to roll back"
        self.ended = self._stack.pop()[0], f"rolled back: {reason}"
        self._from, self._began, self._lease_ends = self.active, now, math.inf
        return None

    def step(self, now: float, trouble: str | None) -> bool:
        """Whether `active` has changed. `trouble` ends a probation."""
        if self.on_probation and (trouble or now > self._lease_ends):
            self.roll_back(now, trouble or "the adapter fell silent during the probation")
        goal = self._stack[-1][1]
        if self.active is goal:
            return False
        share = (now - self._began) / BLEND_S
        self.active = goal if share >= 1.0 else self._from + share * (goal - self._from)
        return True
