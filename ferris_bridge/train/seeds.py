"""Trains a seed on another machine, and brings its folder home."""

import tempfile
from pathlib import Path
from typing import Any

from ferris_bridge.core import World
from ferris_bridge.core.config.files import new_folder
from ferris_bridge.core.policy import PolicySource
from ferris_bridge.tasks.task import Task
from ferris_bridge.train.card import publish
from ferris_bridge.train.plan import Plan, Scoring
from ferris_bridge.train.run_folder import Run

Trained = tuple[dict[str, Any], dict[str, bytes]]
"""The card, and the files of the run's folder by their relative paths."""


def train_elsewhere(
    task: Task, world: World, start: PolicySource | None, episodes: Scoring, job: tuple[Plan, str]
) -> Trained:
    """`job` has the command for the card too."""
    plan, command = job
    with tempfile.TemporaryDirectory(prefix="ferris-") as name:
        run = Run(folder := Path(name), plan, task.model, world, 1, task, start)
        run.train(lambda figures: None)
        card = publish(run, command, episodes, 1, lambda share: None)
        files = filter(Path.is_file, folder.rglob("*"))
        return card, {str(file.relative_to(folder)): file.read_bytes() for file in files}


def store(folder: Path, files: dict[str, bytes]) -> None:
    with new_folder(folder) as scratch:
        for name, content in files.items():
            (scratch / name).parent.mkdir(parents=True, exist_ok=True)
            (scratch / name).write_bytes(content)
