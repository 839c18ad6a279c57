"""The task `arms`: walking while another program moves the arms, and the hands carry loads."""

from collections import Counter
from dataclasses import replace
from functools import cached_property, partial
from itertools import compress
from typing import Any

import numpy as np

from ferris_bridge.core import Array, Indices, InputError, Values, schema
from ferris_bridge.core.policy import Contract
from ferris_bridge.core.robot import joints_matching
from ferris_bridge.diffsim.spatial import cross
from ferris_bridge.diffsim.tracing import Scalar, Tensor, stop_gradient
from ferris_bridge.sim.model import RobotModel, joints_above
from ferris_bridge.tasks.arm_motions import ArmMotions, hands_of
from ferris_bridge.tasks.biped import BipedWalk, is_biped, leg_joints
from ferris_bridge.tasks.clearance import crowding, near_standing, shapes_of
from ferris_bridge.tasks.costs import WalkState, squared
from ferris_bridge.tasks.definition import HEIGHT, ArmsSection, Definition, Observed
from ferris_bridge.tasks.quadruped import QuadrupedWalk
from ferris_bridge.tasks.task import StepResult
from ferris_bridge.tasks.walk import Walk

PITCH = "pitch"
"""The command for the torso's lean ahead, in radians."""
_GRAVITY = 9.81
_USUAL_HEIGHT_M = 0.777  # of the robot that the defaults are written for, the G1
_USUAL_MASS_KG = 33.3
_ON_AXIS_M = 0.01
_LEG_SCALE_RAD = 0.4
_WAIST_SCALE_RAD = 0.2
_EMPTY_SHARE = 0.35  # of the episodes have no load, and as many have the same in each hand
_STANDING_SHARE = 0.15  # of the commands, besides those of walking: hands work at a standstill
_DEFAULT_SHARE = 0.55  # of each channel's values
_END_SHARE = 0.15  # are at an end of its range
_CAPTURE_S = 0.22  # how far ahead the centre of mass is taken to be
_CAPTURED = 0.1  # of the standing height: so far from between the feet is an ordinary stride
_UPSET = 0.06  # so much further, and the costs of style count half
_LEG_ROOM = 0.07  # of the standing height, since swinging arms throw a foot off its way
_STYLE = {
    "foot_height", "slip", "touchdown", "sole_tilt", "torso", "waist_load", "waist_motion", "tilt",
    "wobble", "posture", "height", "bounce", "stillness", "yaw_rate", "mean_yaw_rate",
    "action_change", "action_jerk",
}  # fmt: skip
_COOL_SHARE = 0.8  # of a motor's continuous torque; the shield slows the robot from 0.89 on


class ArmsState(WalkState):
    @cached_property
    def masses(self) -> Tensor:
        """Of the model's `bodies`, with what the hands carry."""
        own = [self.model.model.body(name).mass[0] for name in self.model.bodies]
        return self.world["mass_scale"] * np.array(own)

    @cached_property
    def centres(self) -> Tensor:
        """Of those masses, in the world."""
        bodies = map(self.model.model.body, self.model.bodies)
        poses = ((body, *self.snapshot.body_pose(body.id)) for body in bodies)
        return np.array([place + turn @ body.ipos for body, place, turn in poses])

    @cached_property
    def centre_of_mass(self) -> Tensor:
        payload = self.world["payload_kg"][0]
        place = self.position + self.rotation @ self.world["payload_position_m"]
        return (self.masses @ self.centres + place * payload) / (np.sum(self.masses) + payload)


def usual_arms(model: RobotModel) -> Indices:
    """The joints off the legs, less a biped's waist: those on its axis that carry several limbs."""
    robot = model.robot
    others = np.flatnonzero(~leg_joints(model))
    standing = model.posed(robot.stand_pose)
    carried = Counter(j for hand in hands_of(model, others) for j in joints_above(model, hand))
    waist = [
        robot.joints.index(model.model.joint(joint).name)
        for joint, limbs in carried.items()
        if is_biped(model) and limbs > 1 and abs(standing.xanchor[joint, 1]) < _ON_AXIS_M
    ]
    return np.setdiff1d(others, waist)


def _waist(state: ArmsState) -> list[int]:
    """The model's ids of the policy's joints that carry the arms, the base's end first."""
    model = state.model
    hands = hands_of(model, state.io.external)
    above = dict.fromkeys(joint for hand in hands for joint in joints_above(model, hand))
    driven = [state.robot.joints[index] for index in state.io.order]
    return [joint for joint in above if model.model.joint(joint).name in driven]


def torso(state: ArmsState) -> Scalar:
    """The body that carries the arms is level, but for the commanded pitch."""
    model = state.model
    body = model.model.body(model.base).id
    for joint in _waist(state):
        body = model.model.jnt_bodyid[joint]
    standing = model.posed(state.robot.stand_pose).xmat[body].reshape(3, 3).round(12)
    up = standing @ state.snapshot.body_pose(body)[1][2]
    return (up[0] + np.sin(state.commands.get(PITCH, 0.0))) ** 2 + up[1] ** 2


