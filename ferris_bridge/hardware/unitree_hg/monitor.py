"""What a humanoid's stream of LowState says about its motors and its variant."""

import numpy as np

from ferris_bridge.hardware.driver import Battery
from ferris_bridge.hardware.go2.frames import StateFrame
from ferris_bridge.hardware.go2.monitor import StateMonitor
from ferris_bridge.hardware.unitree_hg.frames import PITCH_AND_ROLL, LowState

_WINDING_ALLOWANCE_C = 35  # Unitree's SDK stops at 85 °C in a casing, and at 120 °C in a winding


class HgMonitor(StateMonitor):
    frame_class = LowState

    @property
    def mode_machine(self) -> int:
        return int(self._frame.fields["mode_machine"])

    @property
    def reports_joints(self) -> bool:
        """Otherwise the slots of the ankles and the waist are of their motors."""
        return int(self._frame.fields["mode_pr"]) == PITCH_AND_ROLL

    def battery(self) -> Battery | None:
        """It has a topic of its own."""
        return None

    def _read_flags(self, frame: StateFrame) -> None:
        """It has no `bit_flag`."""

    def _errors(self) -> np.ndarray:
        return np.asarray(self._frame.motors["motorstate"][self._slots])

    def _temperatures_c(self) -> np.ndarray:
        casing, winding = self._frame.motors["temperature"][self._slots].astype(int).T
        return np.asarray(np.maximum(casing, winding - _WINDING_ALLOWANCE_C))
