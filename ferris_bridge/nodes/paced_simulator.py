"""One simulated robot that keeps pace with the clock, and publishes its ground truth."""

import time

import numpy as np
from std_msgs.msg import String

from ferris_bridge.core.errors import InputError
from ferris_bridge.core.world import load_world
from ferris_bridge.nodes import topics, wire
from ferris_bridge.nodes.shell import Shell, Status
from ferris_bridge.sim.live_event import LONGEST_DELAY_MS, parse_event
from ferris_bridge.sim.model import RobotModel
from ferris_bridge.sim.simulator import Simulator

EVENT = topics.Topic("sim/event", String, topics.QUEUED, topics.QUEUED)
"""An event as in a world file but without `at_s`, in YAML or JSON. It happens at once."""
_TRUTH_TICKS = 20
_MOST_BEHIND_S = 0.05  # beyond this the time is given up, not caught up
_LEAST_PAUSE_S = 0.0002  # while catching up, so that the PD controller can answer each state
_SLOW = 0.97


class PacedSimulator:
    """It reads the node's parameters `world` and `seed`."""

    def __init__(self, shell: Shell) -> None:
        model = RobotModel(shell.robot)
        world = load_world(shell.parameter("world", "") or None, model.parts)
        seed = shell.parameter("seed", 0)
        self.simulator = Simulator(
            model, world, 1, seed, threads=1, longest_delay_ms=LONGEST_DELAY_MS
        )
        self._events, self._fired = shell.transport.inbox(EVENT), 0
        self._logger = shell.node.get_logger()
        self._publish_truth = shell.transport.raw_publisher(topics.GROUND_TRUTH)
        self._truth = wire.OdometryWriter("world", model.base)
        self._due: float | None = None
        self.walked_at: float | None = None
        self._lost_s = 0.0
        self._reported_at = time.monotonic(), 0.0

    def pause_s(self) -> float:
        """How long to wait before the next step. Call it once for each."""
        now = time.monotonic()
        if self._due is None:
            self._due, self._reported_at = now, (now, 0.0)
        self._due += self.simulator.timestep
        if now - self._due > _MOST_BEHIND_S:
            self._lost_s += now - self._due
            self._due = now
        return max(self._due - now, _LEAST_PAUSE_S)

    def step(self) -> int:
        """Returns the stamp of the new readings."""
        self.simulator.step()
        stamp_ns = time.time_ns()
        if self.simulator.tick % _TRUTH_TICKS == 1:
            self._send_truth(stamp_ns)
        return stamp_ns

    def _send_truth(self, stamp_ns: int) -> None:
        physics = self.simulator.physics
        pose = physics.base_position[0], physics.orientation[0]
        twist = physics.linear_velocity()[0], physics.twist[0, 3:]
        self._publish_truth(self._truth.write(stamp_ns, *pose, *twist))

    def take_event(self) -> None:
        """A chore. One at a time, so that a burst cannot stall the robot."""
        if (message := self._events.take()) is None:
            return
        try:
            event = parse_event(message.data, self.simulator.model.parts)
        except InputError as error:
            self._logger.warning(f"{EVENT.name}: {error}")
            return
        self.simulator.fire(event, np.array([0]))
        self._fired += 1

    def on_mode(self, mode: str) -> None:
        if mode == "walk" and self.walked_at is None:
            self.walked_at = time.monotonic()
            self.simulator.start_events(np.array([0]))

    def with_pace(self, status: Status, now: float) -> Status:
        (then, lost_then), self._reported_at = self._reported_at, (now, self._lost_s)
        pace = max(1.0 - (self._lost_s - lost_then) / max(now - then, 1e-3), 0.0)
        status.values |= {"real_time_factor": round(pace, 3), "lost_s": round(self._lost_s, 3)}
        status.values["events"] = self._fired
        if pace < _SLOW:
            status.warning = f"the simulator is behind real time, at {pace:.0%} of it; free a core"
        return status
