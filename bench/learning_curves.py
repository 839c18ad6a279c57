"""Plots the Go2's tracking error while SHAC and PPO learn, against samples and CPU time.

python bench/learning_curves.py FOLDER [--steps N] [--minutes M] [--plot FILE] [METHOD...]

Each run is that of `ferris train --quick`, or its first N steps. The same command resumes.
"""

import argparse
import json
import tempfile
import time
from contextlib import suppress
from pathlib import Path

import numpy as np
from matplotlib.figure import Figure

from ferris_bridge.core import World, load_robot, load_world
from ferris_bridge.core.config.files import write_atomically
from ferris_bridge.importers import open_policy
from ferris_bridge.sim.evaluate import evaluate
from ferris_bridge.sim.model import RobotModel
from ferris_bridge.train.plan import SIZES, Plan
from ferris_bridge.train.run_folder import Run

SEEDS = (1, 2, 3)
MARKS = {
    "shac": (25e3, 50e3, 100e3, 200e3, 400e3),
    "ppo": (100e3, 400e3, 800e3, 1.2e6, 1.6e6, 2e6, 2.4e6, 3e6),
}
LABELS = {"shac": "SHAC on the smooth engine", "ppo": "PPO on MuJoCo"}


def score(run: Run) -> float:
    """On MuJoCo in the nominal world. A robot that has fallen counts as standing still."""
    trainer = run.trainer
    robot = run.task.model.robot
    teacher = trainer.phase()[0] == "teacher"  # PPO has no student yet
    if teacher:
        trainer.teacher.load_state_dict(trainer.actor.state_dict())
    with tempfile.TemporaryDirectory() as folder:
        trainer.export(Path(folder), teacher)
        source = open_policy(folder, robot, teacher=True)
        episodes = evaluate(
            run.task.model, source, World(), episodes=16, duration_s=4, seed=7, threads=1
        )
    return float(episodes.lin_error.mean())


def follow(folder: Path, method: str, seed: int, steps: float, deadline: float) -> None:
    model, size = RobotModel(load_robot("go2")), SIZES[method]["quick"]
    path, last = folder / f"{method}_{seed}.json", min(steps, size.steps)
    points = json.loads(path.read_text()) if path.exists() else []
    marks = [*(mark for mark in MARKS[method] if mark < last), last]
    if len(points) >= len(marks) or time.monotonic() > deadline:
        return
    plan = Plan("go2", "ranges", size.steps, seed, size.robots, method=method)
    run = Run(path.with_suffix(""), plan, model, load_world("ranges", model.parts), threads=1)

    def on_iteration(_: dict) -> None:
        samples = run.trainer.iteration * plan.steps_per_iteration
        if samples + plan.steps_per_iteration / 2 >= marks[len(points)]:
            points.append({"samples": samples, "cpu_s": run.cpu_seconds, "lin_error": score(run)})
            run.save()
            write_atomically(path, json.dumps(points).encode())
            print(method, seed, points[-1], flush=True)
        if len(points) == len(marks) or time.monotonic() > deadline:
            run.save()
            raise TimeoutError

    with suppress(TimeoutError):
        run.train(on_iteration)


def plot(folder: Path, path: Path) -> None:
    figure = Figure(figsize=(9, 3.4), layout="constrained")
    panels = figure.subplots(1, 2, sharey=True)
    for axes, key, label in zip(
        panels, ("samples", "cpu_s"), ("samples", "CPU time, s"), strict=True
    ):
        for colour, method in enumerate(LABELS):
            for index, file in enumerate(sorted(folder.glob(f"{method}_*.json"))):
                x, y = np.array([(p[key], p["lin_error"]) for p in json.loads(file.read_text())]).T
                axes.loglog(x, y, f"C{colour}.-", label=None if index else LABELS[method])
        axes.set_xlabel(label)
        axes.grid(alpha=0.3)
        axes.tick_params(which="minor", labelbottom=False, labelleft=False)
    panels[0].set_xlim(left=1e4)
    ticks = [0.02, 0.05, 0.1, 0.2, 0.5]
    panels[0].set_yticks(ticks, map(str, ticks))
    panels[0].set_ylabel("lin_error on MuJoCo, m/s")
    panels[1].legend(title="A line for each seed", loc="lower right", fontsize="small")
    figure.savefig(path, dpi=110)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("methods", nargs="*", default=list(LABELS))
    parser.add_argument("--steps", type=float, default=np.inf)
    parser.add_argument("--minutes", type=float, default=np.inf, help="Stop after this long.")
    parser.add_argument("--plot", type=Path)
    args = parser.parse_args()
    deadline = time.monotonic() + 60 * args.minutes
    for method in args.methods:
        for seed in SEEDS:
            follow(args.folder, method, seed, args.steps, deadline)
    if args.plot:
        plot(args.folder, args.plot)


if __name__ == "__main__":
    main()
