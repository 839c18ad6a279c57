"""When a robot may get up, when it has, and when it is given up."""

import numpy as np
import pytest

from ferris_bridge.core.control.controllers import Controller, with_envelope
from ferris_bridge.core.control.gain_limits import GainLimits
from ferris_bridge.core.control.modes import Mode, Phase
from ferris_bridge.core.control.recovery import Recovery
from ferris_bridge.core.control.switching import Switcher
from ferris_bridge.core.faults import Code, Fault
from ferris_bridge.core.robot import Gains
from ferris_bridge.core.shield.checks.following import FollowingCheck
from ferris_bridge.core.shield.trips import Alarm, InputAges, Response
from support.snapshots import DT, Feed, one, with_safety
from support.tiny_policies import at_rest
from support.toy_robot import Toy, shield_of

GAINS = Gains(np.full(12, 20.0), np.full(12, 1.5))


def rolled(angle):
    return [np.cos(angle / 2), np.sin(angle / 2), 0, 0]


class Faller(Toy):
    """It also stands in for the policy's node, unless that is `silent`."""

    switcher, silent = None, False

    def __init__(self, robot, mode=Mode.WALK, **safety):
        robot = with_safety(robot, **safety)
        getting_up = Controller("get_up", with_envelope(robot, "get_up"), GAINS, 0.02)
        super().__init__(robot, mode, others=[getting_up])
        self.switcher = Switcher(self.shield)

    def run(self, seconds):
        rows = []
        for _ in range(round(seconds / 0.02)):
            if self.switcher and not self.silent:
                self.switcher.on_targets(self.now, self.switcher.wanted()[0])
            rows.append(super().run(0.02)[0])
        return np.array(rows)

    def roll(self, angle, seconds=0.04):
        def spoil(sensors):
            sensors.orientation[0] += np.subtract(rolled(angle), [1, 0, 0, 0])
            sensors.acceleration[0] += 9.81 * np.array([0, np.sin(angle), np.cos(angle) - 1])

        self.spoil = spoil
        self.run(seconds)
        return self

    @property
    def code(self):
        return self.shield.faults[0] and self.shield.faults[0].code


def test_after_a_fall_it_gets_up_on_request_hands_back_and_walks_on(ferris):
    toy = Faller(ferris).roll(3.0)
    shield, toy.position[:] = toy.shield, ferris.rest_pose
    assert (toy.mode, toy.code, shield.in_charge()) == (Mode.FAULT, Code.TILT, "damping")
    assert shield.get_up() is shield.get_up() is shield.stand() is None
    assert (toy.mode, toy.fault) == (Mode.GET_UP, None)
    rows = toy.run(1.0)
    assert rows[0, 0] == pytest.approx(ferris.rest_pose, abs=0.01)
    assert rows[[0, 5, 10], 1, 0] == pytest.approx([0, 10, 20])
    assert (toy.mode, shield.in_charge(), shield.alarm()) == (Mode.GET_UP, "get_up", None)
    assert toy.roll(0.0, 0.48).mode == Mode.GET_UP
    assert (toy.roll(0.0, 0.04).mode, shield.in_charge()) == (Mode.STAND, "stand")
    assert toy.run(0.6)[-1, 1] == pytest.approx(ferris.stand_gains.kp, rel=0.01)
    assert shield.walk() is None
    assert toy.run(0.7)[-1, 1].tolist() == ferris.walk_gains.kp.tolist()


def test_walk_may_be_asked_for_meanwhile_but_never_goes_to_the_get_up_policy(ferris):
    for silent, mode in (False, Mode.WALK), (True, Mode.SIT):
        toy = Faller(ferris).roll(3.0)
        assert toy.shield.get_up() is toy.shield.walk() is None
        toy.run(0.1)
        toy.silent = silent
        assert toy.roll(0.0, 1.2).mode == mode
        assert toy.code is (Code.NO_TARGETS if silent else None)


@pytest.mark.parametrize("mode", [Mode.STAND, Mode.WALK, Mode.SIT])
def test_a_robot_on_its_feet_does_not(ferris, mode):
    reason = f"the mode is {mode.label}; it gets up from passive or after a fall"
    assert Faller(ferris, mode).shield.get_up() == reason


def test_it_needs_the_policy_its_targets_and_gains_that_the_drives_bear(ferris):
    assert Toy(ferris, Mode.PASSIVE).shield.get_up().startswith("no policy is named get_up")
    toy = Faller(ferris, Mode.PASSIVE)
    toy.shield.gain_limits = GainLimits(kd=[1.2] * 12)
    assert "its drive ends at 1.2" in toy.shield.get_up()
    toy.shield.gain_limits, toy.ages["policy"] = GainLimits(), 1.0
    toy.run(0.02)
    assert (toy.shield.get_up(), toy.mode) == (str(Fault(Code.NO_TARGETS)), Mode.PASSIVE)


