"""The trial of a tracking policy: from walking into its clip, through all of it, and back."""

from dataclasses import dataclass, field

import numpy as np

from ferris_bridge.core import Array, World
from ferris_bridge.core.control.modes import Mode
from ferris_bridge.core.faults import Fault
from ferris_bridge.core.policy import PolicySource
from ferris_bridge.sim.loop import ClosedLoop
from ferris_bridge.sim.model import RobotModel
from ferris_bridge.sim.simulator import Simulator

WALKING_S = 2.0  # before the clip, and after it
_BRIEFLY_S = 1.0


@dataclass(frozen=True)
class Performance:
    played_s: float
    length_s: float
    errors_rad: Array | None = field(repr=False)
    """Each of the policy's joints' RMS distance from the clip. None if it is given no clip."""
    failure: str | None
    fault: Fault | None = None

    @property
    def error_rad(self) -> float | None:
        return None if self.errors_rad is None else float(np.mean(self.errors_rad**2) ** 0.5)

    @property
    def reached_end(self) -> bool:
        return self.played_s >= self.length_s

    @property
    def when(self) -> str:
        """The trial ended."""
        if self.reached_end:
            return "as walking takes over again"
        return f"{self.played_s:.1f} s into its clip"

    @property
    def ending(self) -> str:
        """When and how it failed."""
        return f"it fails {self.when}: {self.failure}"


def perform(
    model: RobotModel,
    source: PolicySource,
    walker: PolicySource | None,
    name: str = "motion",
    command: tuple[float, float, float] = (0.0, 0.0, 0.0),
    *,
    world: World | None = None,
    seed: int = 0,
    threads: int = 0,
    clip: Array | None = None,
    most_s: float | None = None,
) -> Performance:
    """`name` selects the robot file's envelope. Without a `walker` it begins from standing.

    `clip` has rows to show in place of the policy's own. With `most_s` it is a brief trial, of
    that much of the clip.
    """
    simulator = Simulator(model, world or World(), 1, seed, threads=threads)
    loop = ClosedLoop(simulator, walker or source, others={name: source} if walker else {})
    io, shield = list(loop.policies.values())[-1].io, loop.shield
    assert io.playback
    if clip is not None:
        io.playback.clip = clip.__getitem__
    loop.command = np.array([command])
    loop.start_walking()
    answers: list[str | None] = [] if walker else [None]
    if walker:
        loop.run(WALKING_S if most_s is None else _BRIEFLY_S)
        loop.switch(name, answers.append)

    def sound() -> bool:
        return shield.mode() is Mode.WALK and not simulator.physics.trunk_touches()[0]

    loop.run(io.period_s)
    while not answers:
        loop.run(io.period_s)
    misses, frames = list[Array](), io.playback.frames
    steps = frames if most_s is None else min(frames, round(most_s / io.period_s))
    while not answers[0] and sound() and len(misses) < steps:
        if walker and shield.in_charge() != name:
            break
        wanted = io.playback.clip(io.playback.frame(io.steps - 1))[0, : len(io.order)]
        misses.append(simulator.physics.joint_positions()[0, io.order] - wanted)
        loop.run(io.period_s)
    if walker and not answers[0] and most_s is None:
        until_s = simulator.time_s + WALKING_S
        while sound() and simulator.time_s < until_s:
            loop.run(io.period_s)
    failure = shield.faults[0] or answers[0] or (None if sound() else _unlatched_failure(loop))
    known = misses and source.contract.motion and source.contract.motion.outputs
    return Performance(
        len(misses) * io.period_s,
        frames * io.period_s,
        np.sqrt(np.mean(np.square(misses), 0)) if known else None,
        str(failure) if failure else None,
        shield.faults[0],
    )


def _unlatched_failure(loop: ClosedLoop) -> str:
    """Why a trial ended without a fault."""
    if loop.simulator.physics.trunk_touches()[0]:
        return "it fell"
    alarm = loop.shield.alarm()
    return f"the shield ended the walk{f': {alarm.fault}' if alarm else ''}"
