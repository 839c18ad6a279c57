"""SHAC: the policy descends the true gradient of a short window's cost and its end's value."""

from collections import deque
from contextlib import AbstractContextManager
from dataclasses import dataclass
from pathlib import Path
from statistics import fmean
from typing import Any

import numpy as np

from ferris_bridge.core import InputError, World
from ferris_bridge.core.policy import PolicySource
from ferris_bridge.diffsim.engine import Engine
from ferris_bridge.diffsim.mechanism import Mechanism
from ferris_bridge.diffsim.punches import PunchedEngine
from ferris_bridge.diffsim.simulator import SmoothSimulator
from ferris_bridge.sim.physics import available_cores
from ferris_bridge.sim.terrain import refuse_site
from ferris_bridge.tasks.stored import is_student
from ferris_bridge.tasks.task import Task
from ferris_bridge.tasks.track.task import Track
from ferris_bridge.tasks.walk import ACTION_SCALE_RAD
from ferris_bridge.train.curriculum import LONGEST_DELAY_MS, STAGES, Curriculum
from ferris_bridge.train.plan import HORIZON, TRAINING_SEEDS, Plan
from ferris_bridge.train.shac.critic import Critic
from ferris_bridge.train.shac.disturbances import DisturbedEpisodes, PunchedWindow
from ferris_bridge.train.shac.follower import Follower
from ferris_bridge.train.shac.onnx_actor import OnnxActor
from ferris_bridge.train.shac.optimizer import Optimizer
from ferris_bridge.train.shac.shard import Actor, Orders, Shard, Team, shard_sizes
from ferris_bridge.train.shac.student import Student
from ferris_bridge.train.shac.window import Window

_LAST_RATE = 0.02  # of the first
_EPISODES_SHOWN = 1000
_WARM_UP = 20  # iterations
_EXPLORATION = 0.1, 0.05  # the actions' standard deviation, at the start and at the end


@dataclass(frozen=True)
class _Settings:
    """Of the policy's learning. The critic's is always the same."""

    rates: dict[str, float]
    principal_axes: bool = True
    longest_state_gradient: float = 300.0
    longest_action_gradient: float = 3.0
    first_stage: int = 0
    critic_alone: int = 0
    """The first iterations, since a new critic would mislead a policy that is trained."""
    anchor_weight: float = 0.0
    """Of the actions' squared distance from those of the network that it goes on from."""


_CRITIC_RATE = 4e-3
_PRINCIPAL_AXES = {"critic": True, "offsets": False}  # whatever the settings
_FROM_SCRATCH = _Settings({"actor": 4e-3, "estimator": 2e-3})
_ON_A_CLIP = _Settings(
    {"actor": 7e-3, "offsets": 1.5e-3}, longest_state_gradient=700.0, longest_action_gradient=7.0
)
_FROM_A_STUDENT = _Settings(
    {"onnx": 5e-4}, first_stage=len(STAGES) - 1, critic_alone=30, anchor_weight=0.02
)
# Other trainers' networks are wide, and answer their inputs sharply. Steps along directions that
# they hardly use make their own feedback unstable, and so does a gradient that is often cut short.
_FROM_AN_IMPORT = _Settings(
    {"onnx": 5e-5},
    principal_axes=False,
    longest_state_gradient=900.0,
    longest_action_gradient=9.0,
    critic_alone=30,
    anchor_weight=0.06,
)


def check_supported(task: Task, world: World) -> None:
    Mechanism(task.model)
    task.check_traceable()
    refuse_site(world)
    for key in "actuator_net", "fixed_base":
        if getattr(world, key):
            raise InputError(f"{key}: SHAC cannot train with it; use --method ppo")
    steps = task.io.period_s / _timestep(task)
    if abs(steps - round(steps)) > 1e-6:
        raise InputError("rate_hz: SHAC needs a period of a whole number of milliseconds")


def _timestep(task: Task) -> float:
    return task.timestep_s or SmoothSimulator.timestep_for(task.io.period_s, World())


def _actor(
    window: Window, rng: np.random.Generator, start: PolicySource | None, settings: _Settings
) -> Actor:
    if start:
        return OnnxActor(window, start, settings.anchor_weight)
    if isinstance(window.task, Track):
        return Follower(window, window.task, rng)
    return Student(window, rng)


