"""The checks that only a backup can answer: a lean, and targets that leap or freeze."""

import math

import numpy as np
import pytest

from ferris_bridge.core import rotations
from ferris_bridge.core.faults import Code, Fault
from ferris_bridge.core.policy.runner import CREEP
from ferris_bridge.core.shield.checks.balance import BalanceCheck, HabitCheck
from ferris_bridge.core.shield.trips import Response
from support.snapshots import DT, alarms, forecast_of, one, snapshot


def tilted(angle):
    return rotations.from_rotation_vector(np.array([angle, 0.0, 0.0]))


def test_a_lean_is_measured_from_the_usual_posture_and_ahead_by_the_gyro(go2):
    check, both = BalanceCheck(2), np.ones(2, bool)
    assert not check.lean_rad.any()

    def judge(factor=1.0, among=both, **state):
        sensors = snapshot(go2, **state).sensors
        return alarms(check.update(1e-9, sensors, None, np.full(2, factor), among))

    assert judge(orientation=tilted(0.62)) == judge(0.5) == []
    fault = Fault(Code.LOSING_BALANCE, value=pytest.approx(2 * np.sin(0.32)), limit=0.62)
    assert judge(orientation=tilted(0.64)) == [(Response.CATCH, fault)]
    assert judge(1.5, orientation=tilted(0.96)) == []
    assert judge(1.5, orientation=tilted(0.98))[0][1].limit == pytest.approx(0.93)
    assert judge(orientation=tilted(0.5), angular_velocity=[-4, 0, 0]) == []
    assert judge(orientation=tilted(0.5), angular_velocity=[4, 0, 0])
    assert judge(among=~both, orientation=tilted(0.9), angular_velocity=[20, 0, 0]) == []
    assert judge(orientation=tilted(0.9)) == []  # it began to walk on that slope
    sensors = snapshot(go2, orientation=tilted(0.9)).sensors
    assert alarms(check.update(DT, sensors, forecast_of(go2, 2, risk=9), np.ones(2), ~both)) == []


class Habit:
    """The second of two policies."""

    def __init__(self, settle=17):
        self.check, self.targets = HabitCheck(12, 2), np.zeros(12)
        for _ in range(settle):
            self.move(0.0)

    def move(self, by_rad, command=0.0, lean_rad=0.0, factor=1.0, among=True, dt=DT):
        self.targets = self.targets + by_rad
        commands = np.array([np.zeros(3), np.zeros(3) + command])
        trips = self.check.update(
            dt, np.array([np.zeros(12), self.targets]), np.ones(2, bool), commands,
            np.array([0.0, lean_rad]), np.full(2, factor), np.array([True, among]),
        )  # fmt: skip
        return alarms(trips)

    def limit_rad(self, **state):
        ((response, fault),) = self.move(one(0, -60.0, 0.0), **state)
        assert (response, fault.code, fault.value) == (Response.CATCH, Code.TARGETS_LEAP, 5.0)
        return pytest.approx(fault.limit)


def test_the_limit_of_a_leap_grows_with_habit_lean_and_change_of_command():
    assert Habit().limit_rad() == 0.12
    assert Habit().limit_rad(lean_rad=0.2, factor=3.0) == 3 * 0.22
    habit = Habit()
    assert habit.move(0.119, dt=1e-9) == habit.move(0.0, dt=5.0) == []
    assert habit.limit_rad() == 0.12 + 1.6 * 0.119 / math.e
    habit, command = Habit(), np.array([0.3, -0.2, 0.0])
    habit.move(0.0, command)
    assert habit.limit_rad(command=command, dt=0.1) == 0.12 + 0.5 / math.e
    assert Habit().move(0.121)
    assert Habit().move(1.0, among=False) == []


def test_a_policy_has_a_quarter_of_a_second_to_settle_and_its_first_leap_is_no_habit():
    assert Habit(16).move(1.0) == []
    for unsettle in (
        lambda h: h.check.unsettle(np.array([False, True])),
        lambda h: h.move(0, among=False),
    ):
        habit = Habit()
        unsettle(habit)
        assert [habit.move(by_rad) for by_rad in [1.0] + [0.0] * 16] == [[]] * 17
        assert habit.limit_rad() == 0.12
    habit = Habit()
    habit.move(0.1), habit.move(0.0, among=False), habit.move(0.0, dt=1e-3), habit.move(0.0, dt=0.3)
    assert habit.limit_rad() == 0.12


@pytest.mark.parametrize(
    ("noise", "state", "steps"),
    [
        (0.01, {"command": np.array([0.0, 0.0, CREEP])}, 5),
        (0.01, {"command": np.array([0.1, 0.1, 0.0])}, None),
        (0.01, {"command": 1.0, "among": False}, None),
        (0.0, {"command": 1.0}, None),
    ],
)
def test_targets_that_were_changing_may_not_repeat_under_a_command(noise, state, steps):
    habit = Habit()
    for _ in range(12):
        habit.move(noise, **state)
    found = [habit.move(0.0, **state) for _ in range(5)]
    frozen = Response.CATCH, Fault(Code.TARGETS_FROZEN, value=5 * DT)
    assert found == [[]] * 4 + [[frozen] * bool(steps)]


def test_targets_may_repeat_at_a_hand_over_and_while_the_readings_pause():
    habit = Habit()
    for _ in range(12):
        habit.move(0.01, 1.0)
    habit.check.unsettle(np.array([False, True]))
    assert [bool(habit.move(0.0, 1.0)) for _ in range(18)] == [False] * 17 + [True]


def test_a_policy_that_holds_most_joints_is_judged_by_the_others():
    habit = Habit()
    for _ in range(12):
        habit.move(one(3, 0.01), 1.0)
    assert [habit.move(0.0, 1.0) for _ in range(5)][-1][0][1].code is Code.TARGETS_FROZEN
