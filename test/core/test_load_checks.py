"""The checks of heat and of following by themselves, against figures worked out on paper."""

import numpy as np
import pytest

from ferris_bridge.core.faults import Code, Fault
from ferris_bridge.core.shield.checks.following import FollowingCheck
from ferris_bridge.core.shield.checks.heat import HeatCheck
from ferris_bridge.core.shield.trips import Response
from support.snapshots import DT, KP, Feed, one

THIGH, PEAK, CONTINUOUS = 4, 20.0, 12.0
SIGNS = pytest.mark.parametrize("sign", [1, -1])


@pytest.mark.parametrize(
    ("level", "available", "responses"),
    [
        (0.79, PEAK, []),
        (0.81, 19.6, [Response.SLOW]),
        (0.97, 13.2, [Response.SLOW]),
        (0.99, 12.4, [Response.SIT, Response.SLOW]),
        (1.5, CONTINUOUS, [Response.SIT, Response.SLOW]),
    ],
)
def test_heat_derates_and_trips_by_its_level(ferris, level, available, responses):
    feed, torque = Feed(HeatCheck, ferris, heat_time_s=DT / 2), CONTINUOUS * level**0.5
    assert (feed.check.available == ferris.limits.torque).all()
    feed.run(1, effort=one(THIGH, -torque))
    assert feed.check.available[1] == pytest.approx(one(THIGH, available, ferris.limits.torque))
    assert [response for response, _ in feed.alarms] == responses
    for (_, fault), limit in zip(reversed(feed.alarms), (0.8, 0.98), strict=False):
        assert (fault.value, fault.limit) == pytest.approx((torque, CONTINUOUS * limit**0.5))


def test_an_effort_of_zero_is_believed_if_another_joint_reports_one(ferris):
    feed = Feed(HeatCheck, ferris, heat_time_s=DT)
    feed.run(1, targets=ferris.stand_pose + 8.0 / KP, effort=one(THIGH, 3.0))
    assert feed.check.level[1] == pytest.approx(one(THIGH, 1 / 16))


def test_heat_follows_its_time_constant_and_a_wild_effort_counts_as_twice_the_peak(ferris):
    feed = Feed(HeatCheck, ferris, heat_time_s=1.0)
    feed.run(64, effort=one(THIGH, CONTINUOUS))
    assert feed.check.level[1, THIGH] == pytest.approx(1 - np.exp(-1), abs=0.005)
    feed.run(1, effort=one(0, -1e4))
    assert feed.check.level[1, 0] == pytest.approx(DT * (2 * PEAK / CONTINUOUS) ** 2)


@pytest.mark.parametrize(
    ("state", "torque"),
    [
        ({"effort": one(THIGH, 3.0), "joints_age_s": DT}, 3.0),
        ({"effort": one(THIGH, 3.0), "joints_age_s": 2 * DT}, 8.0),
        ({}, 8.0),
        ({"powered": False}, 0.0),
    ],
)
def test_without_a_fresh_effort_heat_comes_from_the_pd_law(ferris, state, torque):
    feed = Feed(HeatCheck, ferris, heat_time_s=DT)
    feed.run(1, targets=ferris.stand_pose + one(THIGH, 8.0 / KP), **state)
    assert feed.check.level[1, THIGH] == pytest.approx((torque / CONTINUOUS) ** 2)


def swinging(pose, amplitude, hertz=2.0):
    return lambda now: pose + one(THIGH, amplitude * np.sin(2 * np.pi * hertz * now))


def test_a_stuck_joint_is_told_by_its_swing_once_it_has_been_still_for_the_window(ferris):
    feed, pose = Feed(FollowingCheck, ferris, following_s=1.0), ferris.stand_pose
    state = {"targets": swinging(pose, 0.5), "position": swinging(pose, 0.004)}
    assert feed.run(200, **state) == 65  # the first step only finds where it is
    for _ in range(255):
        feed.run(1, **state)
    ((response, fault),) = feed.alarms
    assert (response, fault.code, fault.joint) == (
        Response.CATCH_OR_DAMP,
        Code.JOINT_STUCK,
        "FR_thigh_joint",
    )
    # Smoothing over 50 ms leaves 0.89 of a swing at 2 Hz.
    assert fault.extra[0] == pytest.approx(0.89 * 0.5 / 2**0.5, rel=0.05)
    assert fault.value == pytest.approx(0.004 / 2**0.5, rel=0.05)


@pytest.mark.parametrize(
    ("swing", "motion", "state", "trips"),
    [
        (0.14, 0.0, {}, False),  # 0.15 of 20 N m, RMS, is an amplitude of 0.149
        (0.16, 0.0, {}, True),
        (0.5, 0.008, {}, True),  # 2 % of the smoothed swing is 0.0089
        (0.5, 0.0098, {}, False),
        (0.5, 0.0, {"walking": False}, False),
        (0.5, 0.0, {"joints_age_s": DT}, True),
        (0.5, 0.0, {"joints_age_s": 2 * DT}, False),
    ],
)
def test_a_stuck_joint_needs_a_swing_and_no_answer(ferris, swing, motion, state, trips):
    feed, pose = Feed(FollowingCheck, ferris, following_s=1.0), ferris.stand_pose
    state = {"targets": swinging(pose, swing), "position": swinging(pose, motion), **state}
    assert bool(feed.run(250, **state)) == trips


