"""Goes on training a finished student, in the ranges of a robot that has changed."""

import hashlib
import io
import math
import time
from collections.abc import Callable
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import onnx
import torch
from onnx import numpy_helper
from torch import nn

from ferris_bridge.check.golden import record_samples
from ferris_bridge.core import Indices, InputError, Mask, Values, World, load_world
from ferris_bridge.core.config.files import check_new_folder, new_folder, write_atomically
from ferris_bridge.core.config.yaml_files import write_yaml
from ferris_bridge.core.policy import Policy, PolicySource
from ferris_bridge.core.world import PARAMETERS
from ferris_bridge.sim.model import RobotModel
from ferris_bridge.train import card
from ferris_bridge.train.curriculum import PUSH_MPS, Curriculum
from ferris_bridge.train.environment import Environment
from ferris_bridge.train.networks import Layers
from ferris_bridge.train.plan import ROLLOUT_STEPS, Plan
from ferris_bridge.train.run_folder import CHECKPOINT_PERIOD_S, fingerprint
from ferris_bridge.train.student_contract import student_contract
from ferris_bridge.train.trainer import Schedule, Trainer

_SAME_WITHIN = 1e-3
FORMAT = 1
ROBOTS = 256
_WARM_UP = 0.05  # of the time
_REHEARSED = 0.2  # of the episodes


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


def _stored_layers(source: PolicySource) -> list[list[Any]]:
    """The weights and the bias of the estimator's three layers, and of the actor's."""
    graph = onnx.load(source.network).graph
    stored = {tensor.name: numpy_helper.to_array(tensor) for tensor in graph.initializer}
    for node in graph.node:  # the exporter stores equal tensors once
        if node.op_type == "Identity" and node.input[0] in stored:
            stored[node.output[0]] = stored[node.input[0]]
    found: list[list[Any]] = [
        [stored.get(name) for name in n.input[1:]] for n in graph.node if n.op_type == "Gemm"
    ]
    if [[np.ndim(tensor) for tensor in tensors] for tensors in found] != [[2, 1]] * 6:
        raise _refusal(source, f"{source.network.name} does not have a student's layers")
    return found


def layers_of(source: PolicySource) -> Layers:
    """SHAC's students are narrower than PPO's."""
    inputs = [weights.shape[1] for weights, _ in _stored_layers(source)]
    return Layers(tuple(inputs[1:3]), tuple(inputs[4:]))


def recover(trainer: Trainer, source: PolicySource) -> None:
    """Gives the trainer's estimator and actor the weights, and checks that they then act alike."""
    found, networks = _stored_layers(source), (trainer.estimator.network, trainer.actor.mlp.network)
    layers = [layer for network in networks for layer in network if isinstance(layer, nn.Linear)]
    with torch.no_grad():
        for layer, tensors in zip(layers, found, strict=True):
            for parameter, tensor in zip((layer.weight, layer.bias), tensors, strict=True):
                # A first layer is stored with its mirror image below it.
                rows = tensor[: layer.out_features]
                if np.shape(rows) != parameter.shape:
                    raise _refusal(source, f"the layers of {source.network.name} have other sizes")
                parameter.copy_(torch.tensor(rows))
        obs = torch.randn(8, layers[0].in_features)
        recovered = trainer.student_module()(obs)[0].numpy()
    network = Policy(source, trainer.env.simulator.robot, len(obs)).network
    original = network.run({"obs": obs.numpy()})[source.contract.action.output]
    if not np.abs(recovered - original).max() < _SAME_WITHIN:
        raise _refusal(source, f"{source.network.name} does not compute what a student would")


class _Rehearsal(Curriculum):
    """The given ranges at once, and some episodes in the default ones, lest those be forgotten."""

    def __init__(
        self, model: RobotModel, world: World, count: int, rng: np.random.Generator
    ) -> None:
        super().__init__(model, world, count, rng)
        self._default = load_world("ranges", model.parts)

    def edit(self, ids: Indices, values: Values) -> None:
        rehearsed = self._rng.random((len(ids), 1)) < _REHEARSED
        severity = self._rng.random((len(ids), 1))
        drawn = self._default.draw(self._nominal, self._rng, len(ids))
        for key in PARAMETERS:
            milder = self._nominal[key] + severity * (drawn[key] - self._nominal[key])
            values[key] = np.where(rehearsed, milder, values[key])
        self.push_mps[ids] = severity * [0.0, PUSH_MPS]

    def report(self, ids: Indices, success: Mask) -> None:
        """There are no stages to pass."""


