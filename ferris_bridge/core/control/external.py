"""External joints: those that another program drives, such as arms above a walking policy."""

from collections.abc import Callable, Sequence
from dataclasses import replace

import numpy as np

from ferris_bridge.core import rotations
from ferris_bridge.core.arrays import Array, Indices, Mask
from ferris_bridge.core.control.controllers import Controller
from ferris_bridge.core.control.modes import Mode, ModeMachine
from ferris_bridge.core.errors import InputError
from ferris_bridge.core.faults import Code, Fault
from ferris_bridge.core.linkage import Linkage
from ferris_bridge.core.robot import Robot
from ferris_bridge.core.shield.clearance import Clearance
from ferris_bridge.core.shield.external_targets import ExternalTargets
from ferris_bridge.core.shield.trips import Response, Trip, joint_trip
from ferris_bridge.core.signals import Sensors

_ACCELERATION_RAD_S2 = 30.0
_SAG_S = 0.2  # over so long, a joint's distance from where it is led counts as a load's
_STRAY_S = 2.0  # for so long, the way that it has swung from there is left free before a stop
_MOST_STRAY_SHARE = 0.1  # of the range
_STOPPING_S = 0.2  # a stop is approached over this time, since a load swings on past a quick halt
_AHEAD_S = 0.15  # an arm needs so long to get out of the way
_SWING_RAD = 0.04  # by which the body's own motion shakes a joint on gentle gains
_AT_REST_RAD = 0.4  # keeping clear of a policy's bent legs may leave it so far away
_GIVEN_BACK_RAD = 0.2  # from the shield's own motion
_STRAINED_SHARE = 0.9  # of the most torque
_STRAINED_S = 3.0
_LONGEST_WAIT_S = 8.0  # of a halt, for arms that cannot get back


