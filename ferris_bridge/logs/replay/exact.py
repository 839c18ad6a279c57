"""The shield on a bag that holds its own steps, where nothing need be guessed."""

from collections.abc import Iterator
from contextlib import suppress

import numpy as np

from ferris_bridge.core import Array, Code, Fault, Sensors
from ferris_bridge.core.forecast import Forecast
from ferris_bridge.core.shield.trips import Alarm, Response
from ferris_bridge.logs.bags.bag import Bag
from ferris_bridge.logs.bags.bag_log import BagReader
from ferris_bridge.logs.payloads import messages
from ferris_bridge.logs.replay.inputs import ReplayInput, ShieldStep
from ferris_bridge.logs.replay.shield import ShieldReplay
from ferris_bridge.runtime.step_messages import unpack_forecast, unpack_shield_step

SHIELD_STEPS = "shield/steps"
_SAME_STAMP_S = 1e-6
_UNREPLAYABLE_CATCH = Alarm(Response.CATCH, Fault(Code.REPORTED, detail="as recorded"))


def home_of(reader: BagReader) -> str:
    """The namespace of the recorded graph."""
    return reader.roles["policy/steps"].removesuffix("/policy/steps")


def _rows(bag: Bag, topic: str) -> Iterator[tuple[int, Array]]:
    """With the time of its arrival."""
    for _, arrival_ns, data, _ in bag.messages([topic]) if topic in bag.channels else ():
        with suppress(LookupError, TypeError, ValueError):
            yield arrival_ns, np.array(messages.decode(data, messages.NUMBERS).data)


def shown_forecasts(bag: Bag, home: str, joints: int) -> dict[int, Forecast | None]:
    """By the number of each step of the policy that was compensated for the delay."""
    rows = (row for _, row in _rows(bag, f"{home}/policy/shown") if np.isfinite(row[:1]).any())
    return {int(row[0]): unpack_forecast(row[1:], joints) for row in rows}


def recorded_shield_steps(bag: Bag, reader: BagReader, given: ReplayInput) -> Iterator[ShieldStep]:
    """In constant memory. `reader` has read the same bag."""
    order = np.argsort(given.steps.stamp_ns, kind="stable")
    stamps_s = given.steps.stamp_ns[order] * 1e-9
    for arrival_ns, row in _rows(bag, f"{home_of(reader)}/{SHIELD_STEPS}"):
        if (step := unpack_shield_step(row, given.wanted.shape[1])) is None:
            continue
        near = np.searchsorted(stamps_s, step.answered_s + np.array([-1, 1]) * _SAME_STAMP_S)
        answered = (i for i in order[slice(*near)] if _is_equal(given.wanted[i], step.wanted))
        yield ShieldStep(
            time_s=(reader.clock.follow(arrival_ns) - reader.start_ns) * 1e-9,
            mode=step.mode,
            sensors=Sensors.from_rows(step.report.reading),
            policy_step=next(answered, None),
            recorded=True,
            targets=None if step.damped else step.report.targets[0],
            own=step,
        )


def _is_equal(first: Array, second: Array) -> bool:
    return np.array_equal(first, second[0], equal_nan=True)


class ExactShieldReplay(ShieldReplay):
    """One shield, on the very readings, times and forecasts that the live one had."""

    _number = -1
    _whole = False
    """Whether it has had every step since the robot was last damped, as the backup's memory has."""

    def _follow_mode(self, step: ShieldStep) -> None:
        """The mode of a step with a catch is that catch's doing, and no request."""
        if not (step.own and step.own.report.caught[0] and not self._shield.caught[0]):
            super()._follow_mode(step)

    def _step(self, step: ShieldStep) -> None:
        shield, loop, own = self._shield, self._loop, step.own
        assert own
        report = own.report
        self._whole = step.targets is None or (self._whole and own.number == self._number + 1)
        self._number = own.number
        if step.policy_step is not None:
            loop.wanted = self._wanted[step.policy_step, None]
            shield.followed = self._given.steps.command[step.policy_step, None]
        elif own.answered_s or report.caught[0]:
            loop.wanted = own.wanted
        by_name = np.argsort([controller.name for controller in shield.controllers])
        if 0 <= own.policy < len(by_name) and by_name[own.policy] != shield.policy[0]:
            self._switched_at = step.time_s
            shield.change_policy(report.now, int(by_name[own.policy]), np.ones(1, bool))
        shield.set_policy_gains(own.policy_gains, int(shield.policy[0]))
        shield.delay.assume(report.delay_s)
        shield.forecasts.offer(report.now, own.forecast)
        shield.command = own.command
        if shield.external and own.external is not None:
            shield.external.targets.pending = own.external[:, shield.external.joints]
        shield.believes_silence = shield.believes_lifting = True
        unexplained = report.caught[0] and not self._awaited(step.time_s) and not shield.caught[0]
        shield.report([_UNREPLAYABLE_CATCH] * bool(unexplained))
        loop.allowed = shield.step(report.now, step.sensors, loop.wanted, own.ages)
        shield.review()

    def _compare(self, step: ShieldStep) -> None:
        run, allowed = self._run, self._loop.allowed
        self._note_changes(step.time_s)
        if not self._whole:
            return
        damped = step.targets is None
        error = np.full(allowed.targets.shape[1], 0.0 if damped == allowed.damp[0] else np.inf)
        if not (damped or allowed.damp[0]):
            error = np.abs(allowed.targets[0] - step.targets)
        run.compared_at.append(step.time_s)
        run.errors.append(error)
