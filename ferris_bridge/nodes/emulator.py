"""The simulated robot behind a driver's own protocol."""

import json
import math
import time

from rclpy.node import Node
from std_msgs.msg import String

from ferris_bridge.core import InputError, JointCommand
from ferris_bridge.hardware.registry import checked_section, driver_class
from ferris_bridge.nodes.sim import PacedSimulator
from ferris_bridge.ros import topics
from ferris_bridge.ros.node_base import NodeBase, Rate, Status
from ferris_bridge.runtime.process import Signals

FAULT = topics.Topic("emulator/fault", String, topics.QUEUED, topics.QUEUED)
"""From any program to an emulator: a fault to bring about, as `KIND`, `KIND:JOINT` or `none`. See
docs/hardware.md#emulators."""
_NOTE_TICKS = 2
_FEEL_TICKS = 10


class EmulatorNode(NodeBase):
    needs_real_time = True

    def __init__(self, node: Node, signals: Signals) -> None:
        super().__init__(node, signals)
        given = self.parameter("hardware")
        section = json.loads(given) if given else checked_section(self.robot, emulate=True)
        self._paced = PacedSimulator(self, section=json.dumps(section))
        self._faults = self.transport.inbox(FAULT)
        self._planned = self.parameter("fault")
        self._planned_s = self.parameter("fault_at_ms") * 1e-3
        self._rate = Rate(time.monotonic())
        self._emulator = driver_class(section).emulator()(self.robot, section, self.transport)

    def step(self) -> float:
        emulator, simulator = self._emulator, self._paced.simulator
        emulator.serve(self._paced.pause_s())
        position, velocity, torque, kp, kd = emulator.held
        simulator.send(JointCommand(torque, position, velocity), kp, kd)
        stamp_ns = self._paced.step()
        if simulator.tick % _FEEL_TICKS == 0:
            emulator.feel(simulator.physics.foot_forces()[0])
        emulator.report(simulator.tick, simulator.sensors, bool(simulator.new_imu[0]))
        self._paced.cameras.step(stamp_ns)
        if simulator.tick % _NOTE_TICKS == 0:
            emulator.note_damping()
        return time.monotonic()

    def on_mode(self, before: str) -> None:
        self._paced.on_mode(before)

    def housekeeping(self, now: float) -> None:
        self._paced.housekeeping(built_in_runs=bool(self._emulator.controller))
        wanted = [message.data for message in self._faults.drain()]
        if self._planned and now - (self._paced.walked_at or math.inf) >= self._planned_s:
            wanted, self._planned = [*wanted, self._planned], ""
        for text in wanted:
            try:
                self._emulator.inject(text)
            except InputError as error:
                self.node.get_logger().warning(f"{FAULT.name}: {error}")
            self.report_soon()

    def status(self, now: float) -> Status:
        emulator = self._emulator
        self._rate.count = emulator.commands
        values = {
            "command_rate_hz": self._rate.hertz(now),
            "commands": emulator.commands,
            "violations": dict(emulator.violations),
            "fault": emulator.fault,
            "fault_at": emulator.fault_at or None,
            "damping_since": emulator.damping_since or None,
        }
        misuse = next((f"the robot got {what}" for what in emulator.violations), None)
        return self._paced.with_pace(Status(warning=misuse, values=values))

    def close(self) -> None:
        self._emulator.close()
