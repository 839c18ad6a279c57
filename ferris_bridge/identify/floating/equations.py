"""The equations of motion along a recording, as rows that are linear in the unknowns.

A leg's torques, less what moves the leg itself, give the force on its foot, and on a flat foot the
moment too. Those must move the trunk as the IMU says, and vanish while the foot is in the air. So
no contact model and no estimate of the velocity comes in. Feet that bear load must also lie in
one plane, the ground. Everything is in the base's frame.
"""

from dataclasses import dataclass, replace

import mujoco
import numpy as np
from scipy.linalg import block_diag, toeplitz

from ferris_bridge.core import Array, Legs, Sensors, rotations
from ferris_bridge.identify.floating.stretches import Stretch
from ferris_bridge.sim.model import RobotModel
from ferris_bridge.sim.residual import residual_spreads, residual_terms

PER_JOINT = "armature", "joint_damping", "joint_friction_nm", "motor_strength"
# Both sides of each equation are averaged alike, which takes out the noise of differentiating.
_WINDOW_S, _STRIDE_S = 0.06, 0.02
_STICKING_RAD_S = 0.15  # friction turns over within about this speed
_ROLLING_RAD_S = 1.0
OFFSET = "encoder_offset_rad"
_OFFSET_SPREAD_RAD, _SLOPE_SPREAD, _NUDGE_RAD = 0.15, 0.2, 1e-4


class Unknowns:
    """One vector: each of `per_joint`, then the trunk's load, the feet's rolling drag, the
    encoders' offsets, and the ground.

    The load is a mass at the payload's nominal place, and a first moment and an inertia besides.
    The ground has a gradient along the IMU's x and y, and a give under the robot's whole weight.
    """

    def __init__(self, model: RobotModel, legs: Legs, residual: bool = False) -> None:
        joints, nominal = len(model.robot.joints), model.nominal
        spreads = residual_spreads(model.robot) if residual else {}
        self.per_joint = *spreads, *PER_JOINT
        widths = dict.fromkeys(self.per_joint, joints) | {
            "mass": 1,
            "moment": 3,
            "inertia": 3,
            "drag": 2,
            OFFSET: joints,
            "slope": 2,
            "give": 1,
        }
        ends = np.cumsum(list(widths.values()))
        self.at = {
            key: slice(end - width, end)
            for (key, width), end in zip(widths.items(), ends, strict=True)
        }
        self.size = int(ends[-1])
        self.mean: Array = np.zeros(self.size)
        for key in PER_JOINT:
            self.mean[self.at[key]] = nominal[key][0]
        self.mean[self.at["mass"]] = nominal["payload_kg"][0]

        leg, depth = np.arange(joints) + joints, np.arange(joints) + joints
        for index, chain in enumerate(legs.chains()):
            leg[chain], depth[chain] = index, range(len(chain))

        def related(scale: Array | float, *shares: float) -> Array:
            """Deviations shared by all joints, by those at one depth, by a leg's, and by none."""
            groups = 0 * leg, depth, leg, np.arange(joints)
            parts = (s**2 * (g[:, None] == g) for s, g in zip(shares, groups, strict=True))
            scales = np.broadcast_to(scale, joints)
            return np.outer(scales, scales) * sum(parts)

        limits, length = model.robot.limits, model.stand_height
        torque = float(np.median(limits.torque))
        self.covariance: Array = block_diag(
            *(related(spread, 0.0, 0.7, 0.0, 0.7) for spread in spreads.values()),
            related(model.mass * length**2 * 0.005, 0.5, 0.5, 0.0, 0.1),
            related(torque / float(np.median(limits.speed)), 1.0, 0.3, 0.1, 0.1),
            related(torque * 0.04, 1.0, 0.3, 0.2, 0.2),
            related(1.0, 0.25, 0.05, 0.25, 0.1),
            (0.5 * model.mass) ** 2,
            np.eye(3) * (0.15 * model.mass * length) ** 2,
            np.eye(3) * (0.02 * model.mass * length**2) ** 2,
            np.eye(2) * (0.05 * length) ** 2,
            np.eye(joints) * _OFFSET_SPREAD_RAD**2,
            np.eye(2) * _SLOPE_SPREAD**2,
            (0.05 * length) ** 2,
        )
        self.precision: Array = np.linalg.inv(self.covariance)


