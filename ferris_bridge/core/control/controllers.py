"""What the shield knows of each policy that may be given the legs."""

import math
from collections.abc import Mapping
from dataclasses import dataclass, replace

from ferris_bridge.core.config.policies import DEFAULT, GET_UP
from ferris_bridge.core.policy.contract import Contract
from ferris_bridge.core.policy.io import PolicyIO
from ferris_bridge.core.robot import Gains, Robot


@dataclass(frozen=True)
class Controller:
    name: str
    robot: Robot
    """Its `safety` is the envelope: the limits that hold while this policy has the legs."""
    gains: Gains
    period_s: float
    tolerated_delay_ms: float | None = None
    sees: bool = False
    motion_s: float = math.inf
    """How long its clip lasts, if it tracks one."""
    overshoot_rad: float = 0.0

    @staticmethod
    def of(name: str, robot: Robot, contract: Contract) -> "Controller":
        io = PolicyIO(contract, robot)
        limits = with_envelope(robot, name)
        delay_ms = contract.tolerated_delay_ms
        motion_s = io.playback.frames * io.period_s if io.playback else math.inf
        more = contract.sees, motion_s, contract.overshoot_rad
        return Controller(name, limits, io.gains, io.period_s, delay_ms, *more)


def with_delay_limits(contracts: Mapping[str, Contract], robot: Robot) -> dict[str, Contract]:
    """The contracts as the live shield takes them: each with a tolerated delay.

    `ferris eval` and training go without, since they are how a policy's tolerance is found. A
    get-up policy has no walk in which to find it, and takes the default policy's.
    """
    limited: dict[str, Contract] = {}
    for name, contract in contracts.items():
        candidates = (
            contract.tolerated_delay_ms,
            contracts[DEFAULT].tolerated_delay_ms if name == GET_UP else None,
            robot.safety.unmeasured_delay_ms,
        )
        limit_ms = next(each for each in candidates if each is not None)
        limited[name] = contract.model_copy(update={"tolerated_delay_ms": limit_ms})
    return limited


def with_envelope(robot: Robot, name: str) -> Robot:
    """A robot that gets up may lie any way round, with its legs folded."""
    lying = dict.fromkeys(("max_tilt_rad", "collapse_share"), math.inf) if name == GET_UP else {}
    own = robot.policies[name].safety if name in robot.policies else {}
    return replace(robot, safety=robot.safety.model_copy(update=lying | own))
