"""The simulator as a backend."""

import math
import time
from collections.abc import Callable
from typing import cast

import numpy as np
from geometry_msgs.msg import Twist, Vector3
from rclpy.node import Node
from std_msgs.msg import String
from std_srvs.srv import Trigger

from ferris_bridge.core import InputError, load_world
from ferris_bridge.core.arrays import Array, Indices
from ferris_bridge.core.control.backend_stage import BackendStage
from ferris_bridge.core.control.modes import POWERED_MODES
from ferris_bridge.core.control.unshielded_stage import UnshieldedStage
from ferris_bridge.core.frames import Frames
from ferris_bridge.core.world import Event
from ferris_bridge.logs.payloads.sim_events import event_text
from ferris_bridge.nodes.hoist import HoistServices
from ferris_bridge.nodes.sim_cameras import LiveCameras
from ferris_bridge.ros import topics
from ferris_bridge.ros.clock import Clock
from ferris_bridge.ros.lockstep import LockstepServer
from ferris_bridge.ros.node_base import NodeBase, Status
from ferris_bridge.ros.watchdog_node import BackendNode
from ferris_bridge.runtime import wire
from ferris_bridge.runtime.process import Signals
from ferris_bridge.sim.live_event import LONGEST_DELAY_MS, parse_event
from ferris_bridge.sim.model import RobotModel
from ferris_bridge.sim.simulator import Simulator

EVENT = topics.Topic("sim/event", String, topics.QUEUED, topics.QUEUED)
"""From any program to a simulator: an event as in a world file but without `at_s`, in YAML or JSON.
It happens at once. See docs/dashboard.md#changing-a-running-simulator."""
RESET = "sim/reset"
_SHOWN = "payload_kg", "action_delay_ms", "motor_strength"  # for the dashboard's sliders
_TRUTH_TICKS = 20
_MOST_BEHIND_S = 0.05  # beyond this the time is given up, not caught up
_LEAST_PAUSE_S = 0.0002  # while catching up, so that the PD controller can answer each state
_SLOW = 0.97
_STAMPS = 2048  # more than the longest delay with its jitter


class _AnnouncingSimulator(Simulator):
    announce: Callable[[String], None]

    def fire(self, event: Event, ids: Indices) -> None:
        super().fire(event, ids)
        self.announce(String(data=event_text(event)))


class PacedSimulator:
    """A simulator that is paced by the wall clock.

    It reads the node's parameters `world` and `seed`. At a `speed` of infinity it never pauses.
    `section` is an emulator's `hardware`. Call `cameras.step` once a step's readings are out.
    """

    def __init__(self, owner: NodeBase, speed: float = 1.0, section: str = "") -> None:
        self._speed, self._clock = speed, owner.clock
        model = RobotModel(owner.robot)
        world = load_world(owner.parameter("world") or None, model.parts)
        seed = owner.parameter("seed")
        self.simulator = _AnnouncingSimulator(
            model, world, 1, seed, threads=1, longest_delay_ms=LONGEST_DELAY_MS
        )
        self.simulator.announce = owner.transport.publisher(topics.FIRED_EVENTS)
        self._events, self._fired = owner.transport.inbox(EVENT), 0
        self._owner, self._resets = owner, owner.transport.service_inbox(Trigger, RESET)
        attended = not section or owner.parameter("attended")
        self._hoist = HoistServices(owner, self.simulator, attended) if owner.robot.hoist else None
        self._publish_command = owner.transport.publisher(topics.SCRIPT)
        self._command: Twist | None = None
        self.simulator.on_command = self._on_command
        self._logger = owner.node.get_logger()
        self._publish_truth = owner.transport.raw_publisher(topics.GROUND_TRUTH)
        self._truth = wire.OdometryWriter("world", Frames.read(owner.parameter).base(model.base))
        self.cameras = LiveCameras(owner, self.simulator, section)
        self._due: float | None = None
        self.walked_at: float | None = None
        self._lost_s = 0.0
        self._reported_at = time.monotonic(), 0.0, 0

    def pause_s(self) -> float:
        """How long to wait before the next step. Call it once for each."""
        now = time.monotonic()
        if self._due is None:
            self._due, self._reported_at = now, (now, 0.0, 0)
        self._due += self.simulator.timestep / self._speed
        if now - self._due > _MOST_BEHIND_S:
            self._lost_s += now - self._due
            self._due = now
        return max(self._due - now, 0.0 if self._clock.simulated else _LEAST_PAUSE_S)

    def step(self) -> int:
        """Returns the stamp of the new readings."""
        self.simulator.step()
        stamp_ns = self._clock.stamp_ns()
        if self.simulator.tick % _TRUTH_TICKS == 1:
            self._send_truth(stamp_ns)
        return stamp_ns

    def _send_truth(self, stamp_ns: int) -> None:
        physics = self.simulator.physics
        pose = physics.base_position[0], physics.orientation[0]
        twist = physics.linear_velocity()[0], physics.twist[0, 3:]
        self._publish_truth(self._truth.write(stamp_ns, *pose, *twist))

    def _on_command(self, ids: Indices, commands: Array) -> None:
        vx, vy, wz = commands[0].tolist()
        self._command = Twist(linear=Vector3(x=vx, y=vy), angular=Vector3(z=wz))

    def housekeeping(self, built_in_runs: bool = False) -> None:
        self._take_event()
        if self._hoist:
            self._hoist.housekeeping(built_in_runs)
        self.cameras.housekeeping()
        if self._command:
            self._publish_command(self._command)
        for call in self._resets.drain():
            mode = self._owner.mode
            self.simulator.put_back(np.array([0]), np.array([mode in POWERED_MODES]))
            advice = "call reset and stand" if mode == "fault" else ""
            call.respond(Trigger.Response(success=True, message=advice))

    def _take_event(self) -> None:
        """Fires the next event from `sim/event`; only one, so that a burst cannot stall a step."""
        if (message := self._events.take()) is None:
            return
        try:
            event = parse_event(message.data, self.simulator.model.parts)
        except InputError as error:
            self._logger.warning(f"{EVENT.name}: {error}")
            return
        self.simulator.fire(event, np.array([0]))
        self._fired += 1
        self._owner.report_soon()

    def on_mode(self, before: str) -> None:
        """An event's command ends with the walk, so that the next one does not begin with it."""
        mode = self._owner.mode
        if self._hoist:
            self._hoist.attendant.on_mode(mode)
        if before == "walk" != mode:
            self._command = None
        if mode == "walk" and self.walked_at is None:
            self.walked_at = self._clock.now()
            self.simulator.start_events(np.array([0]))

    def with_pace(self, status: Status) -> Status:
        now, tick = time.monotonic(), self.simulator.tick
        (then, lost_then, tick_then), self._reported_at = (
            self._reported_at,
            (now, self._lost_s, tick),
        )
        values = self.simulator.values
        status.values["events"] = self._fired
        status.values["world"] = {key: values[key][0].round(3).tolist() for key in _SHOWN}
        if self._hoist:
            status.values["hangs"] = self._hoist.attendant.hangs()
            status.values["rope"] = self._hoist.attendant.rope().value
        if self._clock.simulated:
            pace = (tick - tick_then) * self.simulator.timestep / max(now - then, 1e-3)
            status.values |= {"real_time_factor": round(pace, 3), "lost_s": 0.0}
            return status
        pace = max(1.0 - (self._lost_s - lost_then) / max(now - then, 1e-3), 0.0)
        status.values |= {"real_time_factor": round(pace, 3), "lost_s": round(self._lost_s, 3)}
        if pace < _SLOW:
            status.warning = f"the simulator is behind real time, at {pace:.0%} of it; free a core"
        return status


