"""The options of `ferris eval`, and what it does for every kind of trial."""

import logging
import time
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from enum import Enum
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from ferris_bridge.cli import common
from ferris_bridge.core import InputError, Robot, schema
from ferris_bridge.core.config.files import write_atomically
from ferris_bridge.core.config.policies import (
    DEFAULT,
    NOT_SELECTABLE,
    parse_named,
)

if TYPE_CHECKING:
    from ferris_bridge.core.policy import PolicySource
    from ferris_bridge.sim.sweep import Point

_USUAL_TURN_S = 2.0
_USUAL_DURATION_S = 10.0


class Engine(str, Enum):
    mujoco = "mujoco"
    smooth = "smooth"


def evaluate(
    robot: common.RobotOption = "ferris",
    policy: Annotated[
        list[str] | None,
        typer.Option(
            help="A policy folder or export; repeat it to compare several on the same seeds."
        ),
    ] = None,
    world: common.WorldOption = None,
    cmd: common.CommandOption = None,
    episodes: Annotated[int, typer.Option(min=1, max=100_000, help="For each score.")] = 100,
    duration: Annotated[
        float, common.number("Seconds per episode, if it has no clip.", max=3600)
    ] = _USUAL_DURATION_S,
    sweep: Annotated[
        list[str] | None,
        typer.Option(
            metavar="KEY[=A,B,...]",
            help="Score at each value of a world's or a contract's key, of push_mps or of "
            "action_scale; `all` sweeps the usual keys of the world.",
        ),
    ] = None,
    plot: Annotated[
        Path | None, typer.Option(help="Draw the sweeps, or else the gait, to a PNG, SVG or PDF.")
    ] = None,
    seed: common.SeedOption = 0,
    threads: common.ThreadsOption = 0,
    as_json: common.JsonOption = False,
    animate: Annotated[
        Path | None, typer.Option(metavar="FILE.gif", help="Film one episode, for 30 s at most.")
    ] = None,
    engine: Annotated[
        Engine, typer.Option(help="`smooth` is a faster second opinion; MuJoCo is the judge.")
    ] = Engine.mujoco,
    min_success: Annotated[
        float | None, common.number("Exit with 1 if any score's share is below it.", min=0, max=1)
    ] = None,
    max_error: Annotated[
        float | None,
        common.number(
            "Exit with 1 if any score's tracking_error or joint_error_rad is above it.", min=0
        ),
    ] = None,
    task: Annotated[
        str | None,
        typer.Option(
            metavar="NAME|FILE.yaml",
            help="Default: the one on the policy's card. A task file's Python runs, and its costs "
            "are scored. get_up drops the robot at random, and scores a get-up policy; "
            "lie_down scores a biped's way to the floor.",
        ),
    ] = None,
    others: common.WithOption = None,
    switch_every: Annotated[
        float | None,
        common.number(
            "Seconds after which the next policy takes its turn. With --with: 2.", min=0.5
        ),
    ] = None,
    inputs: Annotated[
        list[str] | None,
        typer.Option("--input", metavar="NAME=A[,B,...]", help="A channel's values; repeat it."),
    ] = None,
    cluster: common.ClusterOption = None,
    new_command_every: Annotated[
        float | None,
        common.number("Seconds after which each episode draws another command.", min=0.5),
    ] = None,
    delay_compensation: common.DelayCompensationOption = True,
) -> None:
    """Score a policy in simulation, shield included, faster than real time.

    Without --cmd each episode draws its own command. On stairs it is 0.8 m/s ahead, and the robot
    is steered straight. A policy that follows a clip plays all of it, from walking and back.

    Example: ferris eval --robot go2 --sweep payload_kg=0,4,8 --plot payload.png
    """
    from ferris_bridge.cli.evaluate import kinds
    from ferris_bridge.cli.evaluate.trial import Job, Setup
    from ferris_bridge.cli.evaluate.walking import Walking, WalkOptions
    from ferris_bridge.core import load_robot, load_world
    from ferris_bridge.core.policy import Policy
    from ferris_bridge.forecast.safeguards import open_safeguards
    from ferris_bridge.importers import open_policy, policy_paths
    from ferris_bridge.runtime.cluster import connected
    from ferris_bridge.sim.model import RobotModel
    from ferris_bridge.sim.simulator import Simulator
    from ferris_bridge.sim.sweep import parse_sweeps
    from ferris_bridge.tasks.files import read_task

    simulator = Simulator
    if engine == Engine.smooth:
        from ferris_bridge.diffsim.simulator import SmoothSimulator

        if animate or (plot and not sweep):
            raise InputError("--engine smooth: a gait or a film is drawn on MuJoCo only")
        simulator = SmoothSimulator
    model = RobotModel(load_robot(robot))
    kind = read_task(task, model).data["kind"] if task else None
    base = load_world(world, model.parts)
    with schema.in_file("--with"):
        added = parse_named(others or ())
    named = policy_paths(model.robot, None, added)
    own = kind if kind in NOT_SELECTABLE else DEFAULT
    if not policy and own not in named:
        raise InputError(f"{model.robot.path}: policies: none is named {own}; give --policy PATH")
    paths = {path: path for path in policy or () if path}
    if not paths or "" in (policy or ()):
        paths = {model.robot.name: named[own]} | paths
    sources = {
        name: open_policy(path or None, model.robot, teacher=True) for name, path in paths.items()
    }
    kind = kinds.kind_of_trial(kind, sources)
    given = {
        "--plot": plot and not (sweep and kind == kinds.TRACK),
        "--cmd": cmd,
        "--max-error": max_error is not None,
        "--animate": animate,
        "--engine smooth": engine == Engine.smooth,
        "--switch-every": switch_every,
        "--input": inputs,
        "--new-command-every": new_command_every,
        "--duration": duration != _USUAL_DURATION_S,
        "--with": added.keys() - {kind},
        "--sweep push_mps": any(each.startswith("push_mps") for each in sweep or ()),
    }
    kinds.refuse_walking_options(kind, given)
    turn_s = switch_every or (_USUAL_TURN_S if added.keys() - set(NOT_SELECTABLE) else None)
    in_turn = {
        name: open_policy(path, model.robot)
        for name, path in named.items()
        if turn_s and name not in (DEFAULT, *NOT_SELECTABLE)
    }
    for source in (*sources.values(), *in_turn.values()):
        Policy(source, model.robot)
    points = [
        (point, name, _varied(source, paths[name], point, model.robot))
        for point in parse_sweeps(sweep or [], model, base)
        if kind == kinds.WALK or point.key != "push_mps"  # of `all`; events begin with a walk
        for name, source in sources.items()
    ]
    policies = [*sources.values(), *in_turn.values()]
    safeguards = open_safeguards(model, delay_compensation, engine == Engine.mujoco, policies)
    for note in safeguards.notes:
        logging.getLogger(__name__).warning(f"note: {note}")
    if plot and (plot.suffix.lower() not in (".png", ".svg", ".pdf") or not plot.parent.is_dir()):
        raise InputError(f"--plot: {plot} must end in .png, .svg or .pdf, in a folder that exists")
    if animate and (animate.suffix.lower() != ".gif" or not animate.parent.is_dir()):
        raise InputError(f"--animate: {animate} must end in .gif, in a folder that exists")

    setup = Setup(model, base, sources, simulator, safeguards, cmd, episodes, seed, threads)
    walk = WalkOptions(duration, task, in_turn, turn_s, new_command_every, inputs or [])
    trial = Walking(setup, walk) if kind == kinds.WALK else kinds.OTHER_TRIALS[kind](setup)
    labels: list[dict[str, Any]] = [{"policy": name} for name in sources]
    labels += [{"key": point.key, "value": point.value, "policy": n} for point, n, _ in points]
    cases = [(name, source, base) for name, source in sources.items()]
    cases += [(name, source, point.world) for point, name, source in points]
    started = time.perf_counter()
    if cluster:
        common.require("ray", "cluster")
    with (
        ThreadPoolExecutor(len(cases)) as pool,
        connected(cluster) as spreader,
        common.progress("simulating", len(cases) * episodes * trial.episode_cost) as advance,
    ):
        each = pool.map if spreader else map  # a cluster gets all trials at once
        results = each(trial.score, [Job(*case, spreader, advance) for case in cases])
        rows = [label | score for label, score in zip(labels, results, strict=True)]
    scores, swept = rows[: len(sources)], rows[len(sources) :]

    missed = _missed(rows, min_success, max_error)
    if as_json:
        facts = {"engine": Engine(engine).value, "task": task or kind, "passed": not missed}
        common.print_json({**scores[0], "policies": scores, "sweeps": swept, **facts})
    else:
        trial.print(scores, swept, time.perf_counter() - started)
    if plot and swept:
        from ferris_bridge.ui import plots

        plots.save(plots.sweeps(swept), plot)
    elif plot:
        trial.plot(plot)
    if animate:
        write_atomically(animate, trial.film())
    if missed:
        if not as_json:
            common.err.print(f"failed: {'; '.join(missed)}")
        raise typer.Exit(1)


