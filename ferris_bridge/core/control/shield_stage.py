"""The shield node's decisions: requests, stops, the latch, and what it sends on the way out."""

import math
from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import replace
from functools import partial
from typing import Any, Protocol

import numpy as np

from ferris_bridge.core.arrays import Array
from ferris_bridge.core.config.policies import DEFAULT, SWITCH
from ferris_bridge.core.control.controllers import with_delay_limits
from ferris_bridge.core.control.downstream import Downstream
from ferris_bridge.core.control.handshake import (
    ROUND_TRIP_TIMEOUTS,
    Grant,
    Permit,
    StageReport,
    is_policy_digest,
    policies_digest,
    split_command,
)
from ferris_bridge.core.control.modes import POWERED_MODES, Mode
from ferris_bridge.core.control.operators import TURNS, Operators, StopButton
from ferris_bridge.core.control.policy_manager import PolicyManager
from ferris_bridge.core.control.requests import RISING, Answer, Request, StopBarrier
from ferris_bridge.core.control.selection import Selection
from ferris_bridge.core.control.shield import Shield, ShieldOutput
from ferris_bridge.core.control.shield_loop import SensorSample, ShieldLoop
from ferris_bridge.core.faults import Code, Fault
from ferris_bridge.core.policy import PolicySource
from ferris_bridge.core.robot import Robot
from ferris_bridge.core.shield.checks.health import HealthCheck
from ferris_bridge.core.shield.checks.publishers import Discovery, DuplicatePublisherCheck
from ferris_bridge.core.shield.checks.sight import Sighting
from ferris_bridge.core.shield.trips import Alarm, Response

SERVICES = "stand", "walk", "sit", "estop", "reset", "rollback", "get_up", "hoisted", "lie_down"
_AWAITS_HOIST = Alarm(Response.WARN, Fault(Code.AWAITS_HOIST))
_LASTING = Code.NO_DIGEST, Code.OTHER_POLICY, Code.OTHER_ROBOT


class ShieldPublishers(Protocol):
    """The shield's topics."""

    def send_targets(self, targets: Array | None, permit: Permit) -> float:
        """None asks for damping. Returns when they left, on the clock of the stamps."""

    def send_gains(self, values: list[float]) -> None:
        """The kp row, then the kd row."""

    def send_mode(self, mode: str) -> None: ...

    def send_speed_scale(self, scale: float) -> None: ...

    def send_controller(self, name: str) -> None: ...

    def send_selection(self, selection: Selection) -> None: ...

    def send_tuning(self, named: tuple[str, list[float]]) -> None:
        """The selected policy's name, and its tuning."""

    def send_tuning_state(self, state: dict[str, Any]) -> None: ...

    def warn(self, text: str) -> None: ...


