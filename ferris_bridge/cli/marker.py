"""`ferris marker`: the worked example of a camera policy."""

from pathlib import Path
from typing import Annotated

import typer

from ferris_bridge.cli import common
from ferris_bridge.core import InputError

app = typer.Typer(
    help="Train and score a camera policy that walks up to a marker and stops.",
    no_args_is_help=True,
    rich_markup_mode=None,
)
_FRAMES_FOR_EACH_OF_THE_TARGET = 10


@app.command("train")
def train(
    output: Annotated[Path, common.output("The policy's folder, which must be new.")],
    robot: common.RobotOption = "ferris",
    looks: Annotated[
        str, typer.Option(help="A world with visual ranges; `none` trains in one plain scene.")
    ] = "looks",
    adapt_to: Annotated[
        list[str] | None,
        typer.Option(metavar="SCENE", help="Adapt to unlabelled frames of this place; repeat it."),
    ] = None,
    frames: Annotated[int, typer.Option(min=10, max=1_000_000, help="To learn from.")] = 10_000,
    steps: Annotated[int, typer.Option(min=20, help="Of gradient descent.")] = 3000,
    seed: common.SeedOption = 0,
    as_json: common.JsonOption = False,
) -> None:
    """Learn, from images, the command of an operator who knows where the marker is.

    Example: ferris marker train --robot go2 --adapt-to scenes/lab -o runs/marker
    """
    common.require("torch", "train")
    import numpy as np

    from ferris_bridge.core import load_robot, load_world
    from ferris_bridge.core.config.files import new_folder
    from ferris_bridge.core.policy.camera_policy import ColourImage
    from ferris_bridge.sim.model import RobotModel
    from ferris_bridge.train.marker import trainer
    from ferris_bridge.train.marker.frames import take_frames

    model, varied = RobotModel(load_robot(robot)), looks != "none"
    if not (names := [name for name, each in model.robot.cameras.items() if each.kind == "color"]):
        raise InputError(f"{model.robot.path}: cameras: has none of the kind color; add one")
    view = ColourImage(
        camera=names[0], size=trainer.SIZE, fov_deg=model.robot.cameras[names[0]].horizontal_fov_deg
    )
    world = load_world(looks if varied else None, model.parts)
    places = [load_world(place, model.parts) for place in adapt_to or ()]
    share = frames // _FRAMES_FOR_EACH_OF_THE_TARGET // max(len(places), 1) + 1
    with new_folder(output) as folder:
        with common.progress("drawing", frames + share * len(places)) as advance:
            images, commands = take_frames(model, world, view, frames, seed, varied, advance)
            unlabelled = [
                take_frames(model, p, view, share, seed + 1, False, advance)[0] for p in places
            ]
        with common.progress("training", steps) as advance:
            target = np.concatenate(unlabelled) if places else None
            network, error = trainer.fit(images, commands, target, steps, seed, advance)
        how = f"--robot {model.robot.name} --looks {Path(looks).name} --frames {frames}"
        how += f" --steps {steps} --seed {seed}" + " --adapt-to …" * bool(places)
        trainer.write_policy(network, view, folder, f"From `ferris marker train {how}`")
    result = {"policy": str(output), "loss": round(error, 4)}
    common.print_result(result, as_json, lambda _: common.print_lines(f"Wrote {output}"))


@app.command("eval")
def evaluate(
    camera_policy: Annotated[str, typer.Argument(help="Its folder, or the shipped go2_marker.")],
    robot: common.RobotOption = "ferris",
    policy: common.PolicyOption = None,
    world: common.WorldOption = None,
    episodes: Annotated[int, typer.Option(min=1, max=1000, help="For each score.")] = 20,
    seed: common.SeedOption = 0,
    threads: common.ThreadsOption = 0,
    as_json: common.JsonOption = False,
) -> None:
    """Count how often it arrives, driving the walking policy behind the shield, without ROS.

    Example: ferris marker eval go2_marker --robot go2 --world scenes/lab
    """
    from ferris_bridge.core import load_robot, load_world
    from ferris_bridge.core.policy.camera_policy import CameraPolicy
    from ferris_bridge.importers import open_policy
    from ferris_bridge.sim.model import RobotModel
    from ferris_bridge.train.marker.task import run_episodes

    model = RobotModel(load_robot(robot))
    policies = open_policy(policy, model.robot), CameraPolicy(camera_policy, model.robot)
    ends = run_episodes(model, *policies, load_world(world, model.parts), episodes, seed, threads)
    arrived, unsound = int(ends["arrived"].sum()), int((~ends["sound"]).sum())
    result = {"episodes": episodes, "arrived": arrived, "success_rate": arrived / episodes}
    result |= {"collided_or_stopped": unsound, "distances_m": ends["distance_m"].round(2).tolist()}
    line = f"It arrived in {arrived} of {episodes} episodes; {unsound} collided or were stopped."
    common.print_result(result, as_json, lambda _: common.print_lines(line))
