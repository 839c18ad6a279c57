"""A camera policy, as the operator of the lowest rank."""

from geometry_msgs.msg import Twist, Vector3
from rclpy.node import Node

from ferris_bridge.core.policy.camera_policy import CameraPolicy
from ferris_bridge.perception.camera_operator import CameraOperator
from ferris_bridge.perception.frames import ColourFrame
from ferris_bridge.ros import topics
from ferris_bridge.ros.cameras import CameraSubscriber
from ferris_bridge.ros.node_base import NodeBase, Status
from ferris_bridge.runtime.process import Signals
from ferris_bridge.runtime.wire import WireError

_LOOK_S = 0.02


class CameraPolicyNode(NodeBase):
    def __init__(self, node: Node, signals: Signals) -> None:
        super().__init__(node, signals)
        policy = CameraPolicy(self.parameter("camera_policy"), self.robot)
        name, self._period_s = policy.contract.image.camera, 1 / policy.contract.rate_hz
        self._operator = CameraOperator(policy, self.robot)
        self._camera = CameraSubscriber(self.transport, name, self.robot.cameras[name])
        self._publish = self.transport.publisher(topics.CAMERA_COMMAND)
        self._sleep, self._taken_at = self.clock.waiter(), -self._period_s

    def step(self) -> float:
        self._sleep(min(_LOOK_S, self._period_s))
        now, stamp_s, operator = self.clock.now(), self.clock.stamp_s(), self._operator
        try:
            due = now - self._taken_at >= self._period_s - _LOOK_S
            if due and isinstance(frame := self._camera.take(), ColourFrame):
                self._taken_at = now
                operator.on_frame(frame, stamp_s)
        except WireError as error:
            operator.check.refuse(str(error))
        vx, vy, wz = operator.command(stamp_s).tolist()
        self._publish(Twist(linear=Vector3(x=vx, y=vy), angular=Vector3(z=wz)))
        return now

    def status(self, now: float) -> Status:
        operator, stamp_s = self._operator, self.clock.stamp_s()
        problem = operator.problem(stamp_s) if self.mode == "walk" else None
        warning = f"the camera policy commands a stop: {problem}" if problem else None
        return Status(
            "running", warning=warning, values={"command": operator.command(stamp_s).tolist()}
        )
