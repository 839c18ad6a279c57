"""A film of what the marker policy's camera sees, in a scene, with its commands.

python bench/marker_film.py SCENE docs/marker.gif
"""

import sys
from collections import defaultdict

import numpy as np
from PIL import Image, ImageDraw

from ferris_bridge.core import Array, load_robot, load_world
from ferris_bridge.core.policy.camera_policy import CameraPolicy
from ferris_bridge.importers import open_policy
from ferris_bridge.perception.frames import ColourFrame
from ferris_bridge.sim.model import RobotModel
from ferris_bridge.train.marker.task import run_episodes

EPISODES, ZOOM, FRAMES = 3, 2, 45


def main(scene: str, output: str) -> None:
    model, films = RobotModel(load_robot("go2")), defaultdict(list)

    def watch(index: int, frame: ColourFrame, command: Array) -> None:
        image = Image.fromarray(
            np.pad(frame.image, ((0, 8), (1, 1), (0, 0))).repeat(ZOOM, 0).repeat(ZOOM, 1)
        )
        text = f"vx {command[0]:+.2f} m/s   wz {command[2]:+.2f} rad/s"
        ImageDraw.Draw(image).text((6, image.height - 14), text)
        films[index].append(np.asarray(image))

    policies = open_policy(None, model.robot), CameraPolicy("go2_marker", model.robot)
    world = load_world(scene, model.parts)
    print(run_episodes(model, *policies, world, EPISODES, seed=0, watch=watch))
    first, *rest = (
        Image.fromarray(np.hstack(row)).quantize(64) for row in zip(*films.values(), strict=False)
    )
    first.save(output, save_all=True, append_images=rest[1:FRAMES:2], duration=200, loop=0)


if __name__ == "__main__":
    main(*sys.argv[1:])
