"""Stilling the legs of a biped that has been lifted while it balances."""

import numpy as np

from ferris_bridge.core.arrays import Array, Mask
from ferris_bridge.core.control.modes import ModeMachine
from ferris_bridge.core.faults import Code, Fault
from ferris_bridge.core.shield.trips import Response, Trip


class Stilling:
    """Takes kicking legs from their policy, and gives them back once they bear the robot."""

    def __init__(self, count: int) -> None:
        self._stilled: Mask = np.zeros(count, bool)

    def update(
        self, now: float, modes: ModeMachine, position: Array, hangs: Mask, can_balance: Mask
    ) -> None:
        """A robot `can_balance` if it stands on its feet, and a policy is there to take them."""
        kicking = hangs & modes.uses_policy()
        modes.still(now, kicking, position)
        self._stilled = (self._stilled | kicking) & ~modes.uses_policy() & ~modes.is_damped()
        modes.balance_again(now, self._stilled & can_balance)

    def warning(self) -> Trip:
        return Trip(self._stilled, Response.WARN, lambda i: Fault(Code.HANGS))
