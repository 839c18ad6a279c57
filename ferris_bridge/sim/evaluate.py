"""Scores a policy over many episodes, by the simulator's truth."""

from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from ferris_bridge.core.arrays import Array, Mask
from ferris_bridge.core.errors import InputError
from ferris_bridge.core.modes import Mode
from ferris_bridge.core.policy import PolicySource
from ferris_bridge.core.world import World
from ferris_bridge.sim.loop import ClosedLoop
from ferris_bridge.sim.model import RobotModel
from ferris_bridge.sim.simulator import Simulator

COMMAND_LIMITS = np.array([1.0, 0.4, 1.0])
SCORED_FROM_S = 2.0
WINDOW_S = 0.5
SHORTEST_EPISODE_S = SCORED_FROM_S + WINDOW_S
_SAMPLE_S = 0.01
_MOST_AT_ONCE = 256


@dataclass(frozen=True)
class Episodes:
    """One row per episode."""

    command: Array
    success: Mask
    velocity: Array
    lin_error: Array
    ang_error: Array
    failures: list[str | None]

    def summary(self) -> dict[str, Any]:
        """Velocities and errors are over the episodes that succeed, and None if none does."""

        def mean(values: Array) -> Any:
            return values[self.success].mean(0).round(5).tolist() if self.success.any() else None

        lin_error, ang_error = mean(self.lin_error), mean(self.ang_error)
        return {
            "episodes": len(self.success),
            "success_rate": float(self.success.mean()),
            "velocity": mean(self.velocity),
            "lin_error": lin_error,
            "ang_error": ang_error,
            "tracking_error": mean(self.lin_error + self.ang_error / 2),
            "failures": dict(Counter(filter(None, self.failures)).most_common(5)),
        }


def evaluate(
    model: RobotModel,
    source: PolicySource,
    world: World,
    *,
    episodes: int = 100,
    duration_s: float = 10.0,
    command: Sequence[float] | None = None,
    seed: int = 0,
    threads: int = 0,
    on_progress: Callable[[float], None] | None = None,
) -> Episodes:
    """Without `command` each episode draws its own. `on_progress` is given robot-seconds."""
    if not duration_s >= SHORTEST_EPISODE_S:
        raise InputError(
            f"duration: {duration_s:g} s is too short; scoring starts at {SCORED_FROM_S:g} s, "
            f"so give {SHORTEST_EPISODE_S:g} or more"
        )
    commands = np.random.default_rng([seed, 1]).uniform(-1, 1, (episodes, 3)) * COMMAND_LIMITS
    if command is not None:
        commands[:] = command
    parts, failures = [], []
    for index, batch in enumerate(np.array_split(commands, -(-episodes // _MOST_AT_ONCE))):
        simulator = Simulator(model, world, len(batch), seed + (index << 32), threads=threads)
        loop = ClosedLoop(simulator, source)
        loop.command = batch
        windows, reasons = walk(loop, duration_s, on_progress)
        parts.append(windows)
        failures += reasons
    windows = np.concatenate(parts, axis=1)
    error = windows - commands
    return Episodes(
        command=commands,
        success=np.array([reason is None for reason in failures]),
        velocity=windows.mean(0),
        lin_error=np.linalg.norm(error[..., :2], axis=-1).mean(0),
        ang_error=np.abs(error[..., 2]).mean(0),
        failures=failures,
    )


def walk(
    loop: ClosedLoop, duration_s: float, on_progress: Callable[[float], None] | None = None
) -> tuple[Array, list[str | None]]:
    """The scored windows' mean velocities (windows, robots, 3), and why each robot failed."""
    physics, count = loop.simulator.physics, loop.simulator.count
    loop.start_walking()
    samples = np.zeros((round(duration_s / _SAMPLE_S), count, 3))
    touched = np.zeros(count, bool)
    for sample in samples:
        loop.run(_SAMPLE_S)
        sample[:] = physics.planar_velocity()
        touched |= physics.trunk_touches() & (loop.shield.motion.mode == Mode.WALK)
        if on_progress:
            on_progress(count * _SAMPLE_S)
    reasons: list[str | None] = []
    for index, fault in enumerate(loop.shield.faults):
        if touched[index]:
            reasons.append("the trunk touched the ground")
        elif loop.shield.mode(index) != Mode.WALK:
            reasons.append(fault or f"the mode is {loop.shield.mode(index).label}, not walk")
        else:
            reasons.append(None)
    per_window, scored = round(WINDOW_S / _SAMPLE_S), samples[round(SCORED_FROM_S / _SAMPLE_S) :]
    whole = scored[: len(scored) // per_window * per_window]
    return whole.reshape(-1, per_window, count, 3).mean(1), reasons
