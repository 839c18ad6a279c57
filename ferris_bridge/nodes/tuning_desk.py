"""The shield's end of adaptation: it hears the adapter, and tells the policy what is in force."""

import json
import time
from array import array

import numpy as np
from pydantic import BaseModel, PositiveFloat, ValidationError
from std_msgs.msg import Float64MultiArray, String

from ferris_bridge.core.policy_io import PolicyIO
from ferris_bridge.core.shield import Shield
from ferris_bridge.core.trips import Concern, Response
from ferris_bridge.core.tuning_gate import TuningGate
from ferris_bridge.nodes import topics
from ferris_bridge.nodes.transport import Transport

_PERIOD_S = 0.1


class Request(BaseModel):
    """One of: `tuning` with its `number`; `withdraw` with its `number`; `advice`."""

    number: int = 0
    tuning: list[float] | None = None
    keep: bool = False
    tolerated_delay_ms: PositiveFloat | None = None
    """With that tuning. It can only lower the contract's."""
    withdraw: str | None = None
    advice: str | None = None
    """`slow`, `sit`, or `none` to lift either."""
    reason: str = ""


class TuningDesk:
    """Unless `open`, it listens to nobody, and the policy's own tuning stays."""

    def __init__(self, transport: Transport, shield: Shield, io: PolicyIO, open: bool) -> None:
        self._shield, self._io, self._gate = shield, io, TuningGate(io.layout)
        self._requests = transport.inbox(topics.TUNING_REQUESTS) if open else None
        self._publish = transport.publisher(topics.TUNING)
        self._publish_state = transport.publisher(topics.TUNING_STATE)
        self._said, self._due, self._veto = "", 0.0, shield.veto()
        self._tolerated_ms = {0: shield.delay.tolerated_ms}
        self.warning: str | None = None
        """Why the robot is slowed on the adapter's advice."""
        self._publish(Float64MultiArray(data=array("d", self._gate.active)))

    def roll_back(self) -> str | None:
        """Also lifts the adapter's advice to go slowly."""
        slowed, self.warning = self.warning, None
        refusal = self._gate.roll_back(time.monotonic(), "the operator asked")
        return None if slowed else refusal

    def step(self, now: float) -> None:
        if self._requests is None:
            return
        gate, shield = self._gate, self._shield
        if now >= self._due:
            self._due, self._veto = now + _PERIOD_S, shield.veto()
            for message in self._requests.drain():
                self._hear(now, message.data)
            if self.warning:
                shield.trip(Concern(Response.SLOW, self.warning))
            self._say()
        if gate.step(now, self._veto):
            shield.delay.tolerated_ms = self._tolerated_ms[gate.number]
            shield.set_policy_gains(self._io.gains_with(gate.active))
            self._publish(Float64MultiArray(data=array("d", gate.active)))

    def _hear(self, now: float, text: str) -> None:
        try:
            request = Request.model_validate_json(text)
        except ValidationError:
            return
        if request.tuning is not None:
            limits = filter(None, (self._tolerated_ms[0], request.tolerated_delay_ms))
            self._tolerated_ms.setdefault(request.number, min(limits, default=None))
            self._gate.offer(
                now, request.number, np.array(request.tuning), request.keep, self._veto
            )
        elif request.withdraw and request.number == self._gate.number:
            self._gate.roll_back(now, request.withdraw)
        elif request.advice:
            self.warning = None if request.advice == "none" else f"slowed: {request.reason}"
            if request.advice == "sit":
                self._shield.trip(Concern(Response.SIT, request.reason))

    def _say(self) -> None:
        gate = self._gate
        state = {"number": gate.number, "on_probation": gate.on_probation, "ended": gate.ended}
        if (text := json.dumps(state | {"veto": self._veto})) != self._said:
            self._said = text
            self._publish_state(String(data=text))
