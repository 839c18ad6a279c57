"""The task `walk`: follow a velocity command in an even, quiet trot, and stand still at zero."""

import numpy as np

from ferris_bridge.core import Array
from ferris_bridge.diffsim.engine import Engine
from ferris_bridge.diffsim.joints import loop_delay_s
from ferris_bridge.diffsim.spatial import cross, vector
from ferris_bridge.diffsim.tracing import (
    Scalar,
    Tensor,
    clip,
    cos,
    log,
    maximum,
    minimum,
    sin,
    sqrt,
    where_positive,
)
from ferris_bridge.sim.model import RobotModel
from ferris_bridge.sim.privileged import CONTACT_N
from ferris_bridge.train.mirror import Symmetry
from ferris_bridge.train.shac.task import Outcome, Scene
from ferris_bridge.train.student_contract import (
    STILL_BELOW,
    draw_commands,
    gait_period_s,
    student_contract,
)

WEIGHTS = {
    "velocity": 1.0,
    "mean_velocity": 2.0,
    "yaw_rate": 0.3,
    "mean_yaw_rate": 1.0,
    "foot_height": 10.0,
    "slip": 0.3,
    "height": 3.0,
    "tilt": 10.0,
    "bounce": 0.5,
    "wobble": 0.03,
    "posture": 0.1,
    "stillness": 0.01,
    "joint_limits": 5.0,
    "effort": 0.1,
    "action_change": 0.02,
    "action_jerk": 0.005,
}
_SMOOTHING = 0.1  # per step: averages over about half a stride
_KNEE = 0.03  # a mean error costs in proportion above this, and as its square below
_SWING_HEIGHT = 0.25  # of the standing height
_PRIVILEGED = (
    *("linear_velocity", "foot_contact", "foot_height", "base_height", "ground_normal"),
    *("friction", "load", "centre_of_mass", "delay", "stiffness", "damping"),
)


def squared(values: Tensor) -> Scalar:
    return values @ values


def privileged_terms(scene: Scene) -> dict[str, Tensor]:
    """The twin of `sim.privileged.privileged_terms`."""
    model, world = scene.engine.model, scene.world
    masses = np.array([body.mass for body in scene.engine.mechanism.bodies])
    payload = world["payload_kg"] / model.mass
    shift = world["com_offset_m"] / 2 + payload * world["payload_position_m"]
    stiffness = world["motor_strength"] * world["kp_scale"] * world["gear_ratio_scale"]
    return {
        "linear_velocity": scene.linear_velocity * 2.0,
        "foot_contact": where_positive(scene.feet.force - CONTACT_N, 0.5, -0.5),
        "foot_height": scene.feet.height * 15.0,
        "base_height": (scene.height - 0.95) * 8.0,
        "ground_normal": scene.ground_normal[:2] * 5.0,
        "friction": log(clip(world["friction"], 0.05, 0.8) / 0.5),
        "load": (world["mass_scale"] @ masses / model.mass + payload - 1.0) * 3.0,
        "centre_of_mass": shift[:2] * 50.0,
        "delay": vector(world["sensor_delay_ms"], world["action_delay_ms"]) / 15.0 - 0.5,
        "stiffness": (stiffness - 1.0) * 2.0,
        "damping": world["joint_damping"].sum() / len(stiffness),
    }


