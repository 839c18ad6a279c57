"""Sudden stops from a brisk walk, at all phases of the gait."""

import numpy as np

from ferris_bridge.core.policy import PolicySource
from ferris_bridge.core.world import World
from ferris_bridge.sim.loop import ClosedLoop
from ferris_bridge.sim.model import RobotModel
from ferris_bridge.sim.simulator import Simulator

_STOP_S, _END_S, _TIMESTEP_S = (1.5, 2.2), 4.6, 0.002


def sudden_stops(
    model: RobotModel, source: PolicySource, world: World, count: int, rng: np.random.Generator
) -> list[str]:
    """The faults. Every other robot is told to sit, and the rest get a command of zero."""
    ranges = source.contract.commands
    low, high = np.transpose([ranges.vx, ranges.vy, ranges.wz])
    commands = rng.uniform(low, high, (count, 3))
    commands[:, 0] = rng.choice(ranges.vx, count) * rng.uniform(0.5, 1.0, count)
    simulator = Simulator(model, world, count, int(rng.integers(1 << 31)), timestep=_TIMESTEP_S)
    loop = ClosedLoop(simulator, source)
    period_s = loop.policy.io.period_s
    stop_steps = (rng.uniform(*_STOP_S, count) / period_s).astype(int)
    loop.command = commands
    loop.start_walking()
    for step in range(round(_END_S / period_s)):
        for index in np.flatnonzero(stop_steps == step).tolist():
            if index % 2:
                loop.shield.sit(index)
            else:
                loop.command[index] = 0.0
        loop.run(period_s)
    return [fault for fault in loop.shield.faults if fault]
