"""The checks of the policy's targets and of the delay by themselves."""

import numpy as np
import pytest

from ferris_bridge.core.faults import Code, Fault
from ferris_bridge.core.robot import Gains
from ferris_bridge.core.shield.checks.delay import DelayCheck
from ferris_bridge.core.shield.checks.policy import PolicyCheck
from ferris_bridge.core.shield.trips import Response
from support.snapshots import DT, Feed, alarms, forecast_of, one, snapshot, with_safety

STRIDE, SIT = 0.5, Response.CATCH
GAINS, SOUND = Gains(np.ones(12), np.ones(12)), np.ones(2, bool)


class Targets:
    """The second of two policies."""

    def __init__(self, robot, **safety):
        self.pose = robot.stand_pose
        self.check = PolicyCheck(with_safety(robot, **safety), np.full(12, STRIDE), 2)

    def offer(self, offset, age_s=0.0, in_charge=True, dt=DT):
        targets, ages = np.array([self.pose, self.pose + offset]), np.array([0.0, age_s])
        return alarms(self.check.update(targets, ages, dt, np.array([True, in_charge])))

    @property
    def offset(self):
        return pytest.approx(self.check.targets[1] - self.pose)


@pytest.mark.parametrize("in_charge", [True, False])
@pytest.mark.parametrize(
    ("offset", "age_s", "fault"),
    [
        (0.2, 0.101, Fault(Code.SILENT, value=0.101, limit=0.1, topic="policy/targets")),
        (one(5, np.inf, 0.2), 0.0, Fault(Code.TARGET_NOT_FINITE, "FR_calf_joint")),
    ],
)
def test_late_or_broken_targets_are_not_taken(ferris, in_charge, offset, age_s, fault):
    policy = Targets(ferris)
    assert policy.check.handover_fault(1) == Fault(Code.NO_TARGETS)
    assert policy.offer(0.1, age_s=0.1) == []
    assert policy.offer(offset, age_s, in_charge) == [(SIT, fault)] * in_charge
    assert policy.offset == np.full(12, 0.1)
    assert policy.check.handover_fault(1) == Fault(Code.NO_TARGETS)


@pytest.mark.parametrize("sign", [1, -1])
@pytest.mark.parametrize(("angle", "limit_s"), [(2.91, 0.12), (4.9, 0.12), (4.91, 0.06)])
def test_a_runaway_target_is_held_and_trips_the_sooner_the_further_it_is(
    ferris, sign, angle, limit_s
):
    policy, far = Targets(ferris), one(3, sign * angle)
    assert policy.offer(far, dt=limit_s - 0.01) == []
    assert policy.offset == np.zeros(12)
    assert policy.offer(one(3, sign * 2.89)) == policy.offer(far, in_charge=False, dt=0.2) == []
    assert policy.offset == one(3, sign * 0.9)
    assert policy.offer(far, dt=limit_s / 2) == []
    fault = Fault(Code.TARGET_RUNAWAY, "FR_hip_joint", sign * angle, 2.0, extra=(-0.9, 0.9))
    assert policy.offer(far, dt=limit_s / 2) == [(SIT, fault)]


@pytest.mark.parametrize(("share", "steps"), [(0.44, None), (0.5, 14), (1.0, 4), (1.7, 4)])
def test_thrashing_is_the_mean_pace_over_a_tenth_of_a_second(ferris, share, steps):
    policy, pace = Targets(ferris), min(share, 1.0)
    for in_charge in False, True:
        found = [policy.offer(share * STRIDE * (n % 2), 0, in_charge) for n in range(1, 41)]
        first = next((n for n, trips in enumerate(found, 1) if trips), None)
        assert first == (steps if in_charge else None)
    fault = Fault(Code.THRASHING, value=pytest.approx(pace, rel=0.01), limit=0.45)
    assert found[-1] == [(SIT, fault)] * bool(steps)


def test_a_hand_over_is_judged_by_the_raw_targets_of_a_standing_robot(ferris):
    policy = Targets(ferris)
    policy.offer(one(3, 1.0), in_charge=False)
    assert policy.check.handover_fault(1, 1.0) is None
    policy.offer(one(3, -1.5), in_charge=False)
    assert policy.check.handover_fault(1, 1.0) == Fault(
        Code.HANDOVER_JUMP, "FR_hip_joint", 1.5, 1.0
    )
    assert policy.check.handover_fault(1) is None