@pytest.mark.parametrize("first", [True, False])
def test_it_clears_a_fall_and_never_a_stop(ferris, first):
    toy = Faller(ferris)
    if not first:
        toy.roll(3.0)
    toy.shield.estop()
    assert toy.roll(3.0).shield.get_up().endswith("call reset first")
    assert toy.shield.reset() is toy.shield.get_up() is None


@pytest.mark.parametrize(
    ("code", "response", "allowed"),
    [
        (Code.OVERSPEED, Response.DAMP, True),
        (Code.OVERSPEED, Response.ESTOP, False),
        (Code.JOINT_STUCK, Response.DAMP, False),
    ],
)
def test_only_what_a_fall_brings_about_counts_as_one(ferris, code, response, allowed):
    toy = Faller(ferris)
    toy.shield.trip(Alarm(response, Fault(code, extra=(0.0,))))
    assert (toy.shield.get_up() is None) == allowed


@pytest.mark.parametrize(("response", "allowed"), [(Response.SLOW, True), (Response.SIT, False)])
def test_what_would_sit_it_down_forbids_it(ferris, response, allowed):
    toy = Faller(ferris).roll(3.0)
    toy.shield.report([Alarm(response, Fault(Code.REPORTED, detail="hot"))])
    assert toy.shield.get_up() == (None if allowed else "hot")


def test_tilt_is_excused_for_getting_up_alone(ferris):
    toy = Faller(ferris, Mode.PASSIVE).roll(3.0)
    assert toy.shield.stand().startswith("tilted")
    assert toy.shield.get_up() is None
    toy.run(0.2)
    toy.set("velocity", 0, 100.0)
    toy.run(0.34)
    assert toy.code is Code.OVERSPEED


@pytest.mark.parametrize(
    ("angle", "words"),
    [(2.05, "still tilted by 2.0"), (0.0, "a joint is 1.1")],
)
def test_it_is_given_up_with_the_reason_and_may_be_tried_again(ferris, angle, words):
    toy = Faller(ferris, Mode.PASSIVE, get_up_s=2.0).roll(angle)
    toy.policy = lambda now: ferris.rest_pose
    for _ in range(2):
        assert toy.shield.get_up() is None
        toy.run(1.96)
        assert toy.mode == Mode.GET_UP
        toy.run(0.08)
        assert toy.fault.startswith(f"could not get up within 2 s: {words}")
        assert toy.allowed.damp[0]


def test_without_its_targets_the_robot_stays_damped(ferris):
    toy = Faller(ferris).roll(3.0)
    toy.silent = True
    toy.shield.get_up()
    assert not toy.run(0.18)[:, 1].any()
    assert toy.mode == Mode.GET_UP
    assert not toy.run(0.04)[:, 1].any()
    assert toy.code is Code.NO_TARGETS


@pytest.mark.parametrize("lost", [True, False])
def test_sitting_from_there_tucks_the_legs_and_does_not_stand_up(ferris, lost):
    toy = Faller(ferris, Mode.PASSIVE)
    toy.shield.get_up()
    toy.run(0.1)
    if lost:
        toy.ages["policy"] = 1.0
    else:
        toy.shield.sit()
    toy.run(0.02)
    assert (toy.shield.modes.phase[0], toy.shield.in_charge()) == (Phase.TUCK, "sit")


def test_where_the_robot_file_says_so_it_gets_up_by_itself_once_and_when_it_lies_still(ferris):
    toy = Faller(ferris, auto_get_up=True, get_up_s=1.0).roll(3.0)
    assert toy.roll(3.0, 0.92).mode == Mode.FAULT
    assert toy.roll(3.0, 0.08).mode == Mode.GET_UP
    assert toy.roll(0.0, 0.7).mode == Mode.STAND
    assert toy.roll(3.0, 2.0).code is Code.TILT


@pytest.mark.parametrize("case", ["not set", "standing", "stop", "no fall", "refused", "reset"])
def test_otherwise_it_waits_for_the_operator(ferris, case):
    mode = Mode.STAND if case == "standing" else Mode.WALK
    toy = Faller(ferris, mode, auto_get_up=case != "not set")
    if case == "no fall":
        toy.shield.trip(Alarm(Response.DAMP, Fault(Code.OVERSPEED)))
    toy.roll(3.0)
    if case == "stop":
        toy.shield.estop()
    elif case == "reset":
        toy.shield.reset()
    toy.ages["policy"] = float(case == "refused")
    toy.run(1.1)
    toy.ages["policy"] = 0.0
    assert not toy.run(1.2)[:, 1].any()


@pytest.mark.parametrize(("speed", "steps"), [(0.299, 64), (-0.3, None)])
def test_lying_still_is_a_second_without_turning(ferris, speed, steps):
    recovery = Recovery(with_safety(ferris, auto_get_up=True), 1)
    recovery.on_request(0, "walk")
    recovery.on_fault(0, Fault(Code.COLLAPSED), Response.DAMP)
    recovery.on_fault(0, Fault(Code.OVERSPEED), Response.DAMP)
    sensors = at_rest(ferris, angular_velocity=[0, speed, 0])
    assert next((n for n in range(1, 99) if recovery.due(DT, sensors)[0]), None) == steps


