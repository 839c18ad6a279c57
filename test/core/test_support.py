"""What the shield makes of the load on the feet: hanging, being held, a planted leg."""

from dataclasses import replace

import numpy as np
import pytest
from test_getting_up import Faller

from ferris_bridge.core.control.controllers import Controller
from ferris_bridge.core.control.modes import Mode
from ferris_bridge.core.faults import Code, Fault
from ferris_bridge.core.robot import Hoist
from ferris_bridge.core.shield.checks.following import FollowingCheck
from ferris_bridge.core.shield.checks.support import SupportCheck
from ferris_bridge.core.shield.trips import Alarm, Response
from ferris_bridge.importers import open_policy
from support.snapshots import DT, KP, Feed, alarms, one, snapshot, with_safety
from support.tiny_policies import write_policy
from support.toy_robot import FourFeet, walker


@pytest.fixture(scope="module")
def source(go2, tmp_path_factory):
    return open_policy(write_policy(tmp_path_factory.mktemp("policy")), go2)


class Support:
    """The second of two robots; the first stands."""

    def __init__(self, robot):
        self.robot, self.legs = robot, FourFeet()
        self.check = SupportCheck(robot, self.legs, 2)

    def run(self, steps, load, speed=0.0, getting_up=False, **changes):
        """The first step at which it hangs or trips."""
        self.legs.load = np.array([[0.25] * 4, [load / 4] * 4])
        step = snapshot(self.robot, velocity=one(7, -speed), **changes)
        step = replace(step, getting_up=np.array([False, getting_up]))
        for number in range(1, steps + 1):
            self.alarms = alarms(self.check.review(step))
            if self.alarms or self.check.hangs[1]:
                return number
        return None


@pytest.fixture(scope="module")
def biped(go2):
    return replace(with_safety(go2, lifted_s=0.25), hoist=Hoist())


@pytest.mark.parametrize(
    ("before", "load", "speed", "hangs"),
    [
        (0.56, 0.14, 1.6, True),
        (0.54, 0.14, 1.6, False),
        (0.56, 0.16, 1.6, False),
        (0.56, 0.14, 1.4, False),
    ],
)
def test_a_biped_hangs_if_it_has_stood_and_now_kicks_without_load(
    biped, before, load, speed, hangs
):
    support = Support(biped)
    assert (support.check.hangs[1], support.check.stands[1]) == (False, False)
    assert support.run(100, before, speed) is None
    assert support.check.stands[1] == (before > 0.55)
    assert bool(support.run(200, load, speed)) == hangs


def test_hanging_takes_its_time_by_fresh_readings_and_damping_forgets_it(biped):
    support = Support(biped)
    support.run(100, 1.0, 3.0)
    assert support.run(100, 0.0, 3.0, joints_age_s=2 * DT) is None
    assert support.run(100, 0.0, 3.0, joints_age_s=DT) == 40
    support.run(1, 0.0, 3.0, powered=False)
    assert support.run(100, 0.0, 3.0) is None
    never = Support(replace(with_safety(biped, lifted_s=None)))
    assert never.run(100, 1.0, 3.0) is never.run(200, 0.0, 3.0) is None


@pytest.mark.parametrize("sign", [1, -1])
@pytest.mark.parametrize(
    ("joint", "gap", "hangs"), [(3, 0.009, False), (3, 0.011, True), (4, 0, True)]
)
def test_a_stop_above_the_ankle_may_bear_the_load_unseen(biped, sign, joint, gap, hangs):
    support = Support(biped)
    support.run(100, 1.0)
    stop = (biped.limits.upper if sign > 0 else biped.limits.lower)[joint]
    position = one(joint, stop - sign * gap, biped.stand_pose)
    assert bool(support.run(100, 0.0, 2.0, position=position)) == hangs


def test_a_quadruped_gropes_for_the_ground_also_with_a_hip_at_its_stop(go2):
    position = one(3, go2.limits.upper[3], go2.stand_pose)
    assert Support(go2).run(200, 0.0, getting_up=True, position=position)


def test_the_time_without_load_in_a_clip_does_not_count_after_it(biped):
    support = Support(biped)
    support.run(100, 1.0)
    support.run(100, 0.0, 2.0)
    support.check.forget(np.array([True, False]))
    assert support.check.hangs[1]
    support.check.forget(np.array([False, True]))
    assert (support.check.hangs[1], support.run(100, 0.0, 2.0)) == (False, 17)


def test_getting_up_ends_when_the_legs_find_no_ground(go2):
    support = Support(go2)
    assert support.run(70, 0.0, getting_up=True) is support.run(1, 0.0) is None
    assert support.run(200, 0.0, getting_up=True) == 77
    assert support.alarms == [(Response.DAMP, Fault(Code.NO_SUPPORT, value=77 * DT, limit=1.2))]
    halting = replace(snapshot(go2), halting=np.ones(2, bool))
    assert alarms(support.check.review(halting)) == []
    assert support.run(200, 0.0) is support.run(200, 0.2, getting_up=True) is None


