"""Requests, the motions between modes, the hand-over and the latch."""

import numpy as np
import pytest

from ferris_bridge.core.control.controllers import Controller
from ferris_bridge.core.control.downstream import Downstream
from ferris_bridge.core.control.handshake import StageReport
from ferris_bridge.core.control.modes import REQUESTS, Mode, ModeMachine, Phase, may_exit
from ferris_bridge.core.control.shield import Shield
from ferris_bridge.core.faults import Code, Fault
from ferris_bridge.core.robot import Gains
from ferris_bridge.core.shield.trips import Alarm, InputAges, Response
from ferris_bridge.core.signals import Sensors
from ferris_bridge.importers import open_policy
from support.snapshots import with_safety
from support.tiny_policies import at_rest
from support.toy_robot import Toy, shield_of


def said(text):
    return Fault(Code.REPORTED, detail=text)


def test_nothing_is_permitted_before_the_first_reading(ferris):
    shield = shield_of(ferris)
    assert shield.stand() == shield.walk() == "no joint_states yet"
    toy = Toy(ferris, Mode.PASSIVE)
    toy.ages["imu"] = np.inf
    toy.run(0.1)
    assert toy.allowed.damp[0]
    assert (toy.shield.stand(), toy.fault) == ("no imu/data yet", None)


def test_a_whole_outing_has_no_jump_in_targets_or_gains(ferris):
    toy = Toy(ferris, Mode.PASSIVE)
    toy.position += [0.3, 0.0, 0.1] * 4
    toy.policy = lambda now: ferris.stand_pose + 0.3
    assert toy.shield.walk() == "the mode is passive; call stand first"
    assert toy.shield.sit() is toy.shield.stand() is toy.shield.walk() is None
    up = toy.run(3.5)
    assert toy.mode == Mode.WALK
    assert up[0, 0] == pytest.approx(ferris.rest_pose + [0.3, 0.0, 0.1] * 4, abs=0.01)
    assert up[-1] == pytest.approx(
        np.array([ferris.stand_pose + 0.3, ferris.walk_gains.kp, ferris.walk_gains.kd])
    )
    toy.shield.sit()
    down = toy.run(3.0)
    assert (toy.mode, toy.fault, toy.allowed.damp[0]) == (Mode.PASSIVE, None, True)
    powered = np.concatenate([up, down[down[:, 1, 0] > 0]])
    assert (np.abs(np.diff(powered, axis=0)).max((0, 2)) < [0.04, 5.0, 0.2]).all()
    assert toy.position[0] == pytest.approx(ferris.rest_pose, abs=0.01)


@pytest.mark.parametrize("after_s", [0.0, 0.2, 1.0, 3.0])
def test_it_can_change_its_mind_at_any_point(ferris, after_s):
    toy = Toy(ferris, Mode.PASSIVE)
    for request, pose in (("stand", None), ("sit", ferris.rest_pose), ("stand", ferris.stand_pose)):
        assert getattr(toy.shield, request)() is None
        toy.run(after_s if pose is None else 2.6)
        assert pose is None or toy.position[0] == pytest.approx(pose, abs=0.01)
    toy.shield.sit()
    toy.run(0.5)
    toy.shield.stand()
    assert np.abs(np.diff(toy.run(2.2)[:, 0], axis=0)).max() < 0.02
    assert toy.position[0] == pytest.approx(ferris.stand_pose, abs=0.01)


@pytest.mark.parametrize(("jump", "granted"), [(0.79, True), (0.81, False), (1e300, False)])
def test_a_hand_over_that_would_jump_is_refused(ferris, jump, granted):
    toy = Toy(ferris, Mode.STAND)
    toy.policy = lambda now: ferris.stand_pose + jump * (np.arange(12) == 4)
    toy.run(0.04)
    refusal = toy.shield.walk()
    toy.run(0.1)
    assert (toy.mode, toy.fault) == (Mode.WALK if granted else Mode.STAND, None)
    assert granted or "would jump: FR_thigh_joint" in refusal


