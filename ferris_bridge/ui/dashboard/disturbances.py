"""The dashboard's controls of the simulator."""

import re
from contextlib import suppress
from typing import Any

from ferris_bridge.sim.model import RobotModel, read_legs
from ferris_bridge.ui.dashboard.reports import finite

_MOST_DELAY_MS = 90  # a longer step would starve the drives until they time out


class Disturbances:
    """Turns a button or a slider into an event, and the world into the sliders' positions."""

    def __init__(self, model: RobotModel) -> None:
        robot = model.robot
        chains = (
            read_legs(model).chains() if robot.feet else [[i] for i in range(len(robot.joints))]
        )
        self._joints = [re.escape(joint) for joint in robot.joints]
        self._legs = {f"leg {index}": list(chain) for index, chain in enumerate(chains)}
        self.introduction = {
            "legs": list(robot.feet or robot.joints),
            "payload_kg": max(round(0.75 * model.mass), 1),
            "action_delay_ms": _MOST_DELAY_MS,
        }

    def positions(self, world: Any) -> dict[str, float | None]:
        """Of the sliders, from what the simulator reports. A leg has its weakest joint's."""
        with suppress(IndexError, KeyError, TypeError):
            strength = world["motor_strength"]
            legs = {key: min(strength[i] for i in chain) for key, chain in self._legs.items()}
            values = legs | {key: world[key][0] for key in ("payload_kg", "action_delay_ms")}
            return {key: finite(value) for key, value in values.items()}
        return {}

    def event(self, key: str, value: float) -> dict[str, Any] | None:
        """None for a key that is no control's. The simulator checks the value."""
        if key in ("push_x", "push_y"):
            return {"push_mps": [value, 0, 0] if key == "push_x" else [0, value, 0]}
        if key not in ("payload_kg", "action_delay_ms", *self._legs):
            return None
        if key in self._legs:
            return {"set": {"motor_strength": {self._joints[i]: value for i in self._legs[key]}}}
        return {"set": {key: value}}