class Estimator:
    """In place of the one that reads the torque."""

    def __init__(self):
        self.estimate, self.calls = np.nan, []

    def estimate_s(self):
        return np.array([np.nan, self.estimate])

    def __getattr__(self, name):
        return lambda *arguments: self.calls.append((name, *arguments))


def delay_feed(robot, tolerated_ms=np.nan, uncompensated_ms=np.nan, **safety):
    feed = Feed(DelayCheck, robot, robot.walk_gains, 0.02, **safety)
    feed.check.tolerate(np.full(2, tolerated_ms), np.full(2, uncompensated_ms))
    feed.estimator = feed.check._estimator = Estimator()
    return feed


def send(feed, ages_s, behind_s=0.0, now=100.0):
    """The second robot's backend stamps by a clock that is `behind_s`."""
    clocks = np.array([now, now - behind_s])
    return [feed.check.sent(now, clocks - [0, age_s], None, GAINS, clocks) for age_s in ages_s]


def test_the_delay_is_the_median_age_of_eleven_steps_and_the_last_known_effect(ferris):
    feed, ages_s = delay_feed(ferris), np.array([9, 1, 900, 3, 2, 7, 4, 500, 8, 5, 6]) / 1e3
    send(feed, ages_s[:10])
    assert feed.check.total_s.tolist() == [0, 0]
    assert np.isnan(feed.check.effect_s).all()
    send(feed, ages_s[10:])
    assert feed.check.total_s == pytest.approx([0, 0.006])
    for feed.estimator.estimate in 0.01, np.nan:
        send(feed, 2 * ages_s)
        assert feed.check.total_s == pytest.approx([0, 0.022])
        assert feed.check.effect_s[1] == pytest.approx(feed.estimator.estimate, nan_ok=True)
    assert feed.estimator.calls[-1] == ("sent", 100.0, None)


@pytest.mark.parametrize(
    ("age_s", "behind_s", "total_s", "foreign"),
    [
        (0.0, -0.004, 0.0, False),
        (0.002, -0.008, 0.002, True),
        (0.5, 0.99, 1.493, False),
        (0.5, 1.01, 0.5, True),
        (100.0, 0.0, 0.0, True),  # no stamp
        (99.5, 0.0, 99.503, False),
    ],
)
def test_another_clock_leaves_only_what_the_backends_own_shows(
    ferris, age_s, behind_s, total_s, foreign
):
    feed = delay_feed(ferris)
    feed.estimator.estimate = 0.003
    send(feed, [age_s] * 11, behind_s)
    feed.run(1)
    assert feed.check.total_s[1] == pytest.approx(total_s)
    assert feed.alarms == [(Response.WARN, Fault(Code.FOREIGN_CLOCK))] * foreign


@pytest.mark.parametrize("newest_stamp_s", [0.0, 98.0])
def test_hearing_the_policy_before_the_joints_is_no_sign_of_another_clock(ferris, newest_stamp_s):
    feed = delay_feed(ferris)
    for _ in range(11):
        feed.check.sent(100.0, np.full(2, 99.99), None, GAINS, np.full(2, newest_stamp_s))
    feed.run(1)
    assert (feed.alarms, feed.check.total_s[1]) == ([], pytest.approx(0.01))


def test_readings_are_asked_for_at_all_phases_of_a_step(ferris):
    waits_s = np.sort(send(delay_feed(ferris), [0.0] * 34))
    assert np.diff([0.0, *waits_s, 0.02]) == pytest.approx(0.0007, abs=0.0005)


