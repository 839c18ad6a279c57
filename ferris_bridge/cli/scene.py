"""`ferris scene`: a scanned place for the simulator."""

import math
import re
import shlex
import time
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from ferris_bridge.cli import common
from ferris_bridge.core import InputError

if TYPE_CHECKING:
    from ferris_bridge.scene.fit.capture import Capture
    from ferris_bridge.scene.fit.run import Run
    from ferris_bridge.scene.fit.trainer import Trainer

app = typer.Typer(
    help="Make a scene for the simulator from a scan of a real place.",
    no_args_is_help=True,
    rich_markup_mode=None,
)
_ScaleOption = Annotated[
    float | None, common.number("Metres for each unit of the source.", min=1e-6, max=1e6)
]
_UpOption = Annotated[
    str | None,
    typer.Option(metavar="AXIS", help="About which way is up: x, -y, z and so on, or X,Y,Z."),
]
_StartOption = Annotated[
    tuple[float, float, float],
    common.number(
        "Moves the robot's start: in metres on the preview's map, and a turn to the left.",
        metavar="X Y DEGREES",
    ),
]
_POSE_THEM = "photographs must be posed first, as with `colmap automatic_reconstructor`"
_NO_SCALE = "a scan seldom has metres for its unit; check the size, and if it is wrong give"


def _direction(text: str) -> tuple[float, float, float]:
    """A unit vector."""
    axis = text.strip().lower().replace("\u2212", "-")
    parts = axis.strip("[]()").replace(",", " ").split()
    if re.fullmatch("[+-]?[xyz]", axis):
        parts = [axis[:-1] + str(int(name == axis[-1])) for name in "xyz"]
    with suppress(ValueError):
        x, y, z = map(float, parts)
        if 0 < (length := math.hypot(x, y, z)) < math.inf:
            return x / length, y / length, z / length
    raise InputError(f"--up: expected an axis such as z or -y, or X,Y,Z; found {text!r}")


@app.command("import")
def import_scan(
    file: Annotated[Path, typer.Argument(help="Gaussian splats as .ply, .splat or .spz.")],
    output: Annotated[Path, common.output("The scene's folder, which must be new.")],
    scale: _ScaleOption = None,
    up: _UpOption = None,
    start: _StartOption = (0.0, 0.0, 0.0),
    as_json: common.JsonOption = False,
) -> None:
    """Stand a scan on its floor, and find its ground and obstacles. Then look at its preview.png.

    Example: ferris scene import lab.ply --scale 1.7 -o scenes/lab
    """
    common.require("numba", "scene")
    import numpy as np

    from ferris_bridge.core.config.files import new_folder
    from ferris_bridge.scene.building import build_scene
    from ferris_bridge.scene.floor import find_floor
    from ferris_bridge.scene.folder import PREVIEW_FILE, write_scene
    from ferris_bridge.scene.formats import read_scan
    from ferris_bridge.scene.preview import write_preview

    given = _direction(up) if up else None
    with new_folder(output) as folder:
        scan = read_scan(file)
        scan = replace(scan, up=given or scan.up)
        floor = find_floor(scan.splats, np.array(scan.up), sure=bool(given))
        scene = build_scene(scan, floor, scale or 1.0, start)
        write_scene(scene, folder)
        write_preview(scene, folder / PREVIEW_FILE)
    notes = scene.notes + [f"{_NO_SCALE} --scale"] * (scale is None)
    result = {"scene": str(output), **scene.summary(), "preview": str(output / PREVIEW_FILE)}
    common.print_result(result | {"notes": notes}, as_json, _print)


