"""Reads leg kinematics out of a robot's model, for the state estimator."""

import mujoco
import numpy as np

from ferris_bridge.core.errors import InputError
from ferris_bridge.core.legs import Legs
from ferris_bridge.sim.model import RobotModel


def joints_above(robot_model: RobotModel, body: int) -> list[int]:
    """The model's ids of the robot's joints between the base and `body`, the base's end first."""
    model, chain = robot_model.model, []
    while body:
        chain += np.flatnonzero(model.jnt_bodyid == body)[::-1].tolist()
        body = model.body_parentid[body]
    return [i for i in chain[::-1] if model.joint(i).name in robot_model.robot.joints]


def read_legs(robot_model: RobotModel) -> Legs:
    robot, model = robot_model.robot, robot_model.model
    geoms = [model.geom(name).id for name in robot_model.feet]
    chains = [joints_above(robot_model, model.geom_bodyid[geom]) for geom in geoms]
    if not chains or not all(chains):
        raise InputError(
            f"{robot.path}: feet: the state estimator needs the geom or body at the end of each leg"
        )
    data, shape = robot_model.posed(0 * robot.stand_pose), (len(chains), max(map(len, chains)))
    joints, (hinges, slides, anchors) = np.zeros(shape, int), np.zeros((3, *shape, 3))
    for leg, chain in enumerate(chains):
        for link, joint in enumerate(chain):
            joints[leg, link] = robot.joints.index(model.joint(joint).name)
            axes = hinges if model.jnt_type[joint] == mujoco.mjtJoint.mjJNT_HINGE else slides
            axes[leg, link], anchors[leg, link] = data.xaxis[joint], data.xanchor[joint]
    balls = model.geom_type[geoms] == int(mujoco.mjtGeom.mjGEOM_SPHERE)
    return Legs(
        base=robot_model.base,
        joints=joints,
        hinge_axes=hinges,
        slide_axes=slides,
        anchors=anchors,
        feet=data.geom_xpos[geoms].copy(),
        foot_radius=model.geom_size[geoms, 0] * balls,
        weight_n=robot_model.mass * 9.81,
        imu_position=robot.imu_position,
    )
