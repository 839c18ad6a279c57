"""Which readings cannot be true, and what stands in for them."""

import numpy as np
import pytest

from ferris_bridge.core import rotations
from ferris_bridge.core.faults import Code, Fault
from ferris_bridge.core.shield.readings import PolicyReadings, Readings, channels, imu_missing
from ferris_bridge.core.shield.trips import Response
from ferris_bridge.core.signals import Sensors
from support.snapshots import DT, alarms, forecast_of, one, snapshot, with_safety

NOBODY = np.zeros(2, bool)


def turned(*vector):
    return rotations.from_rotation_vector(np.array(vector, float))


class Reader:
    """The second of two robots that stand, and have been read once."""

    def __init__(self, robot, **first):
        self.robot, self.readings = robot, Readings(robot, 2)
        self.read(**first)

    def read(self, elapsed_s=DT, forecast=None, suspect=False, anew=False, **changes):
        step = snapshot(self.robot, **changes)
        self.sensors = self.readings.update(
            elapsed_s, step.sensors, step.ages.joints, step.ages.imu, step.targets, forecast,
            suspect, np.array([False, anew]),
        )  # fmt: skip
        found = alarms(self.readings.trips)
        assert len(found) == len(self.readings.trips)
        assert all(response is Response.DAMP for response, _ in found)
        assert np.isfinite(self.sensors.as_rows()).all()
        self.faults = [fault for _, fault in found]
        return [fault.code for fault in self.faults]

    @property
    def missing(self):
        """The numbers of the joints, and the names of the IMU's parts."""
        mask = Sensors.from_rows(self.readings.missing[1:])
        assert (mask.position == mask.velocity).all()
        assert (mask.position == mask.effort).all()
        assert (mask.angular_velocity == mask.acceleration).all()
        parts = {"orientation": mask.orientation, "motion": mask.acceleration}
        assert all(part.all() == part.any() for part in parts.values())
        return [*np.flatnonzero(mask.position), *(name for name in parts if parts[name].all())]


IMU, JOINTS = ["orientation", "motion"], list(range(12))


@pytest.mark.parametrize(
    ("key", "inside", "outside", "code", "missing"),
    [
        ("joints_age_s", 0.045, 0.046, None, JOINTS),
        ("imu_age_s", 0.045, 0.046, None, IMU),
        ("position", 1.29, 1.31, Code.OVERTRAVEL, [3]),
        ("position", -1.29, -1.31, Code.OVERTRAVEL, [3]),
        ("position", 0.0, np.nan, Code.JOINT_NOT_FINITE, [3]),
        ("velocity", one(2, 31.1), one(2, 31.3), Code.OVERSPEED, [2]),
        ("velocity", one(2, -31.1), one(2, -31.3), Code.OVERSPEED, [2]),
        ("velocity", one(2, 0.0), one(2, np.nan), Code.JOINT_NOT_FINITE, [2]),
        ("angular_velocity", [9999, 0, 0], [10000, 0, 0], Code.IMU_OUT_OF_RANGE, ["motion"]),
        ("acceleration", [0, 0, -9999], [0, 0, -10001], Code.IMU_OUT_OF_RANGE, ["motion"]),
        ("acceleration", [0, 0, 0], [0, np.nan, 0], Code.IMU_NOT_FINITE, ["motion"]),
        ("orientation", [1, 0, 0, 0], [np.nan, 0, 0, 0], Code.IMU_NOT_FINITE, ["orientation"]),
        ("orientation", [0.951, 0, 0, 0], [0.949, 0, 0, 0], Code.QUATERNION_LENGTH, IMU[:1]),
        ("orientation", [0, 0, 0, 1.049], [0, 0, 0, 1.051], Code.QUATERNION_LENGTH, IMU[:1]),
    ],
)
def test_each_limit_of_a_reading(ferris, key, inside, outside, code, missing):
    if key == "position":
        inside, outside = (one(3, value, ferris.stand_pose) for value in (inside, outside))
    reader = Reader(ferris)
    assert reader.read(**{key: outside})[:1] == [code] * bool(code)
    assert reader.missing == missing
    assert reader.readings.overtravel[1].tolist() == one(3, key == "position", False).tolist()
    assert (reader.read(**{key: inside}), reader.missing) == ([], [])


def test_at_first_nothing_is_missing(ferris):
    readings = Readings(ferris, 2)
    assert (readings.missing.any(), readings.overtravel.any(), readings.trips) == (False, False, [])


