"""Runs a batch of walks and notes how they go, for every score that is made behind the shield."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from ferris_bridge.core import Array, Mask
from ferris_bridge.core.control.modes import Mode
from ferris_bridge.sim.loop import ClosedLoop


@dataclass(frozen=True)
class WalkRecord:
    velocity: Array
    """The mean of each scored window: (windows, robots, 3), like `command`."""
    command: Array
    failures: list[str | None]

    @property
    def failed(self) -> Mask:
        return np.array([reason is not None for reason in self.failures])


def run_episodes(
    loop: ClosedLoop,
    duration_s: float,
    *,
    sample_s: float,
    window_s: float,
    scored_from_s: float = 0.0,
    on_sample: Callable[[int], None] = lambda samples: None,
    on_scored_tick: Callable[[], None] = lambda: None,
    until_all_are_down: bool = False,
) -> WalkRecord:
    """Of robots that have begun to walk. `on_sample` is given the number of samples so far."""
    simulator = loop.simulator
    physics = simulator.physics
    samples = round(duration_s / sample_s)
    unscored = round(scored_from_s / sample_s)
    per_window = round(window_s / sample_s)
    sums = np.zeros(((samples - unscored) // per_window, 2, simulator.count, 3))
    down = np.zeros(simulator.count, bool)
    fell = np.zeros(simulator.count, bool)
    first_tick = simulator.tick
    for sample in range(samples):
        while simulator.tick < first_tick + round((sample + 1) * sample_s / simulator.timestep):
            loop.tick()
            if sample >= unscored:
                on_scored_tick()
        on_sample(sample + 1)
        window, within = divmod(sample - unscored, per_window)
        if 0 <= window < len(sums):
            sums[window] += physics.planar_velocity(), loop.command
        touches = physics.trunk_touches()
        down |= touches
        fell |= touches & (loop.shield.modes.mode == Mode.WALK)
        if until_all_are_down and down.all() and window > 0 and within == per_window - 1:
            sums = sums[: window + 1]
            break
    failures = [_failure(loop, index, fell[index]) for index in range(simulator.count)]
    return WalkRecord(sums[:, 0] / per_window, sums[:, 1] / per_window, failures)


def _failure(loop: ClosedLoop, index: int, fell: bool) -> str | None:
    if fell:
        return "the trunk touched the ground"
    if (mode := loop.shield.mode(index)) != Mode.WALK:
        return str(loop.shield.faults[index] or f"the mode is {mode.label}, not walk")
    return None
