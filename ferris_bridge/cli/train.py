"""`ferris train`: a teacher and its student, on the CPU."""

import shlex
import time
from dataclasses import replace
from enum import Enum
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from ferris_bridge.cli import common
from ferris_bridge.core import InputError, World
from ferris_bridge.train.plan import GET_UP_SIZES, SIZES, STAIRS_SIZES, Plan

if TYPE_CHECKING:
    from ferris_bridge.sim.model import RobotModel
    from ferris_bridge.train.run_folder import Run


class Task(str, Enum):
    walk = "walk"
    get_up = "get_up"
    stairs = "stairs"


class Method(str, Enum):
    shac = "shac"
    ppo = "ppo"


def train(
    robot: common.RobotOption = "ferris",
    output: Annotated[Path | None, common.output("The run's folder. Default: runs/ROBOT.")] = None,
    ranges: Annotated[
        str | None,
        typer.Option(
            help="A ranges file; `none` trains in the nominal world alone. "
            "Default: ranges, biped_ranges for two feet, or stairs_ranges."
        ),
    ] = None,
    quick: Annotated[
        bool, typer.Option("--quick", help="A short run that gives a walking student.")
    ] = False,
    steps: Annotated[int | None, typer.Option(min=1, help="Control steps in all.")] = None,
    harden: Annotated[
        int, typer.Option(min=0, help="Further steps with hard pushes from the side.")
    ] = 0,
    robots: Annotated[
        int | None, typer.Option(min=8, max=16384, help="How many are simulated at once.")
    ] = None,
    episodes: Annotated[int | None, typer.Option(min=1, help="For each score on the card.")] = None,
    seed: common.SeedOption = 0,
    threads: common.ThreadsOption = 0,
    as_json: common.JsonOption = False,
    method: Annotated[
        Method | None,
        typer.Option(help="Default: shac, on the smooth engine. ppo is on MuJoCo, and slow."),
    ] = None,
    task: Annotated[Task, typer.Option(help="What to learn.")] = Task.walk,
    seeds: Annotated[
        int | None, typer.Option(min=1, max=1000, help="So many runs from --seed on, in seed_N.")
    ] = None,
    cluster: common.ClusterOption = None,
) -> None:
    """Train a robot to walk, get up or climb stairs. Repeat the command to resume a cut-off run.

    The student is written to the folder `policy` inside the run's folder.

    Example: ferris train --robot go2 --quick -o runs/go2
    """
    from ferris_bridge.core import load_robot, load_world
    from ferris_bridge.sim.model import RobotModel
    from ferris_bridge.train.card import publish
    from ferris_bridge.train.run_folder import Run, method_of
    from ferris_bridge.train.student_contract import is_biped

    if quick and steps:
        raise InputError("--quick sets the number of steps; give it or --steps, not both")
    model = RobotModel(load_robot(robot))
    climbing = task == Task.stairs
    usual = "biped_ranges" if is_biped(model) else "ranges"
    ranges = ranges or ("stairs_ranges" if climbing else usual)
    source = None if ranges == "none" else ranges
    getting_up, world = task == Task.get_up, load_world(source, model.parts)
    suffix = "" if task == Task.walk else f"_{Task(task).value}"
    folder = output or Path("runs", Path(model.robot.name).name + suffix)
    if climbing:
        _check_stairs(model, world, method, harden)
        method = Method.shac
    elif world.terrain == "stairs":
        raise InputError(f"{ranges}: terrain.kind: stairs are for --task stairs")
    if getting_up:
        if method == Method.shac:
            raise InputError("--task get_up needs --method ppo: on SHAC's engine only feet collide")
        if harden:
            raise InputError("--harden: is for walking; leave it out")
        method = Method.ppo
    chosen = Method(method or method_of(folder) or _best_method(model, world)).value
    if chosen == "ppo":
        common.require("rsl_rl", "train")
    sizes = {Task.get_up: GET_UP_SIZES, Task.stairs: STAIRS_SIZES}.get(task, SIZES[chosen])
    size = sizes["quick" if quick else "full"]
    total, robots, episodes = steps or size.steps, robots or size.robots, episodes or size.episodes
    plan = Plan(model.robot.name, source, total, seed, robots, harden, chosen, Task(task).value)
    asked: list[object] = ["ferris", "train", "--robot", robot, "--method", chosen]
    asked += ["--task", plan.task] * bool(suffix)
    asked += ["--ranges", ranges, "--steps", total, "--robots", robots]
    jobs = {
        folder / f"seed_{each}" if seeds else folder: (
            replace(plan, seed=each),
            shlex.join(map(str, [*asked, "--seed", each, *["--harden", harden] * bool(harden)])),
        )
        for each in range(seed, seed + (seeds or 1))
    }
    cards = _on_cluster(cluster, jobs, model, world, episodes) if cluster else {}
    for place, (each, command) in jobs.items():
        if place not in cards:
            run = Run(place, each, model, world, threads)
            _train_here(run)
            with common.progress("scoring", 1.0) as advance:
                cards[place] = publish(run, command, episodes, threads, advance)
        if not as_json:
            _print(cards[place]["scores"], place / "policy")
    if as_json:
        runs = [
            {"policy": str(place / "policy"), "teacher": str(place / "teacher"), **cards[place]}
            for place in jobs
        ]
        common.print_json({**runs[0], "runs": runs})


