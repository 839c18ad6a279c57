"""Robots whose arms another program drives, on MuJoCo behind the shield."""

import numpy as np
import pytest

from ferris_bridge.api import Simulation
from ferris_bridge.core import InputError
from ferris_bridge.importers import open_policy
from ferris_bridge.importers.backup import open_backup
from ferris_bridge.monitor.monitor import Monitor
from ferris_bridge.monitor.store import BaselineStore, step_readings
from ferris_bridge.sim.loop import NO_SAFEGUARDS, Safeguards
from ferris_bridge.sim.model import RobotModel
from support.arm_streams import run_streams
from support.arm_trials import OUTSTRETCHED, loads, started, waving
from support.armed_dog import armed_dog
from support.log_commands import answer
from support.simulated_bag import RecordedLoop, write_bag


@pytest.fixture(scope="module")
def source(g1):
    return open_policy("g1_arms", g1)


@pytest.fixture(scope="module")
def dog(tmp_path_factory):
    return armed_dog(tmp_path_factory.mktemp("dog"))


def test_a_script_poses_each_robots_arm_until_it_lets_go(g1):
    simulation, elbow = Simulation("g1", "g1_arms", count=2), g1.joints.index("left_elbow_joint")
    simulation.set_targets({"left_elbow_joint": [0.0, 0.3]})
    walk = simulation.run(2.6, (0.4, 0, 0))
    assert walk.joint_position[-20:, :, elbow].mean(0) == pytest.approx([0.0, 0.3], abs=0.04)
    assert walk.velocity[-44:, :, 0].mean(0) == pytest.approx(0.4, abs=0.07)
    simulation.set_targets(None)
    angles = simulation.run(4.0).joint_position[:, :, elbow]
    assert [*angles[90], *angles[-1]] == pytest.approx([0.0, 0.3, 0.8, 0.8], abs=0.1)
    assert simulation.faults == [None, None]
    wrong = {"no external joint": {"left_knee_joint": 0}, "an angle": {"left_elbow_joint": [0] * 3}}
    wrong |= {"found 90": {"left_elbow_joint": 90}, "found None": {"left_elbow_joint": None}}
    for message, targets in (wrong | {"a dict": [0.0]}).items():
        with pytest.raises(InputError, match=message):
            simulation.set_targets(targets)


def test_a_g1_brings_its_arm_back_before_it_lies_down():
    simulation = Simulation("g1", "g1_arms")
    simulation.set_targets({"left_shoulder_pitch_joint": -2.0})
    simulation.run(3.0)
    assert simulation.call("lie_down") == [None]
    way_down = simulation.run(4.6)
    assert way_down.controller[-1, 0] == "lie_down"
    assert np.abs(way_down.joint_velocity[..., 15:]).max() < 3.0


def test_a_policy_without_external_joints_takes_no_targets(g1_model):
    loop = started(g1_model, open_policy(None, g1_model.robot), 1, 0, safeguards=NO_SAFEGUARDS)
    with pytest.raises(InputError, match="no policy has external joints"):
        loop.set_targets({})


@pytest.mark.parametrize("robot", ["g1", "dog"])
def test_random_streams_break_no_limit_and_fell_nobody(robot, request):
    robot = request.getfixturevalue(robot)
    source = open_policy("g1_arms" if robot.hoist else None, robot)
    worst = run_streams(RobotModel(robot), source, 6, 5.0, 1, safeguards=Safeguards(source))
    assert worst["fault"] == [None] * 6
    assert 2.0 < worst["speed_rad_s"].max() < 7.0
    assert worst["collision_mps"].max() < 0.2
    assert worst["beyond_range_rad"].max() < 0.01


def test_the_backup_for_arms_catches_a_robot_that_holds_out_4_kg(g1_model, source):
    backup = open_backup(g1_model.robot, source.contract.external_joints)
    assert backup.network == source.network != open_backup(g1_model.robot).network
    loop = started(g1_model, source, 1, 0, loads(g1_model, 2.0, 2.0), Safeguards(backup))
    loop.set_targets(OUTSTRETCHED)
    loop.command[:] = 0.5, 0.0, 0.0
    loop.run(3.0)
    loop._next_policy = np.inf
    loop.run(3.0)
    assert (loop.shield.in_charge(), loop.shield.catches[0]) == ("backup", 1)
    assert loop.simulator.physics.base_height()[0] > 0.68
    assert loop.simulator.physics.joint_positions()[0, 15] > -0.3


def test_moving_arms_raise_no_trigger_and_no_finding(g1_model, source, tmp_path):
    robot = g1_model.robot
    monitor = Monitor(robot, source, BaselineStore(robot, source).find(measured=False))
    loop = started(g1_model, source, 1, 0, safeguards=NO_SAFEGUARDS, kind=RecordedLoop)
    loop.command[:] = 0.4, 0.0, 0.0
    triggers = [each for _ in waving(loop, 8.0, 3) for each in monitor.update(step_readings(loop))]
    figures = monitor.figures()
    assert triggers == []
    assert figures["deviation"] < 1
    assert figures["intervention_rate"] < 0.1
    bag = write_bag(tmp_path / "bag", robot, loop.batch, source)
    (run,) = answer("report", bag, "-o", tmp_path / "report.html")["logs"]
    assert run["findings"] == []
