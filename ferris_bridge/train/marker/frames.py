"""Images to learn from: the robot is set down at random, with no walking in between."""

from collections.abc import Callable
from dataclasses import replace

import numpy as np

from ferris_bridge.core import Array, World, rotations
from ferris_bridge.core.config.cameras import OPTICAL_AXES
from ferris_bridge.core.policy.camera_policy import ColourImage
from ferris_bridge.core.world import Range, WorldObject
from ferris_bridge.perception.frames import Intrinsics
from ferris_bridge.sim.looks import developed
from ferris_bridge.sim.model import RobotModel
from ferris_bridge.sim.rays import RayCaster, Scenery
from ferris_bridge.sim.simulator import CAMERA_DEFAULTS, Simulator
from ferris_bridge.sim.site import Site
from ferris_bridge.train.marker import task

_CLUTTER_M = (0.15, 0.15, 1.5), (0.4, 0.4, 0.3), (0.3, 0.8, 0.6), (2.0, 1.0, 1.2), (0.5, 3.0, 2.0)
_NOWHERE = Range(*np.full((2, 3), 60.0))
_DISTANCE_M, _SWAY_RAD, _SINK_M = (0.6, 3.0), 0.03, (-0.06, 0.02)
_LAYOUTS = 300


def take_frames(
    model: RobotModel,
    world: World,
    view: ColourImage,
    count: int,
    seed: int,
    clutter: bool,
    advance: Callable[[float], None] = lambda count: None,
) -> tuple[Array, Array]:
    """Images in bytes, and the expert's commands, which are zero where the marker is out of sight.

    Each has its own draw of the world. `clutter` adds boxes of other colours behind the marker.
    """
    boxes = tuple(
        WorldObject("box", size, _NOWHERE, Range(np.zeros(3), np.ones(3)))
        for size in _CLUTTER_M * clutter
    )
    simulator = Simulator(model, task.with_marker(replace(world, objects=boxes)), threads=1)
    physics, site, rng = (
        simulator.physics,
        simulator.physics.terrain,
        np.random.default_rng([seed, 4]),
    )
    assert isinstance(site, Site)
    simulator.reset(np.arange(1), model.robot.stand_pose)
    camera = model.robot.cameras[view.camera]
    lens = Intrinsics.of(camera.model_copy(update={"size": view.size, "fov_deg": view.fov_deg}))
    rays = RayCaster(physics, [camera], Scenery(world.scene) if world.scene else None)
    looks = world.draw(CAMERA_DEFAULTS, rng, count)
    looks["camera_blur_px"] *= view.size[0] / camera.size[0]
    starts, _, markers = task.layouts(site.solid, _LAYOUTS, rng)
    distances = _DISTANCE_M[0] * (_DISTANCE_M[1] / _DISTANCE_M[0]) ** rng.random(count)
    bearings = np.radians(view.fov_deg) * np.clip(rng.normal(0, 0.3, count), -1, 1)
    images, seen = np.empty((count, *view.size[::-1], 3), np.uint8), np.empty(count, bool)
    for index, (distance_m, bearing) in enumerate(zip(distances, bearings, strict=True)):
        marker, start = markers[index % _LAYOUTS], starts[index % _LAYOUTS]
        way = (marker - start) / np.linalg.norm(marker - start)
        height_m = model.stand_height + rng.uniform(*_SINK_M)
        physics.base_position[0] = marker - distance_m * way + [0, 0, height_m]
        yaw = rotations.from_rotation_vector(np.array([0, 0, np.arctan2(way[1], way[0]) - bearing]))
        physics.orientation[0] = rotations.multiply(
            yaw, rotations.from_rotation_vector(rng.normal(0, _SWAY_RAD, 3))
        )
        site.centres[0, 0, :2] = marker[:2]
        for number, box in enumerate(boxes, 1):
            behind_m, aside_m = (
                np.hypot(box.size_m[0], box.size_m[1]) / 2 + rng.uniform(0.2, 3),
                rng.normal(0, 2.5),
            )
            site.centres[0, number] = (
                marker + behind_m * way + [-way[1] * aside_m, way[0] * aside_m, box.size_m[2] / 2]
            )
            colour = rng.random() * (1 - (tint := rng.random())) + tint * rng.random(3)
            site.object_colours[0, number] = colour[::-1] if colour @ [1, -1, 0] > 0.4 else colour
        values = {key: rows[index] for key, rows in looks.items()}
        rays.pose(0)
        position, axes = rays.mount(camera, values["camera_offset_m"], values["camera_tilt_deg"])
        images[index] = developed(
            rays.colours(0, position, axes @ OPTICAL_AXES, lens, values), values, 0.5, rng
        )
        ahead, left, _ = (marker - position) @ axes
        seen[index] = abs(left) < ahead * lens.width / 2 / lens.fx + task.MARKER.size_m[0] / 3
        advance(1)
    return images, task.expert(distances, bearings) * seen[:, None]
