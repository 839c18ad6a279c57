"""Logs of a simulated robot that is hung up, to try identification against a known truth."""

import tempfile
from dataclasses import replace
from pathlib import Path

import numpy as np

from ferris_bridge.core.arrays import Array
from ferris_bridge.core.robot import Robot
from ferris_bridge.core.world import Values, World
from ferris_bridge.identify.excite import rehearsal, signal
from ferris_bridge.importers import open_policy
from ferris_bridge.logs.log import Log
from ferris_bridge.sim.drive import Drive
from ferris_bridge.sim.model import RobotModel
from ferris_bridge.sim.simulator import TIMESTEP_S, Simulator


class LaggingDrive(Drive):
    """Its torque saturates softly at `most_nm`, and then follows with a first-order lag."""

    def __init__(self, robot: Robot, lag_s: float, most_nm: float) -> None:
        super().__init__(robot, 1, TIMESTEP_S, None)
        self._share, self._most_nm = -np.expm1(-TIMESTEP_S / lag_s), most_nm

    def torque(self, frame: Array, position: Array, velocity: Array) -> Array:
        before = self.effort
        wanted = self._most_nm * np.tanh(super().torque(frame, position, velocity) / self._most_nm)
        self.effort = before + self._share * (wanted - before)
        return self.effort


def hung_log(
    model: RobotModel,
    world: World,
    seconds: float,
    *,
    seed: int = 0,
    amplitude_rad: float | None = None,
    top_hz: float | None = None,
    drive: Drive | None = None,
) -> tuple[Log, Values]:
    """The signal of `ferris excite` through the shield, and the draw of `world` that it met."""
    excitation = signal.design(model, "fixed", seconds, amplitude_rad, top_hz)
    simulator = Simulator(model, replace(world, fixed_base=True), seed=seed, threads=1)
    simulator.drive = drive or simulator.drive
    with tempfile.TemporaryDirectory() as folder:
        signal.write_policy(Path(folder), model.robot, excitation)
        log = rehearsal.play(simulator, open_policy(folder, model.robot), excitation.duration_s)
    return log, simulator.values
