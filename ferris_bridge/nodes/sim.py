"""The simulator as a backend: one robot, paced by the clock."""

import time

import numpy as np
from nav_msgs.msg import Odometry
from rclpy.node import Node

from ferris_bridge.core.world import load_world
from ferris_bridge.nodes import topics
from ferris_bridge.nodes.backend import Backend
from ferris_bridge.nodes.process import Signals
from ferris_bridge.nodes.shell import Status
from ferris_bridge.sim.model import RobotModel
from ferris_bridge.sim.simulator import Simulator

_TRUTH_TICKS = 20
_STAMPS = 2048  # more than the longest delay with its jitter
_MOST_BEHIND_S = 0.05  # beyond this the time is given up, not caught up
_LEAST_PAUSE_S = 0.0002  # while catching up, so that the PD controller can answer each state
_SLOW = 0.97


class SimNode(Backend):
    def __init__(self, node: Node, signals: Signals) -> None:
        super().__init__(node, signals)
        model = RobotModel(self.robot)
        world = load_world(self.parameter("world", "") or None, model.parts)
        self._simulator = Simulator(model, world, seed=self.parameter("seed", 0), threads=1)
        self._publish_truth = self.transport.publisher(topics.GROUND_TRUTH)
        self._truth = Odometry(child_frame_id=model.base)
        self._truth.header.frame_id = "world"
        self._sleep = self.transport.waiter()
        self._stamps = [0] * _STAMPS
        self._due: float | None = None
        self._walked = False
        self._lost_s = 0.0
        self._reported_at = time.monotonic(), 0.0

    def step(self) -> float:
        simulator, now = self._simulator, time.monotonic()
        if self._due is None:
            self._due, self._reported_at = now, (now, 0.0)
        self._due += simulator.timestep
        if now - self._due > _MOST_BEHIND_S:
            self._lost_s += now - self._due
            self._due = now
        self._sleep(max(self._due - now, _LEAST_PAUSE_S))

        now = time.monotonic()
        command, gains = self.command(now), self.gains
        if command and gains:
            simulator.send(command, gains.kp, gains.kd)
        else:
            simulator.send_damping()
        simulator.step()
        stamp = self._stamps[simulator.tick % _STAMPS] = time.time_ns()
        if simulator.tick % _TRUTH_TICKS == 1:
            self._send_truth(stamp)
        if simulator.new_imu[0]:
            link = simulator.imu_link
            self.publish_imu(self._stamps[link.sent_tick[0] % _STAMPS], link.value[0, 0])
        if simulator.new_joints[0]:  # last, so that this core is free when the answer is due
            sensors, measured = (
                simulator.sensors,
                self._stamps[simulator.joint_link.sent_tick[0] % _STAMPS],
            )
            self.publish_joints(
                measured, sensors.position[0], sensors.velocity[0], sensors.effort[0]
            )
        return now

    def _send_truth(self, stamp_ns: int) -> None:
        physics, truth = self._simulator.physics, self._truth
        truth.header.stamp.sec, truth.header.stamp.nanosec = divmod(stamp_ns, 1_000_000_000)
        place, turn = truth.pose.pose.position, truth.pose.pose.orientation
        linear, angular = truth.twist.twist.linear, truth.twist.twist.angular
        place.x, place.y, place.z = physics.base_position[0].tolist()
        turn.w, turn.x, turn.y, turn.z = physics.orientation[0].tolist()
        linear.x, linear.y, linear.z = physics.linear_velocity()[0].tolist()
        angular.x, angular.y, angular.z = physics.twist[0, 3:].tolist()
        self._publish_truth(truth)

    def on_mode(self, before: str) -> None:
        super().on_mode(before)
        if self.mode == "walk" and not self._walked:
            self._walked = True
            self._simulator.start_events(np.array([0]))

    def status(self, now: float) -> Status:
        status, (then, lost_then) = super().status(now), self._reported_at
        self._reported_at = now, self._lost_s
        pace = max(1.0 - (self._lost_s - lost_then) / max(now - then, 1e-3), 0.0)
        status.values |= {"real_time_factor": round(pace, 3), "lost_s": round(self._lost_s, 3)}
        if pace < _SLOW:
            status.warning = f"the simulator is behind real time, at {pace:.0%} of it; free a core"
        return status
