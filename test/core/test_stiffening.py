"""A soft joint that is aimed past one stop, while its load carries it towards the other."""

import numpy as np
import pytest

from ferris_bridge.core.control.gain_limits import GainLimits
from ferris_bridge.core.robot import Gains
from ferris_bridge.core.shield.stiffening import Stiffening
from ferris_bridge.core.signals import Sensors
from support.toy_robot import Toy, shield_of

WAIST = 14
SOFT = 28.5


def stiffness(g1, aimed, position, velocity=0.0, kp=SOFT):
    """Of the waist, whose targets end at ±0.5 rad and whose motor gives 35 N m."""
    ends = np.full(len(g1.joints), 0.5)
    rows = (np.full((1, len(ends)), value) for value in (kp, aimed, position, velocity))
    return Stiffening(g1, -ends, ends)(*rows)[0, WAIST]


@pytest.mark.parametrize("sign", [-1, 1])
def test_the_clipped_target_gives_the_torque_that_was_asked_for(g1, sign):
    assert stiffness(g1, sign * 0.7, sign * -0.3, -sign) * 0.8 == pytest.approx(SOFT * 1.0)


def test_the_spring_is_no_stiffer_than_the_motors_torque_needs(g1):
    assert stiffness(g1, 2.0, -0.3) * 0.9 == pytest.approx(35.0)
    lower, upper, kp, aimed, position, still = np.outer([2, 2.8, 30, 0.5, 2.7, 0], np.ones(29))
    found = Stiffening(g1, lower, upper)(kp, aimed, position, still)
    assert found[WAIST] * 0.9 * 0.8 == pytest.approx(35.0)


@pytest.mark.parametrize(
    ("aimed", "position", "velocity", "kp"),
    [(0.5, -0.3, 0.0, SOFT), (2.0, 0.0, 0.0, SOFT), (2.0, -0.3, 0.5, SOFT), (2.0, -0.3, 0, 40)],
    ids=["within its range", "in the near half", "on its way back", "stiff enough"],
)
def test_any_other_joint_keeps_its_stiffness(g1, aimed, position, velocity, kp):
    assert stiffness(g1, aimed, position, velocity, kp) == kp


def test_the_added_stiffness_fades_as_the_joint_turns_back(g1):
    assert stiffness(g1, 0.7, -0.3, 0.25) == pytest.approx(SOFT * 1.125)


@pytest.mark.parametrize(
    ("traits", "drive_kp", "stiffer"),
    [
        ({"motion_s": 60.0}, [], True),
        ({}, [], False),
        ({"motion_s": 60.0, "overshoot_rad": 0.1}, [], False),
        ({"motion_s": 60.0}, [30.0] * 29, False),
    ],
    ids=["tracking", "walking", "with an overshoot", "beyond the drive"],
)
def test_a_tracking_policys_waist_is_stiffened_with_its_target_in_range(
    g1, traits, drive_kp, stiffer
):
    toy = Toy(g1, **traits)
    toy.shield.set_policy_gains(Gains(np.full(29, SOFT), np.full(29, 1.8)))
    toy.run(1.0)
    toy.shield.gain_limits = GainLimits(kp=drive_kp)
    toy.stuck[WAIST] = True
    toy.position[0, WAIST] = 0.3
    toy.policy = lambda now: np.where(np.arange(29) == WAIST, -1.5, g1.stand_pose)
    targets, kp, _ = toy.run(0.1)[-1]
    assert (kp > SOFT + 1).tolist() == [stiffer and joint == WAIST for joint in range(29)]
    if stiffer:
        assert targets[WAIST] == pytest.approx(-0.5)


def test_only_a_robot_that_obeys_fresh_targets_of_its_clip_is_stiffened(g1):
    """The second has another policy, the third's is silent, and the fourth blends its targets."""
    shield = shield_of(g1, 4)
    position = np.tile(g1.stand_pose, (4, 1))
    aimed = position.copy()
    position[:, WAIST] = 0.3
    aimed[:, WAIST] = -1.5
    for ages_s in [0, 0, 0, 0], [0, 0, 9, 0]:
        shield._policy.update(aimed, np.array(ages_s), 0.02, np.ones(4, bool))
    wanted = shield._policy.targets.copy()
    wanted[3, WAIST] = -0.2
    gains = Gains(np.full((4, 29), SOFT), np.full((4, 29), 1.8))
    on_a_clip = np.array([True, False, True, True])
    kp = shield._stiffened(gains, wanted, Sensors.at_rest(position), on_a_clip, 0 * position)
    assert (kp[:, WAIST] > SOFT).tolist() == [True, False, False, False]
