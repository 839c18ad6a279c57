"""What the policy's node does for policies that see."""

import math
from collections.abc import Mapping
from concurrent.futures import ThreadPoolExecutor

from std_msgs.msg import Float64MultiArray, String

from ferris_bridge.core import Robot, Sensors
from ferris_bridge.core.policy import Policy
from ferris_bridge.core.shield.checks.sight import encode_sightings
from ferris_bridge.importers import robot_legs
from ferris_bridge.perception.body import RobotBody
from ferris_bridge.perception.frames import DepthFrame
from ferris_bridge.perception.sight import Needs, Sight
from ferris_bridge.ros.cameras import GRID, SIGHT, SIGHT_TIMING, VIEWS, CameraSubscriber, labelled
from ferris_bridge.ros.clock import Clock
from ferris_bridge.ros.transport import Transport
from ferris_bridge.runtime import sight_messages
from ferris_bridge.runtime.wire import WireError
from ferris_bridge.sim.model import RobotModel

_REPORT_S = 0.2  # besides whenever a view is new
_TIMING_ROWS, _KEPT_ARRIVALS = 5, 64


class SightSubscriber:
    """Takes the map and the images, and tells the shield, the recorder and the delay monitor.

    In real time each encoder runs on a thread at ordinary priority; onnxruntime frees the GIL.
    """

    def __init__(
        self, transport: Transport, clock: Clock, robot: Robot, policies: Mapping[str, Policy]
    ) -> None:
        self._policies = {name: each for name, each in policies.items() if each.contract.sees}
        needs, self._clock, model = Needs(robot, policies), clock, RobotModel(robot)
        body = RobotBody(robot, model.model, model.base)
        needs.check(body)
        self.sight = Sight(robot, needs, robot_legs(robot), body)
        self._maps = transport.inbox(GRID) if needs.scans else None
        self._cameras = {
            n: CameraSubscriber(transport, n, robot.cameras[n]) for n in self.sight.checks
        }
        self._report, self._record, self._time = map(
            transport.publisher, (SIGHT, VIEWS, SIGHT_TIMING)
        )
        self._threads = []
        for encoder in filter(None, (each.encoder for each in policies.values())):
            if not clock.simulated:
                self._threads.append(ThreadPoolExecutor(1, "encoder"))
                encoder.submit = self._threads[-1].submit
                encoder.submit(
                    dict
                )  # a thread that started later would inherit the loop's priority
        self._arrivals: dict[float, float] = {}
        self._seen: list[float] = []
        self._reported_at = self._timed_s = -math.inf
        self._timing: list[float] = []
        self.problem: str | None = None

    def before_step(self, sensors: Sensors, stamp_ns: int) -> Sensors:
        """Returns the readings to step the policies with."""
        sight = self.sight
        sensors = sight.sense(sensors, stamp_ns * 1e-9)
        if self._maps and (message := self._maps.take()) is not None:
            try:
                report = sight.maps[0] = sight_messages.read_map(message)
                self._arrivals[report.seen_s], self.problem = report.received_s, None
            except WireError as error:
                self.problem = f"cannot use {GRID.name}: {error}"
        for name, camera in self._cameras.items():
            try:
                if isinstance(frame := camera.take(), DepthFrame) and sight.on_frame(
                    name, 0, frame
                ):
                    arrival_ns = self._clock.stamp_of(camera.inbox.arrival_ns())
                    self._arrivals[frame.stamp_s] = arrival_ns * 1e-9
            except WireError as error:
                sight.checks[name][0].refuse(str(error))
        for policy in self._policies.values():
            sight.show(policy)
        return sensors

    def after_step(self, now: float, name: str, number: int, stamp_ns: int) -> None:
        """`name` is of the policy that took the step with this `number`."""
        sight, policies = self.sight, self._policies
        seen = {key: sight.seen(policy)[0] for key, policy in policies.items()}
        if name in policies:
            views = policies[name].io.views
            self._record(labelled(*sight_messages.pack_views(number, stamp_ns, views)))
            self._note_timing(seen[name])
        if list(seen.values()) != self._seen or now - self._reported_at >= _REPORT_S:
            self._seen, self._reported_at = list(seen.values()), now
            sightings = {key: sight.sighting(policy) for key, policy in policies.items()}
            self._report(String(data=encode_sightings(sightings)))

    def _note_timing(self, seen_s: float) -> None:
        if seen_s != self._timed_s and seen_s in self._arrivals:
            self._timed_s = seen_s
            self._timing += seen_s, self._arrivals[seen_s], self._clock.stamp_s()
        if len(self._timing) >= 3 * _TIMING_ROWS:
            self._time(Float64MultiArray(data=self._timing))
            self._timing = []

    def housekeeping(self) -> None:
        for stamp_s in list(self._arrivals)[:-_KEPT_ARRIVALS]:
            del self._arrivals[stamp_s]

    def ages_ms(self) -> dict[str, int | None]:
        """Of each policy's view."""
        ages = {name: self.sight.sighting(each).age_s for name, each in self._policies.items()}
        return {name: round(s * 1e3) if math.isfinite(s) else None for name, s in ages.items()}

    def close(self) -> None:
        for thread in self._threads:
            thread.shutdown(wait=False)
