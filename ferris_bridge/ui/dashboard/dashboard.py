"""The dashboard as its node sees it: readings go in, and requests come out of its desk."""

import json
import math
from collections import deque
from typing import Any

import numpy as np

from ferris_bridge.core.arrays import Array
from ferris_bridge.core.contract import Contract
from ferris_bridge.core.robot import Robot
from ferris_bridge.core.signals import Sensors
from ferris_bridge.sim.model import RobotModel
from ferris_bridge.ui.dashboard import settings
from ferris_bridge.ui.dashboard.board import Board, finite
from ferris_bridge.ui.dashboard.desk import DRIVE_S, Desk
from ferris_bridge.ui.dashboard.disturbances import Disturbances
from ferris_bridge.ui.dashboard.scene import Scene
from ferris_bridge.ui.dashboard.server import Server

FRAME_S = 0.06
_STALE_S = 1.0
_PEAK_S = 2.0
_MEAN_S = 0.5  # about a stride, within which the base's velocity swings
_ANSWER_S = 8.0


class Dashboard:
    def __init__(self, robot: Robot, contract: Contract, address: str) -> None:
        model, ranges = RobotModel(robot), contract.commands
        self.board, self.disturbances = Board(), Disturbances(model)
        reach = [ranges.vx, ranges.vy, ranges.wz]
        introduction = {
            "robot": robot.name,
            "joints": robot.joints,
            "torque_nm": robot.limits.torque.tolist(),
            "reach": reach,
            "drive_s": DRIVE_S,
            "tolerated_delay_ms": contract.tolerated_delay_ms,
            "simulation": self.disturbances.introduction,
        }
        self.desk = Desk(introduction, reach)
        listener = settings.listen(address)
        self.url, token = settings.url_of(listener), settings.token_for(listener)
        self.token_source = token and token.source
        self._server = Server(listener, token.secret if token else None, self.desk)
        self._scene = Scene(self._server, model)
        self.targets: Array | None = None
        """The shield's; None while it damps."""
        self._efforts: deque[Array] = deque(maxlen=round(_PEAK_S / FRAME_S))
        self._velocities: deque[Array] = deque(maxlen=round(_MEAN_S / FRAME_S))
        self._command, self._place = np.zeros((2, 3))
        self._read_at = self._estimated_at = self._answered_at = -math.inf
        self._answer: list[Any] = []

    def estimate(self, now: float, place: Array, velocity: Array) -> None:
        if np.isfinite(place).all():
            self._estimated_at, self._place = now, place
            self._velocities.append(velocity)

    def read(self, now: float, sensors: Sensors, command: Array) -> None:
        """`sensors` is a batch of one robot."""
        angles, orientation = sensors.position[0], sensors.orientation[0]
        length = math.sqrt(orientation @ orientation)
        if math.isfinite(angles.sum() + length) and length > 0:
            self._read_at, self._command = now, command
            self._efforts.append(np.abs(sensors.effort[0]))
            self._scene.show(angles, orientation / length, self.targets, self._place)

    def answer(self, now: float, service: str, granted: bool, message: str) -> None:
        self._answered_at, self._answer = now, [service, granted, message]

    def post(self, now: float, summary: dict[str, Any]) -> None:
        """Gives the tabs their next state. `summary` is the board's, with `services` added."""
        reading, estimated = now - self._read_at <= _STALE_S, now - self._estimated_at <= _STALE_S
        peaks = np.max(self._efforts, 0) if reading else np.zeros(0)
        state = {
            "command": _listed(self._command) if reading else None,
            "velocity": _listed(np.mean(self._velocities, 0)) if estimated else None,
            # Drives that report no effort read as exactly zero.
            "load_nm": [_listed(self._efforts[-1]), _listed(peaks)] if peaks.any() else None,
            "answer": self._answer if now - self._answered_at <= _ANSWER_S else None,
            "asked": self.disturbances.asked,
        }
        self.desk.state = json.dumps(summary | state)

    def close(self) -> None:
        self._server.stop()


def _listed(values: Array) -> list[float | None]:
    return [finite(value, 2) for value in values.tolist()]