class ExternalJoints:
    """Leads them to their targets, within limits, and back to rest. For a batch of robots.

    It takes a joint over once a policy that names it has the legs. It gives the joint back to a
    policy that does not, and to the shield's own motions once the joint has come to where they are.
    Arrays have a column for each of `joints`.
    """

    def __init__(
        self, robot: Robot, controllers: Sequence[Controller], linkage: Linkage, count: int
    ) -> None:
        self._robot = robot
        self._linkage = linkage
        self.joints: Indices = np.unique([j for each in controllers for j in each.external])
        """Those that are external under any of the policies."""
        self._named = np.array([[j in each.external for j in self.joints] for each in controllers])
        rests = np.tile(robot.stand_pose, (len(controllers), 1))
        for rest, controller in zip(rests, controllers, strict=True):
            rest[list(controller.external)] = list(controller.external.values())
        self._rests = rests[:, self.joints]
        self._clearance = Clearance(robot, linkage, self.joints, rests)
        self.targets = ExternalTargets(robot, self.joints, count)
        limits = robot.limits
        margin = robot.safety.joint_margin_rad + _SWING_RAD
        self._lower = limits.lower[self.joints] + margin
        self._upper = limits.upper[self.joints] - margin
        self._most_torque = robot.safety.external_torque_share * limits.torque[self.joints]
        shape = count, len(self.joints)
        self.led: Mask = np.zeros(shape, bool)
        self.limp: Mask = np.zeros(shape, bool)
        """Those whose drive has failed. They are damped until the fault is cleared."""
        self._away: Mask = np.zeros(shape, bool)
        self.pose: Array = np.zeros(shape)
        """Where they have been led to."""
        self._velocity = np.zeros(shape)
        self._sag = np.zeros(shape)
        self._stray = np.zeros(shape)
        self._strained_s = np.zeros(shape)
        self._waited_s = np.zeros(count)
        self._stopped_s = np.zeros(count)

    def update(
        self, now: float, dt: float, modes: ModeMachine, sensors: Sensors, policy: Indices
    ) -> None:
        """Writes its joints into the `setpoint` of `modes`, which has just been updated."""
        joints = self.joints
        driven = modes.uses_policy()[:, None]
        named = self._named[policy] & driven
        own, kp, kd = modes.setpoint[:, :, joints].swapaxes(0, 1)
        rest = np.where(named, self._rests[policy], modes.goal_pose()[:, joints])
        way = np.maximum(np.abs(self.pose - rest), np.abs(own - rest) * ~driven)
        away = (way > np.where(driven, _AT_REST_RAD, _GIVEN_BACK_RAD)) & self.led & ~self.limp
        kept = self.led & (named | (away & ~driven)) & ~modes.is_damped()[:, None]
        self.led = kept | named
        self._away = away & kept
        self._waited_s = (self._waited_s + dt) * modes.is_halting()
        waits = self._away.any(-1) & modes.is_halting() & (self._waited_s < _LONGEST_WAIT_S)
        modes.prolong(waits, now + 2 * dt)
        walking = modes.mode == Mode.WALK.value
        self._stopped_s = (self._stopped_s + dt) * ~walking

        position = sensors.position[:, joints]
        self.pose = np.where(kept & ~self.limp, self.pose, position)
        self._velocity *= kept
        self._sag = (self._sag + dt / _SAG_S * (position - self.pose - self._sag)) * kept
        swung = np.abs(position - self.pose - self._sag)
        self._stray = np.maximum(self._stray * (1.0 - dt / _STRAY_S), swung) * kept
        self.targets.step(now, dt, self.pose, named & walking[:, None])
        if self.led.any():
            kp = np.maximum(kp, 1e-6)
            torque, velocity = self._advance(dt, sensors, rest, self._most_torque / kp)
            targets = self.pose + (torque + kd * velocity) / kp
            modes.setpoint[:, 0, joints] = np.where(self.led, targets, own)
        self._strained_s *= self.led

    def damp_limp(self, kp: Array, kd: Array) -> None:
        """Changes these gains of all joints to damping, for the joints that are `limp`."""
        joints = self.joints
        kp[:, joints] *= ~self.limp
        kd[:, joints] = np.where(self.limp, self._robot.damping[joints], kd[:, joints])

    def soften(self, trip: Trip) -> list[Trip]:
        """A trip that would drop a robot for its external joints alone halts it instead."""
        if trip.joints is None or not Response.CATCH_OR_DAMP <= trip.response <= Response.DAMP:
            return [trip]
        ours = trip.joints[:, self.joints] & (self.led | self.limp)
        spared = trip.which & ours.any(-1) & (ours.sum(-1) == trip.joints.sum(-1))
        self.limp = self.limp | (ours & spared[:, None])
        return [Trip(spared, Response.SIT, trip.fault), replace(trip, which=trip.which & ~spared)]

    def names_led(self, index: int = 0) -> list[str]:
        return [self._robot.joints[joint] for joint in self.joints[self.led[index]]]

    def blames(self, fault: Fault) -> Mask:
        """The joints' mask of a fault that was reported of one drive."""
        return np.tile(np.array(self._robot.joints) == fault.joint, (len(self.led), 1))

    def are_returning(self) -> Mask:
        """The robots that are to wait for their way to rest, before a motion takes them over."""
        return np.asarray(self._away.any(-1) & (self._stopped_s < _LONGEST_WAIT_S))

    def refuses(self, policy: int, index: int) -> bool:
        """Whether this policy would take over a joint that is not at rest."""
        return bool((self._away[index] & ~self._named[policy]).any())

    def trips(self) -> list[Trip]:
        def strained(i: int, j: int) -> Fault:
            name = self._robot.joints[self.joints[j]]
            return Fault(Code.EXTERNAL_STRAINED, name, self._most_torque[j], _STRAINED_S)

        trips = [joint_trip(self._strained_s > _STRAINED_S, Response.SIT, strained)]
        if problem := self.targets.problem:
            trips.append(Trip(np.ones(len(self.led), bool), Response.WARN, lambda i: problem))
        return trips

    def _advance(
        self, dt: float, sensors: Sensors, rest: Array, leash: Array
    ) -> tuple[Array, Array]:
        """Moves the pose on by a step. Returns the torque that this takes, and its velocity.

        The pose stays within `leash` of the joint, which bounds the force on what is in its way.
        """
        safety = self._robot.safety
        targets = self.targets
        whole = sensors.position.copy()
        whole[:, self.joints] = self.pose + self._sag
        posed = self._linkage.posed(whole)
        # A load must neither pull nor swing a joint into its stop.
        most_rad = _MOST_STRAY_SHARE * (self._upper - self._lower)
        lower = self._lower + np.clip(self._stray - self._sag, 0.0, most_rad)
        upper = self._upper - np.clip(self._stray + self._sag, 0.0, most_rad)
        way = np.clip(np.where(targets.heard, targets.goal, rest), lower, upper)
        way -= self.pose
        speed = np.where(targets.heard, targets.speed, safety.external_slow_rad_s)
        change = _ACCELERATION_RAD_S2 * dt
        # From this speed it can stop at its goal, in whole steps.
        stoppable = np.sqrt(2 * _ACCELERATION_RAD_S2 * np.abs(way) + change**2 / 4) - change / 2
        step_s = max(dt, 1e-3)
        wanted = np.sign(way) * np.minimum(np.minimum(speed, stoppable), np.abs(way) / step_s)
        top = safety.external_speed_rad_s * (self.led & ~self.limp)
        low = np.clip((lower - self.pose) / max(_STOPPING_S, dt), -top, 0.0)
        high = np.clip((upper - self.pose) / max(_STOPPING_S, dt), 0.0, top)
        low, high = (np.clip(self._velocity + each, low, high) for each in (-change, change))
        heading = sensors.position + _AHEAD_S * sensors.velocity - whole
        velocity = self._clearance(posed, heading, wanted, low, high)
        position = sensors.position[:, self.joints]
        self.pose = np.clip(self.pose + velocity * dt, position - leash, position + leash)
        strained = np.abs(self.pose - position) > _STRAINED_SHARE * leash
        acceleration = np.zeros_like(whole)
        acceleration[:, self.joints] = (velocity - self._velocity) / step_s * ~strained
        self._velocity = velocity
        self._strained_s = np.maximum(self._strained_s + np.where(strained, dt, -dt), 0.0)
        up = -rotations.gravity_direction(sensors.orientation)
        most = _ACCELERATION_RAD_S2
        torque = self._linkage.torque(posed, up, np.clip(acceleration, -most, most))
        return torque[:, self.joints], velocity * ~strained


def external_joints(
    robot: Robot,
    controllers: Sequence[Controller],
    linkage: Callable[[], Linkage] | None,
    count: int,
) -> ExternalJoints | None:
    """None if no policy names any, and the robot's model is then not read."""
    if not any(controller.external for controller in controllers):
        return None
    if linkage is None:
        raise InputError("external_joints: need the robot's model; use `open_policy`")
    return ExternalJoints(robot, controllers, linkage(), count)


def without_external(robot: Robot, controllers: Sequence[Controller]) -> Robot:
    """For the checks that go by the way from `stand` to `rest`, on which an arm must not count."""
    joints = [joint for controller in controllers for joint in controller.external]
    rest = robot.rest_pose.copy()
    rest[joints] = robot.stand_pose[joints]
    return replace(robot, rest_pose=rest)
