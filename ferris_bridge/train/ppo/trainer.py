"""Teacher by PPO, student by distillation, then PPO again on the student's own estimates."""

import copy
from collections import defaultdict
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import torch
from rsl_rl.algorithms import PPO, Distillation
from rsl_rl.storage import RolloutStorage
from tensordict import TensorDict

from ferris_bridge.core import World
from ferris_bridge.tasks.task import Task
from ferris_bridge.train.plan import ROLLOUT_STEPS, TRAINING_SEEDS, Plan
from ferris_bridge.train.ppo import networks
from ferris_bridge.train.ppo.environment import Environment
from ferris_bridge.train.student_file import write_student


class Schedule(NamedTuple):
    """PPO's hyperparameters. Each runs from its first value to its second over a phase of PPO."""

    most_noise: tuple[float, float]
    least_noise: tuple[float, float]
    learning_rate: tuple[float, float]
    estimator_rate: tuple[float, float] = (2e-4, 3e-5)


_SCHEDULES = {
    "teacher": Schedule((0.7, 0.25), (0.42, 0.15), (1.2e-3, 2.5e-4)),
    "polish": Schedule((0.25, 0.12), (0.15, 0.08), (2.5e-4, 4e-5)),
    "harden": Schedule((0.25, 0.12), (0.2, 0.08), (4e-4, 4e-5)),
}
_DISTIL_RATE = (1.5e-3, 2e-4)