def _check_stairs(model: "RobotModel", world: World, method: Method | None, harden: int) -> None:
    """Before the training, since the scores at its end need a camera."""
    from ferris_bridge.perception.sight import Needs
    from ferris_bridge.sim.sight import robot_body
    from ferris_bridge.train.shac.trainer import check_supported

    if method == Method.ppo:
        raise InputError("--task stairs needs --method shac")
    if harden:
        raise InputError("--harden: is for walking; leave it out")
    if world.terrain != "stairs":
        raise InputError("--task stairs needs --ranges whose terrain.kind is stairs")
    if len(model.feet) != 4:
        raise InputError(f"{model.robot.path}: feet: --task stairs needs four")
    Needs(model.robot, {}, mapping=True).check(robot_body(model))
    check_supported(model, world)


def _on_cluster(
    address: str,
    jobs: dict[Path, tuple[Plan, str]],
    model: "RobotModel",
    world: World,
    episodes: int,
) -> dict[Path, dict[str, Any]]:
    """The cards of the runs that were new. One that has begun here is left to go on here."""
    from ferris_bridge.runtime.cluster import connected
    from ferris_bridge.train.seeds import Trained, store, train_elsewhere

    common.require("ray", "cluster")
    places = {job: place for place, job in jobs.items() if not any(place.glob("*"))}
    job = partial(train_elsewhere, model, world, episodes)
    with connected(address) as cluster, common.progress("training", len(places)) as advance:

        def bring_home(item: tuple[Plan, str], trained: Trained) -> None:
            store(places[item], trained[1])
            advance(1)

        assert cluster
        results = cluster.map(job, list(places), bring_home)
    return {place: card for place, (card, _) in zip(places.values(), results, strict=True)}


def _train_here(run: "Run") -> None:
    trainer, folder, line = run.trainer, run.folder, common.StatusLine(log_period_s=30.0)
    if trainer.iteration:
        common.err.print(
            f"resuming {folder} at iteration {trainer.iteration} of {trainer.iterations}"
        )

    def show(figures: dict[str, float]) -> None:
        done, phase = trainer.iteration / trainer.iterations, trainer.phase()[0]
        left_s = run.seconds * (1 / done - 1)
        left = f"{left_s:.0f} s" if left_s < 120 else f"{left_s / 60:.0f} min"
        line.show(
            time.monotonic(),
            phase,
            f"{phase} {done:.0%}, {left} left, "
            f"stage {figures['Episode/stage']}, success {figures['Episode/success']:.0%}, "
            + (
                f"{figures['Episode/seconds']:.1f} s"
                if trainer.plan.task == "get_up"
                else f"error {figures['Episode/tracking_error']:.2f}"
            ),
        )

    try:
        run.train(show)
    except KeyboardInterrupt:
        common.err.print(f"\nstopped; the same command resumes from the checkpoint in {folder}")
        raise typer.Exit(130) from None
    line.clear()


def _best_method(model: "RobotModel", world: World) -> str:
    from ferris_bridge.train.shac.trainer import check_supported

    try:
        check_supported(model, world)
    except InputError as error:
        common.err.print(f"training by PPO, which takes over an hour, because of {error}")
        return "ppo"
    return "shac"


def _print(scores: dict[str, Any], folder: Path) -> None:
    every = dict.fromkeys(key for score in scores.values() for key in score)
    keys = [key for key in every if key not in ("episodes", "success_rate")]
    rows = [
        [name, f"{s['success_rate']:.1%}", *(common.figure(s.get(key)) for key in keys)]
        for name, s in scores.items()
    ]
    common.print_table(["score", "success", *keys], rows)
    common.out.print(f"The student is in {folder}")
