"""Fits an actuator network, and scores it against the PD law with a delay."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from ferris_bridge.core.network import Network
from ferris_bridge.core.robot import Robot
from ferris_bridge.identify.network.samples import AGES_S, Samples
from ferris_bridge.identify.network.training import linear_part, train
from ferris_bridge.logs.log import Log
from ferris_bridge.sim.simulator import TIMESTEP_S

_LONGEST_LAG_MS = 15
_AS_GOOD = 1.02


@dataclass(frozen=True)
class TorqueScore:
    log: Path
    delayed_pd_nm: float
    delay_ms: float
    """The PD law's, chosen on this very log."""
    network_nm: float


@dataclass(frozen=True)
class FittedNetwork:
    path: Path
    delay_ms: float
    """The `action_delay_ms` that it was trained behind. Any further lag is in the network."""
    peak_nm: float
    """The largest torque that it has seen."""
    stale: bool

    def score(self, robot: Robot, log: Log) -> TorqueScore:
        samples = Samples(robot, [log], self.stale)
        rows = samples.rows(self.delay_ms).reshape(samples.torque.size, -1).astype(np.float32)
        predicted = Network(self.path, batched=True).run({"rows": rows})["torque"]
        error = samples.rmse_nm(predicted.reshape(samples.torque.shape))
        return TorqueScore(log.path, *samples.delayed_pd(), error)


def has_torques(log: Log) -> bool:
    return "effort" in log.signals and "velocity" in log.signals


def fit_network(robot: Robot, logs: Sequence[Log], path: Path) -> FittedNetwork:
    """One network for all the joints, written to `path`."""
    every_step = all(log.need("position").period_s() < 1.5 * TIMESTEP_S for log in logs)
    readings = {stale: Samples(robot, logs, stale) for stale in {False, every_step}}
    (_, pd_delay_ms), stale = min((s.delayed_pd(), stale) for stale, s in readings.items())
    samples = readings[stale]

    scale = samples.torque.std() + 1e-9

    def quick_error(delay_ms: int) -> float:
        """Of a filter that can also saturate, or saturation would drown out the timing."""
        rows = samples.rows(delay_ms)
        ideal = rows[..., -len(AGES_S) :] / scale
        rows = np.concatenate([rows, np.tanh(ideal), np.tanh(ideal / 3)], -1)
        return samples.rmse_nm(rows @ linear_part(rows, samples.torque))

    # The PD law's delay includes the drive's lag, which the network's history stands for. It could
    # take on true delay too, but that belongs in the world, where training varies it.
    latest = round(pd_delay_ms) + 1
    errors = {ms: quick_error(ms) for ms in range(max(latest - _LONGEST_LAG_MS, 0), latest + 1)}
    delay_ms = max(ms for ms, error in errors.items() if error <= _AS_GOOD * min(errors.values()))
    train(samples.rows(delay_ms), samples.torque, path)
    return FittedNetwork(path, float(delay_ms), float(np.abs(samples.torque).max()), stale)