def waist_load(state: ArmsState) -> Scalar:
    """A weight on the waist that would overheat it in time. Leaning back takes that off."""
    model = state.model
    bodies = [model.model.body(name).id for name in model.bodies]
    total = 0.0
    for index in _waist(state):
        joint = model.model.joint(index)
        place, turn = state.snapshot.body_pose(joint.bodyid[0])
        carried = np.array([index in joints_above(model, body) for body in bodies])
        moment = state.masses[carried] @ (state.centres[carried] - place - turn @ joint.pos)
        torque = cross(moment, np.array([0.0, 0.0, _GRAVITY])) @ turn @ joint.axis
        share = np.abs(torque) / state.robot.limits.torque[state.robot.joints.index(joint.name)]
        cool = _COOL_SHARE * state.robot.safety.continuous_torque_share
        total += np.maximum(share - cool, 0.0) ** 2
    return total


def waist_motion(state: ArmsState) -> Scalar:
    """A waist that swings with the gait would swing the hands too."""
    on_legs = np.flatnonzero(leg_joints(state.model))
    return squared(state.joint_velocity[np.setdiff1d(state.io.order, on_legs)])


def balance(state: ArmsState) -> Scalar:
    """As in walking, but of the centre of mass, which the arms move away from the base."""
    lean = state.foot_position.mean(0) - state.centre_of_mass
    return squared(lean[:2] / state.model.stand_height)


def capture(state: ArmsState) -> Scalar:
    """Feet that are not under where a push takes the centre of mass. It teaches the next step."""
    unasked = state.rotation[:, :2] @ (state.velocity - state.command)[:2]
    ahead = state.centre_of_mass + unasked * _CAPTURE_S - state.foot_position.mean(0)
    apart = np.sqrt(squared(ahead[:2]) + 1e-6) / state.model.stand_height
    return np.maximum(apart - _CAPTURED, 0.0) ** 2


def clearance(state: ArmsState) -> Scalar:
    """Between the legs. The shield keeps the arms clear."""
    model = state.model
    shapes = shapes_of(model)
    legs = [model.model.joint(name).id for name in compress(model.robot.joints, leg_joints(model))]
    on_leg = np.array([np.isin(joints_above(model, body), legs).any() for body in shapes.bodies])
    pairs = near_standing(model)
    pairs = pairs[on_leg[pairs].all(1)]
    return crowding(state, shapes, pairs, _LEG_ROOM) if len(pairs) else 0.0


def posture(state: ArmsState) -> Scalar:
    """Of the policy's joints. Those that pitch hardly count, since the commands bend them."""
    data = state.model.posed(state.robot.stand_pose)
    pitching = np.array([abs(data.joint(name).xaxis[1]) > 0.7 for name in state.robot.joints])
    on_legs = leg_joints(state.model)
    shares = np.where(pitching, 0.05, np.where(on_legs, 0.6, 1.5))
    return squared(((state.joint_position - state.default_pose) * shares)[state.io.order])


def stillness(state: ArmsState) -> Scalar:
    speeds = state.joint_velocity[state.io.order]
    return (1.0 - state.stepping) * np.sqrt(squared(speeds) + 0.1)


def effort(state: ArmsState) -> Scalar:
    return squared((state.joint_torque / state.robot.limits.torque)[state.io.order])


_COSTS = {
    cost.__name__: cost
    for cost in (
        torso,
        waist_load,
        waist_motion,
        balance,
        capture,
        clearance,
        posture,
        stillness,
        effort,
    )
}