def _missed(
    rows: list[dict[str, Any]], min_success: float | None, max_error: float | None
) -> list[str]:
    missed = []
    worst = min(min(row["success_rate"], row.get("climbed_rate", 1.0)) for row in rows)
    if min_success is not None and worst < min_success:
        missed.append(f"a success rate of {worst:.1%} is below {min_success:.1%}")
    if max_error is not None:
        errors: list[Any] = [
            row.get("joint_error_rad") or row.get("tracking_error") for row in rows
        ]
        if None in errors:
            missed.append("no episode of a score succeeded, so it has no tracking error")
        elif max(errors) > max_error:
            missed.append(f"a tracking error of {max(errors):.3f} is above {max_error:g}")
    return missed


def _varied(source: "PolicySource", path: str, point: "Point", robot: Robot) -> "PolicySource":
    from ferris_bridge.core.policy import Policy
    from ferris_bridge.core.policy.tuning import Scales, scaled_contract
    from ferris_bridge.importers import open_policy
    from ferris_bridge.sim.sweep import ACTION_SCALE

    if point.key == ACTION_SCALE:
        scales = Scales(action_scale=point.value)
        return replace(source, contract=scaled_contract(source.contract, scales))
    if point.in_contract:
        with schema.in_file(f"--sweep {point.key}={point.value:g}"):
            settings = {point.key: point.value}
            source = open_policy(path or None, robot, teacher=True, settings=settings)
            Policy(source, robot)
    return source
