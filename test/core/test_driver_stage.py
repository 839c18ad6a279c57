"""A driver's stage and its guard by themselves."""

import math

import numpy as np
import pytest

from ferris_bridge.core.control.backend_stage import DriverStage
from ferris_bridge.core.control.guard import GuardMonitor, GuardStage
from ferris_bridge.core.control.handshake import Grant, Permit, robot_digest
from ferris_bridge.core.faults import Code, Fault

TICK_S, ZERO = 1 / 64, np.zeros(12)


class Rig:
    """The stage's driver, its guard, the shield and the PD controller."""

    def __init__(self, robot):
        self.joints = np.outer([0.5, 0.25, 9.0], np.ones(12))
        self.problem = self.busy = None
        self.estop_pressed, self.holds_link, self.guard_answers = False, True, True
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
        ({"guard_answers": False}, "starting the guard", ["damp"]),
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
    assert rig.tick(Grant.DRIVE) == ["damp"]
    assert rig.stage.fault == Fault(Code.DRIVER_STALLED, value=0.25, limit=0.1)
    rig.guard_answers = None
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
    monitor = GuardMonitor(0.125, lambda holding: beats.append(holding) or True)
    assert (monitor.ready, monitor.problem) == (False, None)
    assert (monitor.beat(0.01, False), beats) == (None, [False])
    for now, holding in (0.019, False), (0.019, True), (0.028, True), (0.03, True):
        assert monitor.beat(now, holding) is None
    assert (beats, monitor.ready) == ([False, True, True], True)
    assert monitor.beat(1.0, False).code is Code.DRIVER_STALLED
    assert monitor.beat(2.0, True) is monitor.beat(2.12, True) is None
    monitor.beat(3.0, True)
    assert monitor.beat(3.125, True).value == 0.125


@pytest.mark.parametrize(
    ("timeout_s", "gap_s", "beats"), [(0.1, TICK_S, 65), (2.0, TICK_S, 129), (0.11, 0.5, 51)]
)
def test_a_guard_is_silent_after_a_second_in_which_the_driver_itself_ran(timeout_s, gap_s, beats):
    answers = [False] * 200 + [True] + [False] * beats + [True]
    monitor, problems = GuardMonitor(timeout_s, lambda _: answers.pop(0)), []
    while answers:
        monitor.beat(gap_s * (len(problems) + 1), False)
        problems.append(monitor.problem)
    assert not any(problems[:-3])
    assert problems[-2:] == [Fault(Code.GUARD_SILENT), None]
    assert gap_s == 0.5 or problems[-3] is None


def test_the_guard_damps_at_its_period_from_a_time_out_after_the_last_heartbeat():
    guard = GuardStage(0.125, 0.25)
    assert (guard.damping_due(9.0), guard.finished(9.0)) == (False, False)
    guard.on_heartbeat(10.0, True)
    times = 10.124, 10.125, 10.374, 10.375
    assert [guard.damping_due(now) for now in times] == [False, True, False, True]
    guard.on_heartbeat(11.0, False)
    assert guard.damp_at == math.inf


@pytest.mark.parametrize(("holding", "until"), [(True, 12.0), (False, 10.0)])
def test_the_guard_outlives_its_driver_only_to_let_the_robot_sink(holding, until):
    guard = GuardStage(0.125, 0.25)
    guard.on_heartbeat(10.0, holding)
    guard.on_driver_ended(10.0)
    assert guard.damping_due(10.0) == holding
    assert [guard.finished(now) for now in (until - 0.001, until)] == [False, True]
