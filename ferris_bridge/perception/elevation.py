"""A rolling elevation map: points and footholds in, a height for every cell out."""

import numpy as np
from scipy import ndimage

from ferris_bridge.core import Array, Mask
from ferris_bridge.perception.grid import CELL_M, SIZE_M, HeightGrid

_SPAN_M = 16.0  # of the heights within one frame
_AGREE_M = 0.035
_CONFIRMED, _MOST_VOTES = 2, 4
_NEW_SHARE = 0.4  # newer frames are mostly nearer, and have drifted less
_ALIGN_M, _FEWEST_TO_ALIGN = 0.1, 30
_SUPPORT_M = 0.05
_SHADOW_M = 0.45
_FLAT_M, _FOOT_SHARE, _MOST_FOOT_ERROR_M, _MOST_BIAS_M = 0.04, 0.1, 0.1, 0.15


class ElevationMap:
    """A square of cells along the axes of `odom`, which moves with the robot by whole cells.

    Each frame gives a cell the median of its points. That is a vote for the cell's height, or
    against it. A height counts once two frames agree on it, and is replaced when it has no votes
    left. So a false return never counts, and what has moved is gone within a few frames.
    """

    def __init__(self, size_m: float = SIZE_M, cell_m: float = CELL_M) -> None:
        self.cell_m, self._side = cell_m, round(size_m / cell_m)
        self._corner = np.full(2, -(self._side // 2))
        self._heights = np.zeros((self._side, self._side))
        self._votes = np.zeros((self._side, self._side), np.int8)
        self._frames, self._unanchored = 0, False
        self.bias_m = 0.0
        """Added to every point. The feet teach it, so it makes up for a camera's mounting."""

    def clear(self) -> None:
        self._votes[:], self._frames = 0, 0

    def centre_on(self, position: Array) -> None:
        corner = np.floor(position[:2] / self.cell_m).astype(int) - self._side // 2
        shift, self._corner = np.clip(corner - self._corner, -self._side, self._side), corner
        if shift.any():
            old = tuple(slice(max(s, 0), self._side + min(s, 0)) for s in shift)
            new = tuple(slice(max(-s, 0), self._side + min(-s, 0)) for s in shift)
            heights, votes = np.zeros_like(self._heights), np.zeros_like(self._votes)
            heights[new], votes[new] = self._heights[old], self._votes[old]
            self._heights, self._votes = heights, votes

    def add(self, points: Array) -> None:
        """One frame's, (points, 3)."""
        cells, measured = self._medians(points)
        if not len(cells):
            return
        heights, votes = self._heights.ravel(), self._votes.ravel()
        held, change = votes[cells], measured - heights[cells]
        # What the frame and the map differ by as a whole is odometry's error, not the ground's.
        common = change[(held >= _CONFIRMED) & (np.abs(change) < _ALIGN_M)]
        if len(common) >= _FEWEST_TO_ALIGN:
            drift = np.partition(common, len(common) // 2)[len(common) // 2]
            heights += drift
            change -= drift
        agrees = (held > 0) & (np.abs(change) < _AGREE_M)
        replaced = ~agrees & (held <= 1)
        heights[cells] += change * (replaced + _NEW_SHARE * agrees)
        votes[cells] = np.clip(held + np.where(agrees, 1, -1), 1, _MOST_VOTES)
        self._frames, self._unanchored = self._frames + 1, True

    def stand_on(self, soles: Array) -> None:
        """Moves the map up or down to the planted feet, and maps the unseen ground under them."""
        errors = []
        for (i, j), height in zip(self._cells(soles).tolist(), soles[:, 2].tolist(), strict=True):
            if not (0 < i < self._side - 1 and 0 < j < self._side - 1):
                continue
            around = slice(i - 1, i + 2), slice(j - 1, j + 2)
            heights, known = self._heights[around], self._votes[around] >= _CONFIRMED
            if not known.any():
                self._heights[around], self._votes[around] = height, _CONFIRMED
            elif known.all() and np.ptp(heights) < _FLAT_M:  # beside an edge it could be either
                errors.append(height - heights[1, 1])
        if errors:
            error = min(max(sum(errors) / len(errors), -_MOST_FOOT_ERROR_M), _MOST_FOOT_ERROR_M)
            self._heights += _FOOT_SHARE * error
            if self._unanchored:  # so the map was just brought into line with the camera
                self.bias_m = min(
                    max(self.bias_m + _FOOT_SHARE * error, -_MOST_BIAS_M), _MOST_BIAS_M
                )
        self._unanchored = False

    def grid(self) -> HeightGrid | None:
        """None while no cell is known. A single frame is believed until there is a second."""
        heights = self._heights.astype(np.float32)
        known = _supported(heights, self._votes >= (_CONFIRMED if self._frames > 1 else 1))
        if not known.any():
            return None
        x, y = (self._corner * self.cell_m).tolist()
        return HeightGrid(
            _filled(heights, known, _SHADOW_M / self.cell_m), known, (x, y), self.cell_m
        )

    def _cells(self, points: Array) -> Array:
        return np.floor(points[:, :2] / self.cell_m).astype(int) - self._corner

    def _medians(self, points: Array) -> tuple[Array, Array]:
        """The flat index of each cell that has points, and their median height."""
        i, j = (np.floor(points[:, axis] / self.cell_m) - self._corner[axis] for axis in (0, 1))
        inside = (i >= 0) & (i < self._side) & (j >= 0) & (j < self._side)
        z = points[inside, 2]
        top = z.max(initial=-np.inf) + 0.5
        # One sort, by the cell and within it by the depth below `top`.
        keys = np.sort((i * self._side + j)[inside] * _SPAN_M + np.minimum(top - z, _SPAN_M - 0.5))
        cells = (keys / _SPAN_M).astype(int)
        starts = np.flatnonzero(np.diff(cells, prepend=-1, append=-1))
        middles = (starts[:-1] + starts[1:]) // 2
        return cells[middles], top - keys[middles] % _SPAN_M + self.bias_m


def _supported(heights: Array, known: Mask) -> Mask:
    """Without the cells that have no neighbour at about their height."""
    supported = np.zeros_like(known)
    for h, k, s in (heights, known, supported), (heights.T, known.T, supported.T):
        pairs = k[1:] & k[:-1] & (np.abs(h[1:] - h[:-1]) < _SUPPORT_M)
        s[1:] |= pairs
        s[:-1] |= pairs
    return supported


def _filled(heights: Array, known: Mask, widest_shadow: float) -> Array:
    """A narrow hole is the shadow behind an edge, and gets its lower side's height.

    Any other cell gets that of the nearest known one, which carries a step on sideways.
    """
    nearest = ndimage.distance_transform_edt(~known, return_distances=False, return_indices=True)
    filled, side = heights[nearest[0], nearest[1]], len(known)
    places = np.arange(side, dtype=np.int16)[:, None]
    narrowest = np.full(known.shape, widest_shadow, np.float32)
    for h, k, f, n in (
        (heights, known, filled, narrowest),
        (heights.T, known.T, filled.T, narrowest.T),
    ):
        before = np.maximum.accumulate(np.where(k, places, -side))
        after = np.minimum.accumulate(np.where(k, places, 2 * side)[::-1])[::-1]
        i, j = np.nonzero(~k & (after - before < n))
        first, last = before[i, j], after[i, j]
        f[i, j], n[i, j] = np.minimum(h[first, j], h[last, j]), last - first
    return filled