@dataclass(frozen=True)
class Rows:
    """Linear equations in the unknowns.

    Each array ends in an axis of a factor for each unknown and then a constant.
    """

    trunk: Array
    """(rows, 6, ...): force and torque that nothing accounts for."""
    joints: Array
    """(rows, joints, ...): the torque that the foot's force puts on each joint."""
    feet: Array
    """(rows, legs, ...): that force's upward part."""
    ground: Array
    """(rows, legs, ...): each foot's height above a plane through the base, along the ground."""
    clearance: Array
    """(rows, legs), not linear in anything: the least height of each foot above the lowest."""


class Equations:
    """The equations of motion of one stretch.

    What does not depend on the torques is worked out once, around the encoders' `offsets`.
    """

    def __init__(
        self, model: RobotModel, legs: Legs, unknowns: Unknowns, stretch: Stretch, offsets: Array
    ) -> None:
        self._unknowns, self.stretch, self._offsets = unknowns, stretch, offsets
        self._robot = model.robot
        sensors = replace(stretch.sensors, position=stretch.sensors.position - offsets)
        count, self._legs = len(stretch.time), legs
        angular_velocity, angular_acceleration = (
            sensors.angular_velocity,
            stretch.rate(sensors.angular_velocity),
        )
        acceleration = stretch.rate(sensors.velocity)
        force = sensors.acceleration - _at_lever(
            angular_velocity, angular_acceleration, model.robot.imu_position
        )
        wrench, self._torque = _rigid_body_forces(
            model, sensors, force, angular_acceleration, acceleration
        )
        self._loads = _load_columns(model, force, angular_velocity, angular_acceleration)
        self._wrench = wrench
        sliding = np.tanh(sensors.velocity / _STICKING_RAD_S)
        self._own = acceleration, sensors.velocity, sliding

        up = -rotations.gravity_direction(sensors.orientation)[:, None]
        centres, linear_jacobian, angular_jacobian, wrenches = _feet(
            model, legs, sensors.position, up
        )
        to_sole, forces = -up * legs.foot_radius[:, None], wrenches[..., :3]
        self._wrench_slopes = []
        """For each depth in a leg, how `wrenches` change with the angle of the joint there."""
        for depth in legs.joints.T:
            nudged = sensors.position + _NUDGE_RAD * np.isin(range(len(offsets)), depth)
            self._wrench_slopes.append((_feet(model, legs, nudged, up)[3] - wrenches) / _NUDGE_RAD)
        self._soles = rotations.rotate(sensors.orientation[:, None], centres + to_sole)
        self._sole_slopes = rotations.rotate(sensors.orientation[:, None, None], linear_jacobian)
        joints = len(model.robot.joints)
        self._on_trunk = np.zeros((count, 6, joints))
        self._on_feet = np.zeros((count, len(legs.feet), joints, 3))
        axes = np.zeros((count, len(legs.feet), joints, 3))
        for leg, chain in enumerate(legs.chains()):
            links = slice(len(chain))
            self._on_trunk[:, :, chain] += wrenches[:, leg, links].swapaxes(1, 2)
            self._on_feet[:, leg, chain] = forces[:, leg, links]
            axes[:, leg, chain] = angular_jacobian[:, leg, links]
        self._axes, self._upward = axes, (self._on_feet * up[:, None]).sum(-1)
        turning = angular_velocity[:, None] + np.einsum("nljk,nj->nlk", axes, sensors.velocity)
        twisting = up * (turning * up).sum(-1, keepdims=True)
        both = np.stack([turning - twisting, twisting], -1)
        self._drag = -both / np.hypot(np.linalg.norm(both, axis=2, keepdims=True), _ROLLING_RAD_S)
        """(samples, legs, 3, 2): which way rolling and twisting are resisted."""

        self._smooth = _averaging(count, stretch.period_s)
        self.time: Array = self.averaged(stretch.time)
        """Of each row."""
        swing = np.einsum("nldk,nld->nlk", linear_jacobian, sensors.velocity[:, legs.joints])
        soles = swing + np.cross(angular_velocity[:, None], centres + to_sole)
        self.sole_velocity: Array = self.averaged(soles)
        """(rows, legs, 3), less the base's. Feet that hold their ground agree on it."""
        height = (centres * up).sum(-1)
        height -= np.quantile(height, 0.2, axis=0)  # so that a slope lifts no foot
        above = height - height.min(-1, keepdims=True)
        self._clearance = np.where(self._smooth[..., None] > 0, above, np.inf).min(1)

    def averaged(self, values: Array) -> Array:
        """From a value for each sample to one for each row."""
        return np.tensordot(self._smooth, values, 1)

    def _terms(self, torque: Array, values: Array) -> tuple[dict[str, Array], Array, Array, Array]:
        """Each joint's own factors; the feet's torque on the joints, without drag; and a unit of
        drag, on the feet and on the joints.
        """
        own, at = dict(zip(PER_JOINT, (*self._own, -torque), strict=True)), self._unknowns.at
        if len(self._unknowns.per_joint) > len(PER_JOINT):
            seen = self.stretch.sensors
            terms = residual_terms(self._robot, seen.position, seen.velocity, torque)
            own |= {key: -term * np.ones_like(torque) for key, term in terms.items()}
        on_joints = self._torque + sum(column * values[at[key]] for key, column in own.items())
        load = np.maximum(np.einsum("nlj,nj->nl", self._upward, on_joints), 0.0)
        drag = self._drag * load[..., None, None]
        return own, on_joints, drag, -np.einsum("nljk,nlkd->njd", self._axes, drag)

    def foot_forces(self, torque: Array, values: Array, to_ground: Array) -> Array:
        """(rows, legs, 3). The quaternion `to_ground` turns them on from the world's frame."""
        _, on_joints, _, dragged = self._terms(torque, values)
        on_joints = on_joints + dragged @ values[self._unknowns.at["drag"]]
        forces = np.einsum("nljk,nj->nlk", self._on_feet, on_joints)
        orientation = rotations.multiply(to_ground, self.stretch.sensors.orientation)
        turned = rotations.rotate(orientation[:, None], forces)
        return self.averaged(turned)

    def rows(self, torque: Array, guess: Array) -> Rows:
        """`torque` is what the drives believe they apply; `guess` gives the feet's loads."""
        at, count = self._unknowns.at, len(torque)
        own, on_joints, drag, dragged = self._terms(torque, guess)

        def through(matrix: Array) -> Array:
            """Rows for `matrix` (samples, width, joints) times the joints' torques."""
            rows = np.zeros((count, matrix.shape[1], self._unknowns.size + 1))
            for key, column in own.items():
                rows[..., at[key]] = matrix * column[:, None]
            rows[..., at["drag"]] = matrix @ dragged
            rows[..., -1:] = matrix @ self._torque[..., None]
            return rows

        trunk = -through(self._on_trunk)
        trunk[..., at["mass"].start : at["inertia"].stop] = self._loads
        trunk[:, 3:, at["drag"]] -= drag.sum(1)
        trunk[..., -1] += self._wrench
        feet = through(self._upward)
        ground, normal = np.zeros_like(feet), np.append(-guess[at["slope"]], 1.0)
        ground[..., at["slope"]], ground[..., -1] = -self._soles[..., :2], self._soles[..., 2]
        ground[..., at["give"].start] = feet @ np.append(guess, 1.0) / self._legs.weight_n
        for leg, chain in enumerate(self._legs.chains()):
            for depth, joint in enumerate(chain):
                slopes, column = self._wrench_slopes[depth][:, leg], at[OFFSET].start + joint
                trunk[..., column] += (slopes[:, : len(chain)] * on_joints[:, chain, None]).sum(1)
                ground[:, leg, column] = -self._sole_slopes[:, leg, depth] @ normal
        for part in trunk, ground:
            part[..., -1] -= part[..., at[OFFSET]] @ self._offsets
        joints = np.zeros((len(self._smooth), torque.shape[1], self._unknowns.size + 1))
        each = np.arange(torque.shape[1])
        for key, column in own.items():
            joints[:, each, at[key].start + each] = self._smooth @ column
        joints[..., -1] = self._smooth @ self._torque
        trunk, feet, ground = map(self.averaged, (trunk, feet, ground))
        return Rows(trunk, joints, feet, ground, self._clearance)


