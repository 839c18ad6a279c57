"""SHAC: the policy descends the true gradient of a short window's cost and its end's value."""

from pathlib import Path
from typing import Any

import numpy as np

from ferris_bridge.core import Array, InputError, World
from ferris_bridge.diffsim.engine import Engine
from ferris_bridge.diffsim.mechanism import Mechanism
from ferris_bridge.diffsim.rollout import shorten
from ferris_bridge.sim.model import RobotModel
from ferris_bridge.sim.terrain import refuse_site
from ferris_bridge.train.curriculum import LONGEST_DELAY_MS
from ferris_bridge.train.plan import HORIZON, TRAINING_SEEDS, Plan
from ferris_bridge.train.shac.biped import BipedWalk
from ferris_bridge.train.shac.critic import Critic
from ferris_bridge.train.shac.episodes import Episodes
from ferris_bridge.train.shac.export import export
from ferris_bridge.train.shac.optimizer import Optimizer
from ferris_bridge.train.shac.stairs import Stairs
from ferris_bridge.train.shac.student import Student
from ferris_bridge.train.shac.task import Task
from ferris_bridge.train.shac.walk import Walk
from ferris_bridge.train.shac.window import Window
from ferris_bridge.train.student_contract import is_biped

TASKS = {"walk": lambda model: (BipedWalk if is_biped(model) else Walk)(model), "stairs": Stairs}
_RATES = {"actor": 4e-3, "estimator": 2e-3, "critic": 4e-3}
_LAST_RATE = 0.02  # of the first
_WARM_UP = 20  # iterations
_EXPLORATION = 0.1, 0.05  # the actions' standard deviation, at the start and at the end
_LONGEST_STATE_GRADIENT, _LONGEST_ACTION_GRADIENT = 300.0, 3.0


def check_supported(model: RobotModel, world: World) -> None:
    Mechanism(model)
    refuse_site(world)
    for key in "actuator_net", "fixed_base":
        if getattr(world, key):
            raise InputError(f"{key}: SHAC cannot train with it; use --method ppo")


class ShacTrainer:
    """Advances a run one window at a time. `state` is all that it needs to resume."""

    def __init__(
        self,
        plan: Plan,
        model: RobotModel,
        world: World,
        task: Task,
        state: dict[str, Any] | None = None,
    ) -> None:
        check_supported(model, world)
        self.plan, self.iteration = plan, int(state["iteration"]) if state else 0
        self.iterations = sum(plan.iterations().values())
        self._rng = rng = np.random.default_rng([TRAINING_SEEDS, plan.seed, self.iteration])
        delay_ms = max(world.highest("action_delay_ms"), LONGEST_DELAY_MS)
        delay_ms += world.highest("sensor_delay_ms") + world.highest("jitter_ms")
        self.window = Window(
            Engine(model, world.terrain), task, plan.robots, HORIZON, delay_ms / 1e3
        )
        self.episodes = Episodes(self.window, world, rng)
        self.curriculum = self.episodes.curriculum
        self.student, self._critic = Student(self.window, rng), Critic(self.window, rng)
        networks = self.student.actor, self.student.estimator, self._critic.network
        self._optimizers = dict(zip(_RATES, map(Optimizer, networks), strict=True))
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
        export(self.window, self.student, folder, teacher)

    def phase(self) -> tuple[str, float]:
        return self.plan.phase(self.iteration)

    def iterate(self) -> dict[str, float]:
        """One window and one update. Returns figures for the log."""
        window, episodes, (phase, progress) = self.window, self.episodes, self.phase()
        self.curriculum.hardening = phase == "harden"
        left = (1.0 - progress) * (0.3 if phase == "harden" else 1.0)
        self.iteration += 1
        share = (_LAST_RATE + (1 - _LAST_RATE) * left) * min(self.iteration / _WARM_UP, 1.0)
        samples = HORIZON * window.count
        with np.errstate(all="ignore"):  # a robot that has blown up counts as fallen
            episodes.begin_window(_EXPLORATION[1] + (_EXPLORATION[0] - _EXPLORATION[1]) * left)
            alive = self._forward()
            value_loss = self._critic.learn(alive)
            self._backward(alive)
            norms = {
                name: optimizer.step(_RATES[name] * share, samples)
                for name, optimizer in self._optimizers.items()
            }
            costs = np.einsum("tkr,tr->k", window.arrays["costs"][:-1], alive[1:]) / samples
            episodes.end_window(alive[-1] == 0)
        return {
            **{f"Cost/{name}": float(c) for name, c in zip(window.cost_names, costs, strict=True)},
            **{f"Widened/{key}": value for key, value in self.curriculum.widened().items()},
            "Loss/value": value_loss,
            "Loss/estimate": self.student.squared_error / samples / sum(window.sizes("privileged")),
            "Policy/gradient_norm": norms["actor"],
            "Episode/stage": self.curriculum.stage + 1,
            "Episode/success": sum(episodes.successes) / max(len(episodes.successes), 1),
            "Episode/tracking_error": sum(episodes.errors) / max(len(episodes.errors), 1),
        }

    def _forward(self) -> Array:
        """Returns which robots have not fallen, before each step and after the last."""
        for step in range(HORIZON):
            self.student.forward(step)
            self.window.forward(step)
        upright = self.window.arrays["margin"][:-1, 0] > 0
        return np.vstack([np.ones(self.window.count), upright]).cumprod(0, dtype=np.float32)

    def _backward(self, alive: Array) -> None:
        window = self.window
        window.clear_gradients()
        self._critic.seed(alive)
        self.student.squared_error = 0.0
        for step in reversed(range(HORIZON)):
            window.backward(step)
            # Now and then an impact makes one robot's gradient huge. It must not drown the rest.
            shorten([window.rollout.d_states[step]], _LONGEST_STATE_GRADIENT)
            shorten(d_mean := window.halves("d_mean", step), _LONGEST_ACTION_GRADIENT)
            self.student.backward(step, d_mean, alive[step])
