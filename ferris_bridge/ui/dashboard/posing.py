"""The dashboard's sliders for the external joints."""

from collections.abc import Sequence

from ferris_bridge.core import Array, Robot
from ferris_bridge.ui.dashboard.reports import finite
from ferris_bridge.ui.dashboard.sessions import Change

_POSE = "pose "
_LET_GO = "let_go"


class Posing:
    """Holds the angles that an operator has set, for as long as someone watches a walking robot."""

    def __init__(self, robot: Robot, names: Sequence[str]) -> None:
        self._places = dict(zip(names, robot.indices(tuple(names)).tolist(), strict=True))
        limits = robot.limits
        self.ranges = {
            name: (float(limits.lower[place]), float(limits.upper[place]))
            for name, place in self._places.items()
        }
        self.targets: dict[str, float] = {}
        self.angles: Array = robot.stand_pose
        """Of all joints, as last read."""

    def take(self, change: Change) -> bool:
        """Whether the change was one of these sliders'."""
        name = change.key.removeprefix(_POSE)
        if change.key == _LET_GO:
            self.targets = {}
        elif change.key.startswith(_POSE) and name in self.ranges:
            low, high = self.ranges[name]
            self.targets[name] = min(max(change.value, low), high)
        else:
            return False
        return True

    def keep_if(self, attended: bool) -> None:
        """A pose must not outlast its operator, nor come back with the next walk."""
        if not attended:
            self.targets = {}

    def state(self) -> list[tuple[float | None, float | None]]:
        """For each joint, its angle and its target."""
        return [
            (finite(float(self.angles[place]), 2), self.targets.get(name))
            for name, place in self._places.items()
        ]
