"""What the shield tells the policy's node to run."""

import json
from typing import NamedTuple

from ferris_bridge.core.config.policies import DEFAULT
from ferris_bridge.core.policy.tuning import AS_TRAINED, Scales


class Selection(NamedTuple):
    """On `controller/selection`, as JSON. In the mode `get_up` the get-up policy runs instead."""

    policy: str = DEFAULT
    preview: str | None = None
    """A policy whose first action the shield wants to see."""
    scales: dict[str, Scales] = {}
    """The operator's, for each policy that is not as it was trained."""
    paused: tuple[str, ...] = ()
    """The sources of velocity commands that may not drive."""
    has_legs: bool = False
    """Whether the policy's targets are in use. It then runs on in `stand` and `sit` too."""
    driveable: bool = False
    """Whether it follows the command even so, since the robot cannot sit where it is."""

    def scales_of(self, name: str) -> Scales:
        return self.scales.get(name, AS_TRAINED)

    def encode(self) -> str:
        return json.dumps(self._asdict())

    @staticmethod
    def decode(text: str) -> "Selection | None":
        try:
            data = json.loads(text)
            scales = {name: Scales(*map(float, row)) for name, row in data["scales"].items()}
            preview = data["preview"] and str(data["preview"])
            paused = tuple(map(str, data["paused"]))
            flags = data["has_legs"] is True, data["driveable"] is True
            return Selection(str(data["policy"]), preview, scales, paused, *flags)
        except (ArithmeticError, AttributeError, KeyError, RecursionError, TypeError, ValueError):
            return None
