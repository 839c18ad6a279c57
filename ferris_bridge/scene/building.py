"""Makes a scene of a scan: stands it upright, scales it, and finds its solid shape and a start."""

from dataclasses import replace

import numpy as np

from ferris_bridge.core import Array
from ferris_bridge.core.config.cameras import axes_of
from ferris_bridge.scene.floor import Floor, level_axes
from ferris_bridge.scene.folder import Scene
from ferris_bridge.scene.occupancy import CELL_M, REACH_M, Occupancy, Samples
from ferris_bridge.scene.splats import Scan

_LEAST_ROOM_M = 0.45
_COARSER = 1.3
_SMALLEST_M = 1.0
_UNUSUAL = 0.7  # a cosine


def _into(axes: Array, origin: Array) -> Array:
    """The matrix to the frame that has these rows for its axes."""
    return np.r_[np.c_[axes, -axes @ origin], [[0, 0, 0, 1]]]


def build_scene(
    scan: Scan,
    floor: Floor,
    scale: float = 1.0,
    moved: tuple[float, float, float] = (0.0, 0.0, 0.0),
    keep_origin: bool = False,
    surfaces: Samples | None = None,
) -> Scene:
    """`scale` is in metres for each of the scan's units.

    The start is where there is room, or with `keep_origin` under the scan's own origin. `moved`
    shifts it from there: ahead, to the left, and by a turn in degrees. `surfaces` are made
    solid in place of the splats.
    """
    origin = floor.up * (floor.point @ floor.up) if keep_origin else floor.point
    upright, notes = _into(scale * level_axes(floor.up), origin), list(scan.notes)
    if surfaces:
        samples = surfaces.transformed(upright)
    else:
        samples = Samples.of(scan.splats.with_degree(0).transformed(upright))
    facts, place, yaw = (floor.scatter * scale, floor.found), np.zeros(2), 0.0
    if not keep_origin:
        place, yaw, _ = Occupancy(samples, *facts, 2 * CELL_M).start()
    start = _into(axes_of(np.array([0, 0, moved[2]])).T, np.array([*moved[:2], 0.0]))
    start = start @ _into(axes_of(np.degrees([0, 0, yaw])).T, np.array([*place, 0.0]))
    # Boxes fit a building best when they lie along its walls.
    samples = samples.transformed(start)
    walls_deg = _wall_angle_deg(samples)
    samples = samples.transformed(_into(axes_of(np.array([0, 0, walls_deg])).T, np.zeros(3)))
    occupancy = Occupancy(samples, *facts, CELL_M)
    while (solid := occupancy.shape()) is None:
        occupancy = Occupancy(samples, *facts, _COARSER * occupancy.cell_m)
    solid = replace(solid, yaw=float(np.radians(walls_deg)))
    scene = Scene(
        scan.splats.transformed(start @ upright), solid, start @ upright, floor.found, notes
    )

    if not floor.found:
        notes.append("no floor was found, so it stands on its lowest part; if it lies, give --up")
    elif floor.up @ scan.up < _UNUSUAL:
        notes.append("its floor faces an unusual way; if the preview lies on its side, give --up")
    if occupancy.cell_m > CELL_M:
        notes.append(f"its obstacles are made of cells of {occupancy.cell_m * 100:.0f} cm")
    if (width_m := max(scene.summary()["size_m"][:2])) > 2 * REACH_M:
        notes.append(f"it is {width_m:g} m wide, and solid only within {REACH_M:g} m of the start")
    elif width_m < _SMALLEST_M and floor.found:
        notes.append(f"it is only {width_m:g} m wide; is --scale right?")
    above_start = np.outer(solid.ground_at(np.zeros(3)) + np.array([0.1, 0.4]), [0, 0, 1])
    if (room_m := solid.distance(above_start).min()) < _LEAST_ROOM_M:
        notes.append(
            f"an obstacle is {room_m:.2f} m from the start; check --scale, or give --start"
        )
    return scene


def _wall_angle_deg(samples: Samples) -> float:
    """From 0 to 90: the turn at which what stands on the floor lines up best with the axes."""
    heights = samples.points[:, 2]
    standing = np.flatnonzero((heights > 0.15) & (heights < 1.5))
    standing = standing[:: len(standing) // 20_000 + 1]
    places = np.clip(samples.points[standing, :2], -REACH_M, REACH_M)

    def sharpness(angle_deg: float) -> float:
        strips = (places @ axes_of(np.array([0, 0, angle_deg]))[:2, :2] + 2 * REACH_M) / CELL_M
        areas = (np.bincount(along.astype(int), samples.areas[standing]) for along in strips.T)
        return sum(float(each @ each) for each in areas)

    return max(np.arange(0.0, 90.0, 0.5).tolist(), key=sharpness)