class SimNode(BackendNode[BackendStage]):
    def __init__(self, node: Node, signals: Signals) -> None:
        super().__init__(node, signals)
        shielded = self.parameter("require_shield")
        kind = BackendStage if shielded else UnshieldedStage
        self.stage = kind(self.robot, node.get_name(), self.send_report)
        self._gains = None if shielded else self.transport.inbox(topics.JOINT_GAINS)
        self._server = self.clock if isinstance(self.clock, LockstepServer) else None
        speed = self.parameter("real_time_factor")
        self._paced = PacedSimulator(self, (speed or math.inf) if self._server else 1.0)
        self._step_ns = round(self._paced.simulator.timestep * 1e9)
        self._sleep = self.transport.waiter()
        self._stamps = [0] * _STAMPS

    def make_clock(self, members: str) -> Clock:
        if members or self.uses_sim_time:
            return LockstepServer(self.transport, list(filter(None, members.split(","))))
        return Clock(self.transport)

    def step(self) -> float:
        simulator, server = self._paced.simulator, self._server
        self._sleep(self._paced.pause_s())
        if server:
            server.advance(self._step_ns)
        now = self.clock.now()
        if self._gains and (message := self._gains.take()) is not None:
            cast(UnshieldedStage, self.stage).on_gains(now, np.array(message.data))
        self.read_command(now)
        if output := self.stage.output(now):
            command, gains = output
            simulator.send(command, gains.kp, gains.kd)
        elif not self.stage.waits(now):
            simulator.send_damping()
        stamp = self._paced.step()
        self._stamps[simulator.tick % _STAMPS] = stamp
        if simulator.new_imu[0]:
            link = simulator.imu_link
            measured = self._stamps[link.sent_tick[0] % _STAMPS]
            self.publish_imu(measured, link.value[0, 0])
            if simulator.sensors.second_imu is not None:
                self.publish_second_imu(measured, simulator.sensors.second_imu[0])
        if simulator.new_joints[0]:  # last, so that this core is free when the answer is due
            sensors = simulator.sensors
            measured = self._stamps[simulator.joint_link.sent_tick[0] % _STAMPS]
            self.publish_joints(
                measured, sensors.position[0], sensors.velocity[0], sensors.effort[0]
            )
        self._paced.cameras.step(stamp)
        if server:
            server.run_members()
        return now

    def on_mode(self, before: str) -> None:
        super().on_mode(before)
        self._paced.on_mode(before)

    def housekeeping(self, now: float) -> None:
        super().housekeeping(now)
        self._paced.housekeeping()
        if self._server:
            self._server.readmit()

    def status(self, now: float) -> Status:
        return self._paced.with_pace(super().status(now))
