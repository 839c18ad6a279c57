"""The teacher, the student and the critic, as rsl-rl models with exact mirror symmetry."""

from itertools import pairwise
from typing import Any

import torch
from rsl_rl.models import MLPModel
from tensordict import TensorDict
from torch import nn

from ferris_bridge.tasks.symmetry import Mirror
from ferris_bridge.train.ppo.environment import Environment
from ferris_bridge.train.student_file import Layer, actor_mirror, history_mirror

ACTOR_LAYERS = (128, 128)
CRITIC_LAYERS = (192, 128)
ESTIMATOR_LAYERS = (192, 128)


def _layers(inputs: int, hidden: tuple[int, ...], outputs: int, last_gain: float) -> nn.Sequential:
    """Hardswish is about as smooth as the usual ELU, and ten times faster on a CPU."""
    sizes = [inputs, *hidden, outputs]
    layers: list[nn.Module] = []
    for index, (before, after) in enumerate(pairwise(sizes)):
        linear = nn.Linear(before, after)
        nn.init.orthogonal_(linear.weight, last_gain if index == len(hidden) else 1.6)
        nn.init.zeros_(linear.bias)
        layers += [linear, nn.Hardswish()]
    return nn.Sequential(*layers[:-1])


class Symmetric(nn.Module):
    """Averages a network with its mirror image, so that left and right cannot differ.

    That is cheaper than mirrored data, which doubles the critic's work too, and exact.
    """

    def __init__(self, network: nn.Sequential, inputs: Mirror, outputs: Mirror) -> None:
        super().__init__()
        self.network = network
        self._in_order = torch.tensor(inputs.order)
        self._in_sign = torch.tensor(inputs.sign).float()
        self._out_order = torch.tensor(outputs.order)
        self._out_sign = torch.tensor(outputs.sign).float()

    def plain_layers(self) -> list[Layer]:
        linear = [layer for layer in self.network if isinstance(layer, nn.Linear)]
        return [Layer(each.weight.detach().numpy(), each.bias.detach().numpy()) for each in linear]

    def forward(self, inputs: torch.Tensor) -> torch.Tensor:
        # Mirroring the first layer's weights is the same as mirroring the much larger batch.
        first, *rest = self.network
        assert isinstance(first, nn.Linear)
        weights = torch.cat([first.weight, first.weight[:, self._in_order] * self._in_sign])
        hidden = nn.functional.linear(inputs, weights, torch.cat([first.bias, first.bias]))
        hidden = hidden.reshape(-1, first.out_features)
        for layer in rest:
            hidden = layer(hidden)
        both = hidden.reshape(-1, 2, len(self._out_order))
        return 0.5 * (both[:, 0] + both[:, 1][:, self._out_order] * self._out_sign)


def make_actor(env: Environment, noise: float) -> MLPModel:
    """Acts on the newest frames and the privileged observation: true, or a student's estimate."""
    groups = ["recent", "privileged"]
    gaussian = {"class_name": "GaussianDistribution", "init_std": noise}
    obs = env.get_observations()
    actor = MLPModel(obs, {"actor": groups}, "actor", env.num_actions, distribution_cfg=gaussian)
    inputs = actor_mirror(env.task)
    layers = _layers(len(inputs.order), ACTOR_LAYERS, env.num_actions, 0.05)
    actor.mlp = Symmetric(layers, inputs, env.task.mirrors["action"])
    return actor


def make_critic(env: Environment) -> MLPModel:
    obs = env.get_observations()
    critic = MLPModel(obs, {"critic": ["critic"]}, "critic", 1)
    critic.mlp = _layers(obs["critic"].shape[1], CRITIC_LAYERS, 1, 0.3)
    return critic


def make_estimator(env: Environment) -> Symmetric:
    """From the history to what the teacher is told."""
    history = history_mirror(env.task, env.task.definition.history)
    privileged_obs = env.task.mirrors["privileged"]
    layers = _layers(len(history.order), ESTIMATOR_LAYERS, len(privileged_obs.order), 0.3)
    return Symmetric(layers, history, privileged_obs)


class DistillationModel(nn.Module):
    """A model for rsl-rl's distillation whose output is the action followed by `privileged`.

    One loss then teaches both. With an estimator it is the student, without one the teacher.
    """

    is_recurrent = False
    distribution = None

    def __init__(self, actor: MLPModel, estimator: Symmetric | None, noise: float = 0.0) -> None:
        super().__init__()
        self.body = actor.mlp
        self.estimator = estimator
        self._noise = noise

    def forward(self, obs: TensorDict, stochastic_output: bool = False) -> torch.Tensor:
        privileged_obs = (
            obs["privileged"] if self.estimator is None else self.estimator(obs["history"])
        )
        action = self.body(torch.cat([obs["recent"], privileged_obs], -1))
        if stochastic_output:
            action = action + self._noise * torch.randn_like(action)
        return torch.cat([action, privileged_obs], -1)

    def _stateless(self, *args: Any, **kwargs: Any) -> None:
        """The hooks of recurrent and normalised models, which this is not."""

    reset = get_hidden_state = detach_hidden_state = update_normalization = _stateless