@pytest.mark.parametrize("timeout_s", [0.04, 0.1])
@pytest.mark.parametrize(("key", "topic"), [("joints", "joint_states"), ("imu", "imu/data")])
def test_a_reading_is_silent_after_the_time_out(ferris, key, topic, timeout_s):
    reader = Reader(with_safety(ferris, timeout_s=timeout_s))
    assert reader.read(**{f"{key}_age_s": timeout_s}, velocity=one(0, 99.0)) == [Code.OVERSPEED]
    reader.read(**{f"{key}_age_s": timeout_s + 0.001})
    assert reader.faults == [Fault(Code.SILENT, "", timeout_s + 0.001, timeout_s, topic)]


def test_the_faults_give_the_values(ferris):
    reader = Reader(ferris)
    reader.read(position=one(3, -1.5, ferris.stand_pose), velocity=one(2, -40.0))
    assert reader.faults == [
        Fault(Code.OVERSPEED, "FL_calf_joint", 40.0, pytest.approx(31.2)),
        Fault(Code.OVERTRAVEL, "FR_hip_joint", -1.5, 0.4, extra=(-0.9, 0.9)),
    ]
    reader.read(orientation=[0, 0, 0.3, 0.4], acceleration=[0, -2e4, 0])
    assert reader.faults == [
        Fault(Code.QUATERNION_LENGTH, value=0.5, limit=0.05),
        Fault(Code.IMU_OUT_OF_RANGE, value=2e4, limit=1e4),
    ]
    assert imu_missing(reader.readings.missing).tolist() == [False, True]
    reader.read(acceleration=[0, -2e4, 0])
    assert not imu_missing(reader.readings.missing).any()


@pytest.mark.parametrize("sign", [1, -1])
@pytest.mark.parametrize(
    ("elapsed_s", "counted_s"), [(DT, DT), (0.5, 0.1), (1e-6, 1e-3)], ids=["step", "stall", "burst"]
)
def test_a_speed_is_believed_if_the_angle_has_moved_with_it(ferris, sign, elapsed_s, counted_s):
    ferris = with_safety(ferris, overtravel_rad=3.0)
    half_rad = sign * 0.5 * ferris.limits.speed[2] * counted_s
    for share, speed, missing in (0.99, 40.0, [2]), (1.01, 40.0, []), (1.01, np.inf, [2]):
        reader = Reader(ferris)
        moved = ferris.stand_pose + one(2, share * half_rad)
        reader.read(elapsed_s, position=moved, velocity=one(2, speed))
        assert reader.missing == missing


def test_a_step_from_a_stand_in_is_no_sign_of_speed(ferris):
    reader = Reader(ferris)
    reader.read(velocity=one(2, 40.0))
    reader.read(position=ferris.stand_pose + one(2, 0.5), velocity=one(2, 40.0))
    assert reader.missing == [2]


@pytest.mark.parametrize(("before", "after"), [(3.0, 1.0), (1.0, 3.0)])
@pytest.mark.parametrize("jump", [0.95, 0.97, 2.0])
def test_a_tilt_may_jump_by_twice_what_the_gyro_explains_and_a_margin(ferris, before, after, jump):
    most = 0.35 + (2 * 3.0 + 0.1) * (0.07 + 0.03)
    reader = Reader(
        ferris, imu_age_s=0.03, orientation=turned(0, 0.5, 0), angular_velocity=[0, before, 0]
    )
    assert reader.faults == []
    state = {"angular_velocity": [0, after, 0], "acceleration": [0, 0, 0]}
    reader.read(0.07, orientation=turned(0, 0.5 - jump, 0), **state)
    fault = Fault(Code.QUATERNION_JUMP, value=pytest.approx(jump), limit=pytest.approx(most))
    assert (reader.faults, reader.missing) == ([fault] * (jump > most), IMU[:1] * (jump > most))


def test_an_absurd_gyro_explains_no_jump(ferris):
    codes = Reader(ferris).read(orientation=turned(1, 0, 0), angular_velocity=[2e4, 0, 0])
    assert codes == [Code.IMU_OUT_OF_RANGE, Code.QUATERNION_JUMP]


@pytest.mark.parametrize("angle", [0.0, np.pi])
def test_a_quaternion_that_is_a_little_long_has_a_finite_jump(ferris, angle):
    reader = Reader(ferris, orientation=1.04 * turned(np.pi, 0, 0))
    codes = reader.read(orientation=1.04 * turned(angle, 0, 0), acceleration=[0, 0, 0])
    assert codes == [Code.QUATERNION_JUMP] * (angle == 0)


@pytest.mark.parametrize(
    ("angle", "scale", "believed"),
    [(1.5, 1.29, True), (1.5, 1.31, False), (0.62, 1.0, True), (0.6, 1.0, False)],
)
def test_a_jump_is_believed_if_the_accelerometer_has_made_it_too(ferris, angle, scale, believed):
    force = 9.81 * scale * np.array([0, np.sin(angle), np.cos(angle)])
    codes = Reader(ferris).read(orientation=turned(angle, 0, 0), acceleration=force)
    assert codes == [Code.QUATERNION_JUMP] * (not believed)


