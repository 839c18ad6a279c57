"""A student's weights, read back from its ONNX file."""

from typing import Any

import numpy as np
import onnx
import torch
from onnx import numpy_helper
from torch import nn

from ferris_bridge.core.errors import InputError
from ferris_bridge.core.policy import Policy, PolicySource
from ferris_bridge.sim.model import RobotModel
from ferris_bridge.train.export import student_module
from ferris_bridge.train.student_contract import student_contract
from ferris_bridge.train.trainer import Trainer

_SAME_WITHIN = 1e-3


def _refusal(source: PolicySource, why: str) -> InputError:
    return InputError(
        f"{source.origin.parent}: only a student of `ferris train` can be fine-tuned, and {why}; "
        "adapt it without --finetune, or go on training it in its own trainer"
    )


def require_student(model: RobotModel, source: PolicySource) -> None:
    """Gains and offsets may have been changed since training; what the network reads may not."""
    Policy(source, model.robot)
    ours = student_contract(model)
    for key in ("inputs", "joints", "rate_hz", "state", "privileged_input"):
        if getattr(source.contract, key) != getattr(ours, key):
            raise _refusal(source, f"this policy's contract differs from a student's in `{key}`")


def recover(trainer: Trainer, source: PolicySource) -> None:
    """Gives the trainer's estimator and actor the weights, and checks that they then act alike."""
    graph = onnx.load(source.network).graph
    stored = {tensor.name: numpy_helper.to_array(tensor) for tensor in graph.initializer}
    for node in graph.node:  # the exporter stores equal tensors once
        if node.op_type == "Identity" and node.input[0] in stored:
            stored[node.output[0]] = stored[node.input[0]]
    found = [[stored.get(name) for name in n.input[1:]] for n in graph.node if n.op_type == "Gemm"]
    networks = trainer.estimator.network, trainer.actor.mlp.network
    layers = [layer for network in networks for layer in network if isinstance(layer, nn.Linear)]
    if [len(tensors) for tensors in found] != [2] * len(layers):
        raise _refusal(source, f"{source.network.name} does not have a student's layers")
    with torch.no_grad():
        for layer, tensors in zip(layers, found, strict=True):
            for parameter, tensor in zip((layer.weight, layer.bias), tensors, strict=True):
                # A first layer is stored with its mirror image below it.
                rows: Any = None if tensor is None else tensor[: layer.out_features]
                if np.shape(rows) != parameter.shape:
                    raise _refusal(source, f"the layers of {source.network.name} have other sizes")
                parameter.copy_(torch.tensor(rows))
        obs = torch.randn(8, layers[0].in_features)
        recovered = student_module(trainer)(obs)[0].numpy()
    network = Policy(source, trainer.env.simulator.robot, len(obs)).network
    original = network.run({"obs": obs.numpy()})[source.contract.action.output]
    if not np.abs(recovered - original).max() < _SAME_WITHIN:
        raise _refusal(source, f"{source.network.name} does not compute what a student would")
