"""The decisions of a simulator that a user's own controller drives, without a shield."""

from ferris_bridge.core.arrays import Array
from ferris_bridge.core.control.backend_stage import BackendStage
from ferris_bridge.core.control.handshake import Permit


class UnshieldedStage(BackendStage):
    """A backend's stage that needs no permit, and so is for a simulator only.

    Nothing could reset it, so a fault lasts only until the next good command.
    """

    def on_permit(self, now: float, permit: Permit | None) -> bool:
        """Believes none, so that no shield counts on this stage to hold a stop."""
        return False

    def on_gains(self, now: float, values: Array) -> None:
        """Takes a message on `joint_gains`: the kp row, then the kd row."""
        self.gains = None
        self._set_gains(now, values)

    def on_command(
        self,
        now: float,
        stamp_ns: int,
        torque: Array | None,
        position: Array | None,
        velocity: Array | None,
    ) -> None:
        self._driving = torque is not None
        if self.gains:
            self.fault = None
        super().on_command(now, stamp_ns, torque, position, velocity)
