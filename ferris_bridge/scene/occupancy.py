"""From splats to solid ground and boxes, by way of voxels. The floor is near z = 0, in metres."""

from dataclasses import dataclass

import numpy as np
from scipy import ndimage, sparse

from ferris_bridge.core import Array, Mask
from ferris_bridge.scene.solid import Solid
from ferris_bridge.scene.splats import Splats

CELL_M, HEADROOM_M, REACH_M = 0.05, 2.0, 25.0
MOST_BOXES = 1500
_DEPTH_M = 2.0
_MOST_VOXELS, _MOST_SAMPLES = 12_000_000, 3_000_000
_LARGEST_SPLAT_M = 0.5  # a larger one is sky or haze
_SOLID = 0.6  # the splats' opaque area in a voxel, over the area of its face
_LEAST_BODY_M2 = 0.015  # less is a floater
_SWELLING = 2.5  # in the steps that count as noise
_LEAST_STEP_M = 0.04
_STEEPEST = 0.6
_LEAST_RELIEF_M2 = 0.5
_LEAST_GAP_M, _LEAST_ROOM_M2 = 0.15, 0.5
_LEAST_HALF_M = 0.01
_ROOM_M = 1.0
"""More room around the start makes it no better."""
_LOW_M = 1.0  # what is higher does not crowd the start


@dataclass(frozen=True)
class Samples:
    """Points on the splats, each with its share of their opaque area."""

    points: Array
    areas: Array

    @staticmethod
    def of(splats: Splats) -> "Samples":
        rng, (x, y, z) = np.random.default_rng(0), np.abs(splats.positions).T
        near = (np.maximum(x, y) < 2 * REACH_M) & (z < max(HEADROOM_M, _DEPTH_M) + _LARGEST_SPLAT_M)
        small = splats.log_scales.max(-1) < np.log(_LARGEST_SPLAT_M)
        splats = splats.with_degree(0)[near & small & (splats.opacities() > 0.1)]
        _, middle, long = np.exp(np.sort(splats.log_scales, -1)).T
        areas = 2 * np.pi * middle * long * splats.opacities()
        counts = np.maximum(areas / (CELL_M / 3) ** 2, 4 * long / CELL_M)
        counts = np.ceil(counts * min(_MOST_SAMPLES / max(counts.sum(), 1), 1)).astype(int)
        owner = np.repeat(np.arange(len(splats)), counts)
        # Evenly within about the outline at half opacity, and flat where the splat is.
        spread = rng.standard_normal((len(owner), 3), np.float32)
        spread *= (1.7 * rng.random(len(owner)) ** (1 / 3) / np.linalg.norm(spread, axis=-1))[
            :, None
        ]
        spread *= counts[owner, None] > 1
        axes = splats.axes().astype(np.float32)
        offsets = sum(axes[owner, :, k] * spread[:, k, None] for k in range(3))
        return Samples(splats.positions[owner] + offsets, (areas / counts)[owner])

    def transformed(self, matrix: Array) -> "Samples":
        areas = self.areas * np.linalg.det(matrix) ** (2 / 3)
        return Samples(self.points @ matrix[:3, :3].T + matrix[:3, 3], areas)


