"""All that the shield hears besides the sensors and the policy."""

import math

from rclpy.node import Node

from ferris_bridge.core.chain import Chain
from ferris_bridge.core.contract import Commands
from ferris_bridge.core.operators import StopButton
from ferris_bridge.core.shield import Shield
from ferris_bridge.core.trips import Concern
from ferris_bridge.hardware.registry import EXTERNAL
from ferris_bridge.nodes import topics
from ferris_bridge.nodes.health_feed import HealthFeed
from ferris_bridge.nodes.operator_feed import OperatorFeed
from ferris_bridge.nodes.rivals import Rivals
from ferris_bridge.nodes.shell import CHORES_PERIOD_S, POWERED_MODES
from ferris_bridge.nodes.transport import Transport

_RESET_S = 4 * CHORES_PERIOD_S  # the later stages hear of a reset within their next chores
_CENSUS_S = 0.1


class Surroundings:
    """Passes on to `shield` what operators, drives, the later stages and the graph have to say."""

    def __init__(self, node: Node, transport: Transport, shield: Shield, ranges: Commands) -> None:
        safety = shield.robot.safety
        self._shield = shield
        self._operators = OperatorFeed(transport, safety, ranges)
        self._health = HealthFeed(transport, safety)
        self._button, self._presses = StopButton(safety), transport.inbox(topics.ESTOP_BUTTON)
        self._stage_faults = transport.inbox(topics.STAGE_FAULTS)
        stages = {topics.JOINT_TARGETS.name: "pd_controller"}
        if (shield.robot.hardware or {}).get("driver") != EXTERNAL:  # a user's node sends no beats
            stages[topics.JOINT_COMMANDS.name] = "the backend"
        self._chain = Chain(stages, safety.timeout_s)
        self._beats = transport.inbox(topics.STAGE_BEATS)
        self.unheard: list[Concern] = []
        """Why a rise would not reach the drives. Once powered, the stages' time-outs take over."""
        self._rivals = Rivals(node)
        self._rivalry: list[Concern] = []
        self._next_census, self._reset_at = 0.0, -math.inf
        self._policy_silent = True
        self._stage_silences: set[str] = set()

    def was_reset(self, now: float) -> None:
        self._reset_at = now
        self._stage_silences.clear()

    def poll_stops(self, now: float) -> list[str]:
        """What cannot wait for the next step. Returns the services that the gamepad asks for."""
        for fault in self._stage_faults.drain():
            if now - self._reset_at > _RESET_S:
                self._shield.estop(reason=fault.data)
                self._note_silence(fault.data, now)
        for message in self._presses.drain():
            self._button.hear(now, message.data)
            self._stop_for_button(now)
        self._stop_for_button(now)
        return self._operators.poll(now)

    def poll_conditions(self, now: float, policy_silent: bool) -> None:
        """The rest, which the next step acts on."""
        shield = self._shield
        if policy_silent and not self._policy_silent:
            self._rivals.fell_silent(topics.POLICY_TARGETS.name, now)
        self._policy_silent = policy_silent
        if now >= self._next_census:
            self._next_census, self._rivalry = now + _CENSUS_S, self._rivals.concerns(now)
        for beat in self._beats.drain():
            self._chain.hear(now, beat.data)
        powered = shield.mode().label in POWERED_MODES
        self.unheard = [] if powered else list(self._chain.concerns(now))
        shield.report(
            [
                *self._button.concerns(now),
                *self._health.poll(now),
                *self._health.concerns(now),
                *self._rivalry,
                *self._operators.concerns(now, shield.mode()),
                *self.unheard,
            ]
        )

    def _stop_for_button(self, now: float) -> None:
        for concern in self._button.concerns(now):
            self._shield.trip(concern)

    def _note_silence(self, fault: str, now: float) -> None:
        topic = topics.JOINT_COMMANDS.name
        if f"no {topic}" in fault and fault not in self._stage_silences:
            self._stage_silences.add(fault)
            self._rivals.fell_silent(topic, now)
