"""The G1's model against Menagerie's, and a biped on its hoist and on its feet."""

import re
from dataclasses import replace

import numpy as np
import pytest

from ferris_bridge.core import InputError, JointCommand, World, rotations
from ferris_bridge.core.control.modes import Mode
from ferris_bridge.core.estimator import StateEstimator
from ferris_bridge.core.robot import parse_robot
from ferris_bridge.core.second_imu import ImuWatch
from ferris_bridge.identify.floating import fit_floating
from ferris_bridge.importers import open_policy, robot_legs
from ferris_bridge.sim.attendant import Attendant
from ferris_bridge.sim.draft import draft_robot
from ferris_bridge.sim.loop import ClosedLoop
from ferris_bridge.sim.model import RobotModel
from ferris_bridge.sim.simulator import Simulator
from support.logged_loop import LoggedLoop


@pytest.fixture(scope="module")
def menagerie(g1, data):
    return RobotModel(replace(g1, model_path=data / "robots/g1/g1.xml"))


@pytest.fixture(scope="module")
def ours(g1):
    return open_policy(None, g1)


def test_the_model_moves_and_weighs_as_menageries_does(g1, g1_model, menagerie):
    own, other = g1_model.model, menagerie.model
    assert g1_model.mass == pytest.approx(menagerie.mass, abs=0.01)
    for name in g1.joints:
        a, b = own.joint(name), other.joint(name)
        assert a.range == pytest.approx(b.range, abs=1e-3), name
        assert a.armature == pytest.approx(b.armature, rel=0.01), name
        assert own.body(a.bodyid[0]).mass == pytest.approx(other.body(b.bodyid[0]).mass, abs=2e-3)
    assert np.transpose([g1.limits.lower, g1.limits.upper]) == pytest.approx(
        np.array([own.joint(name).range for name in g1.joints])
    )
    for pose in np.random.default_rng(0).uniform(g1.limits.lower, g1.limits.upper, (5, 29)):
        a, b = g1_model.posed(pose), menagerie.posed(pose)
        for name in g1.joints:
            mine, theirs = (d.body(m.joint(name).bodyid[0]) for d, m in ((a, own), (b, other)))
            assert mine.xipos == pytest.approx(theirs.xipos, abs=1e-3), name
            assert mine.cinert == pytest.approx(theirs.cinert, abs=3e-3), name
    assert g1_model.stand_height == pytest.approx(menagerie.stand_height, abs=1e-3)


def test_a_draft_of_a_biped_has_a_hoist_flat_feet_and_its_second_imu(g1, data, tmp_path):
    draft = draft_robot(data / "robots/g1/g1.xml")
    robot = parse_robot(draft.data, tmp_path / "mine.yaml")
    assert (robot.hoist is not None, RobotModel(robot).flat_feet) == (True, True)
    assert "hoist" in draft.guessed
    assert robot.second_imu.body == g1.second_imu.body
    assert robot.second_imu.position_m == pytest.approx(g1.second_imu.position_m, abs=0.01)


def test_a_wrist_with_unitrees_damping_comes_to_rest(g1, g1_model):
    simulator = Simulator(g1_model, replace(World(), fixed_base=True), threads=1)
    kp, kd, target = np.full(29, 40.0), np.full(29, 10.0), g1.stand_pose + 0.2
    for _ in range(1500):
        position, velocity = simulator.sensors.position, simulator.sensors.velocity
        torque = kp * (target - position) - kd * velocity
        simulator.send(JointCommand(torque, position, velocity), kp, kd)
        simulator.step()
    wrists = ["wrist" in name for name in g1.joints]
    assert np.abs(simulator.physics.joint_velocities()[0, wrists]).max() < 0.5
    assert simulator.physics.joint_positions()[0, wrists] == pytest.approx(0.2, abs=0.02)


