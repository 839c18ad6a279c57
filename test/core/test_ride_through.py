"""Bad readings and stalls are ridden through, for a bounded time and a bounded number of times."""

from dataclasses import replace

import numpy as np
import pytest
from test_shield_stage import STEP_S, new_rig  # noqa: F401
from test_stages import GAINS, ZERO, answer, make, permit

from ferris_bridge.core.config.safety import Safety
from ferris_bridge.core.control.backend_stage import BackendStage
from ferris_bridge.core.control.handshake import Grant, StageReport
from ferris_bridge.core.control.modes import Mode
from ferris_bridge.core.control.pd_stage import PdStage
from ferris_bridge.core.control.stalls import StallWatch
from ferris_bridge.core.faults import Code, Fault
from ferris_bridge.core.robot import Hoist
from ferris_bridge.core.shield.ride_through import RideThrough
from ferris_bridge.core.shield.sensor_watch import SensorWatch, limit_trips
from ferris_bridge.core.shield.trips import Response, Trip
from support.snapshots import DT, alarms, one, snapshot, with_safety
from support.toy_robot import Toy

BAD, OTHER = Fault(Code.IMU_NOT_FINITE), Fault(Code.JOINT_NOT_FINITE, "knee")
REPORT = Response.WARN, Fault(Code.RODE_THROUGH, limit=5, detail=str(BAD))


class Rider:
    """The second of two robots."""

    def __init__(self, **safety):
        self.ride = RideThrough(Safety(**{"ride_through_s": 16 * DT} | safety), 2)
        self.now = 0.0

    def run(self, steps, *faults, powered=True, hopeless=False, unsteady=False):
        """The alarms of the last step."""
        bad = [Trip(np.array([False, True]), Response.DAMP, lambda i, f=f: f) for f in faults]
        masks = [np.array([mask, mask]) for mask in (powered, hopeless, unsteady)]
        for _ in range(steps):
            self.now += DT
            self.trips = self.ride.update(self.now, DT, bad, *masks)
        return alarms(self.trips)


def test_one_bad_reading_is_counted_and_reported_for_two_seconds():
    rider = Rider()
    assert (rider.run(1), rider.trips, rider.ride.causes) == ([], [], [None, None])
    assert not rider.ride.pausing.any()
    assert rider.run(1, BAD, OTHER) == rider.run(128) == [REPORT]
    assert (rider.run(1), rider.trips, rider.ride.total.tolist()) == ([], [], [0, 1])


@pytest.mark.parametrize(
    ("state", "responses", "later"),
    [
        ({}, [Response.CATCH], []),
        ({"hopeless": True}, [Response.DAMP, Response.CATCH], []),
        ({"unsteady": True}, [Response.SIT_UNAIDED], [Response.DAMP]),
    ],
)
def test_a_reading_that_stays_bad_pauses_the_robot_and_then_stops_it(state, responses, later):
    rider = Rider()
    assert (rider.run(3, BAD, **state), rider.ride.pausing[1]) == ([REPORT], False)
    assert (rider.run(1, BAD, **state), rider.ride.pausing.tolist()) == ([REPORT], [False, True])
    assert rider.run(12, BAD, **state) == [REPORT]
    stopped = [*((response, BAD) for response in responses), REPORT]
    assert rider.run(1, BAD, **state) == rider.run(11, BAD, **state) == stopped
    assert rider.run(1, BAD, **state) == [*((response, BAD) for response in later), *stopped]


@pytest.mark.parametrize(("gap", "total", "pausing"), [(8, 1, True), (9, 2, False)])
def test_bad_readings_that_follow_each_other_closely_add_up(gap, total, pausing):
    rider = Rider()
    rider.run(2, BAD), rider.run(gap), rider.run(2, BAD)
    assert (rider.ride.total[1], rider.ride.pausing[1]) == (total, pausing)
    rider.run(10)
    assert not rider.ride.pausing[1]


@pytest.mark.parametrize(("safety", "powered"), [({}, False), ({"ride_through_s": 0}, True)])
def test_a_damped_robot_or_one_told_so_rides_nothing_through(safety, powered):
    rider = Rider(**safety)
    assert rider.run(30, BAD, powered=powered) == [(Response.DAMP, BAD)]
    assert not rider.ride.total.any()


def test_damping_ends_a_ride_through():
    rider = Rider()
    rider.run(20, BAD)
    assert rider.run(1, BAD, powered=False) == [(Response.DAMP, BAD), REPORT]


@pytest.mark.parametrize(("steps", "sits"), [(1918, True), (1919, False)])
def test_too_many_within_a_minute_make_the_robot_sit(steps, sits):
    rider = Rider(ride_throughs_per_minute=2)
    for _ in range(2):
        assert len(rider.run(1, BAD)) == 1
        rider.run(steps)
    recurring = Response.SIT, Fault(Code.RECURRING, limit=2, detail=str(OTHER))
    assert rider.run(1, OTHER)[:-1] == [recurring] * sits
    assert len(rider.run(1)) == 1


