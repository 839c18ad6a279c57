"""The simulation's controls, as events of a world file."""

import re
from typing import Any

from ferris_bridge.sim.legs import read_legs
from ferris_bridge.sim.model import RobotModel

_MOST_DELAY_MS = 90  # a longer step would starve the drives until they time out


class Disturbances:
    """Remembers what was asked for. The simulator's own values are never read."""

    def __init__(self, model: RobotModel) -> None:
        robot = model.robot
        chains = (
            read_legs(model).chains() if robot.feet else [[i] for i in range(len(robot.joints))]
        )
        self._legs = {
            f"leg {index}": [re.escape(robot.joints[joint]) for joint in chain]
            for index, chain in enumerate(chains)
        }
        self.introduction = {
            "legs": list(robot.feet or robot.joints),
            "payload_kg": max(round(0.75 * model.mass), 1),
            "action_delay_ms": _MOST_DELAY_MS,
        }
        self.asked: dict[str, float] = {}

    def event(self, key: str, value: float) -> dict[str, Any] | None:
        """None for a key that is no control's. The simulator checks the value."""
        if key in ("push_x", "push_y"):
            return {"push_mps": [value, 0, 0] if key == "push_x" else [0, value, 0]}
        if key not in ("payload_kg", "action_delay_ms", *self._legs):
            return None
        self.asked[key] = value
        if key in self._legs:
            return {"set": {"motor_strength": dict.fromkeys(self._legs[key], value)}}
        return {"set": {key: value}}