def test_the_shield_damps_a_robot_that_is_held_while_it_gets_up(ferris):
    toy = Faller(ferris).roll(3.0)
    toy.shield._support._legs = legs = FourFeet()
    legs.load[:], legs.upside_down = 0.0, True
    assert toy.shield.get_up() is None
    toy.run(1.5)
    assert (toy.mode, toy.code) == (Mode.FAULT, Code.NO_SUPPORT)


def hang(toy, seconds=1.0):
    toy.legs.load[:] = 0.0
    toy.set("velocity", 7, 3.0)
    return toy.run(seconds)


@pytest.mark.parametrize(("request_", "mode"), [("walk", Mode.STAND), ("sit", Mode.SIT)])
def test_hanging_legs_are_stilled_and_balance_again_on_the_ground(biped, request_, mode):
    toy = walker(biped)
    toy.trot(0.2)
    getattr(toy.shield, request_)()
    toy.run(1.0)
    rows = hang(toy, 4.0)
    assert (toy.mode, toy.fault, toy.shield.policy_runs()[0]) == (mode, None, False)
    assert toy.shield.alarm() == Alarm(Response.WARN, Fault(Code.HANGS))
    assert np.abs(np.diff(rows[40:, 0], axis=0)).max() < 0.01
    assert rows[-1, 0] == pytest.approx(biped.stand_pose)
    toy.legs.load[:] = 0.25
    toy.run(0.5)
    assert (toy.mode, toy.shield.policy_runs()[0], toy.warning) == (mode, True, None)


def test_stilled_legs_start_from_where_they_are(biped):
    toy = walker(biped)
    toy.policy = lambda now: biped.stand_pose + 0.1
    toy.stuck[:] = True
    toy.run(1.0)
    hang(toy, 0.7)
    assert toy.allowed.targets[0] == pytest.approx(biped.stand_pose, abs=0.01)


@pytest.mark.parametrize("caught", [False, True])
def test_only_a_policy_that_runs_or_the_backup_gets_the_legs_back(biped, source, caught):
    toy = walker(biped, backup=source)
    toy.run(0.5)
    if caught:
        toy.shield.trip(Alarm(Response.CATCH, Fault(Code.NO_TARGETS)))
    hang(toy)
    toy.ages["policy"], toy.legs.load[:] = 1.0, 0.25
    toy.run(0.5)
    assert toy.shield.in_charge() == ("backup" if caught else "stand")


def test_a_stop_ends_the_stilling(biped):
    toy = walker(biped)
    toy.run(0.5)
    hang(toy)
    toy.shield.estop()
    toy.legs.load[:] = 0.25
    toy.run(0.1)
    assert toy.shield.reset() is toy.shield.stand() is None
    toy.run(1.0)
    assert (toy.shield.in_charge(), toy.warning) == ("stand", None)


@pytest.mark.parametrize("caught", [False, True])
def test_a_clip_may_leave_the_ground(biped, source, caught):
    clip = Controller("clip", biped, biped.walk_gains, motion_s=9.0)
    toy = walker(biped, others=[clip], backup=source)
    toy.shield.change_policy(toy.now, 1, np.ones(1, bool))
    toy.run(0.5)
    if caught:
        toy.shield.trip(Alarm(Response.CATCH, Fault(Code.NO_TARGETS)))
    hang(toy)
    assert toy.shield.in_charge() == ("sit" if caught else "clip")


@pytest.mark.parametrize(
    ("load", "torque", "trips"),
    [(0.09, 3.1, True), (0.11, 3.1, False), (0.09, -2.9, False), (0.09, -3.1, True)],
)
def test_a_joint_may_stay_put_while_the_ground_holds_its_leg_or_little_pushes_it(
    ferris, load, torque, trips
):
    legs = FourFeet()
    legs.load[1] = load
    feed = Feed(lambda robot, count: FollowingCheck(robot, count, legs), ferris)

    def targets(now):
        """It swings widely, and is for the most part held at `torque`."""
        swinging = round(now / DT) % 32 < 4
        return ferris.stand_pose + one(4, 2.0 * swinging or torque / KP)

    assert bool(feed.run(40, targets=targets)) == trips


def test_a_catch_forgets_how_long_a_joint_has_been_still(ferris):
    feed = Feed(FollowingCheck, ferris)
    state = {"targets": lambda now: ferris.stand_pose + one(4, 0.5 * np.sin(4 * np.pi * now))}
    first = feed.run(100, **state)
    feed.check.forget(np.array([False, True]))
    assert feed.run(100, **state) == first - 1