def test_stale_readings_are_no_evidence_and_spoil_nothing(ferris):
    feed = Feed(FollowingCheck, ferris)
    state = {"position": ferris.rest_pose, "kp": np.zeros(12)}
    assert feed.run(40, joints_age_s=2 * DT, **state) is None
    assert feed.run(40, **state) == 32


def test_the_swing_is_taken_about_a_mean_that_follows_in_half_the_window(ferris):
    feed, slope = Feed(FollowingCheck, ferris), 1.0
    for _ in range(250):
        feed.run(1, targets=lambda now: ferris.stand_pose + one(THIGH, slope * now))
    assert feed.fault.extra[0] == pytest.approx(slope * 0.25, rel=0.01)


@pytest.mark.parametrize(("amplitude", "trips"), [(0.06, False), (0.09, True)])
def test_a_long_step_does_not_overshoot_the_smoothed_target(ferris, amplitude, trips):
    feed, targets = Feed(FollowingCheck, ferris), swinging(ferris.stand_pose, amplitude, 16)
    assert bool(feed.run(40, dt=0.1, targets=targets, kp=np.full(12, 50.0))) == trips


@SIGNS
@pytest.mark.parametrize(("move", "anew"), [(0.019, False), (0.021, True)])
def test_a_joint_that_moves_starts_the_window_anew(ferris, sign, move, anew):
    feed, pose = Feed(FollowingCheck, ferris), ferris.stand_pose
    state = {"targets": swinging(pose, 1.0), "kp": np.full(12, 8.0)}
    assert feed.run(20, **state) is None
    assert feed.run(64, position=pose + one(THIGH, sign * move), **state) == (33 if anew else 13)


def test_a_joint_at_rest_has_a_tenth_of_a_second_to_answer(ferris):
    feed, pose = Feed(FollowingCheck, ferris), ferris.stand_pose
    assert feed.run(64) is None
    assert feed.run(64, targets=pose + one(THIGH, 2.0)) == 7


def test_what_swung_before_the_joint_last_moved_does_not_count(ferris):
    feed, pose = Feed(FollowingCheck, ferris), ferris.stand_pose
    state = {"kp": np.full(12, 15.0), "targets": swinging(pose, 2.0)}
    assert feed.run(32, **state) is None
    assert feed.run(16, position=swinging(pose, 0.5, 1.0), kp=state["kp"]) is None
    assert feed.run(100, kp=state["kp"]) is None


@SIGNS
@pytest.mark.parametrize(("following_s", "steps"), [(0.5, 73), (DT, 4)])
def test_full_torque_one_way_trips_once_its_mean_passes_nine_tenths(
    ferris, sign, following_s, steps
):
    feed = Feed(FollowingCheck, ferris, following_s=following_s)
    state = {"targets": ferris.stand_pose + one(THIGH, sign * 0.75), "walking": False}
    assert feed.run(steps - 1, **state) is feed.run(1, powered=False, **state) is None
    assert feed.run(100, **state) == steps
    mean = PEAK * (1 - (1 - min(DT / following_s, 0.5)) ** steps)
    value, extra = pytest.approx(mean), pytest.approx((0.75,))
    fault = Fault(Code.JOINT_BLOCKED, "FR_thigh_joint", value, 0.9 * PEAK, extra=extra)
    assert feed.alarms == [(Response.CATCH_OR_DAMP, fault)]


@SIGNS
@pytest.mark.parametrize(("gap", "steps"), [(0.004, 14), (0.006, None)])
def test_a_hard_stop_counts_within_five_milliradians(ferris, sign, gap, steps):
    feed, pose = Feed(FollowingCheck, ferris), one(3, sign * (0.9 - gap), ferris.stand_pose)
    assert feed.run(30, position=pose, targets=pose, walking=False) is None
    assert feed.run(30, position=pose, targets=pose) == steps
    assert not steps or feed.alarms[0][0] is Response.CATCH_OR_DAMP


def test_touches_of_a_hard_stop_add_up_and_fade_over_two_seconds(ferris):
    feed, pose = Feed(FollowingCheck, ferris), one(3, 0.9, ferris.stand_pose)
    state = {"position": pose, "targets": pose, "kp": np.zeros(12)}
    assert feed.run(13, **state) is feed.run(128, kp=state["kp"]) is None
    assert feed.run(30, **state) == 9  # 0.194 s have faded to 0.071


@pytest.mark.parametrize(("share", "steps"), [(0.849, None), (0.851, 32)])
def test_folded_legs_are_a_fall_after_half_a_second_on_end(ferris, share, steps):
    feed = Feed(FollowingCheck, ferris)
    pose = ferris.stand_pose + share * (ferris.rest_pose - ferris.stand_pose)
    state = {"position": pose, "kp": np.zeros(12)}
    assert feed.run(31, **state) is feed.run(1, walking=False, **state) is None
    assert feed.run(40, **state) == steps
    fault = Fault(Code.COLLAPSED, value=pytest.approx(share), limit=0.85)
    assert feed.alarms == [(Response.DAMP, fault)] * bool(steps)
