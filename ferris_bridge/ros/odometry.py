"""Publishes the state estimate: `odom`, and its transform. The robot must name its feet."""

from collections.abc import Callable, Iterable

from geometry_msgs.msg import TransformStamped

from ferris_bridge.core import Array, Robot, Sensors
from ferris_bridge.core.estimator import StateEstimator
from ferris_bridge.core.frames import Frames
from ferris_bridge.core.policy import Policy
from ferris_bridge.importers import robot_legs
from ferris_bridge.ros import topics
from ferris_bridge.ros.node_base import stamped
from ferris_bridge.ros.transport import Transport
from ferris_bridge.runtime import wire

_GYRO_VARIANCE, _TILT_VARIANCE = 4e-4, 1e-4
_DRIFTING = 1e3  # position and heading have no bound on their error
_DISCOVERY_STEPS = 10


def _transform_publisher(
    transport: Transport, frames: Frames, base: str
) -> Callable[[int, Array, Array], None] | None:
    try:
        from tf2_msgs.msg import TFMessage
    except ImportError:
        return None
    send = transport.publisher(topics.Topic(frames.tf_topic, TFMessage, topics.QUEUED))
    message = TransformStamped(child_frame_id=base)
    message.header.frame_id = frames.full(frames.odom_frame)

    def publish(stamp_ns: int, position: Array, quaternion: Array) -> None:
        shift, rotation = message.transform.translation, message.transform.rotation
        shift.x, shift.y, shift.z = position.tolist()
        rotation.w, rotation.x, rotation.y, rotation.z = quaternion.tolist()
        send(TFMessage(transforms=[stamped(message, stamp_ns)]))

    return publish


class OdometryPublisher:
    """With `with_transform` it also publishes that, where tf2 is installed."""

    def __init__(
        self,
        transport: Transport,
        robot: Robot,
        policies: Iterable[Policy],
        frames: Frames,
        with_transform: bool,
        shared: StateEstimator | None = None,
    ) -> None:
        """`shared` is an estimator that is updated before each step anyway."""
        legs = robot_legs(robot)
        shared = shared or next((each.estimator for each in policies if each.estimator), None)
        self._estimator, self._updated_by_policy = shared or StateEstimator(legs), bool(shared)
        self._publish = transport.raw_publisher(topics.ODOM)
        base = frames.base(legs.base)
        self._publish_transform = (
            _transform_publisher(transport, frames, base) if with_transform else None
        )
        # The estimate is half of this node's work, so it starts with its first listener.
        self._wanted, self._steps = self._publish_transform is not None, 0
        self._node, self._topic = transport.node, transport.resolve(topics.ODOM.name)
        self._message = message = wire.OdometryWriter(frames.full(frames.odom_frame), base)
        message.pose_variance[:] = *[_DRIFTING] * 3, _TILT_VARIANCE, _TILT_VARIANCE, _DRIFTING
        message.twist_variance[3:] = _GYRO_VARIANCE

    def publish(self, sensors: Sensors, stamp_ns: int, period_s: float) -> None:
        """Call it after each step of the policy, once the targets are out."""
        estimator, message = self._estimator, self._message
        if not self._wanted and self._steps % _DISCOVERY_STEPS == 0:
            self._wanted = self._node.count_subscribers(self._topic) > 0
        self._steps += 1
        if not self._wanted:
            return
        if not self._updated_by_policy:
            estimator.update(sensors, period_s)
        if not estimator.valid[0]:
            return
        pose = estimator.position[0], sensors.orientation[0]
        twist = estimator.velocity[0], sensors.angular_velocity[0]
        message.twist_variance[:3] = estimator.variance[0, 0]
        self._publish(message.write(stamp_ns, *pose, *twist))
        if self._publish_transform:
            self._publish_transform(stamp_ns, *pose)
