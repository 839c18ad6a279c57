"""Scores a policy over many episodes, by the simulator's truth."""

import threading
from collections import Counter
from collections.abc import Callable, Sequence
from concurrent.futures import CancelledError, ThreadPoolExecutor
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
from ferris_bridge.sim.physics import available_cores
from ferris_bridge.sim.simulator import Simulator

COMMAND_LIMITS = np.array([1.0, 0.4, 1.0])
SCORED_FROM_S = 2.0
WINDOW_S = 0.5
SHORTEST_EPISODE_S = SCORED_FROM_S + WINDOW_S
_SAMPLE_S = 0.01
_FEWEST_IN_A_BATCH, _MOST_IN_A_BATCH = 90, 128
_BUILDING = threading.Lock()  # the batches copy one MjSpec, which is not made for threads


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
    # Batches run side by side, so that one's Python overlaps another's physics. How the episodes
    # are split must not depend on the threads, or the results would.
    pairs = -(-episodes // (2 * _MOST_IN_A_BATCH))
    batches = np.array_split(commands, 2 * pairs if episodes >= 2 * _FEWEST_IN_A_BATCH else 1)
    cores, abandoned = threads or available_cores(), threading.Event()

    def report(robot_seconds: float) -> None:
        if abandoned.is_set():
            raise CancelledError
        if on_progress:
            on_progress(robot_seconds)

    def run(index: int) -> tuple[Array, list[str | None]]:
        batch, share = batches[index], max(cores // len(batches), 1)
        with _BUILDING:
            simulator = Simulator(model, world, len(batch), seed + (index << 32), threads=share)
            loop = ClosedLoop(simulator, source)
        loop.command = batch
        return walk(loop, duration_s, report)

    with ThreadPoolExecutor(cores) as pool:
        try:
            results = list(pool.map(run, range(len(batches))))
        finally:
            abandoned.set()  # so that Ctrl-C does not wait for the batches to finish
    windows = np.concatenate([windows for windows, _ in results], axis=1)
    failures = [reason for _, reasons in results for reason in reasons]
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