class FineTuner(Trainer):
    """Fine-tunes a student by PPO.

    A student has no critic, so a new one learns alone before PPO may move the actor.
    """

    schedules = {
        "warm_up": Schedule((0.2, 0.2), (0.2, 0.2), (2e-3, 1e-3), (1e-4, 2e-4)),
        "tune": Schedule((0.22, 0.1), (0.18, 0.08), (4e-4, 3e-5)),
    }
    done = 0.0
    """The share of the time that is used up."""

    def phase(self) -> tuple[str, float]:
        if self.done < _WARM_UP:
            return "warm_up", self.done / _WARM_UP
        return "tune", (self.done - _WARM_UP) / (1.0 - _WARM_UP)

    def iterate(self) -> dict[str, float]:
        self.actor.requires_grad_(self.phase()[0] == "tune")
        return super().iterate()


def finetune(
    model: RobotModel,
    source: PolicySource,
    ranges: World,
    folder: Path,
    *,
    minutes: float = 10,
    seed: int = 0,
    threads: int = 0,
    on_progress: Callable[[float], None] | None = None,
    clock: Callable[[], float] = time.monotonic,
) -> None:
    """Trains for `minutes` by `clock`, and writes the policy `folder`, which must be new.

    `on_progress` is given shares of the whole. The same call resumes a run that was cut off.
    The contract is kept, but for any tuning, whose work the new weights take over.
    """
    if not 0 < minutes < math.inf:
        raise InputError(f"minutes: expected a time above 0, found {minutes:g}")
    check_new_folder(folder)
    source = replace(source, contract=source.contract.model_copy(update={"tuning": None}))
    require_student(model, source)
    origin = hashlib.sha256(source.network.read_bytes()).hexdigest()
    inputs = origin, source.contract, fingerprint(model, ranges), float(minutes), seed, FORMAT
    digest = hashlib.sha256(repr(inputs).encode()).hexdigest()[:12]
    checkpoint = folder.absolute().with_name(f"{folder.absolute().name}.{digest}.checkpoint")

    saved = _read(checkpoint)
    plan = Plan(model.robot.name, None, seed=seed, robots=ROBOTS)
    environment = partial(Environment, contract=source.contract, curriculum=_Rehearsal)
    state = saved and saved["trainer"]
    tuner = FineTuner(plan, model, ranges, threads, state, environment, layers_of(source))
    if saved:
        tuner.done = saved["done"]
    else:
        recover(tuner, source)
    _train(tuner, 60 * minutes, checkpoint, clock, on_progress or (lambda share: None))

    with new_folder(folder) as scratch:
        tuner.export(scratch)
        record_samples(scratch, model)
        facts = {
            "format": card.FORMAT,
            "finetuned_from": {"path": str(source.network), "sha256": origin},
            "seed": seed,
            "steps": {"finetune": tuner.iteration * ROBOTS * ROLLOUT_STEPS},
            "minutes": round(minutes * tuner.done, 2),
            "versions": card.versions(),
            "terrain": ranges.terrain,
            "ranges": _bounds(model, ranges),
        }
        write_yaml(scratch / card.CARD_FILE, facts)
    checkpoint.unlink()


def _train(
    tuner: FineTuner,
    seconds: float,
    checkpoint: Path,
    clock: Callable[[], float],
    advance: Callable[[float], None],
) -> None:
    advance(min(tuner.done, 1.0))
    _save(tuner, checkpoint)  # a folder that cannot be written shows now, not at the end
    before = saved_at = clock()
    while tuner.done < 1.0:
        tuner.iterate()
        now, done = clock(), tuner.done
        tuner.done, before = done + (now - before) / seconds, now
        if now - saved_at > CHECKPOINT_PERIOD_S:
            _save(tuner, checkpoint)
            saved_at = now
        advance(min(tuner.done, 1.0) - done)


def _save(tuner: FineTuner, path: Path) -> None:
    buffer = io.BytesIO()
    torch.save({"format": FORMAT, "done": tuner.done, "trainer": tuner.state()}, buffer)
    write_atomically(path, buffer.getvalue())


def _read(path: Path) -> Any:
    try:
        return torch.load(path, weights_only=True) if path.exists() else None
    except Exception:  # torch reports a damaged file in many ways
        raise InputError(f"{path}: is damaged; remove it to start anew") from None


def _bounds(model: RobotModel, ranges: World) -> dict[str, Any]:
    """For each key that is set, the least and the greatest of each of its elements."""
    return {
        key: {
            end: np.where(np.isnan(values), model.nominal[key][0], values).round(5).tolist()
            for end, values in (("min", limits.low), ("max", limits.high))
        }
        for key, limits in ranges.ranges.items()
    }
