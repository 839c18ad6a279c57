"""Which search suits a policy, and which of its candidates goes to the acceptance test."""

from collections.abc import Callable
from dataclasses import replace
from typing import Protocol

import numpy as np

from ferris_bridge.adapt.acceptance import compare
from ferris_bridge.adapt.descent import Descent
from ferris_bridge.adapt.evaluator import Episodes, Evaluator
from ferris_bridge.adapt.evolution import Evolution
from ferris_bridge.adapt.objective import Weights
from ferris_bridge.core import Array, InputError, World
from ferris_bridge.core.policy import PolicySource, TuningLayout
from ferris_bridge.diffsim.mechanism import Mechanism
from ferris_bridge.diffsim.network import NotDifferentiable
from ferris_bridge.diffsim.simulator import SmoothSimulator
from ferris_bridge.sim.simulator import Simulator
from ferris_bridge.tasks.task import Task

_SCREENING = (16, 3, 3)
_SCORED_S = (1.5, 2.5)
_STARTING = (12, 0, 2)
_STARTING_S = (1.0, 2.0)
# In metres per second of tracking error.
_LIMITED = 0.2
_STRESS_FALL = 0.3
_COARSE_S = 0.005
_CAUTIOUS = 0.6  # of the way from the running tuning to a candidate


class Search(Protocol):
    weights: Weights

    def run(self, effort: float, hurried: bool, advance: Callable[[float], None]) -> list[Array]:
        """Goes on from where it was, and gives candidates, whether or not they are good.

        `effort` is 1 for a whole search. If `hurried`, it does less on a slow machine.
        `advance` is given shares that add up to one.
        """


class Searcher:
    """By gradient if it can, and otherwise by CMA-ES. `method` says which, and why."""

    def __init__(self, judging: Evaluator, task: Task, rng: np.random.Generator) -> None:
        self._rng = rng
        self._layout = TuningLayout(judging.source.contract, judging.model.robot)
        self._fast, why_slow = _fastest(judging)
        start = _best_start(self._fast, self._layout, rng)
        self.search, self.method = _choose(judging, task, self._fast, why_slow, start, rng)

    def best(self, effort: float, hurried: bool, advance: Callable[[float], None]) -> Array:
        """Of the search's candidates and a cautious one, by a small acceptance test."""
        layout = self._layout
        fast = self._fast
        found = self.search.run(effort, hurried, advance)
        # Blending nothing in gives the running tuning the candidates' length.
        running, cautious = (layout.blend(layout.stored(), found[0], s) for s in (0.0, _CAUTIOUS))
        tunings = np.array([running, *found, cautious])
        episodes = Episodes.draw(fast.source.contract, self._rng, _SCREENING, _SCORED_S)
        trial = fast.run(tunings, episodes)
        row = min(range(1, len(tunings)), key=lambda row: compare(trial, trial, row).rank)
        return layout.rounded(tunings[row])


def warm_up(task: Task, source: PolicySource) -> None:
    """Traces and compiles what a search will need, which takes seconds and needs no twin."""
    model = task.model
    judging = Evaluator(model, source, World())
    start = TuningLayout(source.contract, model.robot)
    fast, why_slow = _fastest(judging)
    _choose(judging, task, fast, why_slow, start.stored(), np.random.default_rng(0))
    timestep = fast.engine.timestep_for(1 / source.contract.rate_hz, fast.world)
    fast.engine(model, fast.world, timestep=timestep)


class _CoarseSimulator(Simulator):
    @staticmethod
    def timestep_for(period_s: float, world: World) -> float:
        return _COARSE_S


def _fastest(judging: Evaluator) -> tuple[Evaluator, str | None]:
    """On the smooth engine; or else in MuJoCo at a long step, with the reason."""
    coarse = replace(judging, engine=_CoarseSimulator)
    try:
        Mechanism(judging.model)
    except InputError:
        return coarse, "the smooth engine cannot simulate this robot"
    sloping = replace(judging.world, terrain="slope")  # so that one kernel serves every twin
    return replace(judging, world=sloping, engine=SmoothSimulator), None


def _choose(
    judging: Evaluator,
    task: Task,
    fast: Evaluator,
    why_slow: str | None,
    start: Array,
    rng: np.random.Generator,
) -> tuple[Search, str]:
    if why_slow:
        return Evolution(fast, judging, start, rng), f"CMA-ES in MuJoCo: {why_slow}"
    try:
        return Descent(task, judging.source, judging.world, start, rng), "gradient"
    except NotDifferentiable as why:
        return Evolution(fast, judging, start, rng), f"CMA-ES on the smooth engine: {why}"


def _best_start(fast: Evaluator, layout: TuningLayout, rng: np.random.Generator) -> Array:
    """Of the running tuning, none at all, and those that make up for what the twin has lost."""
    model = fast.model
    running = layout.stored()
    drawn = fast.world.draw(model.nominal, rng, 64)
    now = {key: values.mean(0) for key, values in drawn.items()}
    then = model.nominal
    weaker = then["motor_strength"][0] / np.maximum(now["motor_strength"], 0.05)
    heavier = (model.mass + now["payload_kg"]) / (model.mass + then["payload_kg"][0])
    slipped = now["encoder_offset_rad"] - then["encoder_offset_rad"][0]
    starts = [running, neutral := layout.blend(running, layout.neutral, 1.0)]
    for kp, kd, offset in (1.0, 1.0, 0.0), (heavier, heavier, 1.0), (heavier**0.5, 0.7, 0.5):
        starts.append(tuning := neutral.copy())
        tuning[layout.kp] = weaker * kp
        tuning[layout.kd] = weaker * kd
        tuning[layout.offset] = slipped * offset
    tunings = np.clip(starts, *layout.bounds(running))
    trial = fast.run(tunings, Episodes.draw(fast.source.contract, rng, _STARTING, _STARTING_S))
    limited = trial.limited[:, trial.episodes.usual].mean(-1)
    costs = trial.errors().mean(-1) + _LIMITED * (limited - limited[0]).clip(0)
    return tunings[(costs + _STRESS_FALL * trial.failed.mean(-1)).argmin()]