class Occupancy:
    """`scatter_m` is the floor's. Without `has_floor` the ground is level, under it all."""

    def __init__(self, samples: Samples, scatter_m: float, has_floor: bool, cell_m: float) -> None:
        x, y, z = samples.points.T
        kept = (np.maximum(np.abs(x), np.abs(y)) < REACH_M) & (z > -_DEPTH_M) & (z < HEADROOM_M)
        points, self._areas = samples.points[kept], samples.areas[kept]
        low, high = points.min(0, initial=-0.5), points.max(0, initial=0.5)
        self.cell_m = cell_m = max(cell_m, float(np.cbrt((high - low).prod() / _MOST_VOXELS)))
        self.step_m = max(_LEAST_STEP_M, min(3 * scatter_m, 0.1))
        """What is lower than this is taken for the ground's noise."""
        self._origin = (np.floor(low / cell_m) - 1.5) * cell_m  # z = 0 is in a voxel's middle
        self._points, cells = points, ((points - self._origin) / cell_m).astype(int)
        self._shape = tuple(((high - self._origin) / cell_m).astype(int) + 2)
        self._voxels = np.ravel_multi_index(tuple(cells.T), self._shape)
        self._levels = self._origin[2] + (np.arange(self._shape[2]) + 0.5) * cell_m
        self.ground, self.scanned = np.zeros(self._shape[:2]), np.zeros(self._shape[:2], bool)
        """The ground's height in each column, and whether the scan shows it there."""
        if has_floor:
            self._find_ground()
        above = points[:, 2] > self.ground[cells[:, 0], cells[:, 1]] + self.step_m
        self._above = self._areas * above
        self.solid = self._closed(self._without_specks(self._sum(self._above) > _SOLID * cell_m**2))

    def _sum(self, weights: Array) -> Array:
        totals = np.bincount(self._voxels, weights, np.prod(self._shape))
        return totals.astype(np.float32).reshape(self._shape)

    def _find_ground(self) -> None:
        """It is the floor, what joins the floor without a step, and any wide surface below it."""
        cell_m, sums = self.cell_m, (self._areas, self._areas * self._points[:, 2])
        cover, moment = (
            3 * ndimage.uniform_filter(self._sum(each), 3) / cell_m**2 for each in sums
        )
        level = np.abs(self._levels).argmin()
        on_floor = cover[..., level] > _SOLID
        # Walls cover every level a little, and ground covers one well.
        peak = np.where(
            on_floor & (cover[..., level] > 0.5 * cover.max(-1)), level, cover.argmax(-1)
        )
        cover, moment = (
            np.take_along_axis(a, peak[..., None], -1)[..., 0] for a in (cover, moment)
        )
        heights, shown = moment / np.maximum(cover, 1e-6), cover > _SOLID
        patches = _patches(heights, shown, _STEEPEST * cell_m)
        sizes, wide = np.bincount(patches.ravel()), _LEAST_RELIEF_M2 / cell_m**2
        at_floor = np.bincount(patches.ravel(), (shown & (np.abs(heights) < self.step_m)).ravel())
        below = np.bincount(patches.ravel(), heights.ravel()) < -self.step_m * sizes
        is_ground = shown & ((at_floor >= wide) | below & (sizes >= wide / 4))[patches]
        heights[on_floor & ~is_ground] = 0.0
        self.scanned = is_ground | on_floor
        if not self.scanned.any():
            return
        nearest = ndimage.distance_transform_edt(
            ~self.scanned, return_distances=False, return_indices=True
        )
        heights = ndimage.median_filter(heights[tuple(nearest)], 5)
        hills, count = ndimage.label(np.abs(heights) > self.step_m)
        relief = (hills > 0) & (np.bincount(hills[is_ground], minlength=count + 1) >= wide)[hills]
        if relief.any():  # elsewhere it stays level, as the real floor is
            fade = 1.5 - ndimage.distance_transform_edt(~relief) * cell_m / 0.4
            self.ground = ndimage.uniform_filter(heights, 3) * np.clip(fade, 0, 1)

    def _without_specks(self, solid: Mask) -> Mask:
        """Floaters, and the low swellings that a scanned floor has where it is bare."""
        bodies, count = ndimage.label(solid, np.ones((3, 3, 3)))
        tall = self._levels > self.ground[..., None] + _SWELLING * self.step_m
        sizes, rises = (
            np.bincount(bodies.ravel()),
            np.bincount(bodies[tall], minlength=count + 1) > 0,
        )
        least = np.where(rises, _LEAST_BODY_M2, _LEAST_RELIEF_M2 / 2) / self.cell_m**2
        return solid & (sizes >= least)[bodies]

    def _closed(self, solid: Mask) -> Mask:
        """With the insides of things filled, and the gaps under and in them that no foot fits."""
        under = self._levels < self.ground[..., None] + self.cell_m / 2
        reach = np.ones((1, 1, round(_LEAST_GAP_M / self.cell_m) + 1), bool)
        filled = solid | ndimage.binary_closing(solid | under, reach)
        # A hollow is inside if it is walled in at its own level, has a lid, and is no room.
        lidded = np.logical_or.accumulate(solid[..., ::-1], -1)[..., ::-1]
        in_plane = ndimage.generate_binary_structure(2, 1)[..., None] & [False, True, False]
        hollows, count = ndimage.label(~filled, in_plane)
        bare = np.bincount(hollows[~lidded], minlength=count + 1)
        sizes = np.bincount(hollows.ravel(), minlength=count + 1)
        floored = np.bincount(hollows[self.scanned].ravel(), minlength=count + 1)
        filled |= (
            (bare < 0.2 * sizes) & (floored < 0.5 * sizes + _LEAST_ROOM_M2 / self.cell_m**2)
        )[hollows]
        return filled & ~under

    def start(self) -> tuple[Array, float, float]:
        """A place on the floor with room, its heading to the scan's middle, and that room."""
        columns = np.moveaxis(np.indices(self._shape[:2]), 0, -1)
        places = self._origin[:2] + (columns + 0.5) * self.cell_m
        blocked = self.solid[..., self._levels < _LOW_M].any(-1)
        shown = self.scanned | blocked
        middle = places[shown].mean(0) if shown.any() else np.zeros(2)
        if not self.scanned.any():  # before the things, then
            return np.array([self._origin[0] - _ROOM_M, middle[1]]), 0.0, _ROOM_M
        room = np.full(blocked.shape, np.inf)
        if blocked.any():
            room = ndimage.distance_transform_edt(~blocked) * self.cell_m
        floor = ndimage.binary_closing(self.scanned & (self.ground == 0), iterations=2)
        inside = ndimage.distance_transform_edt(floor) * self.cell_m
        merit = np.minimum(np.minimum(room, 2 * inside), _ROOM_M)
        merit -= 1e-3 * np.linalg.norm(places - middle, axis=-1)
        best = np.unravel_index(merit.argmax(), merit.shape)
        x, y = middle - places[best]
        return places[best], float(np.arctan2(y, x) * (np.hypot(x, y) > 0.5)), float(room[best])

    def shape(self, most_boxes: int = MOST_BOXES) -> Solid | None:
        """None if it takes more boxes."""
        if (blocks := _blocks(self.solid, most_boxes)) is None:
            return None
        boxes, faces = np.zeros((len(blocks), 6)), [self._faces(axis) for axis in range(3)]
        for box, block in zip(boxes, blocks, strict=True):
            for axis in range(3):
                low, high = (self._face(block, axis, side, faces[axis][side]) for side in (0, 1))
                if axis == 2 and low < self.ground[block[:2]].max() + self.step_m + self.cell_m:
                    low = min(low, self.ground[block[:2]].min() - self.cell_m)
                box[axis], box[3 + axis] = (low + high) / 2, max((high - low) / 2, _LEAST_HALF_M)
        heights = self.ground if self.ground.any() else np.zeros((0, 0))
        return Solid(boxes, heights, self._origin[:2] + self.cell_m / 2, self.cell_m)

    def _faces(self, axis: int) -> Array:
        """(2, …): where each voxel's content begins and ends, if spread evenly; or NaN."""
        within = ((self._points[:, axis] - self._origin[axis]) / self.cell_m) % 1
        weight, first, second = (self._sum(self._above * within**n) for n in range(3))
        mean = first / np.where(weight > 0, weight, np.nan)
        reach = np.sqrt(3 * np.maximum(second / np.maximum(weight, 1e-12) - mean**2, 0))
        return np.clip([mean - reach, mean + reach], 0, 1)

    def _face(self, block: tuple[slice, ...], axis: int, side: int, ends: Array) -> float:
        """A face in the open lies where the splats do, and not on the grid."""
        layer = block[axis].stop - 1 if side else block[axis].start
        outer, beyond = (
            (*block[:axis], at, *block[axis + 1 :]) for at in (layer, layer + 2 * side - 1)
        )
        exposed = ~self.solid[beyond]
        shares = ends[outer][exposed & np.isfinite(ends[outer])]
        share = np.median(shares) if len(shares) >= 0.2 * exposed.size else side
        return float(self._origin[axis] + (layer + share) * self.cell_m)