def test_a_hand_over_asked_for_early_is_judged_once_the_robot_stands(ferris):
    toy = Toy(ferris, Mode.PASSIVE)
    toy.policy = lambda now: np.roll(ferris.stand_pose, 1)
    toy.run(0.04)
    assert toy.shield.stand() is toy.shield.walk() is None
    targets = toy.run(4.5)[:, 0]
    assert toy.mode == Mode.FAULT
    assert "would jump" in toy.fault
    assert np.abs(targets[:, 0]).max() < 0.01


def test_no_hand_over_to_a_policy_that_is_silent(ferris):
    toy = Toy(ferris, Mode.STAND)
    toy.ages["policy"] = 1.0
    toy.run(0.1)
    assert (toy.shield.walk(), toy.fault) == ("no finite targets are coming from the policy", None)


@pytest.mark.parametrize("mode", [Mode.PASSIVE, Mode.STAND, Mode.WALK, Mode.SIT])
def test_an_emergency_stop_damps_in_any_mode_and_latches_the_first_reason(ferris, mode):
    toy = Toy(ferris, mode)
    toy.shield.estop(fault=said("first"))
    toy.shield.estop(fault=said("second"))
    _, kp, kd = toy.run(0.02)[0]
    assert toy.allowed.damp[0]
    assert not kp.any()
    assert kd == pytest.approx(ferris.damping)
    for request in (toy.shield.stand, toy.shield.walk, toy.shield.sit):
        assert request() == "fault: first; call reset first"
    assert toy.shield.reset() is None
    toy.run(0.1)
    assert (toy.mode, toy.fault, toy.allowed.damp[0]) == (Mode.PASSIVE, None, True)


def test_a_stop_that_is_still_held_cannot_be_reset(ferris):
    toy = Toy(ferris, Mode.PASSIVE)
    toy.shield.report([Alarm(Response.WARN, said("minor")), Alarm(Response.ESTOP, said("held"))])
    toy.run(0.02)
    assert (toy.mode, toy.shield.reset(), toy.warning) == (Mode.FAULT, "held", "held")
    toy.shield.report([])
    assert toy.shield.reset() is toy.warning is None


@pytest.mark.parametrize(
    ("response", "aided"), [(Response.SIT, True), (Response.SIT_UNAIDED, False)]
)
def test_a_sound_policy_halts_before_the_robot_sits_and_a_bad_one_does_not(ferris, response, aided):
    toy = Toy(ferris)
    toy.shield.trip(Alarm(response, said("why")))
    toy.policy = lambda now: ferris.stand_pose + 0.2
    crouch = 0.6 * ferris.stand_pose + 0.4 * ferris.rest_pose
    targets = toy.run(0.1)[-1, 0]
    assert targets == pytest.approx(ferris.stand_pose + 0.2 if aided else crouch, abs=0.03)
    assert toy.mode == Mode.SIT
    assert toy.shield.reset() == "still sitting down after a fault: why"
    toy.run(2.7)
    assert toy.mode == Mode.FAULT


def test_slowing_outlasts_its_cause_and_is_no_fault(ferris):
    toy = Toy(ferris)
    toy.shield.report([Alarm(Response.SLOW, said("warm"))])
    toy.run(0.1)
    assert toy.warning == "slowed: warm"
    toy.shield.report([])
    toy.run(1.9)
    assert toy.shield.speed_scale[0] == 0.5
    toy.run(0.2)
    assert (toy.shield.speed_scale[0], toy.mode, toy.fault) == (1.0, Mode.WALK, None)


