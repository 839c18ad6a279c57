"""One episode's footfalls and poses, for the gait plot."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from ferris_bridge.core import Array, Mask, World
from ferris_bridge.core.policy import PolicySource
from ferris_bridge.sim.evaluate import SCORED_FROM_S
from ferris_bridge.sim.loop import ClosedLoop
from ferris_bridge.sim.model import RobotModel
from ferris_bridge.sim.privileged import CONTACT_N
from ferris_bridge.sim.simulator import Simulator

_SAMPLE_S = 0.005
_DURATION_S = 2.2


@dataclass(frozen=True)
class Footfalls:
    """Arrays have a row per sample."""

    title: str
    feet: tuple[str, ...]
    command: Array
    time_s: Array
    contact: Mask
    foot_height: Array
    velocity: Array
    legs: Array
    """For each foot, the points from the base to it, in the world: (samples, feet, points, 3)."""


def record_gait(
    model: RobotModel, source: PolicySource, world: World, command: Sequence[float], seed: int = 0
) -> Footfalls:
    loop = ClosedLoop(Simulator(model, world, 1, seed), source)
    physics = loop.simulator.physics
    places = physics.batch.bind("xpos")
    chains = []
    for foot in model.feet:
        chain = [int(physics.model.geom(foot).bodyid[0])]
        while (parent := int(physics.model.body_parentid[chain[0]])) != 0:
            chain.insert(0, parent)
        chains.append(chain)
    longest = max(map(len, chains), default=0)
    bodies = np.array(
        [chain[:1] * (longest - len(chain)) + chain for chain in chains], int
    ).reshape(len(chains), longest)
    loop.command[:] = command
    loop.start_walking()
    loop.run(SCORED_FROM_S)
    times = SCORED_FROM_S + np.arange(_SAMPLE_S, _DURATION_S, _SAMPLE_S)
    rows = []
    for _ in times:
        loop.run(_SAMPLE_S)
        legs = np.concatenate([places[0, bodies], physics.foot_positions()[0, :, None]], 1)
        contact = physics.foot_forces()[0] > CONTACT_N
        rows.append((contact, physics.foot_heights()[0], physics.planar_velocity()[0], legs))
    columns = map(np.array, zip(*rows, strict=True))
    return Footfalls(model.robot.name, model.robot.feet, loop.command[0], times, *columns)