class Walk:
    """For a quadruped. Its memory is the recent mean of vx, vy and wz."""

    memory_size, discount, weights = 3, 0.95, WEIGHTS
    walking_height, fallen_height = 0.93, 0.5  # of the standing height
    fallen_tilt_rad, view_error_size = 0.8, 0

    def __init__(self, model: RobotModel, period_s: float | None = None) -> None:
        self._model, self._symmetry = model, Symmetry(model)
        self.period_s = period_s or gait_period_s(model)
        self.contract = student_contract(model, self.period_s)
        self._terms = self.contract.inputs["obs"].terms
        frame = [term.term for term in self._terms]
        self.mirrors = {
            "action": self._symmetry.joints,
            "frame": self._symmetry.of(frame),
            "privileged": self._symmetry.of(_PRIVILEGED),
            "critic": self._symmetry.of([*frame, *_PRIVILEGED, "command"]),
        }

    def start(self, engine: Engine, world: Array, rng: np.random.Generator) -> Array:
        count, pose = world.shape[1], self._model.robot.stand_pose
        poses = pose + rng.uniform(-0.1, 0.1, (count, len(pose)))
        return engine.at_rest(world, poses, rng.uniform(-np.pi, np.pi, count))

    def draw_commands(self, count: int, rng: np.random.Generator) -> Array:
        return draw_commands(count, rng, self.contract.commands)

    def draw_view_errors(self, count: int, rng: np.random.Generator) -> Array:
        return np.zeros((count, 0))

    def observe(self, scene: Scene, noise: Tensor) -> dict[str, Tensor]:
        privileged = vector(*privileged_terms(scene).values())
        error = (scene.memory - scene.command) * 4.0
        critic = vector(self._frame(scene, 0.0 * noise), privileged, error)
        return {"frame": self._frame(scene, noise), "privileged": privileged, "critic": critic}

    def _frame(self, scene: Scene, noise: Tensor) -> Tensor:
        state, down = scene.state, -scene.to_world[2]
        angles, speeds = noise[6:].reshape(2, -1)
        angles = angles + state.joint_position + scene.world["encoder_offset_rad"]
        phase = self._phase(scene.time_s)
        terms = {
            "angular_velocity": state.angular_velocity + noise[3:6],
            "gravity": down + cross(down, noise[:3]),
            "command": scene.command,
            "joint_offset": angles - self._model.robot.stand_pose,
            "joint_velocity": state.joint_velocity + speeds,
            "last_action": scene.actions[-1],
            "gait_clock": vector(sin(phase), cos(phase)),
        }
        stopped = [self._moving(scene) if "zero_below" in t.params else 1.0 for t in self._terms]
        pairs = zip(self._terms, stopped, strict=True)
        return vector(*(terms[term.term] * term.scale * factor for term, factor in pairs))

    def _phase(self, time_s: Scalar) -> Scalar:
        return time_s * (2 * np.pi / self.period_s)

    def _moving(self, scene: Scene) -> Scalar:
        return where_positive(STILL_BELOW**2 - squared(scene.command), 0.0, 1.0)

    def score(self, scene: Scene, effort: Tensor) -> Outcome:
        state, robot = scene.state, self._model.robot
        velocity = vector(scene.linear_velocity[:2], state.angular_velocity[2])
        mean = scene.memory + (velocity - scene.memory) * _SMOOTHING
        error, mean_error = velocity - scene.command, mean - scene.command
        before, previous, action = scene.actions
        aimed = robot.stand_pose + action * np.array(self.contract.action.scale)
        beyond = maximum(robot.limits.lower - aimed, aimed - robot.limits.upper)
        terms = self._gait_terms(scene) | {
            "velocity": squared(error[:2]),
            "mean_velocity": sqrt(squared(mean_error[:2]) + _KNEE**2),
            "yaw_rate": error[2] ** 2,
            "mean_yaw_rate": sqrt(mean_error[2] ** 2 + _KNEE**2),
            "height": (scene.height - self.walking_height) ** 2,
            "tilt": squared(scene.ground_normal[:2]),
            "bounce": scene.linear_velocity[2] ** 2,
            "wobble": squared(state.angular_velocity[:2]),
            "joint_limits": squared(maximum(beyond + 0.05, 0.0)),
            "effort": squared(effort / robot.limits.torque),
            "action_change": squared(action - previous),
            "action_jerk": squared(action - 2.0 * previous + before),
        }
        upright = scene.to_world[2, 2] - np.cos(self.fallen_tilt_rad)
        return Outcome(
            costs={name: weight * terms[name] for name, weight in self.weights.items()},
            memory=mean,
            margin=minimum(upright, scene.height - self.fallen_height),
            error=sqrt(squared(mean_error[:2])) + 0.5 * sqrt(mean_error[2] ** 2),
        )

    def _gait_terms(self, scene: Scene) -> dict[str, Scalar]:
        state, feet, moving = scene.state, scene.feet, self._moving(scene)
        # The gait may lag its clock by the delay, so that the policy need not guess that exactly.
        wave = self._symmetry.trot * sin(self._phase(scene.time_s - loop_delay_s(scene.world)))
        wave = where_positive(moving, wave, -1.0)
        lift = feet.height / self._model.stand_height
        miss = where_positive(wave, lift - wave * _SWING_HEIGHT, maximum(lift + 0.003, 0.0))
        sliding = np.array([squared(foot[:2]) for foot in feet.velocity])
        offset = state.joint_position - self._model.robot.stand_pose
        return {
            "foot_height": squared(miss),
            "slip": clip(-3.0 * wave, 0.0, 1.0) @ sliding,
            "posture": squared(offset * (1.0 + self._symmetry.lateral)),
            "stillness": (1.0 - moving) * sqrt(squared(state.joint_velocity) + 0.1),
        }