@pytest.mark.parametrize(
    ("field", "index", "value"),
    [("position", 1, np.nan), ("velocity", 2, 500.0), ("orientation", slice(None), 0.0)],
)
def test_a_walk_goes_on_through_a_bad_sample_and_ends_if_it_stays(ferris, field, index, value):
    toy = Toy(ferris)
    toy.set(field, index, value)
    assert np.abs(toy.run(0.02)[0, 0] - ferris.stand_pose).max() < 0.01
    assert (toy.mode, toy.shield.speed_scale[0]) == (Mode.WALK, 1.0)
    assert toy.warning.startswith("rode through this: ")
    toy.run(0.26)
    assert (toy.mode, toy.shield.speed_scale[0]) == (Mode.WALK, 0.0)
    toy.run(0.04)
    assert toy.mode is Mode.FAULT  # it has no backup


@pytest.mark.parametrize(("effort", "damps"), [(17.9, False), (-18.1, True), (0.0, True)])
def test_a_drive_that_may_share_a_wrong_angle_is_damped_at_once(ferris, effort, damps):
    toy = Toy(ferris)

    def spoil(sensors):
        sensors.position[0, 3] = 6.5
        sensors.effort[0] = one(3, effort, 19.0 * bool(effort) * (np.arange(12) == 0))

    toy.spoil = spoil
    toy.run(0.02)
    assert toy.shield.faults[0] == (
        Fault(Code.DRIVE_MISLED, "FR_hip_joint", 6.5) if damps else None
    )
    assert toy.allowed.damp[0] == damps


def test_an_angle_that_is_no_number_misleads_no_drive(ferris):
    toy = Toy(ferris, noise=0.0)
    toy.set("position", 3, np.nan)
    toy.run(0.02)
    assert toy.fault is None


def test_a_frozen_encoder_gets_a_stand_in(ferris):
    toy = Toy(ferris)
    toy.trot()
    toy.run(0.5)
    toy.freeze("position", "velocity", index=5)
    toy.run(0.3)
    watch = toy.shield.sensors
    assert watch.readings.joints_missing[0].tolist() == one(5, True, False).tolist()
    assert (watch.mended[0], watch.blind[0], toy.fault) == (True, False, None)
    assert watch.reading.tolist() == toy.sensors.as_rows().tolist()


def test_a_lying_robot_takes_any_orientation_and_a_standing_one_does_not(ferris):
    for mode in Mode.PASSIVE, Mode.STAND:
        toy = Toy(ferris, mode)
        toy.set("orientation", slice(None), [np.cos(0.3), np.sin(0.3), 0, 0])
        toy.run(0.06)
        assert bool(toy.warning) == (mode is Mode.STAND)


def test_stand_ins_for_all_joints_are_no_evidence_against_a_joint(ferris):
    toy = Toy(with_safety(ferris, ride_through_s=0.5))
    seen = []
    toy.shield._checks.append(
        type("Spy", (), {"review": lambda _, step: seen.append(step) or ()})()
    )
    for toy.ages["joints"] in 0.01, 0.05:
        toy.run(0.02)
        toy.shield.review()
    assert [step.ages.joints[0] for step in seen[-2:]] == [0.01, np.inf]


def test_what_a_stage_has_ridden_through_counts_only_while_the_robot_is_up(ferris):
    for mode, total in (Mode.PASSIVE, 0), (Mode.FAULT, 0), (Mode.WALK, 1):
        toy = Toy(ferris, Mode.PASSIVE if mode is Mode.FAULT else mode)
        toy.shield.modes.mode[:] = mode
        toy.shield.note(BAD), toy.shield.note(OTHER)
        toy.run(0.02)
        assert toy.warning == (f"rode through this: {BAD}" if total else None)
        toy.run(0.5)
        assert (toy.shield.sensors.ride_through.total[0], toy.fault) == (total, None)


def test_a_biped_is_not_crouched_for_a_lost_imu(go2):
    for hoist, responses in (None, {Response.SIT_UNAIDED}), (Hoist(), {Response.CATCH}):
        toy = Toy(replace(go2, hoist=hoist))
        toy.ages["imu"] = 1.0
        toy.run(0.3)
        tripped = {trip.response for trip in toy.shield.sensors.trips if trip.which[0]}
        assert tripped == {Response.DAMP, Response.WARN} | responses