def _feet(model: RobotModel, legs: Legs, position: Array, up: Array) -> tuple[Array, ...]:
    """The feet's centres, the soles' linear and angular Jacobians, and the wrench on the trunk for
    a unit of torque at each joint. The last three are (samples, legs, depth, ...).
    """
    centres, linear, angular = legs.solve(position, up)
    to_sole = -up * legs.foot_radius[:, None]
    linear = linear + rotations.cross(angular, to_sole[:, :, None])
    # A flat foot is pushed at each of its balls. Only the sum of those forces and moments is sure.
    balls = centres[:, :, None] if legs.soles is None else legs.balls(position)
    levers = (balls - centres[:, :, None])[:, :, None]
    at_balls = linear[..., None, :] + rotations.cross(angular[..., None, :], levers)
    rows = at_balls.reshape(*linear.shape[:3], -1)
    damped = rows @ rows.swapaxes(-1, -2) + 1e-6 * model.stand_height**2 * np.eye(rows.shape[2])
    forces = np.linalg.solve(damped, rows).reshape(at_balls.shape)  # damped, for a straight leg
    moments = rotations.cross((balls + to_sole[:, :, None])[:, :, None], forces)
    return centres, linear, angular, np.concatenate([forces, moments], -1).sum(-2)


def _averaging(count: int, period_s: float) -> Array:
    """(rows, samples): Hann windows that keep clear of the ends."""
    window = np.hanning(max(round(_WINDOW_S / period_s), 3) + 2)[1:-1]
    first = np.concatenate([[0.0], window / window.sum(), np.zeros(count - len(window) - 1)])
    return toeplitz(np.zeros(count - len(window) - 1), first)[
        :: max(round(_STRIDE_S / period_s), 1)
    ]


