"""Opens what `ferris adapt --finetune` of release 0.2 left behind when it was cut off.

That was PPO's checkpoint, or a whole policy that had not been tested yet. Their names hold
digests that cannot be made again, so they are known by the output's name and by their weights.
"""

import glob
import zipfile
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import onnx
from onnx import numpy_helper

from ferris_bridge.core import Array, InputError
from ferris_bridge.core.config.yaml_files import read_yaml
from ferris_bridge.core.policy.contract import CARD_FILE, NETWORK_FILE

_LEAST_CORRELATION = 0.5  # of each layer with the first network's; a stranger's is near zero


@dataclass(frozen=True)
class FormerFinetuning:
    path: Path
    network: onnx.ModelProto
    done: float
    """The share of its time that was used up."""


def find_former_finetuning(output: Path, network: Path, sha256: str) -> FormerFinetuning | None:
    """The newest that was to become the folder `output`, and began as the file `network`."""
    beside = output.absolute().parent.glob(f".{glob.escape(output.absolute().name)}.*.finetuned*")
    for path in sorted(beside, key=lambda each: -each.stat().st_mtime):
        if path.suffix == ".finetuned" and (path / CARD_FILE).is_file():
            card = read_yaml(path / CARD_FILE)
            origin = card.get("finetuned_from", {}).get("sha256")
            if "task_definition" not in card and origin == sha256:
                return FormerFinetuning(path, onnx.load(path / NETWORK_FILE), 1.0)
        elif _is_torchs(path) and (found := _from_checkpoint(path, onnx.load(network))):
            return found
    return None


def _is_torchs(path: Path) -> bool:
    if not zipfile.is_zipfile(path):
        return False
    with zipfile.ZipFile(path) as archive:
        return any(name.endswith("/data.pkl") for name in archive.namelist())


def _from_checkpoint(path: Path, model: onnx.ModelProto) -> FormerFinetuning | None:
    try:
        import torch

        saved = torch.load(path, weights_only=True)
        trainer = saved["trainer"]
        trained = [
            tensor.numpy()
            for network in ("estimator", "actor")
            for key, tensor in trainer[network].items()
            if "network." in key
        ]
    except Exception as error:  # torch reports a damaged file in many ways
        raise InputError(
            f"{path}: cannot read this fine-tuning of release 0.2 ({error!s:.80}); it needs the "
            "extra `train`. Or remove it to start anew"
        ) from None
    graph = model.graph
    stored = {tensor.name: numpy_helper.to_array(tensor) for tensor in graph.initializer}
    for node in graph.node:  # the exporter stored equal tensors once
        if node.op_type == "Identity" and node.input[0] in stored:
            stored[node.output[0]] = stored[node.input[0]]
    layers = [node for node in graph.node if node.op_type == "Gemm"]
    if 2 * len(layers) != len(trained):
        return None
    for node, weights, bias in zip(layers, trained[::2], trained[1::2], strict=True):
        first = stored[node.input[1]]
        own = first[: len(weights)]
        if own.shape != weights.shape or _correlation(own, weights) < _LEAST_CORRELATION:
            return None
        if len(first) > len(weights):  # a first layer is stored above its mirror image
            weights = np.vstack([weights, weights @ _mirror(own, first[len(own) :])])
            bias = np.tile(bias, 2)
        node.input[1:] = [f"{node.output[0]}/{part}" for part in ("weights", "bias")]
        graph.initializer.extend(map(numpy_helper.from_array, (weights, bias), node.input[1:]))
    return FormerFinetuning(path, model, float(saved["done"]))


def _correlation(a: Array, b: Array) -> float:
    return float(np.corrcoef(a.ravel(), b.ravel())[0, 1])


def _mirror(plain: Array, mirrored: Array) -> Array:
    """The signed permutation of the columns that makes `mirrored` of `plain`."""
    cosines = (plain / np.linalg.norm(plain, axis=0)).T @ mirrored
    return (np.sign(cosines) * (np.abs(cosines) == np.abs(cosines).max(0))).astype(np.float32)
