"""Publishes the state estimate from within the policy's node, which has the readings at hand."""

from collections.abc import Callable

from geometry_msgs.msg import TransformStamped

from ferris_bridge.core.arrays import Array
from ferris_bridge.core.estimator import StateEstimator
from ferris_bridge.core.policy import Policy
from ferris_bridge.core.robot import Robot
from ferris_bridge.core.signals import Sensors
from ferris_bridge.importers import robot_legs
from ferris_bridge.nodes import topics, wire
from ferris_bridge.nodes.transport import Transport

FRAME = "odom"
_GYRO_VARIANCE, _TILT_VARIANCE = 4e-4, 1e-4
_DRIFTING = 1e3  # place and heading have no bound on their error
_CENSUS_STEPS = 10


def _transform_publisher(
    transport: Transport, base: str
) -> Callable[[int, Array, Array], None] | None:
    try:
        from tf2_msgs.msg import TFMessage
    except ImportError:
        return None
    send = transport.publisher(topics.Topic("tf", TFMessage, topics.QUEUED))
    message = TransformStamped(child_frame_id=base)
    message.header.frame_id = FRAME

    def publish(stamp_ns: int, place: Array, turn: Array) -> None:
        stamp = message.header.stamp
        shift, rotation = message.transform.translation, message.transform.rotation
        stamp.sec, stamp.nanosec = divmod(stamp_ns, 1_000_000_000)
        shift.x, shift.y, shift.z = place.tolist()
        rotation.w, rotation.x, rotation.y, rotation.z = turn.tolist()
        send(TFMessage(transforms=[message]))

    return publish


class OdometryPublisher:
    """Publishes `odom`, and its transform where tf2 is installed. The robot must name its feet."""

    def __init__(self, transport: Transport, robot: Robot, policy: Policy) -> None:
        legs = robot_legs(robot)
        self._estimator = policy.estimator or StateEstimator(legs)
        self._updated_by_policy, self._period_s = policy.estimator is not None, policy.io.period_s
        self._publish = transport.raw_publisher(topics.ODOM)
        self._publish_transform = _transform_publisher(transport, legs.base)
        # The estimate is half of this node's work, so it starts with its first listener.
        self._wanted, self._steps = self._publish_transform is not None, 0
        self._node, self._topic = transport.node, transport.resolve(topics.ODOM.name)
        self._message = message = wire.OdometryWriter(FRAME, legs.base)
        message.pose_variance[:] = *[_DRIFTING] * 3, _TILT_VARIANCE, _TILT_VARIANCE, _DRIFTING
        message.twist_variance[3:] = _GYRO_VARIANCE

    def publish(self, sensors: Sensors, stamp_ns: int) -> None:
        """Call it after each step of the policy, once the targets are out."""
        estimator, message = self._estimator, self._message
        if not self._wanted and self._steps % _CENSUS_STEPS == 0:
            self._wanted = self._node.count_subscribers(self._topic) > 0
        self._steps += 1
        if not self._wanted:
            return
        if not self._updated_by_policy:
            estimator.update(sensors, self._period_s)
        if not estimator.valid[0]:
            return
        pose = estimator.position[0], sensors.orientation[0]
        twist = estimator.velocity[0], sensors.angular_velocity[0]
        message.twist_variance[:3] = estimator.variance[0, 0]
        self._publish(message.write(stamp_ns, *pose, *twist))
        if self._publish_transform:
            self._publish_transform(stamp_ns, *pose)
