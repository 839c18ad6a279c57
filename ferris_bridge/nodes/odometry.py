"""Publishes the state estimate from within the policy's node, which has the readings at hand."""

from typing import Any

from geometry_msgs.msg import TransformStamped
from nav_msgs.msg import Odometry

from ferris_bridge.core.estimator import StateEstimator
from ferris_bridge.core.policy import Policy
from ferris_bridge.core.robot import Robot
from ferris_bridge.core.signals import Sensors
from ferris_bridge.importers import robot_legs
from ferris_bridge.nodes import topics
from ferris_bridge.nodes.transport import Transport

FRAME = "odom"
_GYRO_VARIANCE, _TILT_VARIANCE = 4e-4, 1e-4
_DRIFTING = 1e3  # place and heading have no bound on their error


def _transform_publisher(transport: Transport) -> Any:
    try:
        from tf2_msgs.msg import TFMessage
    except ImportError:
        return None
    publish = transport.publisher(topics.Topic("tf", TFMessage, topics.QUEUED))
    return lambda transform: publish(TFMessage(transforms=[transform]))


class OdometryPublisher:
    """Publishes `odom`, and its transform where tf2 is installed. The robot must name its feet."""

    def __init__(self, transport: Transport, robot: Robot, policy: Policy) -> None:
        legs = robot_legs(robot)
        self._estimator = policy.estimator or StateEstimator(legs)
        self._updated_by_policy, self._period_s = policy.estimator is not None, policy.io.period_s
        self._publish = transport.publisher(topics.ODOM)
        self._publish_transform = _transform_publisher(transport)
        # The estimate is half of this node's work, so it starts with its first listener.
        self._wanted = self._publish_transform is not None
        self._has_listener = lambda: transport.node.count_subscribers(
            transport.resolve(topics.ODOM.name)
        )
        self._message = message = Odometry(child_frame_id=legs.base)
        message.header.frame_id = FRAME
        message.pose.covariance[::7] = [*[_DRIFTING] * 3, _TILT_VARIANCE, _TILT_VARIANCE, _DRIFTING]
        message.twist.covariance[21::7] = _GYRO_VARIANCE
        self._transform = TransformStamped(header=message.header, child_frame_id=legs.base)
        self._transform.transform.rotation = message.pose.pose.orientation

    def publish(self, sensors: Sensors, stamp_ns: int) -> None:
        """Call it after each step of the policy, once the targets are out."""
        estimator, message = self._estimator, self._message
        self._wanted = self._wanted or self._has_listener()
        if not self._wanted:
            return
        if not self._updated_by_policy:
            estimator.update(sensors, self._period_s)
        if not estimator.valid[0]:
            return
        message.header.stamp.sec, message.header.stamp.nanosec = divmod(stamp_ns, 1_000_000_000)
        place, turn = message.pose.pose.position, message.pose.pose.orientation
        linear, angular = message.twist.twist.linear, message.twist.twist.angular
        place.x, place.y, place.z = estimator.position[0].tolist()
        turn.w, turn.x, turn.y, turn.z = sensors.orientation[0].tolist()
        linear.x, linear.y, linear.z = estimator.velocity[0].tolist()
        angular.x, angular.y, angular.z = sensors.angular_velocity[0].tolist()
        message.twist.covariance[:21:7] = estimator.variance[0, 0]
        self._publish(message)
        if self._publish_transform:
            shift = self._transform.transform.translation
            shift.x, shift.y, shift.z = place.x, place.y, place.z
            self._publish_transform(self._transform)