def test_a_process_forgives_the_others_for_a_time_out_after_it_has_stalled_itself():
    watch = StallWatch(Safety(timeout_s=0.125, ride_through_s=0.25))
    assert (watch.wake(10.0), watch.grace_s(10.0)) == (-np.inf, 0.0)
    assert (watch.wake(10.039), watch.grace_s(10.039)) == (pytest.approx(0.039), 0.0)
    watch.wake(10.08)
    assert watch.grace_s(10.08) == 0.25
    watch.wake(10.5)
    assert [watch.grace_s(now) for now in (10.625, 10.626)] == [0.25, 0.0]


@pytest.mark.parametrize(("stall_s", "code"), [(0.39, None), (0.41, Code.TIMED_OUT)])
@pytest.mark.parametrize("kind", [PdStage, BackendStage])
def test_after_a_stall_a_stage_neither_drives_nor_damps_until_it_hears_more(
    go2, kind, stall_s, code
):
    stage = make(kind, go2)
    assert not stage.waits(9.99)
    stage.on_permit(10.0, permit(go2, 10.0))
    assert (stage.permits(10.0), stage.waits(10.0)) == (True, False)
    now = 10.0 + stall_s
    assert (stage.permits(now), stage.waits(now)) == (False, not code)
    assert (stage.fault and stage.fault.code) == code
    stage.on_permit(now, permit(go2, now, Grant.DAMP))
    assert not stage.waits(now)


def test_the_shield_reports_its_own_stall_and_does_not_blame_the_others_for_it(new_rig):  # noqa: F811
    for stall_s, total in (0.125, 0), (0.25, 1):
        rig = new_rig().walking()
        rig.now += stall_s - STEP_S
        rig.policy, rig.answering = False, ()
        assert rig.step(3).code is None
        ride = rig.shield.sensors.ride_through
        assert (ride.total[0], ride.causes[0]) == (
            total,
            Fault(Code.STALLED, value=stall_s) if total else None,
        )
        assert rig.step(4).code


def test_refused_targets_are_not_held_against_a_policy_for_the_shields_own_stall(new_rig):  # noqa: F811
    rig = new_rig().walking()
    rig.now += 0.2
    rig.digest = "policy:0123456789abcdef"
    assert rig.step().code is None


def test_a_backend_that_may_not_drive_keeps_no_command_for_later(go2):
    backend = make(BackendStage, go2)
    backend.on_permit(10.0, permit(go2, 10.0, Grant.DAMP))
    backend.on_state(10.0, 1)
    answer(backend, 10.0, 1)
    assert backend._command is None


def test_the_pd_controller_asks_nothing_of_a_joint_with_a_bad_sample_and_reports_it(go2):
    stage = make(PdStage, go2)
    stage.on_permit(10.0, permit(go2, 10.0))
    stage.on_targets(10.0, go2.stand_pose + 0.5)
    command = stage.command(10.0, go2.stand_pose, one(4, np.nan))
    assert command.torque == pytest.approx(one(4, 0.0, 0.5))
    assert command.position == pytest.approx(go2.stand_pose + one(4, 0.5))
    assert (command.velocity.tolist(), stage.fault) == (ZERO.tolist(), None)
    stage.report(10.0)
    assert stage.command(10.01, go2.stand_pose, ZERO).position is go2.stand_pose
    stage.report(10.1)
    first, second = stage.reports
    assert (first.rode_through.joint, second.rode_through) == ("FR_thigh_joint", None)
    sent = first._replace(rode_through=OTHER)
    assert StageReport.decode(sent.encode()) == sent


def test_the_shield_counts_what_a_later_stage_reports_once(new_rig):  # noqa: F811
    rig = new_rig().walking()
    ride = rig.shield.sensors.ride_through
    old = StageReport("joint_targets", rig.now - 1.0, *rig.permit[:3], rode_through=BAD)
    rig.stage.on_stage_report(rig.now, old)
    assert (rig.step().code, ride.total[0]) == (None, 0)
    rig.reported = {"rode_through": BAD, "foreign_states": True}
    assert (rig.step(2).code, ride.total[0]) == (None, 0)
    rig.reported = {"rode_through": BAD}
    assert (rig.step(3).code, ride.causes[0]) == (None, BAD)


def test_in_a_gap_of_the_states_the_drives_get_the_targets_alone(go2):
    stage = make(PdStage, go2)
    stage.on_permit(10.0, permit(go2, 10.0, gains=GAINS))
    stage.on_targets(10.0, ZERO + 2)
    assert stage.blind_command(10.0) is None  # there has been no state to answer
    stage.command(10.0, go2.stand_pose, ZERO)
    assert stage.blind_command(10.029) is None
    command = stage.blind_command(10.031)
    assert [row[0] for row in (command.torque, command.position, command.velocity)] == [0, 2, 0]
    stage.on_targets(10.04, None)
    assert stage.blind_command(10.04) is None


