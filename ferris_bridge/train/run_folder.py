"""A training run's folder: its checkpoint and its TensorBoard log. Only PPO needs torch."""

import hashlib
import json
import time
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager
from dataclasses import asdict
from functools import partial
from importlib.util import find_spec
from pathlib import Path
from typing import Any, BinaryIO, Protocol

import numpy as np

from ferris_bridge.core import InputError, World
from ferris_bridge.core.config.files import replacing
from ferris_bridge.migrations import checkpoints
from ferris_bridge.sim.model import RobotModel
from ferris_bridge.train.curriculum import Curriculum
from ferris_bridge.train.plan import Plan
from ferris_bridge.train.student_contract import student_contract

FORMAT = 1
CHECKPOINT_FILE = "checkpoint.pt"
CHECKPOINT_FILES = {"ppo": CHECKPOINT_FILE, "shac": "checkpoint.npz"}
CHECKPOINT_PERIOD_S = 30.0
_MOST_LOG_POINTS = 1000


class Learner(Protocol):
    """What a run needs of a method."""

    plan: Plan
    iteration: int
    iterations: int
    curriculum: Curriculum

    def phase(self) -> tuple[str, float]: ...

    def iterate(self) -> dict[str, float]: ...

    def state(self) -> dict[str, Any]: ...

    def export(self, folder: Path, teacher: bool = False) -> None: ...


def method_of(folder: Path) -> str | None:
    """Of the run that the folder holds."""
    return next((m for m, name in CHECKPOINT_FILES.items() if (folder / name).exists()), None)


def fingerprint(model: RobotModel, world: World) -> str:
    """Of the numbers that training rests on, so that an edited comment is no change."""
    bounds = {key: (limits.low, limits.high) for key, limits in world.ranges.items()}
    nominal = checkpoints.fingerprinted_values(model.nominal)
    physical = nominal, model.model.body_mass, bounds, world.terrain
    contract = student_contract(model).model_dump(exclude_defaults=True)
    text = json.dumps([physical, contract], sort_keys=True, default=lambda array: array.tolist())
    return hashlib.sha256(text.encode()).hexdigest()


def _make_trainer(
    plan: Plan, model: RobotModel, world: World, threads: int, state: dict[str, Any] | None
) -> Learner:
    if plan.method == "shac":
        from ferris_bridge.train.shac.trainer import TASKS, ShacTrainer

        return ShacTrainer(plan, model, world, TASKS[plan.task](model), state)
    from ferris_bridge.train.environment import TASKS as PPO_TASKS
    from ferris_bridge.train.environment import Environment
    from ferris_bridge.train.trainer import Trainer

    environment = partial(Environment, task=PPO_TASKS[plan.task])
    return Trainer(plan, model, world, threads, state, environment)


def _load(path: Path) -> Any:
    if path.name == CHECKPOINT_FILE:
        import torch

        return torch.load(path, weights_only=True)
    with np.load(path) as file:
        saved = json.loads(file["run"].item())
        saved["trainer"]["arrays"] = {name: file[name] for name in file if name != "run"}
    return saved


def _dump(saved: dict[str, Any], file: BinaryIO) -> None:
    if saved["plan"]["method"] == "shac":
        arrays = saved["trainer"].pop("arrays")
        np.savez(file, run=json.dumps(saved), **arrays)
    else:
        import torch

        torch.save(saved, file)


@contextmanager
def _tensorboard(
    folder: Path, first_step: int
) -> Iterator[Callable[[dict[str, float], int], None]]:
    """Logs nothing if TensorBoard is not installed."""
    if find_spec("tensorboard") is None:
        yield lambda figures, step: None
        return
    from tensorboard.compat.proto.event_pb2 import Event, SessionLog
    from tensorboard.compat.proto.summary_pb2 import Summary
    from tensorboard.summary.writer.event_file_writer import EventFileWriter

    def log(figures: dict[str, float], step: int) -> None:
        values = [Summary.Value(tag=name, simple_value=value) for name, value in figures.items()]
        writer.add_event(Event(wall_time=time.time(), step=step, summary=Summary(value=values)))

    with closing(EventFileWriter(str(folder))) as writer:
        # This hides what a run that was cut off had logged after its checkpoint.
        writer.add_event(Event(step=first_step, session_log=SessionLog(status=SessionLog.START)))
        yield log


