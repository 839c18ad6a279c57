"""A driver's stage and its guard by themselves."""

import math

import numpy as np
import pytest

from ferris_bridge.core.config.safety import Safety
from ferris_bridge.core.control.backend_stage import DriverStage
from ferris_bridge.core.control.guard import WAKE_S, GuardMonitor, GuardStage, Reply
from ferris_bridge.core.control.handshake import Grant, Permit, robot_digest
from ferris_bridge.core.faults import Code, Fault

TICK_S, ZERO = 1 / 64, np.zeros(12)


class Rig:
    """The stage's driver, its guard, the shield and the PD controller."""

    def __init__(self, robot):
        self.joints = np.outer([0.5, 0.25, 9.0], np.ones(12))
        self.problem = self.busy = None
        self.estop_pressed, self.holds_link, self.guard_answers = False, True, Reply.ALIVE
        self.now, self.calls, self._digest = 16.0, [], robot_digest(robot)
        guard, self.reports = GuardMonitor(0.1, lambda _: self.guard_answers), []
        self.stage = DriverStage(robot, "hardware", self.reports.append, self, guard)

    def send(self, command, gains):
        self.calls.append(command.torque[0] * gains.kp[0])

    def damp(self):
        self.calls.append("damp")

    def reset(self):
        self.calls.append("reset")

    def tick(self, grant=Grant.DAMP, resets=0, torque=1.0):
        """What the driver was asked to do."""
        self.now, self.calls, stage = self.now + TICK_S, [], self.stage
        now, gains = self.now, np.ones(24).tobytes()
        stage.on_permit(now, Permit(1, now, resets, grant, self._digest, (now, now), gains))
        stage.on_state(now, 1)
        stage.on_command(now, 1, ZERO + torque, ZERO, ZERO)
        stage.drive(now)
        return self.calls


@pytest.fixture
def rig(ferris):
    return Rig(ferris)


def test_a_command_is_limited_again_at_the_newest_state(rig):
    assert (rig.tick(), rig.tick(Grant.DRIVE)) == (["damp"], [1.0])
    assert rig.tick(Grant.DRIVE, torque=-20.0) == [-19.25]
    assert rig.stage.blocker(rig.now) is None
    assert rig.stage.blocker(rig.now + 0.2).code is Code.STAGE_NOT_READY


@pytest.mark.parametrize(
    ("state", "detail", "calls"),
    [
        ({"busy": "releasing", "holds_link": False}, "releasing", []),
        ({"guard_answers": Reply.NOTHING}, "starting the guard", ["damp"]),
    ],
)
def test_a_link_that_is_starting_carries_nothing_and_driving_it_is_a_fault(
    rig, state, detail, calls
):
    vars(rig).update(state)
    assert (rig.tick(), rig.stage.fault) == (calls, None)
    assert str(rig.stage.blocker(rig.now)) == f"hardware: not ready yet: {detail}"
    assert rig.tick(Grant.DRIVE) == calls
    assert rig.stage.fault == Fault(Code.LINK_NOT_READY, detail=detail)


def test_it_is_ready_once_the_shield_can_know_that_nothing_is_in_the_way(rig):
    assert not rig.stage.ready(rig.now)
    for busy in None, "releasing":
        rig.busy = busy
        rig.tick()
        clear_at, rig.busy = rig.now, None
        rig.tick()
        assert [rig.stage.ready(clear_at + s) for s in (0.149, 0.151)] == [False, True]


@pytest.mark.parametrize(
    ("was_ready", "holds_link", "latches"),
    [(True, True, True), (False, True, False), (True, False, False)],
)
def test_a_problem_latches_even_while_passive_once_the_link_has_worked(
    rig, was_ready, holds_link, latches
):
    assert rig.stage.problem is None
    if was_ready:
        rig.tick()
    rig.problem, rig.holds_link = "the cable is out", holds_link
    rig.tick()
    assert rig.stage.problem == Fault(Code.LINK_PROBLEM, detail="the cable is out")
    assert rig.stage.fault == (rig.stage.problem if latches else None)
    assert str(rig.stage.blocker(rig.now)) == "hardware: the cable is out"
    assert (rig.tick(resets=1)[0], rig.stage.fault) == ("reset", None)
    rig.problem = None
    assert (rig.tick(resets=1), rig.stage.problem) == (["damp"] * holds_link, None)
    assert rig.stage.fault is None


def test_the_remote_controls_stop_is_an_operators(rig):
    rig.tick()
    rig.problem, rig.estop_pressed = "L2+B is held", True
    rig.tick()
    assert rig.stage.fault == Fault(Code.REMOTE_ESTOP, detail="L2+B is held")


def test_a_problem_that_has_gone_is_not_reported(rig):
    rig.tick()
    rig.problem = "the cable is out"
    rig.tick()
    rig.problem = None
    rig.tick(resets=1)
    assert [report.fault.code for report in rig.reports] == [Code.LINK_PROBLEM]