@pytest.mark.parametrize(
    ("stamp", "torque", "until_s"), [(1, ZERO, 0.375), (1, one(3, 1.0), 0.125), (2, ZERO, 0.125)]
)
def test_a_backend_obeys_commands_without_torque_through_a_gap_of_its_states(
    go2, stamp, torque, until_s
):
    robot = with_safety(go2, timeout_s=0.125, ride_through_s=0.25)
    backend, obeyed_s = make(BackendStage, robot), 0.0
    backend.on_state(10.0, 1)
    for step in range(40):
        now = 10.0 + step * DT
        backend.on_permit(now, permit(robot, now))
        answer(backend, now, stamp if step else 1, torque)
        obeyed_s = step * DT if backend.output(now) else obeyed_s
    assert obeyed_s == until_s
    assert backend.heard_at == 10.0 + (until_s if until_s > 0.125 else 0.0)


def test_in_a_gap_a_backend_obeys_a_request_for_damping_and_times_a_silence_out(go2):
    backend = make(BackendStage, go2)
    backend.on_permit(10.0, permit(go2, 10.0))
    answer(backend, 10.0, 0)
    assert not backend.output(10.0)  # no state has been answered yet
    backend.on_state(10.0, 1)
    answer(backend, 10.0, 1)
    answer(backend, 10.01, 1, None, None)
    assert not backend.output(10.01)
    answer(backend, 10.02, 1)
    for now in 10.04, 10.07, 10.1, 10.119, 10.121:
        backend.on_permit(now, permit(go2, now))
        assert bool(backend.output(now)) == (now < 10.12)


def test_each_robot_of_a_batch_is_stopped_for_its_own_fault():
    for unsteady in False, True:
        ride, everyone = RideThrough(Safety(), 2), np.ones(2, bool)
        bad = [Trip(np.arange(2) == i, Response.DAMP, lambda i: BAD) for i in range(2)]
        trips = ride.update(0.0, 0.4, bad, everyone, ~everyone, everyone & unsteady)
        stops = [trip.which.tolist() for trip in trips if trip.response > Response.SIT]
        assert [each for each in stops if any(each)] == [[True, False], [False, True]]


class Watched:
    """The second of two walking robots that have a backup."""

    def __init__(self, robot):
        self.robot, self.watch, self.now = robot, SensorWatch(robot, 2), 0.0

    def run(self, steps, powered=True, **changes):
        for _ in range(steps):
            self.now += DT
            step = snapshot(self.robot, **changes)
            masks = np.full(2, powered), False
            self.watch.update(self.now, DT, DT, step.sensors, step.ages, step.targets, None, *masks)
            self.watch.review(step)
        return [(response, fault.code) for response, fault in alarms(self.watch.trips)]


def test_what_damps_one_robot_of_a_batch_although_it_has_a_backup(ferris):
    rode = Response.WARN, Code.RODE_THROUGH
    assert Watched(ferris).run(30, joints_age_s=0.101)[0] == (Response.DAMP, Code.SILENT)
    broken = {"orientation": np.zeros(4), "joints_age_s": 0.1}
    assert Watched(ferris).run(30, **broken) == [(Response.CATCH, Code.QUATERNION_LENGTH), rode]
    far = {"position": one(3, 6.5, ferris.stand_pose)}
    assert Watched(ferris).run(1, **far) == [rode, (Response.DAMP, Code.DRIVE_MISLED)]
    assert Watched(ferris).run(1, effort=one(0, 1.0), **far) == [rode]
    frozen = Watched(ferris).run(12, velocity=one(4, 2.0), walking=False, powered=False)
    assert frozen == [(Response.DAMP, Code.ENCODER_FROZEN)]
    watched = Watched(ferris)
    assert (watched.run(1), watched.watch.mended.any()) == ([], False)
    watched.watch.note(1, BAD)
    assert watched.run(1, powered=False) == [(Response.DAMP, BAD.code)]


@pytest.mark.parametrize("among", [True, False])
def test_a_true_tilt_or_speed_damps_within_its_envelope(ferris, among):
    def judge(**changes):
        sensors = snapshot(ferris, **changes).sensors
        return alarms(limit_trips(ferris, sensors, np.array([True, among])))

    assert judge(orientation=[np.cos(0.49), np.sin(0.49), 0, 0], velocity=one(2, -31.1)) == []
    assert (
        judge(orientation=[np.cos(0.51), np.sin(0.51), 0, 0], velocity=one(2, -31.3))
        == [
            (Response.DAMP, Fault(Code.TILT, value=pytest.approx(1.02), limit=1.0)),
            (Response.DAMP, Fault(Code.OVERSPEED, "FL_calf_joint", 31.3, pytest.approx(31.2))),
        ]
        * among
    )
