"""Finds a scan's floor, and with it the way up. It needs no scale."""

from dataclasses import dataclass

import numpy as np

from ferris_bridge.core import Array
from ferris_bridge.scene.splats import Splats

_POINTS, _TRIALS, _PLANES = 12_000, 300, 8
_THICKNESS, _CELL = 0.02, 0.1  # of the scan's radius
_MOST_BENEATH = 0.2  # of the scan, for stairs that lead down and for reflections
_USUAL_DEG, GIVEN_DEG = 40.0, 20.0
_LEAST_COVER, _LEAST_COVER_UNUSUAL = 0.3, 0.6
_LEAST_COVER_SURE = 0.08  # photographs of a furnished room show little of its floor
_DOMINANCE = 1.5  # of a floor that faces an unusual way, over any plane across it
_LEAST_AREA = 0.3  # of the widest plane's
_MOST_BLOCKED, _LEAST_CARRIED, _MOST_OFF_CENTRE = 0.5, 0.02, 1.0


@dataclass(frozen=True)
class Floor:
    up: Array
    point: Array
    found: bool
    """If not, the scan stands on its lowest part."""
    scatter: float = 0.0
    """Of its splats about the plane, as a standard deviation."""


@dataclass(frozen=True)
class _Candidate:
    floor: Floor
    area: int
    cover: float
    """Seen from above, the share of the scan under which the plane goes on."""
    carries: bool
    """Whether it is mostly free, with things around its middle. A sign or a side wall is not."""


def level_axes(up: Array) -> Array:
    """As rows: two that are level, and `up`."""
    ahead = np.eye(3)[np.argmax(np.abs(up) < 0.7)]
    ahead = ahead - up * (ahead @ up)
    ahead /= np.linalg.norm(ahead)
    return np.array([ahead, np.cross(up, ahead), up])


def find_floor(splats: Splats, up: Array, sure: bool = False) -> Floor:
    """A floor is a wide plane with the scan on one side. So is a wall, and `up` decides.

    Unless that is `sure`, a plane in any direction will do where none lies across it.
    """
    return floor_among(_surface_points(splats), up, GIVEN_DEG if sure else None)


def floor_among(points: Array, up: Array, within_deg: float | None) -> Floor:
    """`points` are spread over the surfaces. `within_deg` is how sure `up` is, if it is."""
    rng, up = np.random.default_rng(0), np.divide(up, np.linalg.norm(up))
    points = points[rng.integers(len(points), size=_POINTS)]
    distances = np.linalg.norm(points - np.median(points, 0), axis=-1)
    radius = max(float(np.quantile(distances, 0.7)), 1e-9)
    points = points[distances <= 3 * radius]  # without the sky and the far background
    sure, cosine = bool(within_deg), np.cos(np.radians(within_deg or _USUAL_DEG))
    sides = [
        candidate
        for normal, point in _planes(points, up, cosine * sure, _THICKNESS * radius, rng)
        for sign in (1, -1)
        if (candidate := _judged(points, sign * normal, point, radius))
    ]

    def widest_across(floor: Floor) -> int:
        return max((c.area for c in sides if abs(c.floor.up @ floor.up) < cosine), default=0)

    usual = [each for each in sides if each.floor.up @ up > cosine]
    if sure:
        chosen = [each for each in usual if each.cover > _LEAST_COVER_SURE]
    else:
        chosen = [
            c
            for c in usual
            if c.cover > _LEAST_COVER and c.area > _LEAST_AREA * widest_across(c.floor)
        ] or [
            c
            for c in sides
            if c.cover > _LEAST_COVER_UNUSUAL
            and c.carries
            and c.area > _DOMINANCE * widest_across(c.floor)
        ]
    if chosen:
        return max(chosen, key=lambda each: each.area).floor
    middle = np.median(points, 0)
    return Floor(up, middle + up * np.quantile((points - middle) @ up, 0.001), found=False)


def _surface_points(splats: Splats) -> Array:
    rng = np.random.default_rng(0)
    splats = splats[rng.integers(len(splats), size=20 * _POINTS)]
    log_scales = splats.log_scales.astype(float)
    areas = np.exp(log_scales.sum(-1) - log_scales.min(-1))
    most = np.quantile(areas, 0.95)
    weights = splats.opacities().astype(float) ** 2 * np.minimum(areas, most)
    picked = rng.choice(len(splats), _POINTS, p=weights / weights.sum())
    spread = rng.uniform(-1, 1, (_POINTS, 3, 1)) * (areas[picked] <= most)[:, None, None]
    return splats.positions[picked] + (splats[picked].axes() @ spread)[..., 0]


def _planes(
    points: Array, up: Array, cosine: float, thickness: float, rng: np.random.Generator
) -> list[tuple[Array, Array]]:
    """The largest within `cosine` of level in turn, by RANSAC: each one's normal and a point."""
    found: list[tuple[Array, Array]] = []
    while len(found) < _PLANES and len(points) > 0.03 * _POINTS:
        a, b, c = points[rng.integers(len(points), size=(3, _TRIALS))]
        normals = np.cross(b - a, c - a)
        normals[: _TRIALS // 10] = up
        normals[~normals.any(-1)] = up
        normals /= np.linalg.norm(normals, axis=-1, keepdims=True)
        normals[np.abs(normals @ up) < cosine] = up
        heights = points[::4] @ normals.T - (a * normals).sum(-1)
        best = (np.abs(heights) < thickness).sum(0).argmax()
        normal, point = normals[best], a[best]
        for _ in range(4):
            near = points[np.abs((points - point) @ normal) <= thickness]
            point = near.mean(0)
            normal = np.linalg.eigh((near - point).T @ (near - point))[1][:, 0]
        found.append((normal, point))
        points = points[np.abs((points - point) @ normal) > 2 * thickness]
    return found


def _judged(points: Array, up: Array, point: Array, radius: float) -> _Candidate | None:
    """None if too much lies beneath it."""
    local, thickness = (points - point) @ level_axes(up).T, _THICKNESS * radius
    heights = local[:, 2]
    on, above = np.abs(heights) <= thickness, heights > 3 * thickness
    beneath = np.count_nonzero(heights < -3 * thickness)
    if beneath > min(_MOST_BENEATH * len(points), 2 * np.count_nonzero(above) + 0.01 * len(points)):
        return None
    cells = np.floor(local[:, :2] / (_CELL * radius)).astype(int) @ [1, 1 << 16]

    def covered(which: Array) -> Array:
        names, counts = np.unique(cells[which], return_counts=True)
        return names[counts >= 3]

    if not len(own := covered(on)):
        return None
    blocked = np.isin(own, covered(above & (heights < 0.3 * radius)))
    floor = Floor(up, point, True, 1.48 * float(np.median(np.abs(heights[on]))))
    carried, plane = local[heights > 0.15 * radius, :2], local[on, :2]
    carries = blocked.mean() < _MOST_BLOCKED and len(carried) > _LEAST_CARRIED * len(points)
    if carries:  # in standard deviations of the plane's own extent
        off = carried.mean(0) - plane.mean(0)
        carries = off @ np.linalg.pinv(np.cov(plane.T)) @ off < _MOST_OFF_CENTRE**2
    return _Candidate(floor, len(own), len(own) / len(covered(heights < np.inf)), bool(carries))