def test_a_stalled_driver_and_an_ended_guard_latch(rig):
    rig.tick()
    rig.now += 0.25 - TICK_S
    rig.guard_answers = Reply.DAMPED
    assert rig.tick(Grant.DRIVE) == ["damp"]
    assert rig.stage.fault == Fault(Code.DRIVER_STALLED, value=0.25, limit=0.1)
    rig.guard_answers = Reply.ENDED
    rig.tick(resets=1)
    assert rig.stage.fault == Fault(Code.GUARD_ENDED)


def test_the_robot_is_down_once_it_is_passive_or_has_been_damped_for_a_second(rig):
    stage = rig.stage
    assert stage.robot_is_down(rig.now)
    rig.tick(Grant.DRIVE)
    stage.mode = "passive"
    assert [stage.robot_is_down(rig.now + s) for s in (1.0, 1.001)] == [False, True]
    rig.tick()
    assert stage.robot_is_down(rig.now)
    stage.mode = "fault"
    assert not stage.robot_is_down(rig.now)


def test_heartbeats_go_every_ten_milliseconds_and_when_the_hold_changes():
    beats = []
    monitor = GuardMonitor(0.125, lambda holding: beats.append(holding) or Reply.ALIVE)
    assert (monitor.ready, monitor.problem) == (False, None)
    assert (monitor.beat(0.01, False), beats) == (None, [False])
    for now, holding in (0.019, False), (0.019, True), (0.028, True), (0.03, True):
        assert monitor.beat(now, holding) is None
    assert (beats, monitor.ready) == ([False, True, True], True)
    assert monitor.beat(1.0, True) is None  # the guard has not stepped in
    stalled = GuardMonitor(0.125, lambda _: Reply.DAMPED)
    assert (stalled.beat(0.5, True).value, stalled.ready) == (0.5, True)


@pytest.mark.parametrize(
    ("timeout_s", "gap_s", "beats"), [(0.1, TICK_S, 65), (2.0, TICK_S, 129), (0.11, 0.5, 51)]
)
def test_a_guard_is_silent_after_a_second_in_which_the_driver_itself_ran(timeout_s, gap_s, beats):
    answers = [Reply.NOTHING] * 200 + [Reply.ALIVE] + [Reply.NOTHING] * beats + [Reply.ALIVE]
    monitor, problems = GuardMonitor(timeout_s, lambda _: answers.pop(0)), []
    while answers:
        monitor.beat(gap_s * (len(problems) + 1), False)
        problems.append(monitor.problem)
    assert not any(problems[:-3])
    assert problems[-2:] == [Fault(Code.GUARD_SILENT), None]
    assert gap_s == 0.5 or problems[-3] is None


def test_the_guard_damps_at_its_period_from_a_time_out_after_the_last_heartbeat():
    guard = GuardStage(Safety(timeout_s=0.125, ride_through_s=0), 0.25)
    assert (guard.damping_due(9.0), guard.finished(9.0)) == (False, False)
    guard.on_heartbeat(10.0, True)
    times = 10.124, 10.125, 10.374, 10.375
    assert [guard.damping_due(now) for now in times] == [False, True, False, True]
    guard.on_heartbeat(11.0, False)
    assert guard.damp_at == math.inf


@pytest.mark.parametrize(("holding", "until"), [(True, 12.0), (False, 10.0)])
def test_the_guard_outlives_its_driver_only_to_let_the_robot_sink(holding, until):
    guard = GuardStage(Safety(timeout_s=0.125, ride_through_s=0), 0.25)
    guard.on_heartbeat(10.0, holding)
    guard.on_driver_ended(10.0)
    assert guard.damping_due(10.0) == holding
    assert [guard.finished(now) for now in (until - 0.001, until)] == [False, True]


def test_a_guard_that_has_stalled_too_gives_its_driver_a_time_out_to_resume():
    def damps_at(stall_s, ended=False):
        guard = GuardStage(Safety(timeout_s=0.125, ride_through_s=0.25), TICK_S)
        assert (guard.stepped_in, WAKE_S) == (False, 0.02)  # which is far from a stall
        guard.on_heartbeat(10.0, True)
        guard.damping_due(10.0)
        if ended:
            guard.on_driver_ended(10.0 + stall_s)
        times = 10.0 + stall_s + TICK_S * np.arange(20)
        due = [now - 10.0 for now in times if guard.damping_due(now)]
        assert set(np.diff(due)) == {TICK_S}
        assert guard.stepped_in
        guard.on_heartbeat(11.0, True)
        assert not guard.stepped_in
        return due[0]

    assert damps_at(2 * TICK_S) == 0.125
    assert damps_at(0.125) == 0.25 + TICK_S
    assert damps_at(0.3125) == damps_at(0.375) == 0.375
    assert damps_at(0.125, ended=True) == 0.125


def test_a_joint_whose_reading_cannot_be_true_is_limited_at_the_commands_own_state(rig):
    rig.joints[:2, 0] = np.nan, 500.0
    assert rig.tick(Grant.DRIVE, torque=-20.0) == [-20.0]


def test_a_driver_that_awaits_commands_after_a_stall_sends_nothing(rig):
    rig.tick(Grant.DRIVE)
    rig.calls = []
    for gap_s, calls in (0.15, []), (0.03, []), (0.03, []), (0.03, []), (0.03, ["damp"]):
        rig.now += gap_s
        rig.stage.drive(rig.now)
        assert rig.calls == calls