def test_a_shield_is_for_one_robot_unless_told_and_never_projects_beyond_its_own_period(ferris):
    slow = Controller("default", ferris, ferris.walk_gains, period_s=0.04)
    contracts = {"default": open_policy(None, ferris).contract}
    shields = (
        Shield(ferris, [slow]),
        Shield.with_policies(ferris, contracts),
        Shield.with_gains(ferris, ferris.walk_gains),
    )
    assert [len(shield.faults) for shield in shields] == [1, 1, 1]
    assert shields[0].projection.stride == pytest.approx(shields[2].projection.stride)
    assert shields[0].alarm() == Alarm(Response.DAMP, Fault(Code.NEVER_HEARD, topic="joint_states"))


def test_one_robots_fault_leaves_the_rest_of_a_batch_alone(ferris):
    shield = shield_of(with_safety(ferris, ride_through_s=0), 3)
    pose = np.tile(ferris.stand_pose, (3, 1))
    shield.modes.assume_standing()
    sensors = Sensors(pose.copy(), 0 * pose, 0 * pose, np.eye(4)[[0, 0, 0]], *np.zeros((2, 3, 3)))
    sensors.position[1, 2] = np.nan
    allowed = shield.step(0.0, sensors, pose, InputAges(*np.zeros((3, 3))))
    assert allowed.damp.tolist() == [False, True, False]
    assert shield.faults == [None, Fault(Code.JOINT_NOT_FINITE, "FL_calf_joint"), None]


def test_the_robot_does_not_rise_until_each_later_stage_answers(ferris):
    toy, stages = Toy(ferris, Mode.PASSIVE), Downstream(ferris, session=1)
    toy.run(0.1)

    def refusal(now, *answering):
        for source in answering:
            stages.on_report(now, StageReport(source, now, 1, now, 0))
        toy.shield.report(stages.alarms(now, powered=False, grace_s=0.0))
        return toy.shield.stand()

    assert refusal(0.0).startswith("pd_controller does not hear joint_targets")
    assert refusal(0.0, "joint_targets", "something else").startswith("the backend does not hear")
    assert refusal(2.0, "joint_commands").startswith("pd_controller does not hear")
    assert refusal(2.0, "joint_targets") is None


def moved(rows, column, first=0):
    """For how long the targets (0) or kp (1) of a joint keep changing, from the step `first`."""
    changing = np.flatnonzero(np.abs(np.diff(rows[first:, column, 2])) > 1e-9)
    return 0.02 * (changing[-1] - changing[0] + 1)


@pytest.mark.parametrize(("distance", "tuck_s"), [(0.1, 0.4), (-1.0, 1.0)])
def test_the_legs_tuck_at_one_radian_a_second_and_in_no_less_than_the_gains_need(
    ferris, distance, tuck_s
):
    toy = Toy(ferris, Mode.PASSIVE, noise=0.0)
    toy.position[0, 1] += distance
    toy.shield.stand()
    rows = toy.run(3.2)
    share = np.clip(np.arange(len(rows)) * 0.02 / tuck_s, 0, 1)
    assert rows[:, 1, 2] == pytest.approx(
        50 * (10 * share**3 - 15 * share**4 + 6 * share**5), abs=0.06
    )
    assert moved(rows, 0) == pytest.approx(2.0, abs=0.03)
    assert np.argmax(rows[:, 0, 2] > ferris.rest_pose[2] + 1e-9) * 0.02 == pytest.approx(
        tuck_s + 0.03, abs=0.011
    )


def phases(toy, seconds):
    """Each phase, and when it began."""
    seen = {}
    for step in range(round(seconds / 0.02)):
        toy.run(0.02)
        seen.setdefault(Phase(toy.shield.modes.phase[0]).name, step * 0.02)
    return pytest.approx(seen, abs=0.061)


