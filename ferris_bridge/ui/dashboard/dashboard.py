"""The dashboard as its node sees it: readings go in, and requests come out of `sessions`."""

import json
import math
from collections import deque
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from ferris_bridge.core import Array, Robot, Sensors, load_world, rotations
from ferris_bridge.core.config.policies import DEFAULT, GET_UP, LIE_DOWN, NOT_SELECTABLE, SWITCH
from ferris_bridge.core.control.controllers import with_delay_limits
from ferris_bridge.core.control.operators import stick_reach
from ferris_bridge.core.control.recovery import Recovery
from ferris_bridge.core.control.requests import HOISTED_HOLD_S
from ferris_bridge.core.forecast import LONGEST_DELAY_S, Forecast
from ferris_bridge.core.policy import Contract
from ferris_bridge.core.policy.tuning import Scales, scale_bounds
from ferris_bridge.core.signals import SHIELD_PERIOD_S
from ferris_bridge.importers.backup import external_names
from ferris_bridge.logs.payloads.sim_events import describe_event
from ferris_bridge.perception.grid import HeightGrid
from ferris_bridge.ros.services import SERVICES
from ferris_bridge.runtime import http_endpoint
from ferris_bridge.sim.model import RobotModel
from ferris_bridge.ui.dashboard.diagnostics import DiagnosticsModel
from ferris_bridge.ui.dashboard.disturbances import Disturbances
from ferris_bridge.ui.dashboard.ground import Pose
from ferris_bridge.ui.dashboard.guide import MAY_DROP_IT, Guide, Situation
from ferris_bridge.ui.dashboard.handles import LEVEL
from ferris_bridge.ui.dashboard.posing import Posing
from ferris_bridge.ui.dashboard.reports import finite
from ferris_bridge.ui.dashboard.scene import Foreseen, Scene
from ferris_bridge.ui.dashboard.server import Server
from ferris_bridge.ui.dashboard.sessions import DRIVE_S, Change, ClientSessions
from ferris_bridge.ui.dashboard.surroundings import Surroundings

FRAME_S = 0.06
_STALE_S = 1.0
_STALE_FORECAST_S = 0.2
_PEAK_S = 2.0
_MEAN_S = 0.5  # about a stride, within which the base's velocity swings
_ANSWER_S = 8.0
_SAVE = "tuning/save"
_NOTED = {_SAVE: "Saved", "sim/reset": "Put back"}
"""The services whose answers go on the time line."""