class Arms(Walk):
    """What the task is on any number of feet. The policy reads the arms' state only."""

    state_class = ArmsState
    discounts = {"shac": 0.97}
    widens_ranges = False

    def script(self, count: int, rng: np.random.Generator) -> ArmMotions:
        starts = partial(self.draw_starts, rng=rng)
        return ArmMotions(self.model, self._external, self._section.speed_rad_s, count, rng, starts)

    def act(
        self, output: Tensor, last_action: Tensor, position: Tensor, reference: Tensor
    ) -> tuple[Tensor, Tensor]:
        action, targets = super().act(output, last_action, position, reference)
        targets[:, self._external] += reference
        return action, targets

    def load_hands(self, values: Values, share: float, rng: np.random.Generator) -> None:
        """Puts up to this `share` of the task's loads into these drawn worlds."""
        scales = values["mass_scale"]
        kinds = rng.random((len(scales), 1))
        loads_kg = rng.uniform(*self._section.load_kg, (len(scales), len(self._hands)))
        loads_kg = np.where(kinds > 1.0 - _EMPTY_SHARE, loads_kg.max(1, keepdims=True), loads_kg)
        loads_kg *= share * (kinds > _EMPTY_SHARE)
        bodies = [self.model.model.body(hand) for hand in self._hands]
        columns = [self.model.bodies.index(body.name) for body in bodies]
        scales[:, columns] += loads_kg / [body.mass[0] for body in bodies]

    def draw_commands(self, count: int, rng: np.random.Generator) -> Array:
        rows = super().draw_commands(count, rng)
        rows[rng.random(count) < _STANDING_SHARE, :3] = 0.0
        for name, channel in self.commands.channels.items():
            column = rows[:, self.commands.names.index(name)]
            draws = rng.random(count)
            column[draws < _DEFAULT_SHARE] = channel.default[0]
            at_end = draws > 1.0 - _END_SHARE
            column[at_end] = rng.choice(channel.range, at_end.sum())
        return rows

    @cached_property
    def _section(self) -> ArmsSection:
        return self.definition.arms or ArmsSection()

    @cached_property
    def _hands(self) -> list[int]:
        return hands_of(self.model, self.io.external)

    def _fit_to_robot(self, definition: Definition) -> Definition:
        robot = self.model.robot
        section = definition.arms or ArmsSection()
        with schema.under("arms", "joints"):
            self._external = self._find_arms(section.joints)
        self.reference_size = len(self._external)
        self._driven = np.setdiff1d(range(len(robot.joints)), self._external)
        names = [robot.joints[index] for index in self._external]
        pose = robot.stand_pose[self._external].tolist()
        of_arms = {
            "arm_offset": Observed(
                term="joint_offset", params={"joints": names, "default_pose": pose}, scale=0.8
            ),
            "arm_velocity": Observed(term="joint_velocity", params={"joints": names}, scale=0.1),
        }
        update = {"observations": definition.observations | of_arms}
        return super()._fit_to_robot(definition.model_copy(update=update))

    def _find_arms(self, pattern: str | None) -> Indices:
        robot = self.model.robot
        found = (
            np.flatnonzero(joints_matching(pattern, robot.joints))
            if pattern
            else usual_arms(self.model)
        )
        if robot.wheels:
            raise InputError("this task does not drive wheels")
        if not len(found):
            raise InputError(f"every joint of {robot.name} is on a leg, so it has no arm")
        for index in found[leg_joints(self.model)[found]]:
            raise InputError(f"{robot.joints[index]} is on a leg, which the policy must drive")
        return found

    def _driven_joints(self) -> Indices:
        return self._driven

    def _make_contract(self) -> Contract:
        names = [self.model.robot.joints[index] for index in self._external]
        return super()._make_contract().model_copy(update={"external_joints": names})


class BipedArms(Arms, BipedWalk):
    costs = BipedWalk.costs | _COSTS
    fall_cost = 300.0
    actor_units = (192, 96)
    critic_units = (64, 48)
    slower_gait = 0.65
    swing_height = 0.075
    body_height = 0.92

    @classmethod
    def defaults(cls, model: RobotModel | None = None) -> dict[str, Any]:
        walk = super().defaults()
        size = model.stand_height / _USUAL_HEIGHT_M if model else 1.0
        weight = model.mass / _USUAL_MASS_KG if model else 1.0
        heights_m = [round(size * height_m, 2) for height_m in (0.55, 0.78)]
        weights = {
            "velocity": 0.0,
            "soft_velocity": 0.7,
            "mean_velocity": 3.5,
            "height": 8.0,
            "sag": 60.0,
            "tilt": 4.0,
            "torso": 6.0,
            "waist_load": 40.0,
            "waist_motion": 0.01,
            "bounce": 2.5,
            "capture": 40.0,
            "clearance": 180.0,
            "feet_apart": 0.0,
            "action_change": 0.03,
            "action_jerk": 0.015,
        }
        return walk | {
            "kind": "arms",
            "commands": walk["commands"]
            | {"vx": [-0.8, 0.8], HEIGHT: heights_m, PITCH: {"range": [-0.2, 0.4], "default": 0.0}},
            "gait": walk["gait"] | {"step_above_mps": 0.22},
            "arms": {"load_kg": [0.0, round(2.5 * weight, 1)]},
            "punches": {"force_n": [round(n * weight * size**0.5, -1) for n in (200, 600)]},
            "costs": walk["costs"] | weights,
            "termination": {"tilt_rad": 0.9, "height_share": 0.5},
            "history": 6,
            "shoves": None,
        }

    def score(self, state: Any) -> StepResult:
        """Style counts for less the nearer it is to a fall, so that it takes any step it needs."""
        result = super().score(state)
        calm = stop_gradient(1.0 / (1.0 + capture(state) / _UPSET**2))
        costs = result.costs | {
            name: result.costs[name] * calm for name in _STYLE & {*result.costs}
        }
        return replace(result, costs=costs)

    def _usual_action_scale(self) -> list[float]:
        on_legs = leg_joints(self.model)[self._driven]
        return list(np.where(on_legs, _LEG_SCALE_RAD, _WAIST_SCALE_RAD).tolist())


class QuadrupedArms(Arms, QuadrupedWalk):
    costs = QuadrupedWalk.costs | _COSTS

    @classmethod
    def defaults(cls, model: RobotModel | None = None) -> dict[str, Any]:
        walk = super().defaults(model)
        return walk | {
            "kind": "arms",
            "commands": walk["commands"] | {"vx": [-1.2, 1.2]},
            "arms": {"load_kg": [0.0, round(0.05 * model.mass, 1) if model else 1.0]},
        }