class ShacTrainer:
    """Advances a run one window at a time. `state` is all that it needs to resume.

    With `start` it goes on from that policy, whose contract the task must have.
    """

    def __init__(
        self,
        plan: Plan,
        task: Task,
        world: World,
        state: dict[str, Any] | None = None,
        start: PolicySource | None = None,
        curriculum: type[Curriculum] | None = None,
    ) -> None:
        check_supported(task, world)
        self.plan = plan
        self.iteration = int(state["iteration"]) if state else 0
        self.iterations = sum(plan.iterations().values())
        self._settings = _ON_A_CLIP if task.definition.clip else _FROM_SCRATCH
        self._exploration_scale = 1.0
        if start:
            self._settings = _FROM_A_STUDENT if is_student(start.contract) else _FROM_AN_IMPORT
            scale_rad = task.io.scale * task.model.robot.limits.target_rad[task.io.order]
            self._exploration_scale = min(ACTION_SCALE_RAD / np.abs(scale_rad).max(), 1.0)
        delay_ms = max(world.highest("action_delay_ms"), LONGEST_DELAY_MS)
        delay_ms += world.highest("sensor_delay_ms") + world.highest("jitter_ms")
        punched = task.definition.punches
        engine = (PunchedEngine if punched else Engine)(
            task.model, world.terrain, _timestep(task), balls=task.ground_balls()
        )
        settings = self._settings
        limits = settings.longest_state_gradient, settings.longest_action_gradient
        self.shards: list[Shard] = []
        for place, robots in enumerate(shard_sizes(plan.robots)):
            rng = np.random.default_rng([TRAINING_SEEDS, plan.seed, self.iteration + (place << 32)])
            window = (PunchedWindow if punched else Window)(
                engine, task, robots, HORIZON, delay_ms / 1e3
            )
            episodes = DisturbedEpisodes(window, world, rng, curriculum)
            student = _actor(window, rng, start, settings)
            self.shards.append(Shard(window, episodes, student, Critic(window, rng), *limits))
        self._team = Team(self.shards)
        self._samples = HORIZON * sum(shard.window.count for shard in self.shards)
        self.curriculum = type(episodes.curriculum)(task, world, 0, rng)
        """It judges the episodes of all shards, whose own curricula follow it."""
        self.curriculum.stage = settings.first_stage
        self._successes: deque[bool] = deque(maxlen=_EPISODES_SHOWN)
        self._errors: deque[float] = deque(maxlen=_EPISODES_SHOWN)
        self._optimizers = {
            name: Optimizer(network, _PRINCIPAL_AXES.get(name, settings.principal_axes))
            for name, network in self._team.networks.items()
        }
        self._arrays = {
            f"{name}_{key}": array
            for name, optimizer in self._optimizers.items()
            for key, array in optimizer.arrays.items()
        }
        if state:
            for name, array in self._arrays.items():
                array[...] = state["arrays"][name]
            self.curriculum.restore(state["curriculum"])

    def state(self) -> dict[str, Any]:
        curriculum = self.curriculum.state()
        return {"arrays": self._arrays, "iteration": self.iteration, "curriculum": curriculum}

    def export(self, folder: Path, teacher: bool = False) -> None:
        self.shards[0].student.export(folder, teacher)

    def phase(self) -> tuple[str, float]:
        return self.plan.phase(self.iteration)

    def spread(self, threads: int) -> AbstractContextManager[None]:
        """Within this, `iterate` uses so many cores; 0 is all."""
        return self._team.spread(threads or available_cores())

    def iterate(self) -> dict[str, float]:
        """One window and one update. Returns figures for the log."""
        left = self._share_left()
        self._begin_window()
        findings = self._team.learn()
        self.iteration += 1
        for _, outcomes in findings:
            self.curriculum.record(outcomes.edges, outcomes.success)
            self._successes.extend(outcomes.success.tolist())
            self._errors.extend(outcomes.errors[np.isfinite(outcomes.errors)].tolist())
        self._begin_window()  # which needs no weights, and so overlaps their update
        with np.errstate(all="ignore"):
            norms = [
                optimizer.step(self._rate(name, left), self._samples)
                for name, optimizer in self._optimizers.items()
            ]
        return {
            **{key: fmean(each.figures[key] for each in findings) for key in findings[0].figures},
            **{f"Widened/{key}": value for key, value in self.curriculum.widened().items()},
            "Policy/gradient_norm": norms[0],
            "Episode/stage": self.curriculum.stage + 1,
            "Episode/success": fmean(self._successes or [0]),
            "Episode/tracking_error": fmean(self._errors or [0]),
        }

    def _share_left(self) -> float:
        """Of the first learning rates and exploration."""
        phase, progress = self.phase()
        return (1.0 - progress) * (0.3 if phase == "harden" else 1.0)

    def _begin_window(self) -> None:
        first, last = _EXPLORATION
        exploration = (last + (first - last) * self._share_left()) * self._exploration_scale
        self._team.begin(Orders(exploration, self.phase()[0] == "harden", self.curriculum.state()))

    def _rate(self, network: str, left: float) -> float:
        critic = network == "critic"
        begun = self.iteration - (0 if critic else self._settings.critic_alone)
        share = (_LAST_RATE + (1 - _LAST_RATE) * left) * min(max(begun, 0) / _WARM_UP, 1.0)
        return share * (_CRITIC_RATE if critic else self._settings.rates[network])