@pytest.mark.parametrize(
    ("mode", "before", "request_", "expected"),
    [
        (Mode.PASSIVE, None, "stand", {"TUCK": 0, "RISE": 0.4, "HOLD": 2.4}),
        (Mode.STAND, None, "walk", {"POLICY": 0}),
        (Mode.STAND, None, "sit", {"LOWER": 0, "DAMP": 1.5}),
        (Mode.WALK, None, "stand", {"HALT": 0, "RETURN": 0.7, "HOLD": 1.1}),
        (Mode.WALK, None, "walk", {"POLICY": 0}),
        (Mode.WALK, None, "sit", {"HALT": 0, "RETURN": 0.7, "LOWER": 1.1, "DAMP": 2.6}),
        (Mode.PASSIVE, ("stand", 0.0), "sit", {"DAMP": 0}),
        (Mode.PASSIVE, ("stand", 0.2), "sit", {"TUCK": 0, "DAMP": 0.2}),
        (Mode.PASSIVE, ("stand", 1.0), "sit", {"LOWER": 0, "DAMP": 1.5}),
        (Mode.PASSIVE, ("stand", 1.0), "stand", {"RISE": 0, "HOLD": 1.4}),
        (Mode.STAND, ("sit", 0.5), "stand", {"RISE": 0, "HOLD": 2.0}),
        (Mode.STAND, ("sit", 0.5), "sit", {"LOWER": 0, "DAMP": 1.0}),
    ],
)
def test_each_request_leads_through_its_phases(ferris, mode, before, request_, expected):
    toy = Toy(ferris, mode)
    if before:
        getattr(toy.shield, before[0])()
        toy.run(before[1])
    assert getattr(toy.shield, request_)() is None
    assert expected == phases(toy, 2.8)
    assert toy.mode.label == request_.replace("sit", "passive")


@pytest.mark.parametrize("request_", ["sit", "stand", "estop"])
def test_a_later_request_calls_off_a_hand_over_that_was_waiting(ferris, request_):
    toy = Toy(ferris, Mode.STAND)
    toy.shield.walk()
    getattr(toy.shield, request_)()
    toy.shield.reset()
    toy.shield.modes.assume_standing()
    toy.run(0.04)
    assert toy.mode == Mode.STAND


def test_walk_asked_of_a_walking_robot_does_not_outlast_the_walk(ferris):
    toy = Toy(ferris)
    toy.shield.walk()
    toy.shield.modes.assume_standing()
    toy.run(0.04)
    assert toy.mode == Mode.STAND


def test_the_policy_is_blended_in_and_a_halt_does_not_cut_that_short(ferris):
    toy = Toy(ferris, Mode.STAND)
    toy.policy = lambda now: ferris.stand_pose + 0.2
    toy.shield.walk()
    first = toy.run(0.2)
    toy.shield.stand()
    rows = np.concatenate([first, toy.run(0.4)])
    assert rows[[0, 10, 20, -1], 1, 0] == pytest.approx([50, 38.5, 27, 27])
    assert rows[[0, 10, 20, -1], 0, 0] == pytest.approx([0, 0.1, 0.2, 0.2])


def test_robots_of_one_batch_are_led_each_by_itself(ferris):
    machine, pose = ModeMachine(ferris, ferris.walk_gains, 2), np.tile(ferris.stand_pose, (2, 1))
    assert machine.mode.tolist() == [Mode.PASSIVE] * 2
    assert machine.setpoint[0].tolist() == [[0] * 12, [0] * 12, ferris.damping.tolist()]
    machine.assume_standing()

    def kp(now, *modes):
        machine.mode[: len(modes)] = modes
        machine.update(now, pose, pose + now / 100)
        return machine.setpoint[:, 1, 0].tolist()

    assert kp(0.0) == kp(1.0, Mode.WALK) == [50, 50]
    assert kp(2.0) == kp(2.0, Mode.WALK, Mode.WALK) == [27, 50]
    assert kp(2.2) == pytest.approx([27, 38.5])
    assert kp(3.0) == kp(4.0) == [27, 27]
    assert machine.setpoint[:, 0] == pytest.approx(pose + 0.04)
    machine.set_policy_gains(Gains(np.full(12, 40.0), np.ones(12)))
    assert kp(5.0) == kp(6.0, Mode.STAND) == kp(7.0) == [40, 40]
    assert kp(7.2) == pytest.approx([45, 40])
    machine.damp(np.array([False, True]), Mode.FAULT)
    assert machine.setpoint[:, 1, 0].tolist() == pytest.approx([45, 0])


