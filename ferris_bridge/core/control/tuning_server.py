"""The shield's end of tuning: it takes the adapter's and the operator's, and blends them in."""

import math
from typing import Any

import numpy as np
from pydantic import BaseModel, PositiveFloat

from ferris_bridge.core.arrays import Array
from ferris_bridge.core.config.policies import DEFAULT
from ferris_bridge.core.control.shield import Shield
from ferris_bridge.core.faults import Code, Fault
from ferris_bridge.core.policy.io import PolicyIO
from ferris_bridge.core.policy.tuning import AS_TRAINED, Scales, TuningLayout, scales_refusal
from ferris_bridge.core.shield.trips import Alarm, Response

_PERIOD_S = 0.1
SCALES_BLEND_S = 1.0


class TuningRequest(BaseModel):
    """One of: `tuning` with its `number`; `withdraw` with its `number`; `advice`."""

    policy: str = DEFAULT
    number: int = 0
    tuning: list[float] | None = None
    keep: bool = False
    tolerated_delay_ms: PositiveFloat | None = None
    """With that tuning. It can only lower the contract's."""
    withdraw: str | None = None
    advice: str | None = None
    """`slow`, `sit`, or `none` to lift either."""
    reason: str = ""


class TuningServer:
    """Applies the adapter's requests and the operator's scales to one of the shield's policies."""

    def __init__(self, shield: Shield, io: PolicyIO, policy: int = 0) -> None:
        self._shield, self._io, self.gate = shield, io, TuningGate(io.layout)
        self._policy = policy
        self._tolerated_ms = {0: shield.controllers[policy].tolerated_delay_ms}
        self.scales = self.wanted_scales = self._scales_from = AS_TRAINED
        """`scales` are in force, on their way to `wanted_scales`."""
        self._scaled_at = -math.inf
        self._requests: list[TuningRequest] = []
        self._due = 0.0
        self._veto: str | None = None
        self.slowing: Alarm | None = None
        """Why the robot is slowed on the adapter's advice."""

    def on_request(self, request: TuningRequest) -> None:
        self._requests.append(request)

    def set_scales(self, now: float, scales: Scales) -> str | None:
        """The operator's request. Together with the adapter's they must keep within the bounds."""
        layout, goal = self._io.layout, self.gate.goal
        refusal = (
            scales_refusal(self._shield.robot, scales)
            or layout.refusal(layout.scaled(goal, scales))
            or self._unbearable(goal, scales)
        )
        if not refusal and scales != self.wanted_scales:
            self._scales_from, self.wanted_scales, self._scaled_at = self.scales, scales, now
        return refusal

    def roll_back(self, now: float) -> str | None:
        """The operator's request. It also lifts the adapter's advice to go slowly."""
        slowed, self.slowing = self.slowing, None
        refusal = self.gate.roll_back(now, "the operator asked")
        return None if slowed else refusal

    def step(self, now: float, selected: bool = True) -> None:
        """Only the `selected` policy can be adapted."""
        gate, shield = self.gate, self._shield
        if now >= self._due:
            self._due, self._veto = now + _PERIOD_S, self._find_veto(selected)
            while self._requests:
                self._apply(now, self._requests.pop(0))
            if self.slowing and selected:
                shield.trip(self.slowing)
        tuned, scaled = gate.step(now, self._veto), self.scales != self.wanted_scales
        if scaled:
            share, start = (now - self._scaled_at) / SCALES_BLEND_S, np.array(self._scales_from)
            blend = Scales(*(start + share * (self.wanted_scales - start)).tolist())
            self.scales = blend if share < 1.0 else self.wanted_scales
        if tuned or scaled:
            shield.set_tolerated_delay(self._tolerated_ms[gate.number], self._policy)
            shield.set_policy_gains(self._io.gains_with(gate.active, self.scales), self._policy)

    def state(self) -> dict[str, Any]:
        """The answer to the adapter."""
        gate = self.gate
        state = {"number": gate.number, "on_probation": gate.on_probation, "ended": gate.ended}
        return state | {"veto": self._veto}

    def _unbearable(self, tuning: Array, scales: Scales = AS_TRAINED) -> str | None:
        fault = self._shield.gains_fault(self._io.gains_with(tuning, scales))
        return str(fault) if fault else None

    def _find_veto(self, selected: bool) -> str | None:
        if not selected:
            return "another policy runs"
        if self.wanted_scales != AS_TRAINED:  # the adapter tests its candidates without them
            return "the operator has scaled the policy; save it, or set the scales back to 1"
        fault = self._shield.veto()
        return str(fault) if fault else None

    def _apply(self, now: float, request: TuningRequest) -> None:
        if request.tuning is not None:
            limits = {self._tolerated_ms[0], request.tolerated_delay_ms}
            self._tolerated_ms.setdefault(
                request.number, min((limit for limit in limits if limit is not None), default=None)
            )
            tuning = np.array(request.tuning)
            veto = self._veto or self._io.layout.refusal(tuning) or self._unbearable(tuning)
            self.gate.offer(now, request.number, tuning, request.keep, veto)
        elif request.withdraw and request.number == self.gate.number:
            self.gate.roll_back(now, request.withdraw)
        elif request.advice:
            advice = Fault(Code.ADAPTER_ADVICE, detail=request.reason)
            self.slowing = None if request.advice == "none" else Alarm(Response.SLOW, advice)
            if request.advice == "sit":
                self._shield.trip(Alarm(Response.SIT, advice))


BLEND_S = 2.0
LEASE_S = 3.0
"""A tuning on probation is taken back unless it is offered again within this time."""


class TuningGate:
    """Blends tunings in, and rolls them back.

    Tunings are numbered by whoever offers them, upwards; 0 is the policy's own.
    """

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
    def goal(self) -> Array:
        return self._stack[-1][1]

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
        goal = self.goal
        if self.active is goal:
            return False
        share = (now - self._began) / BLEND_S
        self.active = goal if share >= 1.0 else self._layout.blend(self._from, goal, share)
        return True
