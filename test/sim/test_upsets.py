"""Robots that stay on their feet, and legs that are stilled, with the physics in the loop."""

import numpy as np
import pytest

from ferris_bridge.core import Code, World, rotations
from ferris_bridge.core.control.modes import Mode
from ferris_bridge.forecast.safeguards import open_safeguards
from ferris_bridge.importers import open_policy
from ferris_bridge.sim.hoist import Rope
from ferris_bridge.sim.loop import ClosedLoop
from ferris_bridge.sim.simulator import Simulator
from support.campaign import run_batch
from support.sabotage import POLICY_FAULTS
from support.upsets import BAD_SAMPLES, Trial, sit


@pytest.fixture(scope="module")
def biped(g1_model):
    return Trial(g1_model, open_policy(None, g1_model.robot), open_safeguards(g1_model), 2, 0)


def test_a_biped_walks_on_through_a_bad_sample_and_a_stall(biped):
    for ending in biped.bad_sample(BAD_SAMPLES[0]), biped.stalls():
        assert (ending.fell.any(), ending.modes) == (False, [Mode.WALK] * 2)


def test_a_biped_balances_on_its_backup_when_the_policy_is_dead(biped):
    ending = biped.dead_policy()
    assert (ending.fell.any(), ending.in_charge) == (False, ["backup"] * 2)


def test_no_broken_policy_fells_a_quadruped(ferris_model):
    source, safeguards = open_policy(None, ferris_model.robot), open_safeguards(ferris_model)
    outcomes = run_batch(ferris_model, source, 14, 0, kinds=POLICY_FAULTS, safeguards=safeguards)
    assert outcomes.measured["fell"].sum() <= 1
    assert all(outcomes.reason)


def test_a_robot_that_is_told_to_sit_on_the_way_down_stairs_stays_up(go2_model):
    source = open_policy(go2_model.robot.policy_path.with_name("go2_stairs"), go2_model.robot)
    ending = Trial(go2_model, source, open_safeguards(go2_model), 2, 0).on_stairs(-0.12, sit)
    assert (ending.fell.any(), ending.modes) == (False, [Mode.SIT] * 2)
    assert "sit" not in ending.in_charge


def test_the_legs_of_a_biped_that_is_hoisted_in_sit_come_to_rest(g1_model):
    simulator = Simulator(g1_model, World(), threads=1, timestep=0.002)
    loop = ClosedLoop(simulator, open_policy(None, g1_model.robot))
    loop.start_walking()
    loop.run(1.0)
    loop.shield.sit()
    loop.run(1.0)
    simulator.hoist(np.arange(1), Rope.RAISED)
    loop.run(5.0)
    speeds = []
    for _ in range(50):
        loop.run(0.02)
        speeds.append(np.abs(simulator.physics.joint_velocities()).max())
    assert max(speeds) < 0.5
    assert (loop.shield.mode(), loop.shield.alarm().fault.code) == (Mode.SIT, Code.HANGS)


def test_a_robot_that_is_held_on_its_side_stops_getting_up(go2_model):
    robot = go2_model.robot
    simulator = Simulator(go2_model, World(), threads=1, timestep=0.002)
    on_its_side = rotations.from_rotation_vector(np.array([[1.5, 0.0, 0.0]]))
    simulator.reset(np.arange(1), robot.rest_pose, tipped=on_its_side, drop_m=1.0)
    source = open_policy("go2_get_up", robot)
    loop, physics = ClosedLoop(simulator, source, others={"get_up": source}), simulator.physics
    hands, place = physics.batch.bind("qfrc_applied")[:, :6], physics.base_position.copy()
    for tick in range(1200):
        turn = rotations.multiply(rotations.inverse(physics.orientation), on_its_side)
        off = np.hstack([place - physics.base_position, 2 * turn[:, 1:]])
        held = 150 * off - 20 * physics.twist + [0, 0, 9.81, 0, 0, 0]
        hands[:] = go2_model.mass * held * [1, 1, 1, 0.015, 0.015, 0.015]
        loop.tick()
        if tick == 200:
            assert loop.shield.get_up() is None
    assert loop.shield.faults[0].code is Code.NO_SUPPORT