@pytest.mark.parametrize(
    ("tilt", "fold", "hip", "up"),
    [(0.29, 0.59, 0.89, True), (0.31, 0, 0, False), (0, 0.61, 0, False), (0, 0, -0.91, False)],
)
def test_it_is_up_after_half_a_second_upright_and_near_the_standing_pose(
    ferris, tilt, fold, hip, up
):
    recovery, yes = Recovery(with_safety(ferris, get_up_s=0.25), 1), np.ones(1, bool)
    position = ferris.stand_pose + fold * (ferris.rest_pose - ferris.stand_pose) + one(0, hip)
    sensors = at_rest(ferris, orientation=rolled(tilt), position=position)
    reviews = [recovery.review(DT, sensors, yes, yes) for _ in range(32)]
    assert [stands[0] for stands, _ in reviews[-2:]] == [False, up]
    late = [any(trip.which[0] for trip in trips) for _, trips in reviews]
    assert late == [False] * 16 + [not up] * 16


@pytest.mark.parametrize(("share", "steps"), [(0.9, 14), (np.inf, 89)])
def test_a_lying_robot_may_rest_on_a_hard_stop_for_longer(ferris, share, steps):
    feed, position = Feed(FollowingCheck, ferris), ferris.stand_pose + one(0, 0.9)
    assert feed.run(99, position=position, targets=position, collapse_share=share) == steps
    assert (feed.fault.code, feed.fault.limit) == (Code.HARD_STOP, 0.2 if share < 1 else 1.0)


@pytest.mark.parametrize(
    ("share", "angle", "stuck"), [(np.inf, -0.851, False), (np.inf, 0.849, True), (0.9, 0.86, True)]
)
def test_near_that_stop_it_is_not_stuck(ferris, share, angle, stuck):
    feed, position = Feed(FollowingCheck, ferris), ferris.stand_pose + one(0, angle)

    def swing(now):
        return position + one(0, 0.4 * np.sin(12 * now))

    assert bool(feed.run(99, position=position, targets=swing, collapse_share=share)) == stuck


def test_stand_takes_back_a_walk_that_was_asked_for_meanwhile(ferris):
    toy = Faller(ferris).roll(3.0)
    assert toy.shield.get_up() is toy.shield.walk() is toy.shield.stand() is None
    assert toy.roll(0.0, 1.5).mode == Mode.STAND


def test_asking_again_does_not_put_off_giving_up(ferris):
    toy = Faller(ferris, Mode.PASSIVE, get_up_s=1.0).roll(2.0)
    for _ in range(2):
        assert toy.shield.get_up() is None
        toy.run(0.6)
    assert toy.code is Code.STILL_TILTED


@pytest.mark.parametrize(("trying", "started"), [(True, False), (False, True)])
def test_only_the_get_up_policy_makes_a_robot_stand_and_giving_up_damps(ferris, trying, started):
    recovery, masks = Recovery(ferris, 1), (np.array([trying]), np.array([started]))
    stands, trips = recovery.review(1.0, at_rest(ferris), *masks)
    assert (stands[0], [trip.response for trip in trips]) == (False, [Response.DAMP] * 3)


def test_each_fall_has_its_own_second_of_lying_still(ferris):
    recovery, due = Recovery(with_safety(ferris, auto_get_up=True), 1), []
    for _ in range(2):
        recovery.on_request(0, "walk")
        recovery.on_fault(0, Fault(Code.TILT), Response.DAMP)
        due += [recovery.due(0.6, at_rest(ferris))[0] for _ in range(2)]
    assert due == [False, True, False, True]


def test_one_robot_of_a_batch_gets_up_and_its_envelope_is_its_own(ferris):
    getting_up = Controller("get_up", with_envelope(ferris, "get_up"), GAINS, 0.02)
    shield = shield_of(ferris, 3, others=[getting_up])
    sensors, ages = at_rest(ferris, 3), InputAges(*np.zeros((3, 3)))
    shield.step(0.0, sensors, sensors.position, ages)
    shield.change_policy(0.0, 1, np.array([True, True, False]))
    assert shield.get_up(0) is shield.stand(2) is None
    sensors.orientation[:] = rolled(2.0)
    sensors.acceleration[:] = 0, 9.81 * np.sin(2.0), 9.81 * np.cos(2.0)
    allowed = shield.step(0.02, sensors, sensors.position, ages)
    assert allowed.damp.tolist() == [False, True, True]
    assert [fault and fault.code for fault in shield.faults] == [None, None, Code.TILT]


def test_a_robot_that_is_not_trying_to_get_up_is_never_given_up(ferris):
    nobody = np.zeros(1, bool)
    _, trips = Recovery(ferris, 1).review(10.0, at_rest(ferris), nobody, nobody)
    assert not any(trip.which[0] for trip in trips)