@pytest.mark.parametrize("anew", [False, True])
def test_only_a_robot_that_starts_anew_believes_a_jump_or_any_tilt_after_no_quaternion(
    ferris, anew
):
    reader = Reader(ferris)
    assert reader.read(orientation=turned(1, 0, 0), anew=anew) == [Code.QUATERNION_JUMP]
    assert reader.read(orientation=turned(1, 0, 0)) == [Code.QUATERNION_JUMP] * (not anew)
    assert reader.read(orientation=[0, 0.5, 0, 0], anew=anew) == [Code.QUATERNION_LENGTH]
    assert reader.read(orientation=turned(-1, 0, 0)) == [Code.QUATERNION_JUMP] * (not anew)
    reader.read(anew=True)
    assert reader.read(orientation=turned(1, 0, 0)) == [Code.QUATERNION_JUMP]


@pytest.mark.parametrize(("elapsed_s", "share"), [(0.01, 0.25), (0.06, 1.0)])
def test_without_a_forecast_a_joint_follows_its_target(ferris, elapsed_s, share):
    reader, pose = Reader(ferris), ferris.stand_pose
    state = {"position": one(3, np.nan, pose + 0.1), "velocity": np.ones(12), "effort": np.ones(12)}
    reader.read(elapsed_s, targets=pose + 0.4, **state)
    assert reader.sensors.position[1] == pytest.approx(pose + one(3, 0.4 * share, 0.1))
    assert reader.sensors.velocity[1].tolist() == one(3, 0, 1).tolist()


@pytest.mark.parametrize("with_forecast", [False, True])
def test_a_lost_orientation_follows_the_gyro(ferris, with_forecast):
    reader = Reader(ferris, orientation=turned(0.2, 0, 0))
    forecast = forecast_of(ferris, 2) if with_forecast else None
    reader.read(0.05, forecast, orientation=np.zeros(4), angular_velocity=[2.0, 0, 0])
    assert reader.sensors.orientation[1] == pytest.approx(turned(0.3, 0, 0))


def test_without_a_forecast_a_robot_that_has_lost_its_imu_stops_turning(ferris):
    reader = Reader(ferris, orientation=turned(0.2, 0, 0))
    reader.read(imu_age_s=0.05, angular_velocity=[2.0, 0, 0])
    sensors = reader.sensors
    assert sensors.orientation[1] == pytest.approx(turned(0.2, 0, 0))
    assert sensors.angular_velocity[1].tolist() == [0, 0, 0]
    assert sensors.acceleration[1] == pytest.approx(9.81 * np.array([0, np.sin(0.2), np.cos(0.2)]))


def test_the_forecast_stands_in_for_what_is_lost_or_doubted(ferris):
    expected = Sensors.from_rows(np.full((2, 46), 0.5))
    forecast, reader = forecast_of(ferris, 2, expected), Reader(ferris)
    doubted = channels(np.array([one(0, False, False), one(5, True, False)]), NOBODY, NOBODY)
    assert reader.read(forecast=forecast, suspect=doubted) == []
    assert reader.sensors.position[1].tolist() == one(5, 0.5, ferris.stand_pose).tolist()
    reader.read(forecast=forecast, imu_age_s=0.05)
    assert reader.sensors.as_rows()[1, -10:].tolist() == [0.5] * 10
    assert (forecast.expected == 0.5).all()


def test_a_policy_gets_the_same_stand_ins_and_doubts_what_the_forecast_does(ferris):
    readings, pose = PolicyReadings(ferris, 2), ferris.stand_pose

    def read(now, forecast=None, driven=True, **changes):
        step = snapshot(ferris, **changes)
        step.sensors.linear_velocity, step.sensors.second_imu = "velocity", "second"
        ages_s = step.ages.joints, step.ages.imu
        return readings.update(now, step.sensors, ages_s, pose + 0.4, forecast, np.full(2, driven))

    first = read(1.0, position=one(3, np.nan, pose))
    assert first.position[1, 3] == pytest.approx(0.4)
    assert (first.linear_velocity, first.second_imu) == ("velocity", "second")
    read(1.02)
    assert read(1.03, position=one(3, np.nan, pose)).position[1, 3] == pytest.approx(0.1)
    forecast = forecast_of(ferris, 2)
    forecast.missing[1, 3] = True
    assert read(1.04, forecast, position=pose + 0.2).position[1, 2:4] == pytest.approx(
        pose[2:4] + np.array([0.2, 0.0])
    )
    for driven in True, False:
        shown = read(1.05, driven=driven, orientation=turned(1, 0, 0)).orientation[1]
        assert shown == pytest.approx(turned(1 - driven, 0, 0))