class ShieldStage:
    """The shield of one robot, with all that it hears besides the sensors.

    When `loop.step_due`, pass on stops and requests, call `run`, pass on the other reports, and
    call `update_alarms`. That order keeps all that can wait out of the delay.

    `sources` are the policies by name, the default one first. `session` is a random number.
    With `await_recorder` the robot stands only after `on_recorder`.
    """

    def __init__(
        self,
        robot: Robot,
        sources: Mapping[str, PolicySource],
        out: ShieldPublishers,
        discovery: Discovery,
        session: int,
        await_recorder: bool,
        backup: PolicySource | None = None,
    ) -> None:
        safety = robot.safety
        contracts = with_delay_limits({name: s.contract for name, s in sources.items()}, robot)
        find_legs = sources[DEFAULT].legs
        legs = find_legs() if find_legs and robot.feet else None
        linkage = sources[DEFAULT].linkage
        self.shield = Shield.with_policies(robot, contracts, 1, backup, legs, linkage)
        self.loop = ShieldLoop(self.shield, self._send)
        self.operators, self.health = (
            Operators(safety, contracts[DEFAULT].commands),
            HealthCheck(safety),
        )
        self.policies = PolicyManager(self.shield, sources)
        self.shutting_down = False
        """Set it after Ctrl-C. The robot then sits down and stays down."""
        self.awaits_recorder = await_recorder
        self.refused_targets: Fault | None = None
        """Why the policy's last targets did not count."""
        self._out, self._timeout_s = out, safety.timeout_s
        self._digest, self._downstream = policies_digest(robot, sources), Downstream(robot, session)
        self._button, self._publishers = StopButton(safety), DuplicatePublisherCheck(discovery)
        self._barrier = StopBarrier()
        self._unconfirmed_stops: list[Answer] = []
        self._waiting: list[Request] = []
        self._unready: list[Alarm] = []
        self._gamepad_requests: list[str] = []
        self._now = self._imu_on_time_at = -math.inf
        self._known_fault: Fault | None = None
        self._sent: dict[object, object] = {}
        self._announce_policies()

    def on_targets(
        self, now: float, targets: Array, frame_id: str, stamp_s: float, newest_stamp_s: float
    ) -> bool:
        """Whether they count. The stamps are of the state that they answer, and of the newest."""
        age_s, limit_s = newest_stamp_s - stamp_s, ROUND_TRIP_TIMEOUTS * self._timeout_s
        digest, command = split_command(frame_id)
        self.refused_targets = None
        if not is_policy_digest(digest):
            self.refused_targets = Fault(Code.NO_DIGEST, detail=self.policies.digests[DEFAULT])
        elif (author := self.policies.author(digest)) is None:
            self.refused_targets = Fault(Code.OTHER_POLICY)
        elif age_s > limit_s:
            self.refused_targets = Fault(Code.STALE_TARGETS, value=age_s, limit=limit_s)
        elif self.policies.switcher.on_targets(now, author)[0]:
            self.loop.offer(now, targets[None], np.array([stamp_s]))
            self.shield.followed = None if command is None else command[None]
            return True
        else:  # the policy's node has missed the selection, or has heard a played one
            self._sent.pop(self._out.send_selection, None)
        return False

    def on_preview(self, now: float, targets: Array, frame_id: str, controlled: Array) -> None:
        """The first targets that another policy would give, and `Limits.controlled` now."""
        digest, _ = split_command(frame_id)
        if (author := self.policies.author(digest)) is not None:
            self.policies.switcher.on_preview(now, author, targets[None], controlled[None])

    def on_sightings(self, now: float, sightings: Mapping[str, Sighting]) -> None:
        """By the policies' names."""
        for number, name in enumerate(self.policies.switcher.names):
            if name in sightings:
                self.shield.sight.report(now, number, 0, sightings[name])

    def on_requests(self, now: float, requests: Iterable[Request]) -> None:
        """Call it before each step, since some requests wait for the later stages.

        A stop is answered only once nothing but damping can reach the drives. A rise begins only
        once every stage damps.
        """
        self._note_new_fault(now)
        requests, self._waiting = [*self._waiting, *requests], []
        for request in sorted(requests, key=lambda request: request.sent_at):
            service, sent_at, answer = request
            if self._must_wait(now, service):
                self._waiting.append(request)
            elif service.startswith(SWITCH):
                self.policies.switcher.request(now, service.removeprefix(SWITCH), answer)
            elif service == "estop":
                self._request(now, service, sent_at)
                self._unconfirmed_stops.append(answer)
            else:
                answer(self._request(now, service, sent_at))

    def on_gamepad(self, requests: list[str]) -> None:
        """The services that `operators` found its buttons to ask for."""
        self._gamepad_requests += requests

    def on_button(self, now: float, pressed: bool) -> None:
        self._button.on_message(now, pressed)
        self._check_button(now)

    def on_stage_report(self, now: float, report: StageReport) -> None:
        """A bad sample among another publisher's states says nothing of the sensors."""
        stages = self._downstream
        if fault := stages.on_report(now, report):
            self.shield.estop(fault=fault)
        elif report.rode_through and stages.is_newest(report) and not stages.meets_foreign_states():
            self.shield.note(report.rode_through)

    def on_fault_text(self, text: str) -> None:
        """From `stage_faults`, where a user's own backend reports."""
        self.shield.estop(fault=Fault(Code.REPORTED, detail=text))

    def on_recorder(self, digest: object) -> None:
        """A recorder is writing a bag that stores the robot and the policy with this digest."""
        self.awaits_recorder &= digest != self._digest

    def run(self, now: float, sample: SensorSample) -> None:
        self._now, shield = now, self.shield
        self.loop.wake(now)
        if self.loop.step_due(now):
            shield.command = self.operators.arbiter.command(now, self.operators.paused(now))[None]
            self._check_button(now)
            self._serve_gamepad(now)
            if self.shutting_down:
                shield.sit()
            if self.refused_targets and self._policy_silent(now) and shield.modes.uses_policy()[0]:
                shield.trip(Alarm(Response.CATCH, self.refused_targets))
        self.loop.run(now, self._with_imu_lag(now, sample))
        self._note_new_fault(now)

    def update_alarms(self, now: float) -> None:
        """Gathers what the next step acts on."""
        shield, out, downstream = self.shield, self._out, self._downstream
        if downstream.has_stopped(now):
            self._answer_stops(None)
        self.policies.step(now)
        self._announce_policies()
        self._on_change(out.send_tuning_state, self.policies.tuning_state())
        powered = shield.mode().label in POWERED_MODES
        self._unready = list(downstream.alarms(now, powered, self.loop.stalls.grace_s(now)))
        if self.awaits_recorder:
            self._unready.append(Alarm(Response.DAMP, Fault(Code.RECORDER_NOT_READY)))
        shield.report(
            [
                *self._button.alarms(now),
                *self.health.alarms(now),
                *self._second_publishers(now),
                *self.operators.alarms(now, shield.mode()),
                *self._unready,
                *[_AWAITS_HOIST] * shield.awaits_hoist(),
            ]
        )
        self._on_change(out.send_speed_scale, float(shield.speed_scale[0]))

    def ready(self, now: float, sensor_age_s: float) -> bool:
        """Whether it hears all its inputs, and the later stages hear it."""
        fed = self.shield.caught[0] or not self._policy_silent(now)
        return bool(sensor_age_s <= self._timeout_s and fed and not self._unready)

    def unready_because(self) -> Alarm | None:
        """A reason that will not pass by itself."""
        faults = self.refused_targets, *(alarm.fault for alarm in self._unready)
        lasting = (f for f in faults if f and f.code in _LASTING)
        return next((Alarm(Response.WARN, fault) for fault in lasting), None)

    def warning(self) -> Alarm | None:
        """The shield's alarm, unless that is the tilt of a biped which rests on the floor."""
        shield = self.shield
        alarm = shield.alarm()
        robot = shield.robot
        rests = shield.mode() is Mode.PASSIVE and robot.hoist and not robot.needs_hoist
        return None if alarm and rests and alarm.fault.code is Code.TILT else alarm

    def slowed_by(self) -> Fault | None:
        """What slows the robot now. It stays slow for a while after that has gone."""
        alarm = self.shield.alarm() or self.policies.tuning.slowing
        return alarm.fault if alarm and alarm.response is Response.SLOW else None

    def close(self, now: float) -> None:
        """On every way out."""
        if self.shield.mode().label in POWERED_MODES:
            self.shield.estop(fault=Fault(Code.SHIELD_STOPPED))
        grant = Grant.DAMP if self.shield.faults[0] else Grant.HAND_OVER
        damping = self.shield.robot.damping
        gains = np.concatenate([0 * damping, damping])
        self._out.send_targets(None, self._downstream.permit(now, grant, gains))
        self._announce_mode()
        self._answer_stops("the shield ended before the backend had confirmed the stop")

    def _must_wait(self, now: float, service: str) -> bool:
        if service.startswith(SWITCH):
            return self.policies.switcher.busy()
        rises = service == "get_up" or (service in RISING and self.shield.mode() is Mode.PASSIVE)
        return (
            rises
            and self.shield.modes.is_damped()[0]
            and not self._downstream.all_have_stopped(now)
        )

    def _request(self, now: float, service: str, sent_at: float) -> str | None:
        shield = self.shield
        if service in RISING and self.shutting_down:
            return "shutting down"
        if service == "rollback":
            return self.policies.tuning.roll_back(now)
        if service == "reset" and self._unconfirmed_stops:
            return "an emergency stop is under way; call it again"
        faulted = shield.faults[0] is not None
        # While there is a fault, the shield's own refusal says more.
        overtaken = self._barrier.refusal(now, service, sent_at)
        if overtaken and (service == "get_up" or faulted == (service == "reset")):
            alarm = shield.alarm()
            return str(alarm) if alarm and alarm.response is Response.ESTOP else overtaken
        self._barrier.on_stop(now, service, sent_at)
        refusal: str | None = getattr(shield, service)()
        if service == "walk" and not refusal:
            self.operators.arbiter.resume(now)
        if refusal and service == "walk" and shield.mode() is Mode.STAND and self.refused_targets:
            refusal = str(self.refused_targets)
        self._known_fault = shield.faults[0]
        # Without a fault too, since a driver may hold a problem that arose while passive.
        if service == "reset" and shield.mode() is Mode.PASSIVE and not overtaken:
            self._downstream.resets += 1
        self._announce_mode()
        return refusal

    def _note_new_fault(self, now: float) -> None:
        """A reset that was sent before a fault does not clear it."""
        if self.shield.faults[0] is not self._known_fault:
            self._known_fault = self.shield.faults[0]
            self._barrier.on_stop(now, "estop", now)

    def _with_imu_lag(self, now: float, sample: SensorSample) -> SensorSample:
        """IMU readings that arrive far behind the same backend's joint states do not count."""
        lag_s = sample.released_s - sample.imu_released_s
        if self._downstream.has_backend and lag_s > self._timeout_s:
            age_s = np.maximum(sample.imu_age_s, now - self._imu_on_time_at)
            return replace(sample, imu_age_s=age_s)
        self._imu_on_time_at = now
        return sample

    def _answer_stops(self, refusal: str | None) -> None:
        while self._unconfirmed_stops:
            self._unconfirmed_stops.pop(0)(refusal)

    def _policy_silent(self, now: float) -> bool:
        return self.loop.policy_age_s(now) > self._timeout_s

    def _second_publishers(self, now: float) -> Iterator[Alarm]:
        publishers, downstream, ages = self._publishers, self._downstream, self.loop.ages
        publishers.follow(now, "policy/targets", not self._policy_silent(now))
        publishers.follow(now, "joint_commands", downstream.answers(now, "joint_targets"))
        publishers.follow(now, "joint_states", ages.joints[0] <= self._timeout_s)
        publishers.follow(now, "imu/data", ages.imu[0] <= self._timeout_s)
        # A gripper may share joint_states. The later stages can tell it from false states.
        harmless = downstream.has_backend and not downstream.meets_foreign_states()
        for alarm in publishers.alarms(now):
            if not (harmless and alarm.fault.topic == "joint_states"):
                yield alarm

    def _check_button(self, now: float) -> None:
        for alarm in self._button.alarms(now):
            self.shield.trip(alarm)
            if alarm.response is Response.ESTOP:
                self._barrier.on_stop(now, "estop", now)

    def _serve_gamepad(self, now: float) -> None:
        requests, self._gamepad_requests = self._gamepad_requests, []
        if "estop" in requests:
            self.shield.estop(fault=Fault(Code.GAMEPAD_ESTOP))
        for asked in requests:
            if asked == ("get_up" if self.shield.robot.needs_hoist else "hoisted"):
                continue  # they share a button, and each robot knows one of them
            turn = TURNS.get(asked)
            service = SWITCH + self.policies.switcher.neighbour(turn) if turn else asked
            self.on_requests(now, [Request(service, now, partial(self._warn_if_refused, service))])

    def _warn_if_refused(self, service: str, refusal: str | None) -> None:
        if refusal:
            self._out.warn(f"{service} was refused: {refusal}")

    def _send(self, allowed: ShieldOutput) -> float:
        gains, damp = np.concatenate([allowed.kp[0], allowed.kd[0]]), allowed.damp[0]
        self._on_change(self._out.send_gains, gains.tolist())
        permit = self._downstream.permit(self._now, Grant.DAMP if damp else Grant.DRIVE, gains)
        sent_s = self._out.send_targets(None if damp else allowed.targets[0], permit)
        self._announce_mode()
        return sent_s

    def _announce_mode(self) -> None:
        self._on_change(self._out.send_mode, self.shield.mode().label)
        self._on_change(self._out.send_controller, self.shield.in_charge())

    def _announce_policies(self) -> None:
        policies = self.policies
        self._on_change(
            self._out.send_tuning, (policies.selected, policies.tuning.gate.active.tolist())
        )
        selection = policies.selection()._replace(
            paused=self.operators.paused(self._now),
            has_legs=bool(self.shield.policy_runs()[0]),
            driveable=bool(self.shield.halt.driveable[0]),
        )
        self._on_change(self._out.send_selection, selection)

    def _on_change(self, send: Callable[[Any], None], value: object) -> None:
        """For the latched topics."""
        if self._sent.get(send) != value:
            self._sent[send] = value
            send(value)
