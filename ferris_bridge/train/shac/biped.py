"""The task `walk` on two feet: left and right in turn, on level soles and with a quiet trunk."""

import numpy as np

from ferris_bridge.core import Array
from ferris_bridge.diffsim.dynamics import Kinematics
from ferris_bridge.diffsim.engine import Engine
from ferris_bridge.diffsim.joints import loop_delay_s
from ferris_bridge.diffsim.tracing import Scalar, Tensor, clip, maximum, sin, sqrt, where_positive
from ferris_bridge.sim.model import RobotModel
from ferris_bridge.train.shac.task import Scene
from ferris_bridge.train.shac.walk import WEIGHTS, Walk, squared
from ferris_bridge.train.student_contract import leg_joints

_OWN_WEIGHTS = {
    "velocity": 0.5,
    "yaw_rate": 0.2,
    "foot_height": 100.0,
    "slip": 0.5,
    "height": 20.0,
    "tilt": 10.0,
    "bounce": 0.3,
    "wobble": 0.05,
    "posture": 1.0,
    "effort": 0.1,
    "action_change": 0.02,
    "action_jerk": 0.012,
    "sole_tilt": 1.0,
    "feet_apart": 100.0,
    "balance": 5.0,
    "touchdown": 0.5,
}
_SWING_HEIGHT, _NEAR_GROUND = 0.1, 0.03  # of the standing height
_DISTURBED_MPS = 0.12  # a standing robot that has been pushed to this speed is to step
_NEAREST_FEET = 0.75  # of their distance in standing; the engine lets legs pass through each other


class BipedWalk(Walk):
    weights = WEIGHTS | _OWN_WEIGHTS
    walking_height, fallen_height, fallen_tilt_rad = 0.98, 0.7, 0.6
    discount = 0.97

    def __init__(self, model: RobotModel) -> None:
        super().__init__(model)
        robot, data = model.robot, model.posed(model.robot.stand_pose)
        pitching = np.array([abs(data.joint(name).xaxis[1]) > 0.7 for name in robot.joints])
        self._posture = np.where(leg_joints(model), np.where(pitching, 0.15, 0.6), 1.0)
        feet = model.sole_middles(data)
        self._width = float(self._symmetry.trot @ feet[:, 1])
        self._standing = data.xmat[[sole.body for sole in model.soles]].reshape(2, 3, 3)

    def start(self, engine: Engine, world: Array, rng: np.random.Generator) -> Array:
        count, pose = world.shape[1], self._model.robot.stand_pose
        poses = pose + rng.uniform(-0.05, 0.05, (count, len(pose)))
        return engine.at_rest(world, poses, rng.uniform(-np.pi, np.pi, count))

    def _gait_terms(self, scene: Scene) -> dict[str, Scalar]:
        feet, size, moving = scene.feet, self._model.stand_height, self._moving(scene)
        disturbed = where_positive(squared(scene.memory[:2]) - _DISTURBED_MPS**2, 1.0, 0.0)
        stepping = maximum(moving, disturbed)
        wave = self._symmetry.trot * sin(self._phase(scene.time_s - loop_delay_s(scene.world)))
        wave = where_positive(stepping, wave, -1.0)
        lift = feet.height / size
        # The square sets a foot down gently, and lets the stances overlap.
        miss = where_positive(wave, lift - wave**2 * _SWING_HEIGHT, maximum(lift + 0.001, 0.0))
        sliding = np.array([squared(foot[:2]) for foot in feet.velocity])
        falling = maximum(-feet.velocity[:, 2], 0.0)
        places = (feet.position - scene.state.position) @ scene.to_world
        apart = self._symmetry.trot @ places[:, 1]
        offset = (scene.state.joint_position - self._model.robot.stand_pose) * self._posture
        # Over a stride the base is above the middle of the feet, at any steady speed.
        lean = (feet.position.sum(0) / 2 - scene.state.position)[:2] / size
        return {
            "foot_height": squared(miss),
            "slip": clip(-3.0 * wave, 0.0, 1.0) @ sliding,
            "posture": squared(offset),
            "stillness": (1.0 - stepping) * sqrt(squared(scene.state.joint_velocity) + 0.1),
            "sole_tilt": sum(squared(up[:2]) for up in self._soles_up(scene)),
            "feet_apart": maximum(_NEAREST_FEET * self._width - apart, 0.0) ** 2 / size**2,
            "balance": squared(lean),
            "touchdown": clip(1.0 - lift / _NEAR_GROUND, 0.0, 1.0) @ falling**2,
        }

    def _soles_up(self, scene: Scene) -> list[Tensor]:
        """Each sole's normal, in the ground's axes."""
        mechanism = scene.engine.mechanism
        turned = Kinematics(mechanism, scene.state).rotations
        normals = []
        for sole, standing in zip(self._model.soles, self._standing, strict=True):
            link, _, in_link = mechanism.frames[sole.body]
            normal = turned[link] @ (in_link @ standing[2]).round(12)
            normals.append(scene.ground.axes @ (scene.to_world @ normal))
        return normals
