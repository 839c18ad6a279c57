"""Writes trained networks as policy folders."""

import io
import warnings
from pathlib import Path

import onnx
import torch
from torch import nn

from ferris_bridge.core.contract import CONTRACT_FILE, NETWORK_FILE, write_contract
from ferris_bridge.core.files import write_atomically
from ferris_bridge.train.trainer import Trainer


class _Student(nn.Module):
    def __init__(self, trainer: Trainer, recent: int) -> None:
        super().__init__()
        self.body, self.estimator, self._recent = trainer.actor.mlp, trainer.estimator, recent

    def forward(self, obs: torch.Tensor) -> tuple[torch.Tensor, torch.Tensor]:
        estimate = self.estimator(obs)
        return self.body(torch.cat([obs[:, : self._recent], estimate], -1)), estimate


class _Teacher(nn.Module):
    def __init__(self, trainer: Trainer, recent: int) -> None:
        super().__init__()
        self.body, self._recent = trainer.teacher.mlp, recent

    def forward(self, obs: torch.Tensor, told: torch.Tensor) -> torch.Tensor:
        actions: torch.Tensor = self.body(torch.cat([obs[:, : self._recent], told], -1))
        return actions


def student_module(trainer: Trainer) -> nn.Module:
    """From the contract's input to the actions and the estimate."""
    return _Student(trainer, trainer.env.get_observations()["recent"].shape[1])


def export_student(trainer: Trainer, folder: Path) -> None:
    history = trainer.env.get_observations()["history"][:2]
    _write_onnx(student_module(trainer), {"obs": history}, ["actions", "estimate"], folder)
    write_contract(folder / CONTRACT_FILE, trainer.env.contract)


def export_teacher(trainer: Trainer, folder: Path) -> None:
    obs = trainer.env.get_observations()[:2]
    teacher = _Teacher(trainer, obs["recent"].shape[1])
    _write_onnx(teacher, {"obs": obs["history"], "told": obs["told"]}, ["actions"], folder)
    contract = trainer.env.contract.model_copy(update={"privileged_input": "told", "latent": None})
    write_contract(folder / CONTRACT_FILE, contract)


def _write_onnx(
    module: nn.Module, inputs: dict[str, torch.Tensor], outputs: list[str], folder: Path
) -> None:
    buffer = io.BytesIO()
    with warnings.catch_warnings():
        # The newer exporter writes stack traces, with this machine's paths, into the graph.
        warnings.simplefilter("ignore")
        torch.onnx.export(
            module,
            tuple(inputs.values()),
            buffer,  # type: ignore[arg-type]
            input_names=list(inputs),
            output_names=outputs,
            dynamic_axes={name: {0: "robots"} for name in [*inputs, *outputs]},
            opset_version=17,
            dynamo=False,
        )
    model = onnx.load_from_string(buffer.getvalue())
    widths = [tensor.shape[1] for tensor in _as_tuple(module(*inputs.values()))]
    for output, width in zip(model.graph.output, widths, strict=True):
        output.type.tensor_type.shape.dim[1].dim_value = width  # tracing leaves it symbolic
    write_atomically(folder / NETWORK_FILE, model.SerializeToString())


def _as_tuple(result: torch.Tensor | tuple[torch.Tensor, ...]) -> tuple[torch.Tensor, ...]:
    return result if isinstance(result, tuple) else (result,)
