"""Clones the expert from images, and may make the features of two places alike while it does."""

import io
import math
import warnings
from collections.abc import Callable
from pathlib import Path

import onnx
import torch
from torch import nn

from ferris_bridge.core import Array
from ferris_bridge.core.config.files import write_atomically
from ferris_bridge.core.config.yaml_files import write_yaml
from ferris_bridge.core.policy.camera_policy import FORMAT, OUTPUT, ColourImage
from ferris_bridge.core.policy.contract import CONTRACT_FILE, NETWORK_FILE
from ferris_bridge.train.marker.task import COMMANDS

SIZE = 48, 32
_BATCH, _RATE, _FEATURES = 48, 4e-3, 64
_ADVERSARY = 0.02  # the weight of the reversed gradient at the end
_MIRROR = torch.tensor([1.0, -1.0, -1.0])


class Network(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        layers: list[nn.Module] = []
        for before, after in (3, 16), (16, 24), (24, 32):
            layers += nn.Conv2d(before, after, 3, 2, 1), nn.BatchNorm2d(after), nn.ReLU()
        flat = 32 * (SIZE[0] // 8) * (SIZE[1] // 8)
        self.features = nn.Sequential(*layers, nn.Flatten(), nn.Linear(flat, _FEATURES), nn.ReLU())
        self.head = nn.Linear(_FEATURES, 3)

    def forward(self, image: torch.Tensor) -> torch.Tensor:
        command: torch.Tensor = self.head(self.features(image))
        return command


def reversed_gradient(features: torch.Tensor, weight: float) -> torch.Tensor:
    """The same values, whose gradient goes back negated (Ganin and Lempitsky's layer)."""
    return (1 + weight) * features.detach() - weight * features


def fit(
    images: Array,
    commands: Array,
    target: Array | None,
    steps: int,
    seed: int,
    advance: Callable[[float], None] = lambda count: None,
) -> tuple[Network, float]:
    """Also its last mean error. `target` is images without commands, of the place to adapt to."""
    torch.manual_seed(seed)
    network, labels = Network(), torch.tensor(commands, dtype=torch.float32)
    judge = nn.Sequential(nn.Linear(_FEATURES, _FEATURES), nn.ReLU(), nn.Linear(_FEATURES, 1))
    optimiser = torch.optim.AdamW(
        [*network.parameters(), *judge.parameters()], weight_decay=0.05, fused=True
    )
    schedule = torch.optim.lr_scheduler.OneCycleLR(
        optimiser, _RATE, total_steps=steps, pct_start=0.15
    )
    error = 0.0
    for step in range(steps):
        picked = torch.randint(len(images), (_BATCH,))
        batch, wanted = torch.from_numpy(images)[picked], labels[picked]
        if target is not None:
            batch = torch.cat(
                [batch, torch.from_numpy(target)[torch.randint(len(target), (_BATCH // 3,))]]
            )
        if step % 2:
            batch, wanted = batch.flip(2), wanted * _MIRROR
        features = network.features(batch.permute(0, 3, 1, 2) / 255)
        loss = nn.functional.smooth_l1_loss(network.head(features[:_BATCH]), wanted, beta=0.05)
        error += 0.02 * (loss.item() - error)
        if target is not None:
            verdicts = judge(reversed_gradient(features, _ADVERSARY * math.tanh(5 * step / steps)))
            softplus = nn.functional.softplus
            loss = (
                loss
                + (softplus(verdicts[:_BATCH]).mean() + softplus(-verdicts[_BATCH:]).mean()) / 2
            )
        optimiser.zero_grad()
        loss.backward()
        optimiser.step()
        schedule.step()
        advance(1)
    return network.eval(), error


def _as_onnx(network: Network) -> bytes:
    image = torch.zeros(1, 3, *SIZE[::-1])
    buffer = io.BytesIO()
    with warnings.catch_warnings():
        # The newer exporter writes stack traces, with this machine's paths, into the graph.
        warnings.simplefilter("ignore")
        torch.onnx.export(
            network,
            (image,),
            buffer,  # type: ignore[arg-type]
            input_names=["image"],
            output_names=["command"],
            dynamic_axes={name: {0: "robots"} for name in ("image", "command")},
            opset_version=17,
            dynamo=False,
        )
    model = onnx.load_from_string(buffer.getvalue())
    width = network(image).shape[1]
    model.graph.output[0].type.tensor_type.shape.dim[1].dim_value = width  # tracing leaves it open
    return bytes(model.SerializeToString())


def write_policy(network: Network, view: ColourImage, folder: Path, comment: str) -> None:
    write_atomically(folder / NETWORK_FILE, _as_onnx(network))
    image = {"camera": view.camera, "size": [*view.size], "fov_deg": view.fov_deg}
    contract = {"format": FORMAT, "output": OUTPUT, "image": image, "commands": COMMANDS}
    write_yaml(folder / CONTRACT_FILE, contract, comment)