class Run:
    """A run that starts anew in an empty folder, and otherwise resumes from its checkpoint."""

    def __init__(
        self, folder: Path, plan: Plan, model: RobotModel, world: World, threads: int
    ) -> None:
        self.folder, self.model, self.world = folder, model, world
        self._inputs = fingerprint(model, world)
        saved = self._read(plan)
        state = saved["trainer"] if saved else None
        self.trainer = _make_trainer(plan, model, self.world, threads, state)
        self.seconds: float = saved["seconds"] if saved else 0.0
        """Spent on training, over all the times that it was resumed."""
        self.cpu_seconds: float = saved["cpu_seconds"] if saved else 0.0

    def _read(self, plan: Plan) -> dict[str, Any] | None:
        if (method := method_of(self.folder)) is None:
            if self.folder.is_file() or any(self.folder.glob("[!.]*")):
                raise InputError(f"{self.folder}: is not a training run; choose an empty folder")
            return None
        path = self.folder / CHECKPOINT_FILES[method]
        try:
            saved: dict[str, Any] = _load(path)
            found = saved["format"]
            before = checkpoints.upgrade_plan(saved["plan"])
        except Exception:  # torch and NumPy report a damaged file in many ways
            raise InputError(f"{path}: is damaged; choose another folder to start anew") from None
        if found != FORMAT:
            raise InputError(f"{path}: has format {found}; this release reads format {FORMAT}")
        if not before["harden"] and not (self.folder / "policy").exists():
            before["harden"] = plan.harden  # it comes last, so all before it is the same
        for key, value in ({"method": plan.method} | asdict(plan)).items():
            if before[key] != value:
                raise InputError(
                    f"{self.folder}: holds a run with {key} {before[key]}, not {value}; "
                    "repeat its options to resume it, or choose another folder"
                )
        world = checkpoints.default_ranges_of_0_1(self.world)
        if plan.ranges == "ranges" and saved["inputs"] == fingerprint(self.model, world):
            self.world, self._inputs = world, saved["inputs"]
        if saved["inputs"] != self._inputs:
            raise InputError(
                f"{self.folder}: the robot or the ranges have changed since this run began; "
                "restore them to resume it, or choose another folder"
            )
        return saved

    def save(self) -> None:
        plan, times = self.trainer.plan, {"seconds": self.seconds, "cpu_seconds": self.cpu_seconds}
        state = {"plan": asdict(plan), "trainer": self.trainer.state()}
        with replacing(self.folder / CHECKPOINT_FILES[plan.method]) as file:
            _dump({"format": FORMAT, "inputs": self._inputs, **state, **times}, file)

    def train(self, on_iteration: Callable[[dict[str, float]], None]) -> None:
        trainer = self.trainer
        self.save()
        saved_at, per_iteration = time.monotonic(), trainer.plan.steps_per_iteration
        logged_every = -(-trainer.iterations // _MOST_LOG_POINTS)
        with _tensorboard(
            self.folder / "tensorboard", trainer.iteration * per_iteration + 1
        ) as log:
            while trainer.iteration < trainer.iterations:
                start, cpu_start = time.monotonic(), time.process_time()
                figures = trainer.iterate()
                self.seconds += time.monotonic() - start
                self.cpu_seconds += time.process_time() - cpu_start
                if trainer.iteration % logged_every == 0:
                    log(figures, trainer.iteration * per_iteration)
                if time.monotonic() - saved_at > CHECKPOINT_PERIOD_S:
                    self.save()
                    saved_at = time.monotonic()
                on_iteration(figures)
        self.save()
