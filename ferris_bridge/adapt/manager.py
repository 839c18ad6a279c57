"""The adapter's state machine, and the probation that decides whether a tuning is kept."""

import math
from collections import deque
from dataclasses import dataclass
from typing import Any, Protocol

import numpy as np

from ferris_bridge.core import Array, InputError, Legs, Sensors
from ferris_bridge.core.config.policies import DEFAULT
from ferris_bridge.core.control.tuning_server import BLEND_S, LEASE_S
from ferris_bridge.core.estimator import StateEstimator
from ferris_bridge.core.metrics import tracking_error
from ferris_bridge.sim.evaluate import WINDOW_S

PROBATION_S = 10.0
"""Of steady walking."""
_SETTLE_S = 1.0
_SAME_COMMAND = 0.15
_MOVING = 0.1
_KEPT_WINDOWS = 60
_FEWEST_WINDOWS = 4
# The estimate of the velocity has an error of its own, so smaller differences tell nothing.
_WORSE = 1.15
_MARGIN = 0.02
_STANDARD_ERRORS = 2.0
_LEAST_CREDIBLE = 0.03  # an estimated error below this is the estimator's luck
COLLECT_S = 6.0
"""Of walking with a command."""
_WORK_S = 18.0  # the first guess at the fit, the search and the test together
_IDLE_S = 1.0  # without headway for so long, the operator is asked to walk
_PATIENCE_S = 60.0  # for a robot that is not moved
_WORKING = "fitting", "searching", "testing"
_KEPT_ENTRIES = 50


class TrackingMeter:
    """Tracking errors of half-second windows, by the state estimator, while the command holds."""

    def __init__(self, legs: Legs, period_s: float) -> None:
        self._estimator = StateEstimator(legs)
        self._period_s = period_s
        self._window: list[Array] = []
        self._held = np.zeros(3)
        self._held_s = 0.0
        self.errors: deque[float] = deque(maxlen=_KEPT_WINDOWS)
        self.moved_s = 0.0

    def add(self, sensors: Sensors, command: Array, walking: bool) -> None:
        """One step of the policy; `sensors` is a batch of one."""
        linear = self._estimator.update(sensors, self._period_s)[0]
        moving = walking and np.abs(command).max() > _MOVING and bool(self._estimator.valid[0])
        self.moved_s += self._period_s * moving
        self._held_s += self._period_s
        self._held += (command - self._held) * self._period_s / _SETTLE_S  # a stick is never still
        if not moving or np.abs(command - self._held).max() > _SAME_COMMAND:
            self._held = command.copy()
            self._held_s = 0.0
            self._window = []
        elif self._held_s > _SETTLE_S:
            self._window.append(np.append(linear[:2], sensors.angular_velocity[0, 2]) - command)
            if len(self._window) >= round(WINDOW_S / self._period_s):
                self.errors.append(float(tracking_error(np.mean(self._window, 0))))
                self._window = []

    def restart(self) -> list[float]:
        """Returns the errors so far."""
        errors = list(self.errors)
        self.moved_s = 0.0
        self.errors.clear()
        return errors


def rollback_reason(before: list[float], after: list[float]) -> str | None:
    """What is wrong with a tuning on probation, as soon as that is clear."""
    if min(len(before), len(after)) < _FEWEST_WINDOWS:
        return None
    old = float(np.mean(before))
    new = float(np.mean(after))
    # Windows of one command are alike, so early on only a gross difference counts.
    uncertainty = _STANDARD_ERRORS * old / np.sqrt(len(after)) * (not is_over(after))
    if new > _WORSE * max(old, _LEAST_CREDIBLE) + _MARGIN + uncertainty:
        return f"the tracking error rose from {old:.3f} to {new:.3f}"
    return None


def is_over(after: list[float]) -> bool:
    return len(after) * WINDOW_S >= PROBATION_S


class AdapterActions(Protocol):
    """The side effects that the manager asks its node for."""

    def select(self, policy: str) -> TrackingMeter:
        """All that follows is about the policy of this name. Returns a meter at its rate."""

    def start_recording(self, running: str | None) -> None:
        """And the worker. `running` is the folder of the adaptation in force, if any."""

    def start_work(self) -> None:
        """Ends the recording, for which the worker waits."""

    def worker_messages(self) -> list[dict[str, Any]]:
        """What the worker has posted since the last call."""

    def abandon(self) -> None:
        """Ends any recording and any work."""

    def offer(self, number: int, policy: str, keep: bool) -> None: ...

    def withdraw(self, number: int, reason: str) -> None: ...

    def advise(self, advice: str | None, reason: str) -> None: ...

    def note(self, entry: dict[str, Any]) -> None:
        """An adaptation has a new outcome."""


