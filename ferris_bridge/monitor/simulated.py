"""The monitor's readings from the closed loop without ROS."""

from collections.abc import Callable

import numpy as np

from ferris_bridge.core.arrays import Array
from ferris_bridge.core.contract import Commands
from ferris_bridge.core.modes import Mode
from ferris_bridge.core.policy import PolicySource
from ferris_bridge.core.world import Range, World
from ferris_bridge.monitor.readings import Readings, was_limited
from ferris_bridge.sim.loop import ClosedLoop
from ferris_bridge.sim.model import RobotModel
from ferris_bridge.sim.simulator import Simulator

_FASTEST = np.array([2.0, 1.0, 2.0])
_ROBOTS, _SECONDS, _TIMESTEP_S = 40, 14.0, 0.002
_HOLD_S = 2.0, 5.0
_STILL_SHARE = 0.1
_SEED = 1 << 41  # beyond those of scoring and of training
_HEALTHY = {"action_delay_ms": (0, 8), "sensor_delay_ms": (0, 3), "noise_scale": (0.5, 1.5)}


def step_readings(loop: ClosedLoop) -> Readings:
    """Runs the loop for one step of its policy, and gives what the graph would have published."""
    loop.run(loop.policy.io.period_s)
    simulator, shield, seen = loop.simulator, loop.shield, loop.simulator.sensors
    columns = (
        np.full(simulator.count, simulator.time_s),
        shield.motion.mode == Mode.WALK,
        loop.command * shield.speed_scale[:, None],
        *(seen.position, seen.velocity, seen.effort, seen.orientation, seen.angular_velocity),
        was_limited(loop.wanted, loop.allowed.targets),
        shield.delay.total_s,
    )
    return Readings(*(values[:, None].copy() for values in columns))


def changing_commands(
    ranges: Commands, count: int, steps: int, period_s: float, rng: np.random.Generator
) -> Array:
    """(steps, robots, 3): sudden changes, with pure directions and standing still among them."""
    low, high = np.clip(np.array([ranges.vx, ranges.vy, ranges.wz]).T, -_FASTEST, _FASTEST)
    shape = count, int(steps * period_s / _HOLD_S[0]) + 1
    drawn = rng.uniform(low, high, (*shape, 3)) * (rng.random((*shape, 3)) < [0.85, 0.6, 0.6])
    drawn *= rng.random((*shape, 1)) > _STILL_SHARE
    ends, times = rng.uniform(*_HOLD_S, shape).cumsum(1), np.arange(steps) * period_s
    return np.stack([drawn[i, np.searchsorted(ends[i], times)] for i in range(count)], 1)


def healthy_walk(
    model: RobotModel, source: PolicySource, advance: Callable[[float], None] = lambda share: None
) -> Readings:
    """Nominal robots, on links as slow as a healthy robot's may be."""
    world = World({key: Range(*np.array(ends, float)[:, None]) for key, ends in _HEALTHY.items()})
    period_s = 1.0 / source.contract.rate_hz
    timestep = period_s / np.ceil(period_s / _TIMESTEP_S - 1e-9)
    loop = ClosedLoop(Simulator(model, world, _ROBOTS, _SEED, threads=1, timestep=timestep), source)
    steps, rng = round(_SECONDS / period_s), np.random.default_rng(_SEED)
    loop.start_walking()
    parts = []
    for loop.command in changing_commands(source.contract.commands, _ROBOTS, steps, period_s, rng):
        parts.append(step_readings(loop))
        advance(1 / steps)
    return Readings.join(parts)
