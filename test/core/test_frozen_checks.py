"""The checks for frozen sensors by themselves."""

import numpy as np
import pytest

from ferris_bridge.core import rotations
from ferris_bridge.core.faults import Code, Fault
from ferris_bridge.core.shield.checks import frozen
from ferris_bridge.core.shield.trips import Response, sanitize_sensors
from support.snapshots import DT, KP, Feed, one, snapshot

SIGNS = pytest.mark.parametrize("sign", [1, -1])
FROZEN_S = 8 * DT


class FrozenJointCheck(frozen.FrozenJointCheck):
    def review(self, step):
        return super().review(step, step.sensors)


class FrozenImuCheck(frozen.FrozenImuCheck):
    def review(self, step):
        return super().review(step, step.sensors)


def turned(*vector):
    return rotations.from_rotation_vector(np.array(vector, float))


def test_absurd_readings_become_zero_and_the_others_stay_in_their_places(ferris):
    readings = {
        "position": one(1, np.nan, 1.0), "velocity": one(1, -1e6, 2.0),
        "effort": one(1, np.inf, -999_999.0), "orientation": [1, np.nan, 3, 4],
        "angular_velocity": [5, 1e6, 7], "acceleration": [8, -np.inf, 10],
    }  # fmt: skip
    clean = sanitize_sensors(snapshot(ferris, **readings).sensors)
    for key, values in readings.items():
        assert getattr(clean, key)[1].tolist() == [values[0], 0.0, *values[2:]]


def noisy(size, values=0.0, changing=None, by=2e-5):
    mask = np.arange(size) < (size if changing is None else changing)
    return lambda now: values + by * mask * (round(now / DT) % 2)


@pytest.mark.parametrize(
    ("steps", "changing", "by", "trips"),
    [
        (11, 1, 1.1e-5, True),
        (11, 1, 0.9e-5, False),
        (11, 0, 1.1e-5, False),  # half of the values are not most
        (10, 1, 1.1e-5, False),
    ],
)
def test_joint_states_that_were_noisy_may_not_repeat(ferris, steps, changing, by, trips):
    feed = Feed(FrozenJointCheck, ferris, frozen_s=FROZEN_S)
    state = {
        "position": noisy(12, ferris.stand_pose, by=by),
        "velocity": noisy(12, 0, changing, by),
    }
    assert feed.run(steps, **state) is None
    last = {key: value(steps * DT) for key, value in state.items()}
    assert feed.run(20, joints_age_s=2 * DT, **last) is None
    assert feed.run(20, joints_age_s=DT, **last) == (8 if trips else None)
    fault = Fault(Code.SENSOR_FROZEN, value=FROZEN_S, limit=FROZEN_S, detail="joint_states")
    assert feed.alarms == [(Response.DAMP, fault)] * trips


def test_an_encoder_or_an_orientation_may_rest_and_then_not_stay(ferris):
    for kind, key, value in (
        (FrozenJointCheck, "velocity", one(4, 1.5)),
        (FrozenImuCheck, "angular_velocity", [0, 0, 1.5]),
    ):
        feed = Feed(kind, ferris, frozen_s=FROZEN_S)
        assert (feed.run(20), feed.run(20, **{key: value})) == (None, 3)


def test_a_gyro_counts_only_the_steps_since_it_last_changed(ferris):
    feed = Feed(FrozenImuCheck, ferris, frozen_s=FROZEN_S)
    assert feed.run(7, angular_velocity=[0, 0, 0.01], velocity=one(4, 2.0)) is feed.run(20) is None
    assert feed.run(20, velocity=one(4, 2.0)) == 8


def test_noise_that_has_died_down_is_forgotten(ferris):
    feed = Feed(FrozenImuCheck, ferris, frozen_s=FROZEN_S)
    assert feed.run(20, angular_velocity=noisy(3)) is None
    assert feed.run(2, angular_velocity=noisy(3, by=1e-6)) is feed.run(20) is None


@SIGNS
@pytest.mark.parametrize(
    ("speed", "frozen_s", "steps"), [(0.5, FROZEN_S, None), (0.51, FROZEN_S, 9), (0.6, DT, 7)]
)
def test_an_encoder_may_not_stay_while_its_speed_adds_up(ferris, sign, speed, frozen_s, steps):
    feed, state = Feed(FrozenJointCheck, ferris, frozen_s=frozen_s), {"walking": False}
    state["velocity"] = one(4, sign * speed)
    assert feed.run(6, position=ferris.stand_pose + 0.1, **state) is None
    assert feed.run(30, **state) == steps
    if steps:
        fault = Fault(Code.ENCODER_FROZEN, "FR_thigh_joint", (steps - 1) * DT, frozen_s)
        assert feed.alarms[0][0] is Response.DAMP
        assert vars(feed.fault) == vars(fault) | {"extra": (0.78,)}


