"""The global search: CMA-ES, one for each limb, all of them sharing each rollout."""

from collections.abc import Callable

import numpy as np
from cmaes import CMA

from ferris_bridge.core.arrays import Array
from ferris_bridge.identify.fixed.rollout import Rollout
from ferris_bridge.identify.fixed.unknowns import Unknowns
from ferris_bridge.identify.fixed.windows import Windows
from ferris_bridge.sim.model import RobotModel

GENERATIONS = 40
_POPULATION = 12
_FIRST_STEP = 0.5
_PULL = 0.01  # towards nominal, so that what the data leave free does not wander


def search_limbs(
    model: RobotModel,
    unknowns: Unknowns,
    windows: Windows,
    threads: int,
    advance: Callable[[float], None],
) -> Array:
    """The best point. Each limb finds a delay of its own, and those that moved most decide."""
    rollout = Rollout(model, windows, _POPULATION, coarse=True, threads=threads)
    columns = [np.append(own, -1) for own in unknowns.by_limb]
    searches = [
        CMA(np.zeros(len(own)), _FIRST_STEP, seed=limb, population_size=_POPULATION)
        for limb, own in enumerate(columns)
    ]
    points = np.zeros((_POPULATION, len(unknowns.names)))
    delays = np.zeros((_POPULATION, len(columns)))
    for _ in range(GENERATIONS):
        asked = [np.array([one.ask() for _ in points]) for one in searches]
        for limb, (own, drawn) in enumerate(zip(columns, asked, strict=True)):
            points[:, own] = np.clip(drawn, unknowns.low[own], unknowns.high[own])
            delays[:, limb] = points[:, -1]
        errors = np.square(rollout.run(unknowns.values(points, delays)) - windows.position)
        for limb, (one, drawn) in enumerate(zip(searches, asked, strict=True)):
            error = errors[..., unknowns.limb_of_joint == limb].mean((1, 2, 3))
            cost = np.log(error + 1e-12) + _PULL * np.square(drawn).sum(-1)
            one.tell(list(zip(drawn, cost, strict=True)))
        advance(1 / GENERATIONS)
    best = np.zeros(len(unknowns.names))
    for own, one in zip(columns, searches, strict=True):
        best[own] = one.mean
    motion = np.bincount(unknowns.limb_of_joint, windows.position.var(1).sum(0))
    best[-1] = np.average([one.mean[-1] for one in searches], weights=motion)
    return np.clip(best, unknowns.low, unknowns.high)