@app.command("fit")
def fit(
    images: Annotated[
        Path,
        typer.Argument(help="Photographs with COLMAP's model or a transforms.json; or a bag."),
    ],
    output: Annotated[Path, common.output("The scene's folder.")],
    scale: _ScaleOption = None,
    camera_height: Annotated[
        float | None,
        common.number(
            "About how high the camera was held, in metres: it gives the scale.", min=0.01
        ),
    ] = None,
    up: _UpOption = None,
    start: _StartOption = (0.0, 0.0, 0.0),
    size: Annotated[
        int,
        typer.Option(min=16, max=4096, help="Larger photographs are reduced to so many pixels."),
    ] = 320,
    steps: Annotated[
        int | None, typer.Option(min=1, help="Default: 40 for each image, from 3,000 to 30,000.")
    ] = None,
    splats: Annotated[
        int | None,
        typer.Option(min=100, max=5_000_000, help="The most. Default: one for each 20 pixels."),
    ] = None,
    degree: Annotated[
        int, typer.Option(min=0, max=3, help="Of the harmonics, for colour that varies by view.")
    ] = 1,
    robot: Annotated[str | None, typer.Option(help="For a bag. Default: the one it holds.")] = None,
    seed: common.SeedOption = 0,
    threads: Annotated[int, typer.Option(min=0, max=256, help="0 is every core.")] = 0,
    as_json: common.JsonOption = False,
) -> None:
    """Fit splats to posed photographs, and score them on every 8th, which is held out.

    Repeat the command to resume a cut-off fit, or to give a finished one another scale or start.

    Example: ferris scene fit photos/lab --camera-height 1.4 -o scenes/lab
    """
    common.require("numba", "scene")
    from ferris_bridge.scene.fit.run import HELD_OUT_FILE, Run
    from ferris_bridge.scene.fit.trainer import Plan
    from ferris_bridge.scene.folder import PREVIEW_FILE, write_scene
    from ferris_bridge.scene.preview import write_preview
    from ferris_bridge.sim.physics import available_cores

    if scale and camera_height:
        raise InputError("--camera-height sets the scale; give it or --scale, not both")
    given, began = _direction(up) if up else None, time.monotonic()
    capture = _read_capture(images, robot, size)
    if capture.floor_z is not None and (scale or camera_height or up):
        raise InputError("a bag is in metres with z up; leave out --scale, --camera-height, --up")
    usual = Plan.usual(capture)
    plan = Plan(steps or usual.steps, splats or usual.splats, degree, seed)
    run = Run(output, capture, plan, threads or available_cores())
    _train(run, output)
    scores, scene = run.score(), run.scene(scale, camera_height, given, start)
    write_scene(scene, output)
    write_preview(scene, output / PREVIEW_FILE)
    unscaled = not (scale or camera_height) and capture.floor_z is None
    result = {
        "scene": str(output),
        "psnr_db": round(sum(scores.values()) / len(scores), 2),
        "held_out": {name: round(score, 2) for name, score in scores.items()},
        "trained_on": len(capture.training),
        "steps": plan.steps,
        "seconds": round(time.monotonic() - began, 1),
        **scene.summary(),
        "pictures": str(output / HELD_OUT_FILE),
        "preview": str(output / PREVIEW_FILE),
        "notes": scene.notes + [f"{_NO_SCALE} --scale or --camera-height"] * unscaled,
    }
    common.print_result(result, as_json, _print)


def _read_capture(path: Path, robot: str | None, size: int) -> "Capture":
    from ferris_bridge.scene.fit.photographs import find_poses, read_photographs

    if not path.exists():
        raise InputError(f"{path}: no such file or folder")
    if poses := find_poses(path):
        return read_photographs(poses, size)
    from ferris_bridge.logs.bags.bag import Bag
    from ferris_bridge.logs.bags.capture import read_capture
    from ferris_bridge.logs.recorder.setup_files import choose_robot

    try:
        bag = Bag(path)
    except InputError as error:
        raise InputError(
            f"{error}. Nor has it COLMAP's model or a transforms.json; {_POSE_THEM}"
        ) from None
    return read_capture(bag, choose_robot(robot, bag.recording, path), size)


def _train(run: "Run", folder: Path) -> None:
    line, began, first = common.StatusLine(log_period_s=20.0), time.monotonic(), run.trainer.step
    if 0 < first < run.trainer.plan.steps:
        common.err.print(f"resuming {folder} at step {first} of {run.trainer.plan.steps}")

    def show(trainer: "Trainer") -> None:
        if trainer.step % 20 == 0:
            now, steps = time.monotonic(), trainer.plan.steps
            left_s = (now - began) * (steps - trainer.step) / (trainer.step - first)
            left = f"{left_s:.0f} s" if left_s < 120 else f"{left_s / 60:.0f} min"
            fitted = f"{trainer.count:,} splats, {-10 * math.log10(trainer.error + 1e-10):.1f} dB"
            line.show(now, "", f"fitting {trainer.step / steps:.0%}, {left} left, {fitted}")

    try:
        run.train(show)
    except KeyboardInterrupt:
        common.err.print(f"\nstopped; the same command resumes from the checkpoint in {folder}")
        raise typer.Exit(130) from None
    line.clear()


def _print(result: dict[str, Any]) -> None:
    size = " × ".join(f"{length:g}" for length in result["size_m"])
    up = ", ".join(f"{round(part, 2) + 0.0:g}" for part in result["up"])
    common.print_lines(
        f"Wrote {result['scene']}: {result['splats']:,} splats, {size} m, "
        f"{result['ground']} ground and {result['boxes']} boxes. Up was ({up})."
    )
    if "psnr_db" in result:
        common.print_lines(
            f"PSNR on {len(result['held_out'])} held-out images: {result['psnr_db']:.1f} dB; "
            f"they are in {shlex.quote(result['pictures'])}"
        )
    common.print_notes(result["notes"])
    common.print_lines(f"Next, look at {shlex.quote(result['preview'])}")
