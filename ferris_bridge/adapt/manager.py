"""The adapter's course from a trigger to a kept or a discarded tuning. Time is an argument."""

from dataclasses import dataclass
from typing import Any, Protocol

from ferris_bridge.adapt import probation
from ferris_bridge.adapt.probation import Scorecard
from ferris_bridge.core.errors import InputError
from ferris_bridge.core.tuning_gate import BLEND_S, LEASE_S

COLLECT_S = 10.0
"""Of walking with a command."""
_PATIENCE_S = 60.0  # for a robot that is not moved
_WORKING = "fitting", "searching", "testing"
_KEPT_ENTRIES = 50


class Hands(Protocol):
    """What the manager has done for it."""

    def start_recording(self, running: str | None) -> None:
        """`running` is the folder of the adaptation in force, if any."""

    def start_work(self) -> None:
        """Ends the recording."""

    def news(self) -> list[dict[str, Any]]:
        """What the worker has said since the last call."""

    def abandon(self) -> None:
        """Ends any recording and any work."""

    def offer(self, number: int, policy: str, keep: bool) -> None: ...

    def withdraw(self, number: int, reason: str) -> None: ...

    def advise(self, advice: str | None, reason: str) -> None: ...

    def note(self, entry: dict[str, Any]) -> None:
        """An adaptation has a new outcome."""


@dataclass(frozen=True)
class ShieldView:
    """What the shield last said."""

    walking: bool = False
    veto: str | None = None
    number: int = 0
    on_probation: bool = False
    ended: tuple[int, str] | None = None


class Manager:
    def __init__(self, hands: Hands, scorecard: Scorecard, needs_consent: bool) -> None:
        self._hands, self.scorecard, self._needs_consent = hands, scorecard, needs_consent
        self.state, self.message = "idle", "waiting for a trigger"
        self.adaptations: list[dict[str, Any]] = []
        self._pending: dict[str, Any] | None = None
        self._trigger: dict[str, Any] = {}
        self._entry: dict[str, Any] = {}
        self._by_number: dict[int, dict[str, Any]] = {}
        self._number = self._base = 0
        self._since = self._recorded_from = 0.0
        self._before: list[float] = []
        self._consent = self._blended = self._passed = False

    def trigger(self, now: float, trigger: dict[str, Any]) -> None:
        """`now` is on the clock of the trigger's `began_s`."""
        by_operator = trigger["kind"] == "operator"
        if self.state == "probation":
            self._pending = trigger
            if not by_operator:
                self._hands.withdraw(self._number, f"{trigger['kind']}: {trigger['evidence']}")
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

    def step(self, now: float, shield: ShieldView) -> None:
        self._follow_rollbacks(shield)
        try:
            self._advance(now, shield)
        except InputError as error:  # such as a full disk, or a policy folder that is gone
            self._give_up(now, str(error))

    def _advance(self, now: float, shield: ShieldView) -> None:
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
            self._hear_worker(now)

    def _enter(self, now: float, state: str, message: str) -> None:
        self.state, self.message, self._since = state, message, now

    def _begin(self, now: float, shield: ShieldView) -> None:
        if self._pending is None or not shield.walking:
            return
        self._trigger, self._pending, self._base = self._pending, None, shield.number
        self._entry = {"trigger": self._trigger["kind"], "change": None, "policy": None}
        if shield.veto:
            self._conclude(now, False, f"adapting is forbidden: {shield.veto}")
            return
        self.scorecard.restart()
        self._recorded_from = now
        self._hands.start_recording(self._by_number.get(self._base, {}).get("policy"))
        self._enter(
            now, "collecting", f"recording {COLLECT_S:g} s of walking; keep the robot moving"
        )

    def _collect(self, now: float) -> None:
        if self.scorecard.moved_s >= COLLECT_S:
            self._hands.start_work()
            self._enter(now, "fitting", "fitting a twin")
        elif now - self._since > _PATIENCE_S:
            self._give_up(
                now, f"the robot did not walk for {COLLECT_S:g} s; call adapt when it does"
            )

    def _hear_worker(self, now: float) -> None:
        for news in self._hands.news():
            if news.get("stage") in _WORKING:
                self._entry["change"] = news["change"]
                self._enter(now, news["stage"], f"{news['stage']}: {news['change']}")
            elif "error" in news:
                self._give_up(now, news["error"])
            elif result := news.get("result"):
                self._entry |= {key: result[key] for key in ("change", "policy", "reason")}
                self._hands.advise(result["advice"], f"nothing helps: {result['change']}")
                if not result["accepted"] or result["advice"]:
                    then = {"slow": "; slowing down", "sit": "; sitting down", None: ""}[
                        result["advice"]
                    ]
                    self._conclude(now, False, f"nothing helps: {result['reason']}{then}")
                else:
                    self._consent = not self._needs_consent
                    ask = "; call take_over" * self._needs_consent
                    self._enter(now, "waiting", f"accepted: {result['reason']}{ask}")

    def _wait(self, now: float, shield: ShieldView) -> None:
        if self._consent and shield.walking:
            # From the clock, so that an adapter that was restarted goes on upwards.
            self._number = max(int(now), self._number + 1)
            self._by_number[self._number] = self._entry
            self._before, self._blended, self._passed = self.scorecard.restart(), False, False
            self._record(now, True, "on probation")
            self._enter(now, "probation", f"on probation: {self._entry['change']}")
            self._hands.offer(self._number, self._entry["policy"], keep=False)

    def _watch(self, now: float, shield: ShieldView) -> None:
        entry, after = self._entry, list(self.scorecard.errors)
        if shield.ended and shield.ended[0] == self._number:
            self._enter(now, "idle", entry["outcome"])
        elif shield.number != self._number and now - self._since > 2 * LEASE_S:
            self._conclude(now, False, "the shield did not take it")
        elif shield.number == self._number and not shield.on_probation:
            old, new = (sum(e) / max(len(e), 1) for e in (self._before, after))
            self._conclude(now, True, f"kept: estimated tracking error {old:.3f} to {new:.3f}")
        elif not self._blended and now - self._since > BLEND_S:
            self._blended = True
            self.scorecard.restart()
        elif (
            self._blended and not self._passed and (why := probation.complaint(self._before, after))
        ):
            self._hands.withdraw(self._number, why)
        else:
            self._passed |= probation.is_over(after)
            self._hands.offer(self._number, entry["policy"], keep=self._passed)

    def _follow_rollbacks(self, shield: ShieldView) -> None:
        if shield.ended and (entry := self._by_number.pop(shield.ended[0], None)):
            entry |= {"outcome": shield.ended[1], "rolled_back": True}
            self.message = shield.ended[1] if self.state == "idle" else self.message
            self._hands.note(entry)

    def _give_up(self, now: float, reason: str) -> None:
        self._hands.abandon()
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
        self._hands.note(entry)