@SIGNS
@pytest.mark.parametrize(
    ("torque", "state", "steps"),
    [
        (5.1, {}, 9),
        (4.9, {}, None),
        (5.1, {"walking": False}, None),
        (5.1, {"velocity": noisy(12)}, None),
        (5.1, {"position": noisy(12, 0.78)}, None),
    ],
)
def test_an_encoder_may_not_stay_exactly_still_under_a_push(ferris, sign, torque, state, steps):
    feed, loaded = Feed(FrozenJointCheck, ferris, frozen_s=FROZEN_S), ferris.stand_pose + 0.25
    pushed = loaded + one(4, sign * torque / KP)
    for targets, count in (loaded, 3), (pushed, 8), (loaded, 1):
        assert feed.run(count, targets=targets, **state) is None
    assert feed.run(30, targets=pushed, **state) == steps


def test_a_gyro_that_was_noisy_may_not_repeat(ferris):
    feed = Feed(FrozenImuCheck, ferris, frozen_s=FROZEN_S)
    assert feed.run(12, angular_velocity=noisy(3, changing=2)) is None
    assert feed.run(20, imu_age_s=2 * DT) is None
    assert feed.run(20, imu_age_s=DT) == 8
    fault = Fault(Code.SENSOR_FROZEN, value=FROZEN_S, limit=FROZEN_S, detail="the IMU's gyro")
    assert feed.alarms == [(Response.DAMP, fault)]


@pytest.mark.parametrize(
    ("speed", "walking", "steps"), [(-1.01, True, 9), (1.0, True, None), (2.0, False, None)]
)
def test_a_gyro_may_not_repeat_while_the_robot_steps(ferris, speed, walking, steps):
    feed, state = Feed(FrozenImuCheck, ferris, frozen_s=FROZEN_S), {"velocity": one(4, speed)}
    assert feed.run(8, angular_velocity=[0, 0, 0.01], walking=walking, **state) is None
    assert feed.run(30, walking=walking, **state) == steps


@pytest.mark.parametrize(("rate", "steps"), [(0.099, None), (0.101, 33), (5.0, 9)])
def test_an_orientation_may_not_stay_while_the_gyro_turns(ferris, rate, steps):
    feed = Feed(FrozenImuCheck, ferris, frozen_s=FROZEN_S)
    gyro = rate * np.array([0.6, 0.0, -0.8])
    assert feed.run(8, orientation=turned(0, 0, 1), angular_velocity=gyro) is None
    assert feed.run(60, angular_velocity=gyro) == steps
    if steps:
        assert (feed.alarms[0][0], feed.fault.detail) == (Response.DAMP, "the IMU's orientation")
        assert feed.fault.value == (steps - 1) * DT


def test_what_has_just_stopped_changing_is_doubted_before_it_trips(ferris):
    joints, imu = (
        Feed(kind, ferris, frozen_s=FROZEN_S) for kind in (FrozenJointCheck, FrozenImuCheck)
    )
    state = {"position": noisy(12, ferris.stand_pose), "velocity": noisy(12)}

    def doubts():
        masks = joints.check.suspect.all(-1), imu.check.gyro_suspect, imu.check.orientation_suspect
        return [mask[1] for mask in masks]

    assert joints.run(4) is imu.run(4) is None  # readings that were never noisy may stay
    assert doubts() == [False] * 3
    joints.run(12, **state), imu.run(12, angular_velocity=noisy(3))
    assert doubts() == [False] * 3
    assert joints.run(1) is imu.run(1) is None
    assert doubts() == [True] * 3
    imu.run(1, orientation=turned(0, 0, 0.1))
    assert doubts() == [True, True, False]


def test_a_frozen_orientation_is_doubted_and_its_gyro_is_not(ferris):
    feed = Feed(FrozenImuCheck, ferris, frozen_s=FROZEN_S)
    assert feed.run(20, angular_velocity=noisy(3, 1.0))
    assert (feed.check.orientation_suspect[1], feed.check.gyro_suspect[1]) == (True, False)


@pytest.mark.parametrize("release", [{"powered": False}, {"position": noisy(12, 0.78)}])
def test_an_encoder_stays_frozen_until_it_moves_or_the_robot_is_damped(ferris, release):
    feed = Feed(FrozenJointCheck, ferris, frozen_s=FROZEN_S)
    assert feed.run(1) is None
    assert feed.run(30, targets=ferris.stand_pose + one(4, 6 / KP)) == 9
    assert feed.run(1) == feed.run(1) == 1
    assert feed.check.suspect[1].tolist() == one(4, True, False).tolist()
    assert feed.run(3, **release) is None
