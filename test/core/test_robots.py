"""The shipped robots, their URDFs, and robots of users' own."""

import mujoco
import numpy as np
import pytest

from ferris_bridge.core import rotations
from ferris_bridge.core.robot import load_robot
from ferris_bridge.sim.model import RobotModel
from ferris_bridge.sim.urdf import to_urdf
from support.robots import menagerie_go1, menagerie_go2, robot_file


def random_poses(robot, count=10):
    return np.random.default_rng(0).uniform(robot.limits.lower, robot.limits.upper, (count, 12))


def feet(model, pose):
    data = model.posed(pose)
    return np.array([data.geom(name).xpos for name in model.feet])


def free_swing(model, seconds=0.6):
    """The joint angles of a robot whose legs are flung about in free fall, with no damping."""
    spec = model.spec()
    spec.option.timestep = 0.001
    spec.option.disableflags |= mujoco.mjtDisableBit.mjDSBL_CONSTRAINT
    physics = spec.compile()
    physics.dof_damping[:], physics.dof_armature[6:] = 0.0, 0.01
    data, path = mujoco.MjData(physics), []
    for index, name in enumerate(model.robot.joints):
        data.joint(name).qpos, data.joint(name).qvel = (
            model.robot.stand_pose[index],
            4 * np.sin(index + 1),
        )
    for _ in range(round(seconds * 1000)):
        mujoco.mj_step(physics, data)
        path.append([data.joint(name).qpos[0] for name in model.robot.joints])
    return np.array(path)


def test_ferris_is_twelve_kilograms_in_thirteen_bodies(ferris_model):
    assert (ferris_model.mass, len(ferris_model.bodies)) == (pytest.approx(12.0), 13)


@pytest.mark.parametrize("name", ["ferris", "go2"])
def test_the_robot_file_and_its_model_agree_on_joint_ranges(name):
    robot = load_robot(name)
    ranges = np.array([RobotModel(robot).model.joint(joint).range for joint in robot.joints])
    assert pytest.approx(np.array([robot.limits.lower, robot.limits.upper])) == ranges.T


def test_our_go2_agrees_with_menageries(go2_model, data, tmp_path):
    theirs = RobotModel(load_robot(menagerie_go2(tmp_path, data)))
    assert go2_model.mass == pytest.approx(theirs.mass, abs=0.005)
    for pose in random_poses(go2_model.robot):
        assert feet(go2_model, pose) == pytest.approx(feet(theirs, pose), abs=1e-4)
    assert np.ptp(free_swing(theirs), axis=0).max() > 1.0
    assert free_swing(go2_model) == pytest.approx(free_swing(theirs), abs=0.005)
    assert (go2_model.nominal["joint_damping"] == 0.1).all()


@pytest.mark.parametrize("name", ["ferris", "go2"])
def test_the_shipped_urdf_is_current_and_moves_like_the_mjcf(name, tmp_path):
    mjcf = RobotModel(load_robot(name))
    assert mjcf.robot.urdf_path.read_text() == to_urdf(mjcf), "make it again with `ferris urdf`"
    urdf = RobotModel(load_robot(robot_file(tmp_path, name, model=str(mjcf.robot.urdf_path))))
    assert urdf.mass == pytest.approx(mjcf.mass, rel=0.01)
    for pose in random_poses(mjcf.robot):
        assert feet(urdf, pose) == pytest.approx(feet(mjcf, pose), abs=1e-6)
    assert free_swing(urdf) == pytest.approx(free_swing(mjcf), abs=0.005)


def test_a_users_model_gets_a_urdf_too(data, tmp_path):
    mjcf = RobotModel(load_robot(menagerie_go1(tmp_path, data)))
    (tmp_path / "go1.urdf").write_text(to_urdf(mjcf))
    urdf = RobotModel(load_robot(menagerie_go1(tmp_path, data, model="go1.urdf")))
    for pose in random_poses(mjcf.robot):
        assert feet(urdf, pose) == pytest.approx(feet(mjcf, pose), abs=1e-6)


def test_rotations_agree_with_mujocos():
    a, b, vector = np.split(np.random.default_rng(0).normal(size=11), [4, 8])
    a, b, product, turned = a / np.linalg.norm(a), b / np.linalg.norm(b), np.zeros(4), np.zeros(3)
    mujoco.mju_mulQuat(product, a, b)
    mujoco.mju_rotVecQuat(turned, vector, a)
    assert rotations.multiply(a, b) == pytest.approx(product)
    assert rotations.rotate(a, vector) == pytest.approx(turned)
    assert rotations.unrotate(a, turned) == pytest.approx(vector)
    assert rotations.rotate(a, rotations.gravity_direction(a)) == pytest.approx([0, 0, -1])
