"""The closed loop without ROS, keeping what a recorder would: readings and commands, no truth."""

from collections import defaultdict
from pathlib import Path

import numpy as np

from ferris_bridge.core.arrays import Array
from ferris_bridge.core.policy import PolicySource
from ferris_bridge.core.signals import Sensors
from ferris_bridge.logs.log import Log, Signal
from ferris_bridge.sim.loop import ClosedLoop
from ferris_bridge.sim.simulator import Simulator

_JOINTS = "position", "velocity", "effort"
_IMU = "orientation", "angular_velocity", "acceleration"


class LoggedLoop(ClosedLoop):
    def __init__(self, simulator: Simulator, source: PolicySource, tunable: bool = False) -> None:
        super().__init__(simulator, source, tunable)
        self._kept: dict[str, list[tuple[Array, Array]]] = defaultdict(list)

    def forget(self) -> None:
        self._kept.clear()

    def log(self, index: int = 0) -> Log:
        """Of one robot, on the simulator's clock."""
        log = Log(Path(f"robot {index}"), tuple(self.simulator.robot.joints))
        for name, samples in self._kept.items():
            time, first = np.unique([at[index] for at, _ in samples], return_index=True)
            log.signals[name] = Signal(time, np.array([samples[row][1][index] for row in first]))
        return log

    def _keep(self, time: Array, **signals: Array) -> None:
        for name, values in signals.items():
            self._kept[name].append((time, values.astype(np.float32)))

    def _sense(self) -> Sensors:
        simulator, sensors = self.simulator, super()._sense()
        for new, link, names in (
            (simulator.new_joints, simulator.joint_link, _JOINTS),
            (simulator.new_imu, simulator.imu_link, _IMU),
        ):
            if new.any():
                readings = {name: getattr(sensors, name) for name in names}
                self._keep(link.sent_tick * simulator.timestep, **readings)
        return sensors

    def _step_shield(self, now: float, sensors: Sensors) -> None:
        super()._step_shield(now, sensors)
        allowed, delay = self.allowed, self.shield.delay.total_s[:, None]
        time = np.full(self.simulator.count, now)
        self._keep(time, target=allowed.targets, kp=allowed.kp, kd=allowed.kd)
        self._keep(time, command=self.command, delay=delay)