def test_the_effect_is_observed_in_sound_readings_of_a_walk_and_forgotten_after_it(ferris):
    feed, sensors = delay_feed(ferris), snapshot(ferris, effort=one(0, 1e9)).sensors
    calls, check = feed.estimator.calls, feed.check
    check.observe(1.0, sensors, SOUND)
    feed.run(5, walking=False)
    assert calls == []
    feed.run(1)
    for sound in False, True:
        check.observe(1.0, sensors, np.array([True, sound]))
        assert calls[-1][3].tolist() == [True, sound]
    assert not calls[-1][2].effort.any()
    feed.estimator.estimate = 0.01
    send(feed, [0.0] * 11)
    assert feed.estimator.gains is GAINS
    feed.run(1, walking=False)
    check.observe(1.0, sensors, SOUND)
    assert calls[-1][3].tolist() == [True, False]
    feed.run(1, walking=False)
    assert [call[1].tolist() for call in calls if call[0] == "forget"] == [[False, True]]
    assert np.isnan(check.effect_s).all()
    feed.estimator.estimate = np.nan
    send(feed, [0.0] * 11)
    assert check.total_s.tolist() == [0, 0]


def test_a_walks_first_estimate_is_looked_for_every_other_step(ferris):
    feed = delay_feed(ferris)
    feed.run(1)
    feed.estimator.estimate_s = lambda: np.array([0.0, feed.estimator.estimate])
    seen = []
    for feed.estimator.estimate in np.nan, np.nan, 0.01, 0.02, 0.03, 0.04:
        send(feed, [0.0])
        seen.append(feed.check.total_s[1])
    assert seen == [0, 0, 0, 0.02, 0.02, 0.02]
    standing = delay_feed(ferris)
    standing.estimator.estimate = 0.01
    send(standing, [0.0] * 10)
    assert not standing.check.total_s.any()
    feed.estimator.estimate_s = lambda: np.array([0.0, np.nan])
    send(feed, [0.5] * 10)
    assert feed.check.total_s[1] == pytest.approx(0.02)  # the ages count once in eleven steps


def test_the_lower_limit_holds_once_the_delay_has_not_been_compensated_for_a_while(ferris):
    feed = delay_feed(ferris, 100, 20)
    assert (feed.check.compensated.any(), feed.check.error_ratio.any()) == (False, False)
    feed.check.assume(np.array([0.0, 0.05]))
    assert feed.run(20) == 13
    assert feed.fault == Fault(Code.DELAY, value=0.05, limit=0.02)
    feed.check.follow(forecast_of(ferris, 2, compensates=True))
    assert feed.run(20) is None
    feed.check.follow(None)
    assert not feed.check.compensated.any()
    assert feed.run(12) is feed.run(1, walking=False) is feed.run(12) is None
    feed.check.follow(forecast_of(ferris, 2, error_ratio=[0.0, 0.8]))
    feed.run(1, walking=False)
    assert feed.alarms == [(Response.WARN, Fault(Code.NOT_COMPENSATED, value=0.8))]


def test_an_assumed_delay_is_not_measured_again(ferris):
    feed = delay_feed(ferris)
    feed.run(40)
    feed.check.assume(np.array([0.0, 0.03]))
    feed.check.observe(1.0, snapshot(ferris).sensors, SOUND)
    assert feed.estimator.calls == []
    send(feed, [0.0] * 22)
    assert feed.check.total_s.tolist() == [0.0, 0.03]


@pytest.mark.parametrize(
    ("total_ms", "responses"),
    [
        (100, []),
        (101, [Response.WARN]),
        (125, [Response.WARN]),
        (126, [Response.SLOW, Response.WARN]),
    ],
)
def test_a_delay_warns_then_slows_and_sits_once_it_is_overdue(ferris, total_ms, responses):
    feed = delay_feed(ferris, 125, overdue_s=3 * DT)
    feed.check.assume(np.array([0.0, total_ms / 1e3]))
    fault = Fault(Code.DELAY, value=total_ms / 1e3, limit=0.125)
    for walking in True, True, False, True, True:
        feed.run(1, walking=walking)
        assert feed.alarms == [(response, fault) for response in responses] * walking
    feed.run(1)
    assert (feed.alarms[:1] == [(Response.SIT, fault)]) == (total_ms > 125)


def test_sound_targets_cost_no_trips(ferris):
    policy = Targets(ferris)
    assert policy.check.update(policy.check.targets, np.zeros(2), DT, np.ones(2, bool)) == []
