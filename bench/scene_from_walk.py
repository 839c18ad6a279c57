"""Records a simulated walk past a box, fits a scene to the bag, and finds the box in the scene.

python bench/scene_from_walk.py -o DIR
"""

import argparse
import json
import subprocess
import sys
from pathlib import Path

import numpy as np

from ferris_bridge.core.config.yaml_files import write_yaml
from ferris_bridge.scene.folder import read_solid

LOW, HIGH = np.array([1.5, -0.1, 0.0]), np.array([1.9, 0.4, 0.3])
MOST_ERROR_M = 0.05
# It walks up to the box, and then sideways half way around it, facing it.
COMMANDS = (0.0, [0.4, 0.0, 0.0]), (1.3, [0.0, -0.35, 0.3])
SECONDS = 9


def ferris(*words: object) -> dict[str, object]:
    command = [sys.executable, "-m", "ferris_bridge", *map(str, words), "--json"]
    return dict(json.loads(subprocess.check_output(command)))


def record(folder: Path, seed: int) -> None:
    box = {"size_m": (HIGH - LOW).tolist(), "position_m": [*((LOW + HIGH)[:2] / 2).tolist(), 0]}
    world = {
        "objects": [box | {"color": [0.25, 0.4, 0.75]}],
        "events": [{"at_s": at_s, "command": command} for at_s, command in COMMANDS],
        "texture_contrast": 0.4,
        "texture_tint": 0.2,
        "backdrop_contrast": 0.4,
    }
    write_yaml(folder / "world.yaml", world)
    ferris(
        "run", "--robot", "go2", "--world", folder / "world.yaml", "--lockstep", "--seed", seed,
        "--cmd", 0, 0, 0, "--duration", SECONDS, "--record", folder / "bag",
        "--camera", "color", "--camera", "depth",
    )  # fmt: skip


def errors_m(scene: Path) -> dict[str, float]:
    """Of the sides that the walk saw, where rays first meet the scene's boxes, and of its height.

    The cameras are hardly higher than the box, so they do not see its lid.
    """
    solid, middle, errors = read_solid(scene), (LOW + HIGH) / 2, {}
    for name, axis, face, outwards in (
        ("front", 0, LOW, -1),
        ("right", 1, LOW, -1),
        ("back", 0, HIGH, 1),
    ):
        starts = middle + np.random.default_rng(0).uniform(-0.35, 0.35, (25, 3)) * (HIGH - LOW)
        starts[:, axis], offsets = face[axis], np.arange(0.4, -0.4, -0.002)
        rays = starts[:, None] + outwards * offsets[:, None] * np.eye(3)[axis]
        inside = np.array([solid.distance(ray) == 0 for ray in rays])
        errors[name] = np.median(np.where(inside.any(-1), offsets[inside.argmax(-1)], -0.4))
    above = np.mgrid[LOW[0] - 0.1 : HIGH[0] + 0.1 : 0.01, LOW[1] - 0.1 : HIGH[1] + 0.1 : 0.01, 1:2]
    errors["height"] = solid.surface_under(np.moveaxis(above, 0, -1)).max() - HIGH[2]
    return {name: round(float(error), 3) for name, error in errors.items()}


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("-o", "--output", type=Path, required=True, help="what is there is reused")
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--steps", type=int, default=3000)
    options = parser.parse_args()
    folder = options.output
    if not (folder / "bag").exists():
        record(folder, options.seed)
    fit = ferris(
        "scene",
        "fit",
        folder / "bag",
        "-o",
        folder / "scene",
        "--steps",
        options.steps,
        "--threads",
        1,
    )
    errors = errors_m(folder / "scene")
    print(json.dumps({key: fit[key] for key in ("psnr_db", "trained_on", "boxes")} | errors))
    return int(max(map(abs, errors.values())) > MOST_ERROR_M)


if __name__ == "__main__":
    sys.exit(main())