@pytest.mark.parametrize("error_s", [0.0, 0.2])
def test_a_replay_can_shift_the_time_within_a_phase(ferris, error_s):
    machine, pose = ModeMachine(ferris, ferris.walk_gains, 1), ferris.stand_pose[None]
    machine.assume_standing()
    machine.mode[:] = Mode.SIT
    machine.update(10.0, pose, pose)
    machine.timing_error_s[:] = error_s
    machine.update(10.75 - error_s, pose, pose)
    assert machine.setpoint[0, 0] == pytest.approx((ferris.stand_pose + ferris.rest_pose) / 2)
    machine.update(11.5 - error_s, pose, pose)
    assert machine.is_damped()[0]


def test_a_node_may_exit_once_the_robot_is_down_or_two_seconds_after_it_should_be(ferris):
    assert [may_exit(ferris, "sit", since_s) for since_s in (4.59, 4.61)] == [False, True]
    assert may_exit(ferris, "passive", 0.0)


def test_the_reasons_against_walking_and_adapting(ferris):
    toy = Toy(ferris, Mode.STAND)
    shield = toy.shield
    for response, refusal, veto in [
        (Response.WARN, None, None),
        (Response.SLOW, None, said("why")),
        (Response.SIT, "why", said("why")),
    ]:
        shield.report([Alarm(response, said("why"))])
        assert (shield.stand(), shield.walk(), shield.veto()) == (refusal, refusal, veto)
        assert shield.walk_blocker() == (refusal and said("why"))
    shield.report([Alarm(Response.DAMP, said("why"))])
    shield.estop()
    assert (shield.veto(), shield.reset(), shield.reset()) == (Fault(Code.ESTOP), None, None)
    shield.estop(fault=said("again"))
    assert toy.fault == "again"


def test_a_stall_counts_as_two_steps_and_the_first_targets_start_from_where_the_legs_are(ferris):
    toy = Toy(ferris, Mode.PASSIVE, noise=0.0)
    toy.position[:] = ferris.stand_pose
    toy.shield.stand()
    assert toy.run(0.02)[0, 0] == pytest.approx(ferris.stand_pose)
    toy.set("effort", 0, 12.0)
    toy.now += 5.0
    toy.run(0.02)
    for _ in range(2):
        toy.shield.review()
    assert toy.shield.heat.level[0, 0] == pytest.approx(0.04 / 30)


def test_only_a_robot_that_the_policy_has_crouches(ferris):
    machine, pose = ModeMachine(ferris, ferris.walk_gains, 3), np.tile(ferris.stand_pose, (3, 1))
    machine.assume_standing()
    machine.mode[1:] = Mode.WALK
    machine.update(0.0, pose, pose)
    machine.take_from_policy(1.0, np.array([True, True, False]))
    assert machine.phase.tolist() == [Phase.HOLD, Phase.CROUCH, Phase.POLICY]
    machine.mode[1] = Mode.SIT
    machine.update(1.03, pose, pose)
    assert machine.setpoint[1, 0] == pytest.approx(0.8 * pose[1] + 0.2 * ferris.rest_pose)
    machine.update(1.04, pose, pose)
    machine.update(1.061, pose, pose)
    assert machine.phase[1] == Phase.LOWER
    assert machine.setpoint[1, 0] == pytest.approx(0.6 * pose[1] + 0.4 * ferris.rest_pose)


class Batch:
    """Three standing robots, whose readings a test may change."""

    def __init__(self, robot, **options):
        self.shield, self.now = shield_of(robot, 3, **options), 0.0
        self.sensors, self.targets = at_rest(robot, 3), np.tile(robot.stand_pose, (3, 1))
        self.shield.modes.assume_standing()
        self.run(1)

    def run(self, steps):
        for _ in range(steps):
            self.now += 0.02
            self.shield.step(self.now, self.sensors, self.targets, InputAges(*np.zeros((3, 3))))
        return [self.shield.mode(index).label for index in range(3)]