def test_from_the_hoist_to_a_walk_and_back_and_up_from_a_fall(g1, g1_model, ours):
    loop = ClosedLoop(Simulator(g1_model, World(), threads=1), ours)
    shield, physics, attendant = loop.shield, loop.simulator.physics, Attendant(loop.simulator)

    def run(seconds):
        """The share of the weight on the feet, and the lowest that the base was."""
        loads, heights = [], []
        for _ in range(round(seconds / 0.05)):
            attendant.on_mode(shield.mode().label)
            attendant.step()
            loop.run(0.05)
            loads.append(physics.foot_forces().sum() / (9.81 * g1_model.mass))
            heights.append(physics.base_height()[0] / g1_model.stand_height)
        return np.mean(loads[-5:]), min(heights)

    assert run(0.5) == pytest.approx((0.0, 1.07), abs=0.05)
    shield.stand()
    assert run(g1.safety.stand_s + 0.3)[0] > 0.5
    shield.walk()
    run(0.2)
    attendant.release()
    run(0.4)
    loop.command[:], start_m = (0.5, 0, 0), physics.base_position[0, 0]
    run(2.0)
    assert physics.base_position[0, 0] - start_m == pytest.approx(0.9, abs=0.2)
    shield.sit()
    assert (run(1.5)[1] > 0.9, attendant.hangs()) == (True, False)
    attendant.hoist()
    run(0.5)
    assert (attendant.hangs(), shield.hoisted(), shield.faults[0]) == (True, None, None)
    assert run(1.0) == pytest.approx((0.0, 1.0), abs=0.06)
    assert shield.mode() is Mode.PASSIVE
    attendant.release()
    assert run(2.5)[1] < 0.5
    attendant.hoist()
    run(6.0)
    assert (attendant.hangs(), rotations.tilt(physics.orientation)[0] < 0.3) == (True, True)


@pytest.fixture(scope="module")
def walk(g1, g1_model, ours):
    """Of an unloaded robot, one with 5 kg, and one whose waist's encoder has slipped."""
    loop = LoggedLoop(Simulator(g1_model, World(), 3, threads=1), ours)
    loop.start_walking()
    slipped = np.outer([0, 0, 0.15], np.array(g1.joints) == "waist_pitch_joint")
    changes = {"payload_kg": np.array([[0.0], [5.0], [0.0]]), "encoder_offset_rad": slipped}
    loop.simulator.change(np.arange(3), changes)
    legs, sensors, physics = robot_legs(g1), loop.simulator.sensors, loop.simulator.physics
    estimators, errors = [StateEstimator(legs, 3) for _ in "ab"], []
    watches = [ImuWatch(legs) for _ in range(3)]
    for step in range(300):
        loop.command[:] = (0.6, 0.0, 0.3) if step < 150 else (-0.3, 0.25, -0.5)
        loop.run(0.02)
        readings = sensors, replace(sensors, second_imu=np.nan * sensors.second_imu)
        estimates = [e.update(each, 0.02) for e, each in zip(estimators, readings, strict=True)]
        errors.append(np.linalg.norm(estimates - physics.linear_velocity(), axis=-1))
        for row, watch in enumerate(watches):
            parts = sensors.position, sensors.orientation, sensors.second_imu[:, :4]
            watch.look(*(part[row, None] for part in parts))
    assert not any(loop.shield.faults)
    return loop, np.sqrt(np.square(errors).mean((0, 2))), watches


def test_the_velocity_is_estimated_with_the_second_imu_and_without(walk):
    assert walk[1].max() < 0.1


def test_the_two_imus_show_a_slipped_encoder_between_them(walk):
    healthy, loaded, slipped = (watch.problem() for watch in walk[2])
    assert (healthy, loaded) == (None, None)
    assert re.match("the two IMUs are [89]° apart", slipped)


@pytest.mark.parametrize(("index", "low", "high"), [(0, 0.0, 1e-9), (1, 4.0, 6.0)])
def test_a_payload_is_found_only_where_there_is_one(g1_model, walk, index, low, high):
    assert (
        low <= fit_floating(g1_model, [walk[0].log(index)]).parameters["payload_kg"].value <= high
    )


def test_flat_feet_on_legs_with_too_few_joints_are_refused(g1, g1_model, monkeypatch):
    legs = robot_legs(g1)
    locked = replace(legs, hinge_axes=legs.hinge_axes * (np.arange(6) < 5)[:, None])
    monkeypatch.setattr("ferris_bridge.identify.floating.read_legs", lambda _: locked)
    with pytest.raises(InputError, match="too few joints to tell the moments"):
        fit_floating(g1_model, [])
