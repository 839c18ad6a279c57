"""SHAC: the policy descends the true gradient of a short window's cost and its end's value."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from ferris_bridge.core import Array, InputError, World
from ferris_bridge.core.policy import PolicySource
from ferris_bridge.diffsim.engine import Engine
from ferris_bridge.diffsim.mechanism import Mechanism
from ferris_bridge.diffsim.rollout import clip_grad_norm
from ferris_bridge.diffsim.simulator import SmoothSimulator
from ferris_bridge.sim.terrain import refuse_site
from ferris_bridge.tasks.continuing import is_student
from ferris_bridge.tasks.task import Task
from ferris_bridge.tasks.walk import ACTION_SCALE_RAD
from ferris_bridge.train.curriculum import LONGEST_DELAY_MS, STAGES, Curriculum
from ferris_bridge.train.plan import HORIZON, TRAINING_SEEDS, Plan
from ferris_bridge.train.shac.critic import Critic
from ferris_bridge.train.shac.episodes import Episodes
from ferris_bridge.train.shac.onnx_actor import OnnxActor
from ferris_bridge.train.shac.optimizer import Optimizer
from ferris_bridge.train.shac.student import Student
from ferris_bridge.train.shac.window import Window

_LAST_RATE = 0.02  # of the first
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
_FROM_SCRATCH = _Settings({"actor": 4e-3, "estimator": 2e-3})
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
    return SmoothSimulator.timestep_for(task.io.period_s, World())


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
        rng = np.random.default_rng([TRAINING_SEEDS, plan.seed, self.iteration])
        delay_ms = max(world.highest("action_delay_ms"), LONGEST_DELAY_MS)
        delay_ms += world.highest("sensor_delay_ms") + world.highest("jitter_ms")
        engine = Engine(task.model, world.terrain, _timestep(task))
        self.window = Window(engine, task, plan.robots, HORIZON, delay_ms / 1e3)
        self.episodes = Episodes(self.window, world, rng, curriculum)
        self.curriculum = self.episodes.curriculum
        self.student: Student | OnnxActor
        if start:
            self._settings = _FROM_A_STUDENT if is_student(start.contract) else _FROM_AN_IMPORT
            self.student = OnnxActor(self.window, start, self._settings.anchor_weight)
            self._exploration_scale = min(ACTION_SCALE_RAD / np.abs(task.io.scale).max(), 1.0)
        else:
            self._settings = _FROM_SCRATCH
            self.student = Student(self.window, rng)
            self._exploration_scale = 1.0
        self.curriculum.stage = self._settings.first_stage
        self._critic = Critic(self.window, rng)
        self._optimizers = {
            name: Optimizer(network, self._settings.principal_axes)
            for name, network in self.student.networks.items()
        }
        self._optimizers["critic"] = Optimizer(self._critic.network)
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
        self.student.export(folder, teacher)

    def phase(self) -> tuple[str, float]:
        return self.plan.phase(self.iteration)

    def iterate(self) -> dict[str, float]:
        """One window and one update. Returns figures for the log."""
        window = self.window
        episodes = self.episodes
        phase, progress = self.phase()
        self.curriculum.hardening = phase == "harden"
        left = (1.0 - progress) * (0.3 if phase == "harden" else 1.0)
        self.iteration += 1
        first, last = _EXPLORATION
        samples = HORIZON * window.count
        with np.errstate(all="ignore"):  # a robot that has blown up counts as fallen
            episodes.begin_window((last + (first - last) * left) * self._exploration_scale)
            alive = self._forward()
            value_loss = self._critic.learn(alive)
            self._backward(alive)
            norms = [
                optimizer.step(self._rate(name, left), samples)
                for name, optimizer in self._optimizers.items()
            ]
            costs = np.where(alive[1:, None], window.arrays["costs"][:-1], 0.0).sum((0, 2))
            episodes.end_window(alive[-1] == 0)
        return {
            **{
                f"Cost/{name}": float(cost) / samples
                for name, cost in zip(window.cost_names, costs, strict=True)
            },
            **{f"Widened/{key}": value for key, value in self.curriculum.widened().items()},
            **self.student.figures(samples),
            "Loss/value": value_loss,
            "Policy/gradient_norm": norms[0],
            "Episode/stage": self.curriculum.stage + 1,
            "Episode/success": sum(episodes.successes) / max(len(episodes.successes), 1),
            "Episode/tracking_error": sum(episodes.errors) / max(len(episodes.errors), 1),
        }

    def _rate(self, network: str, left: float) -> float:
        critic = network == "critic"
        begun = self.iteration - (0 if critic else self._settings.critic_alone)
        share = (_LAST_RATE + (1 - _LAST_RATE) * left) * min(max(begun, 0) / _WARM_UP, 1.0)
        return share * (_CRITIC_RATE if critic else self._settings.rates[network])

    def _forward(self) -> Array:
        """Returns which robots have not fallen, before each step and after the last."""
        for step in range(HORIZON):
            self.student.forward(step)
            self.window.forward(step)
        arrays = self.window.arrays
        upright = (arrays["margin"][:-1, 0] > 0) & np.isfinite(arrays["cost"][:-1, 0])
        return np.vstack([np.ones(self.window.count), upright]).cumprod(0, dtype=np.float32)

    def _backward(self, alive: Array) -> None:
        window = self.window
        window.clear_gradients()
        self._critic.seed(alive)
        for step in reversed(range(HORIZON)):
            window.backward(step)
            # Now and then an impact makes one robot's gradient huge. It must not drown the rest.
            clip_grad_norm([window.rollout.d_states[step]], self._settings.longest_state_gradient)
            d_mean = window.halves("d_mean", step)
            clip_grad_norm(d_mean, self._settings.longest_action_gradient)
            self.student.backward(step, d_mean, alive[step])