class PpoTrainer:
    """Advances a run one iteration at a time. `state` is all that it needs to resume."""

    def __init__(
        self,
        plan: Plan,
        task: Task,
        world: World,
        threads: int = 0,
        state: dict[str, Any] | None = None,
    ) -> None:
        # Sums in torch depend on its thread count, so only the physics uses more than one.
        torch.set_num_threads(1)
        self.plan = plan
        self.iteration = state["iteration"] if state else 0
        seed = TRAINING_SEEDS + (plan.seed << 20) + self.iteration
        torch.manual_seed(seed)
        self.env = env = Environment(task, world, plan.robots, seed, threads)
        self.actor = networks.make_actor(env, noise=0.6)
        self.teacher = copy.deepcopy(self.actor)
        self.estimator = networks.make_estimator(env)
        self.curriculum = env.curriculum
        self._lengths = plan.iterations()
        self.iterations = sum(self._lengths.values())

        obs = env.get_observations()
        self._ppo = PPO(
            self.actor,
            networks.make_critic(env),
            RolloutStorage(
                "rl", env.num_envs, ROLLOUT_STEPS, obs.exclude("history"), [env.num_actions]
            ),
            num_learning_epochs=4,
            num_mini_batches=6,
            gamma=task.discounts["ppo"],
            entropy_coef=0.004,
            use_clipped_value_loss=False,
            schedule="fixed",
        )
        taught = [env.num_actions + obs["privileged"].shape[1]]
        self._distillation = Distillation(
            networks.DistillationModel(self.actor, self.estimator, noise=0.15),
            networks.DistillationModel(self.teacher, None),
            RolloutStorage(
                "distillation", env.num_envs, ROLLOUT_STEPS, obs.exclude("critic"), taught
            ),
            num_learning_epochs=3,
            gradient_length=1,
            max_grad_norm=1.0,
        )
        self._estimator_optimizer = torch.optim.Adam(self.estimator.parameters())
        self._saved: dict[str, Any] = {
            "actor": self.actor,
            "teacher": self.teacher,
            "estimator": self.estimator,
            "critic": self._ppo.critic,
            "ppo": self._ppo.optimizer,
            "distillation": self._distillation.optimizer,
            "estimation": self._estimator_optimizer,
        }
        if state:
            for name, part in self._saved.items():
                part.load_state_dict(state[name])
            env.curriculum.restore(state["curriculum"])

    def state(self) -> dict[str, Any]:
        parts = {name: part.state_dict() for name, part in self._saved.items()}
        return {**parts, "iteration": self.iteration, "curriculum": self.env.curriculum.state()}

    def phase(self) -> tuple[str, float]:
        """The phase of the next iteration, and the share of it that is done."""
        return self.plan.phase(self.iteration)

    def export(self, folder: Path, teacher: bool = False) -> None:
        actor = self.teacher if teacher else self.actor
        estimator = None if teacher else self.estimator.plain_layers()
        write_student(folder, self.env.task, actor.mlp.plain_layers(), estimator)

    def iterate(self) -> dict[str, float]:
        """One rollout and one update. Returns figures for the log."""
        phase, progress = self.phase()
        self.env.curriculum.hardening = phase == "harden"
        self._log: dict[str, float] = defaultdict(float)
        losses = self._distil(progress) if phase == "distil" else self._reinforce(phase, progress)
        self.iteration += 1
        if self.iteration == self._lengths["teacher"]:
            self.teacher.load_state_dict(self.actor.state_dict())
        env = self.env
        return {
            **self._log,
            **{f"Loss/{name}": loss for name, loss in losses.items()},
            **{f"Widened/{key}": value for key, value in env.curriculum.widened().items()},
            "Policy/noise": self.actor.distribution.std_param.mean().item(),
            "Episode/stage": env.curriculum.stage + 1,
            "Episode/success": float(np.mean(env.successes or [0])),
            "Episode/tracking_error": float(np.mean(env.errors or [0])),
            "Episode/seconds": float(np.mean(env.seconds or [0])),
        }

    def _step(
        self, actions: torch.Tensor
    ) -> tuple[TensorDict, torch.Tensor, torch.Tensor, dict[str, Any]]:
        obs, rewards, dones, extras = self.env.step(actions[:, : self.env.num_actions])
        for name, value in extras["log"].items():
            self._log[name] += value / ROLLOUT_STEPS
        return obs, rewards, dones, extras

    def _reinforce(self, phase: str, progress: float) -> dict[str, float]:
        ppo = self._ppo
        schedule = _SCHEDULES[phase]
        seen = []

        def view(obs: TensorDict) -> TensorDict:
            shown = obs.exclude("history")
            if phase != "teacher":
                shown["privileged"] = self.estimator(obs["history"])
            return shown

        ppo.optimizer.param_groups[0]["lr"] = _between(schedule.learning_rate, progress)
        noise = _between(schedule.least_noise, progress), _between(schedule.most_noise, progress)
        with torch.no_grad():
            self.actor.distribution.std_param.clamp_(*noise)
            obs = self.env.get_observations()
            for _ in range(ROLLOUT_STEPS):
                seen.append(obs)
                obs, rewards, dones, extras = self._step(ppo.act(view(obs)))
                ppo.process_env_step(obs, rewards, dones, extras)
            ppo.compute_returns(view(obs))
        losses: dict[str, float] = ppo.update()[0]
        if phase != "teacher":
            losses["estimate"] = self._follow_gait(
                seen, _between(schedule.estimator_rate, progress)
            )
        return losses

    def _follow_gait(self, seen: list[TensorDict], rate: float) -> float:
        """Keeps the estimator true to a gait that PPO is still changing."""
        optimizer = self._estimator_optimizer
        total = 0.0
        optimizer.param_groups[0]["lr"] = rate
        for obs in seen:
            loss = torch.nn.functional.mse_loss(self.estimator(obs["history"]), obs["privileged"])
            optimizer.zero_grad()
            loss.backward()
            optimizer.step()
            total += loss.item()
        return total / len(seen)

    def _distil(self, progress: float) -> dict[str, float]:
        distillation = self._distillation
        distillation.optimizer.param_groups[0]["lr"] = _between(_DISTIL_RATE, progress)
        with torch.no_grad():
            obs = self.env.get_observations()
            for _ in range(ROLLOUT_STEPS):
                obs, rewards, dones, extras = self._step(distillation.act(obs.exclude("critic")))
                distillation.process_env_step(obs, rewards, dones, extras)
        losses: dict[str, float] = distillation.update()[0]
        return losses


def _between(ends: tuple[float, float], progress: float) -> float:
    return ends[0] + (ends[1] - ends[0]) * progress