def _patches(heights: Array, shown: Mask, step: float) -> Array:
    """A label for each cell, shared by neighbours that are within `step` of each other."""
    number, pairs = np.arange(heights.size).reshape(heights.shape), []
    for a, b in (np.s_[1:], np.s_[:-1]), (np.s_[:, 1:], np.s_[:, :-1]):
        joined = shown[a] & shown[b] & (np.abs(heights[a] - heights[b]) < step)
        pairs.append([number[a][joined], number[b][joined]])
    first, second = np.concatenate(pairs, 1)
    links = sparse.coo_matrix((np.ones(len(first)), (first, second)), (heights.size,) * 2)
    return sparse.csgraph.connected_components(links, False)[1].reshape(heights.shape)


def _blocks(solid: Mask, most: int) -> list[tuple[slice, ...]] | None:
    """Covers the voxels with few boxes: each is grown as far as it can be, and they may overlap."""
    left, blocks = solid.copy(), list[tuple[slice, ...]]()
    for seed in np.argwhere(solid).tolist():
        if not left[tuple(seed)]:
            continue
        if len(blocks) == most:
            return None
        block, growing = (
            [slice(at, at + 1) for at in seed],
            [(a, s) for a in (2, 1, 0) for s in (0, 1)],
        )
        while growing:
            axis, side = growing.pop(0)
            start, stop = block[axis].start - 1 + side, block[axis].stop + side
            layer = stop - 1 if side else start
            beyond = [*block[:axis], slice(layer, layer + 1), *block[axis + 1 :]]
            if solid[tuple(beyond)].all():  # the grid's rim is empty
                block[axis] = slice(start, stop)
                growing.append((axis, side))
        left[tuple(block)] = False
        blocks.append(tuple(block))
    return blocks
