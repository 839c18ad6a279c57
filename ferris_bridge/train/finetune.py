"""Goes on training a policy for some minutes, in the ranges of a robot that has changed."""

import hashlib
import math
import shutil
import time
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np

from ferris_bridge.check.golden import record_samples
from ferris_bridge.core import Indices, InputError, Mask, Values, World
from ferris_bridge.core.config.files import check_new_folder, new_folder
from ferris_bridge.core.config.yaml_files import write_yaml
from ferris_bridge.core.policy import PolicySource
from ferris_bridge.core.policy.contract import CARD_FILE, NETWORK_FILE
from ferris_bridge.core.world import PARAMETERS
from ferris_bridge.migrations.finetuning import FormerFinetuning
from ferris_bridge.sim.model import RobotModel
from ferris_bridge.tasks.continuing import continued_task
from ferris_bridge.tasks.files import file_content, world_of
from ferris_bridge.tasks.stored import CARD_FORMAT, store_task
from ferris_bridge.tasks.task import Task
from ferris_bridge.train import card, checkpoint
from ferris_bridge.train.curriculum import Curriculum
from ferris_bridge.train.plan import Plan
from ferris_bridge.train.run_folder import CHECKPOINT_PERIOD_S, fingerprint
from ferris_bridge.train.shac.onnx_actor import trainable
from ferris_bridge.train.shac.trainer import ShacTrainer, check_supported

FORMAT = 2
ROBOTS = 64
_REHEARSED = 0.2  # of the episodes
_MOST_CARRIED_OVER = 0.75  # of the time; SHAC needs the rest to settle in the new ranges


def task_for(source: PolicySource, model: RobotModel, name: str | None = None) -> Task:
    """Raises if the policy cannot be fine-tuned."""
    try:
        task = continued_task(source, model, name)
        check_supported(task, World())
        trainable(source)
    except InputError as error:
        reason = str(error).partition("; use ")[0]
        raise InputError(f"--finetune: {reason}. Or adapt it without this option") from None
    return task


class _Rehearsal(Curriculum):
    """The given ranges at once, and some episodes in the task's own, lest those be forgotten."""

    def __init__(self, task: Task, world: World, count: int, rng: np.random.Generator) -> None:
        super().__init__(task, world, count, rng)
        self._default = world_of(task)

    def edit(self, ids: Indices, values: Values) -> None:
        rehearsed = self._rng.random((len(ids), 1)) < _REHEARSED
        severity = self._rng.random((len(ids), 1))
        drawn = self._default.draw(self._nominal, self._rng, len(ids))
        for key in PARAMETERS:
            milder = self._nominal[key] + severity * (drawn[key] - self._nominal[key])
            values[key] = np.where(rehearsed, milder, values[key])
        self.push_mps[ids] = severity * [0.0, self.usual_push_mps]

    def record(self, edges: Indices, success: Mask) -> None:
        """There are no stages to pass."""


class _TimedTrainer(ShacTrainer):
    """Its learning rate and its noise follow the clock, so that a run always ends settled."""

    done = 0.0
    """The share of the time that is used up."""

    def phase(self) -> tuple[str, float]:
        return "shac", self.done


def finetune(
    model: RobotModel,
    source: PolicySource,
    ranges: World,
    folder: Path,
    *,
    minutes: float,
    task: Task | None = None,
    former: FormerFinetuning | None = None,
    seed: int = 0,
    on_progress: Callable[[float], None] | None = None,
    clock: Callable[[], float] = time.monotonic,
) -> None:
    """Trains for `minutes` by `clock`, and writes the policy `folder`, which must be new.

    `on_progress` is given shares of the whole. The same call resumes a run that was cut off.
    `task` is from `task_for`. The weights of `former` are gone on from, and it is then removed.
    """
    if not 0 < minutes < math.inf:
        raise InputError(f"minutes: expected a time above 0, found {minutes:g}")
    check_new_folder(folder)
    task = task or task_for(source, model)
    origin = card.network_digest(source)
    inputs = origin, fingerprint(task, ranges), float(minutes), seed, FORMAT
    digest = hashlib.sha256(repr(inputs).encode()).hexdigest()[:12]
    path = folder.absolute().with_name(f"{folder.absolute().name}.{digest}.checkpoint")

    saved = checkpoint.read(path, "shac", "remove it to start anew") if path.exists() else {}
    plan = Plan(model.robot.name, None, seed=seed, robots=ROBOTS, method="shac")
    with TemporaryDirectory() as temporary:
        start = replace(source, network=Path(temporary, NETWORK_FILE)) if former else source
        if former:
            start.network.write_bytes(former.network.SerializeToString())
        trainer = _TimedTrainer(plan, task, ranges, saved.get("trainer"), start, _Rehearsal)
    trainer.done = saved.get("done", min(former.done, _MOST_CARRIED_OVER) if former else 0.0)
    with trainer.spread(0):
        _train(trainer, 60 * minutes, path, clock, on_progress or (lambda share: None))

    with new_folder(folder) as scratch:
        trainer.export(scratch)
        record_samples(scratch, model)
        store_task(task, scratch)
        facts = {
            "format": CARD_FORMAT,
            "finetuned_from": {"path": str(source.network), "sha256": origin},
            "seed": seed,
            "steps": {"finetune": trainer.iteration * plan.steps_per_iteration},
            "minutes": round(minutes * trainer.done, 2),
            "versions": card.versions(plan.method),
            "terrain": ranges.terrain,
            "ranges": _bounds(model, ranges),
            "task_definition": file_content(task.definition),
        }
        write_yaml(scratch / CARD_FILE, facts)
    path.unlink()
    if former:
        (shutil.rmtree if former.path.is_dir() else Path.unlink)(former.path)


def _train(
    trainer: _TimedTrainer,
    seconds: float,
    path: Path,
    clock: Callable[[], float],
    advance: Callable[[float], None],
) -> None:
    def save() -> None:
        saved = {"format": FORMAT, "done": trainer.done, "trainer": trainer.state()}
        checkpoint.write(path, "shac", saved)

    advance(min(trainer.done, 1.0))
    save()  # a folder that cannot be written shows now, not at the end
    before = saved_at = clock()
    while (done := trainer.done) < 1.0:
        trainer.iterate()
        now = clock()
        trainer.done += (now - before) / seconds
        before = now
        if now - saved_at > CHECKPOINT_PERIOD_S:
            save()
            saved_at = now
        advance(min(trainer.done, 1.0) - done)


def _bounds(model: RobotModel, ranges: World) -> dict[str, Any]:
    """For each key that is set, the least and the greatest of each of its elements."""
    return {
        key: {
            end: np.where(np.isnan(values), model.nominal[key][0], values).round(5).tolist()
            for end, values in (("min", limits.low), ("max", limits.high))
        }
        for key, limits in ranges.ranges.items()
    }