class Dashboard:
    """Every `now` is a `GraphTime`'s."""

    def __init__(
        self,
        robot: Robot,
        contracts: Mapping[str, Contract],
        address: str,
        with_pictures: bool = False,
        require_token: bool = True,
    ) -> None:
        """`contracts` are those of the policies, by name."""
        model = self._model = RobotModel(robot)
        self.diagnostics = DiagnosticsModel()
        self.disturbances = Disturbances(model)
        self._guide = Guide(robot, GET_UP in contracts, LIE_DOWN in contracts)
        self._recovery = Recovery(robot, 1)
        self.posing = Posing(robot, external_names(contracts.values()))
        self._policies: dict[str, dict[str, Any]] = {
            name: {
                "reach": stick_reach(robot.safety, each.commands),
                "tolerated_delay_ms": each.tolerated_delay_ms,
            }
            for name, each in with_delay_limits(contracts, robot).items()
            if name not in NOT_SELECTABLE
        }
        introduction = {
            "robot": robot.name,
            "joints": robot.joints,
            "torque_nm": robot.limits.torque.tolist(),
            **self._policies[DEFAULT],
            "policies": self._policies,
            "gets_up": GET_UP in contracts,
            "lies_down": LIE_DOWN in contracts,
            "hoisted_hold_s": HOISTED_HOLD_S,
            "scale_bounds": scale_bounds(robot),
            "services": {name: each.description for name, each in SERVICES.items()},
            "drive_s": DRIVE_S,
            "external": list(self.posing.ranges.items()),
            "simulation": self.disturbances.introduction,
        }
        services = [name for name in SERVICES if robot.hoist or name not in MAY_DROP_IT]
        services += [SWITCH + name for name in self._policies]
        self.sessions = ClientSessions(introduction, self._policies[DEFAULT]["reach"], services)
        listener = http_endpoint.listen(address)
        self.url, token = (
            http_endpoint.url_of(listener),
            http_endpoint.token_for(listener, require_token),
        )
        self.token_source = token and token.source
        self._server = Server(listener, token.secret if token else None, self.sessions)
        self.scene = Scene(self._server, model)
        self.pictures = None
        if with_pictures:
            from ferris_bridge.ui.dashboard.pictures import Pictures  # Matplotlib is slow to import

            self.pictures = Pictures()
        self._efforts: deque[Array] = deque(maxlen=round(_PEAK_S / FRAME_S))
        self._velocities: deque[Array] = deque(maxlen=round(_MEAN_S / FRAME_S))
        self._command = np.zeros(3)
        self._estimated = Pose(np.zeros(3), LEVEL)
        self._true: Pose | None = None
        self._forecast: Forecast | None = None
        self._read_at = self._estimated_at = self._answered_at = -math.inf
        self._forecast_at = self._mapped_at = -math.inf
        self._answer: list[Any] = []
        self._saved = ""
        self._down = False
        self._summary: dict[str, Any] = {}

    def show_world(self, name: str, seed: int) -> None:
        """The simulator's. It is drawn only while a simulator tells where the robot is in it."""
        world = load_world(name, self._model.parts)
        self.scene.ground.add_world(Surroundings(self._model, world, seed))
        if world.scene:
            from ferris_bridge.scene.folder import read_splats  # SciPy is slow to import

            self.scene.ground.add_scan(read_splats(world.scene))

    def show_map(self, now: float, grid: HeightGrid) -> None:
        self._mapped_at = now
        self.scene.ground.show_map(grid)
        if self.pictures:
            self.pictures.show_map(now, grid, *self._estimated)

    def on_odometry(self, now: float, position: Array, velocity: Array) -> None:
        """`velocity` is vx, vy and wz."""
        if np.isfinite(position).all():
            self._estimated_at = now
            self._estimated = Pose(position, self._estimated.orientation)
            self._velocities.append(velocity)

    def on_truth(self, position: Array, orientation: Array) -> None:
        if np.isfinite(position).all() and 0 < orientation @ orientation < math.inf:
            self._true = Pose(position, rotations.normalized(orientation))

    def on_forecast(self, now: float, forecast: Forecast) -> None:
        self._forecast_at = now
        self._forecast = forecast

    def on_event(self, now: float, text: str) -> None:
        """One that the simulator has fired."""
        self.diagnostics.time_line.note(now, "Simulator", describe_event(text))

    def on_answer(self, now: float, service: str, granted: bool, message: str) -> None:
        self._answered_at = now
        self._answer = [service, granted, message]
        if granted and service in _NOTED:
            self.diagnostics.time_line.note(now, _NOTED[service], message)
        if granted and service == _SAVE:
            self._saved = message

    def on_step(self, now: float, sensors: Sensors, command: Array) -> None:
        """Draws a frame. `sensors` is a batch of one robot."""
        angles = sensors.position[0]
        length = float(np.linalg.norm(sensors.orientation[0]))
        if not (math.isfinite(angles.sum() + length) and length > 0):
            return
        robot = self._model.robot
        self._read_at = now
        self._command = command
        self._estimated = Pose(self._estimated.position, sensors.orientation[0] / length)
        if robot.hoist:
            self._down = not self._recovery.may_hang(sensors, 0)
        else:
            tilt_rad = float(rotations.tilt(self._estimated.orientation))
            self._down = tilt_rad > robot.safety.max_tilt_rad
        self.posing.angles = angles
        self._efforts.append(np.abs(sensors.effort[0]))
        self.scene.foreseen = self._foreseen(now)
        true = self._true if self._summary.get("simulated") else None
        self.scene.show(angles, self._estimated, true)

    def requests(self, now: float) -> Iterator[str | Change | dict[str, Any]]:
        """What the tabs have asked for: services, new scales, and events for the simulator."""
        for request in self.sessions.take_requests():
            if isinstance(request, str):
                step = self._guide.step(self._situation(now)) if request in MAY_DROP_IT else None
                if step and not step.offers(request):
                    self.on_answer(now, request, False, f"that is not safe now. {step.text}")
                else:
                    yield request
            elif request.key in Scales._fields:
                yield request
            elif not self.posing.take(request):
                yield from filter(None, [self.disturbances.event(request.key, request.value)])

    def summarize(self, now: float, services: Sequence[str], notices: list[list[str]]) -> None:
        """Reads the nodes' reports anew. `services` are those that some node offers."""
        summary = self._summary = self.diagnostics.summary(now)
        situation = self._situation(now)
        step = self._guide.step(situation)
        summary["notices"] += notices
        summary["services"] = services
        summary["world"] = self.disturbances.positions(summary["world"])
        summary["step"] = step and vars(step)
        fallen = self._guide.has_fallen(situation)
        summary["way_out"] = self._guide.way_out(situation) if fallen else None
        self.scene.rope = situation.rope
        if self.scene.ground.has_map and now - self._mapped_at > _STALE_S:
            self.scene.ground.show_map(None)
        if policy := self._policies.get(summary["policy"]):
            self.sessions.reach = policy["reach"]

    def post(self, now: float) -> None:
        """Gives the tabs their next state. Call `summarize` first, though less often."""
        reading = now - self._read_at <= _STALE_S
        estimated = now - self._estimated_at <= _STALE_S
        peaks = np.max(self._efforts, 0) if reading else np.zeros(0)
        state = {
            "command": _listed(self._command) if reading else None,
            "velocity": _listed(np.mean(self._velocities, 0)) if estimated else None,
            # Drives that report no effort read as exactly zero.
            "load_nm": [_listed(self._efforts[-1]), _listed(peaks)] if peaks.any() else None,
            "answer": self._answer if now - self._answered_at <= _ANSWER_S else None,
            "saved": self._saved,
            "pictures": self.pictures.state(now) if self.pictures else [],
            "pose": self.posing.state(),
            "legend": self.scene.legend(),
        }
        self.sessions.state = json.dumps(self._summary | state)

    def _situation(self, now: float) -> Situation:
        """Without readings, a robot that fell is taken to be still down."""
        situation = self.diagnostics.situation(now)
        reading = now - self._read_at <= _STALE_S
        return replace(situation, down=self._down if reading else situation.fell)

    def _foreseen(self, now: float) -> Foreseen | None:
        """At the shield's next step, or where delay is compensated, when its targets act."""
        if (forecast := self._forecast) is None or now - self._forecast_at > _STALE_FORECAST_S:
            return None
        expected = forecast.shown(Sensors.from_rows(forecast.expected))
        delay_s = min((self._summary.get("delay_now_ms") or 0.0) * 1e-3, LONGEST_DELAY_S)
        ahead_s = SHIELD_PERIOD_S + delay_s * forecast.compensates[0]
        velocity = np.nan_to_num(self._velocities[-1]) if self._velocities else np.zeros(3)
        return Foreseen(
            expected.position[0],
            rotations.multiply(rotations.inverse(self._estimated[1]), expected.orientation[0]),
            ahead_s * velocity * [1.0, 1.0, 0.0],
        )

    def close(self) -> None:
        self._server.stop()


def _listed(values: Array) -> list[float | None]:
    return [finite(value, 2) for value in values.tolist()]