def _at_lever(angular_velocity: Array, angular_acceleration: Array, lever: Array) -> Array:
    """A point's acceleration, less that of the origin."""
    return np.cross(angular_acceleration, lever) + np.cross(
        angular_velocity, np.cross(angular_velocity, lever)
    )


def _load_columns(
    model: RobotModel, force: Array, angular_velocity: Array, angular_acceleration: Array
) -> Array:
    """(samples, 6, 7): the wrench that moves a unit of each part of the trunk's load."""
    payload_position, unit = model.nominal["payload_position_m"][0], np.eye(3)
    on_mass = force + _at_lever(angular_velocity, angular_acceleration, payload_position)
    columns = [(on_mass, np.cross(payload_position, on_mass))]
    columns += [
        (_at_lever(angular_velocity, angular_acceleration, axis), np.cross(axis, force))
        for axis in unit
    ]
    columns += [
        (
            0 * force,
            axis * angular_acceleration + np.cross(angular_velocity, axis * angular_velocity),
        )
        for axis in unit
    ]
    return np.stack([np.concatenate(pair, -1) for pair in columns], -1)


def _rigid_body_forces(
    robot_model: RobotModel,
    sensors: Sensors,
    force: Array,
    angular_acceleration: Array,
    acceleration: Array,
) -> tuple[Array, Array]:
    """The wrench on the base and the torques that move the links as recorded, without contact."""
    model = robot_model.model
    data = robot_model.posed(robot_model.robot.stand_pose)
    joints = [model.joint(name) for name in robot_model.robot.joints]
    angles, dofs = [int(j.qposadr[0]) for j in joints], [int(j.dofadr[0]) for j in joints]
    free, count = int(model.body(robot_model.base).dofadr[0]), len(force)
    qpos, (qvel, qacc, result) = np.tile(data.qpos, (count, 1)), np.zeros((3, count, model.nv))
    qpos[:, angles], qvel[:, dofs], qacc[:, dofs] = sensors.position, sensors.velocity, acceleration
    qvel[:, free + 3 : free + 6] = sensors.angular_velocity
    # The accelerometer's reading holds gravity already, and MuJoCo will add it again.
    qacc[:, free : free + 6] = np.hstack([force + model.opt.gravity, angular_acceleration])
    for row in range(count):
        data.qpos[:], data.qvel[:], data.qacc[:] = qpos[row], qvel[row], qacc[row]
        mujoco.mj_kinematics(model, data)
        mujoco.mj_comPos(model, data)
        mujoco.mj_comVel(model, data)
        mujoco.mj_rne(model, data, 1, result[row])
    return result[:, free : free + 6], result[:, dofs]