@dataclass(frozen=True)
class ShieldState:
    """The shield's last answer on `tuning/state`."""

    walking: bool = False
    veto: str | None = None
    number: int = 0
    on_probation: bool = False
    ended: tuple[int, str] | None = None
    policy: str = DEFAULT
    """The selected one, which the rest is about."""


@dataclass(frozen=True)
class Progress:
    """Towards the take-over, or in probation towards its end."""

    share: float
    left_s: float
    request: str | None
    """What the operator has to do for it to go on."""


class AdaptationManager:
    """Takes an adaptation through collecting, searching, consent and probation."""

    def __init__(self, actions: AdapterActions, needs_consent: bool) -> None:
        self._actions = actions
        self._needs_consent = needs_consent
        self._policy = DEFAULT
        self.meter = actions.select(DEFAULT)
        self.state = "idle"
        self.message = "waiting for a trigger"
        self.adaptations: list[dict[str, Any]] = []
        self._pending: dict[str, Any] | None = None
        self._trigger: dict[str, Any] = {}
        self._entry: dict[str, Any] = {}
        self._by_number: dict[int, dict[str, Any]] = {}
        self._number = self._base = 0
        self._since = self._recorded_from = 0.0
        self._work_began = self._work_done = self._walked_s = self._walked_at = 0.0
        self._before: list[float] = []
        self._consent = self._blended = self._passed = False

    def trigger(self, now: float, trigger: dict[str, Any]) -> None:
        """`now` is on the clock of the trigger's `began_s`."""
        by_operator = trigger["kind"] == "operator"
        if self.state == "probation":
            self._pending = trigger
            if not by_operator:
                self._actions.withdraw(self._number, f"{trigger['kind']}: {trigger['evidence']}")
        elif self.state == "idle":
            self._pending = trigger
        elif not by_operator and trigger["began_s"] > self._recorded_from:
            self._give_up(now, "the robot changed again")
            self._pending = trigger

    def take_over(self) -> str | None:
        """The operator's consent. None if something waited for it."""
        if self.state != "waiting":
            return f"no adaptation is waiting; the adapter is {self.state}"
        self._consent = True
        return None

    def progress(self, now: float) -> Progress | None:
        """None while nothing is under way, or it waits for the operator's consent."""
        if self.state in _WORKING:
            spent_s = now - self._work_began
            done = self._work_done
            left_s = (1.0 - done) * (spent_s + (1.0 - done) * _WORK_S)
            return Progress((COLLECT_S + done * _WORK_S) / (COLLECT_S + _WORK_S), left_s, None)
        if self.state == "collecting":
            needed_s = COLLECT_S
            then_s = _WORK_S
            how = "Walk the robot"
        elif self.state == "probation":
            needed_s = PROBATION_S
            then_s = 0.0
            how = "Walk the robot at a steady command"
        else:
            return None
        missing_s = max(needed_s - self._walked_s, 0.0)
        stalled = missing_s and now - self._walked_at > _IDLE_S + _SETTLE_S * (not then_s)
        request = f"{how} for {math.ceil(missing_s)} s more" if stalled else None
        return Progress((needed_s - missing_s) / (needed_s + then_s), missing_s + then_s, request)

    def step(self, now: float, shield: ShieldState) -> None:
        self._follow_rollbacks(shield)
        try:
            if shield.policy != self._policy:
                self._follow_switch(now, shield.policy)
            self._advance(now, shield)
        except InputError as error:  # such as a full disk, or a policy folder that is gone
            self._give_up(now, str(error))
        steady_s = len(self.meter.errors) * WINDOW_S
        walked_s = steady_s if self.state == "probation" else self.meter.moved_s
        if walked_s != self._walked_s or now == self._since:
            self._walked_s = walked_s
            self._walked_at = now

    def _follow_switch(self, now: float, policy: str) -> None:
        """What was kept stays with its policy. A trigger of the last one is no news of this."""
        reason = f"the operator switched to {policy}"
        if self.state == "probation":
            self._actions.withdraw(self._number, reason)
            self._follow_rollbacks(ShieldState(ended=(self._number, f"rolled back: {reason}")))
            self._enter(now, "idle", self._entry["outcome"])
        elif self.state != "idle":
            self._give_up(now, reason)
        if self._pending and self._pending.get("policy") != policy:
            self._pending = None
        self._policy, self.meter = policy, self._actions.select(policy)

    def _advance(self, now: float, shield: ShieldState) -> None:
        if self.state == "idle":
            self._begin(now, shield)
        elif self.state == "probation":
            self._watch(now, shield)
        elif shield.number != self._base:
            self._give_up(now, "the policy was rolled back meanwhile")
        elif shield.veto:
            self._give_up(now, f"adapting is forbidden: {shield.veto}")
        elif self.state == "collecting":
            self._collect(now)
        elif self.state == "waiting":
            self._wait(now, shield)
        else:
            self._poll_worker(now)

    def _enter(self, now: float, state: str, message: str) -> None:
        self.state = state
        self.message = message
        self._since = now

    def _begin(self, now: float, shield: ShieldState) -> None:
        if self._pending is None or not shield.walking:
            return
        self._trigger = self._pending
        self._pending = None
        self._base = shield.number
        self._entry = {"trigger": self._trigger["kind"], "change": None, "policy": None}
        self._entry["controller"] = self._policy
        if shield.veto:
            self._conclude(now, False, f"adapting is forbidden: {shield.veto}")
            return
        self.meter.restart()
        self._recorded_from = now
        self._actions.start_recording(self._by_number.get(self._base, {}).get("policy"))
        self._enter(
            now, "collecting", f"recording {COLLECT_S:g} s of walking; keep the robot moving"
        )

    def _collect(self, now: float) -> None:
        if self.meter.moved_s >= COLLECT_S:
            self._actions.start_work()
            self._work_began = now
            self._work_done = 0.0
            self._enter(now, "fitting", "fitting a twin")
        elif now - self._since > _PATIENCE_S:
            self._give_up(
                now, f"the robot did not walk for {COLLECT_S:g} s; call adapt when it does"
            )

    def _poll_worker(self, now: float) -> None:
        for message in self._actions.worker_messages():
            if message.get("stage") in _WORKING:
                self._entry["change"] = message["change"]
                self._work_done = message["done"]
                self._enter(now, message["stage"], f"{message['stage']}: {message['change']}")
            elif "error" in message:
                self._give_up(now, message["error"])
            elif result := message.get("result"):
                self._entry |= {
                    key: result[key] for key in ("change", "policy", "reason", "rejected")
                }
                self._actions.advise(result["advice"], f"not adapted to: {result['change']}")
                if not result["accepted"] or result["advice"]:
                    then = {"slow": "; slowing down", "sit": "; sitting down", None: ""}[
                        result["advice"]
                    ]
                    self._conclude(now, False, f"not adapted: {result['reason']}{then}")
                else:
                    self._consent = not self._needs_consent
                    ask = "; call take_over" * self._needs_consent
                    self._enter(now, "waiting", f"accepted: {result['reason']}{ask}")

    def _wait(self, now: float, shield: ShieldState) -> None:
        if self._consent and shield.walking:
            # From the clock, so that an adapter that was restarted goes on upwards.
            self._number = max(int(now), self._number + 1)
            self._by_number[self._number] = self._entry
            self._before = self.meter.restart()
            self._blended = False
            self._passed = False
            self._record(now, True, "on probation")
            self._enter(now, "probation", f"on probation: {self._entry['change']}")
            self._actions.offer(self._number, self._entry["policy"], keep=False)

    def _watch(self, now: float, shield: ShieldState) -> None:
        entry = self._entry
        after = list(self.meter.errors)
        if shield.ended and shield.ended[0] == self._number:
            self._enter(now, "idle", entry["outcome"])
        elif shield.number != self._number and now - self._since > 2 * LEASE_S:
            self._conclude(now, False, "the shield did not take it")
        elif shield.number == self._number and not shield.on_probation:
            old, new = (sum(e) / max(len(e), 1) for e in (self._before, after))
            self._conclude(now, True, f"kept: estimated tracking error {old:.3f} to {new:.3f}")
        elif not self._blended and now - self._since > BLEND_S:
            self._blended = True
            self.meter.restart()
        elif self._blended and not self._passed and (why := rollback_reason(self._before, after)):
            self._actions.withdraw(self._number, why)
        else:
            self._passed |= is_over(after)
            self._actions.offer(self._number, entry["policy"], keep=self._passed)

    def _follow_rollbacks(self, shield: ShieldState) -> None:
        if shield.ended and (entry := self._by_number.pop(shield.ended[0], None)):
            entry |= {"outcome": shield.ended[1], "rolled_back": True}
            self.message = shield.ended[1] if self.state == "idle" else self.message
            self._actions.note(entry)

    def _give_up(self, now: float, reason: str) -> None:
        self._actions.abandon()
        self._conclude(now, False, f"given up: {reason}")

    def _conclude(self, now: float, accepted: bool, outcome: str) -> None:
        self._record(now, accepted, outcome)
        self._enter(now, "idle", outcome)

    def _record(self, now: float, accepted: bool, outcome: str) -> None:
        entry = self._entry
        if "stamp_s" not in entry:
            entry |= {"stamp_s": now, "rolled_back": False}
            self.adaptations = [*self.adaptations[1 - _KEPT_ENTRIES :], entry]
        entry |= {"accepted": accepted, "outcome": outcome}
        self._actions.note(entry)