def test_requests_and_alarms_reach_only_their_own_robot(ferris):
    batch = Batch(ferris)
    shield = batch.shield
    assert shield.speed_scale.tolist() == [1, 1, 1]
    shield.report([Alarm(Response.WARN, said("minor"))], 0)
    shield.report([Alarm(Response.DAMP, said("grave"))], 1)
    assert (shield.walk(0), shield.walk(1)) == (None, "grave")
    assert batch.run(1) == ["walk", "fault", "stand"]
    shield.modes.damp(np.array([False, False, True]), Mode.PASSIVE)
    shield.trip(Alarm(Response.SIT, said("later")), 0)
    shield.trip(Alarm(Response.SIT, said("later")), 1)
    assert (shield.mode(0), shield.mode(1)) == (Mode.SIT, Mode.FAULT)
    assert batch.run(140) == ["fault", "fault", "passive"]


def test_a_slow_check_trips_one_robot_of_a_batch_and_one_that_sits_can_still_be_damped(ferris):
    batch = Batch(with_safety(ferris, ride_through_s=0))
    batch.shield.sit(1)
    batch.sensors.velocity[1, 0] = 2.0  # while its angle stays
    assert batch.run(8) == ["stand", "fault", "stand"]
    assert batch.shield.faults[1].code is Code.ENCODER_FROZEN


def test_a_trip_calls_off_a_hand_over_that_was_waiting(ferris):
    batch = Batch(ferris)
    assert batch.shield.walk(0) is batch.shield.walk(1) is None
    batch.shield.trip(Alarm(Response.SIT, said("hot")), 0)
    assert batch.run(1) == ["sit", "walk", "stand"]


def test_a_robot_that_is_put_on_its_feet_anew_is_blended_in_anew(ferris):
    toy = Toy(ferris)
    toy.shield.modes.assume_standing()
    toy.shield.walk()
    assert toy.run(0.02)[0, 1, 0] == 50


def test_the_blend_is_not_skipped_when_no_step_came_between_two_walks(ferris):
    toy = Toy(ferris, Mode.WALK)
    toy.run(1.0)
    modes = toy.shield.modes
    modes.assume_standing()
    modes.mode[:] = Mode.WALK
    modes.update(toy.now, toy.position, ferris.stand_pose[None] + 0.3)
    assert modes.setpoint[0, 0] == pytest.approx(ferris.stand_pose)


@pytest.mark.parametrize("mode", [Mode.STAND, Mode.WALK])
def test_walk_leads_where_the_table_of_requests_says(ferris, mode):
    toy = Toy(ferris, mode)
    assert toy.shield.walk() is None
    toy.run(0.04)
    assert toy.mode == REQUESTS["walk"][mode]


def test_sit_is_granted_to_a_robot_that_is_down_or_on_its_way_whatever_else_is_wrong(ferris):
    assert shield_of(ferris).sit() is None
    toy = Toy(ferris, Mode.STAND)
    toy.shield.trip(Alarm(Response.SIT, said("hot")))
    assert (toy.mode, toy.shield.sit()) == (Mode.SIT, None)


def test_a_hand_over_is_made_once(ferris):
    batch = Batch(ferris)
    batch.shield.walk(0)
    batch.run(1)
    batch.shield.modes.assume_standing()
    assert batch.run(1) == ["stand"] * 3


@pytest.mark.parametrize(("period_s", "stride"), [(0.01, 0.72), (0.04, 1.44)])
def test_targets_move_by_the_shorter_of_the_policys_period_and_the_shields(
    ferris, period_s, stride
):
    shield = shield_of(ferris, period_s=period_s)
    assert shield.projection.stride[0] == pytest.approx(stride)
    assert shield.alarm() == Alarm(Response.DAMP, Fault(Code.NEVER_HEARD, topic="joint_states"))
