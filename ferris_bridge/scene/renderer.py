"""Draws splats on the CPU, and gives the gradient of a picture."""

from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from itertools import pairwise
from typing import Any, NamedTuple

import numpy as np

from ferris_bridge.core import Array, Mask
from ferris_bridge.perception.frames import Intrinsics
from ferris_bridge.scene import compositing, projection
from ferris_bridge.scene.lanes import WIDTH
from ferris_bridge.scene.splats import COLOUR, MOST_LOGIT, OPACITY, ROTATION, Splats

_TILE_COST = 300  # what drawing an empty tile takes, in entries


class Viewpoint(NamedTuple):
    position: Array
    axes: Array
    """Right, down and forward, as columns."""
    intrinsics: Intrinsics


@dataclass(frozen=True)
class Picture:
    channels: Array
    """(rows, columns, 5): red, green, blue and depth, each times alpha, and then 1 - alpha."""

    @property
    def colour(self) -> Array:
        """Over black."""
        return self.channels[..., :3]

    @property
    def alpha(self) -> Array:
        return 1 - self.channels[..., 4]

    @property
    def depth(self) -> Array:
        """Along the optical axis; infinite where most of the light passes."""
        alpha = self.alpha
        return np.where(alpha > 0.5, self.channels[..., 3] / np.maximum(alpha, 0.5), np.inf)

    def over(self, background: Array | float) -> Array:
        return self.colour + self.channels[..., 4:] * background


class Gradients(NamedTuple):
    """The arrays are the renderer's own, and hold until its next call."""

    packed: Array
    """Shaped like the renderer's `packed`; see `unpack`."""
    pixels: Array
    """(splats, 2): of each centre in the image."""
    seen: Mask
    camera: Array
    """For a shift along the world's axes, then for a rotation about them at the camera."""


def pack(rows: Array) -> Array:
    """(splats, width) as (groups, width, 16), with zeros to fill the last group."""
    padded = np.pad(rows, ((0, -len(rows) % WIDTH), (0, 0)))
    return np.ascontiguousarray(padded.reshape(-1, WIDTH, rows.shape[1]).swapaxes(1, 2), np.float32)


def unpack(packed: Array, count: int) -> Array:
    return packed.swapaxes(1, 2).reshape(-1, packed.shape[1])[:count].copy()


def _rows_of_lanes(count: int) -> Array:
    """Each in a cache line of its own."""
    space = np.zeros((count + 1) * WIDTH, np.float32)
    start = -space.ctypes.data % 64 // 4
    return space[start : start + count * WIDTH].reshape(count, WIDTH)


class Renderer:
    """For one thread's use at a time. A picture is the same at any number of `threads`.

    Splats whose centres are nearer than `near` are left out. With `defog`, so are those that reach
    back that far within two standard deviations. Trainers project a splat as if all of it had one
    depth, which spreads a floor's splats under a low camera over the whole picture.
    """

    def __init__(
        self, splats: Splats, threads: int = 1, near: float = 0.01, defog: bool = False
    ) -> None:
        self._threads, self._near = threads, (near, 2.0 * defog)
        self._pool = ThreadPoolExecutor(threads - 1) if threads > 1 else None
        self._entries = np.zeros((2, 0), np.int64)
        self.replace(splats)

    def replace(self, splats: Splats) -> None:
        self.count, self.degree = len(splats), splats.degree
        """Set `degree` lower to leave harmonics out."""
        self.packed = pack(splats.rows)
        """The splats, which an optimiser may change in place."""
        if filled := self.count % WIDTH:
            self.packed[-1, [ROTATION, OPACITY], filled:] = [[1.0], [-MOST_LOGIT]]
        self._footprints = _rows_of_lanes(len(self.packed) * WIDTH)
        self._spans = np.zeros((len(self._footprints), 5), np.int32)
        self._pulls: list[Array] = []

    def splats(self) -> Splats:
        return Splats(unpack(self.packed, self.count))

    def render(self, view: Viewpoint) -> Picture:
        width, height, *lens = view.intrinsics
        numbers = view.axes.T, view.position, lens, width, height, self._near
        self._camera = np.concatenate(numbers, None).astype(np.float32)
        self._higher = min((self.degree + 1) ** 2, (self.packed.shape[1] - COLOUR) // 3) - 1
        self._splat_side = self.packed, self._higher, self._camera
        self._groups = np.linspace(0, len(self.packed), self._threads + 1).astype(int).tolist()
        footprints, spans = self._footprints, self._spans
        self._share(
            lambda _, *part: projection.project(*self._splat_side, footprints, spans, *part),
            self._groups,
        )
        columns, rows = -(-width // compositing.TILE), -(-height // compositing.TILE)
        self._starts = starts = np.empty(columns * rows + 1, np.int64)
        compositing.count_entries(spans, columns, starts)
        if starts[-1] > self._entries.shape[1]:
            self._entries = np.empty((2, starts[-1] * 5 // 4), np.int64)
        compositing.fill_entries(spans, columns, starts.copy(), self._entries[0])
        work = starts + _TILE_COST * np.arange(len(starts))
        shares = np.linspace(0, work[-1], self._threads + 1)
        self._tiles = np.abs(work - shares[:, None]).argmin(-1).tolist()
        self._image = image = np.empty((height, width, compositing.CHANNELS), np.float32)
        self._share(
            lambda _, *part: compositing.composite(
                footprints, starts, *self._entries, image, *part
            ),
            self._tiles,
        )
        return Picture(image)

    def gradients(self, d_channels: Array) -> Gradients:
        """Of a loss, given its gradient by the `channels` of the last picture."""
        if d_channels.shape != self._image.shape:
            raise ValueError(f"expected the shape {self._image.shape}, found {d_channels.shape}")
        if not self._pulls:
            self._pulls = [_rows_of_lanes(len(self._footprints)) for _ in range(self._threads)]
            self._gradient = np.empty_like(self.packed)
        drawn = self._footprints, self._starts, self._entries[1], self._image
        d_channels = np.ascontiguousarray(d_channels, np.float32)

        def blend_back(thread: int, first: int, end: int) -> None:
            self._pulls[thread].fill(0.0)
            compositing.composite_back(*drawn, d_channels, self._pulls[thread], first, end)

        def project_back(_: int, first: int, end: int) -> Array:
            for other in self._pulls[1:]:
                pulls[first * WIDTH : end * WIDTH] += other[first * WIDTH : end * WIDTH]
            into = self._spans, pulls, self._gradient
            return projection.project_back(*self._splat_side, *into, first, end)

        pulls = self._pulls[0]
        self._share(blend_back, self._tiles)
        camera = np.sum(self._share(project_back, self._groups), 0)
        seen = self._spans[: self.count, 0] >= 0
        return Gradients(self._gradient, pulls[: self.count, :2], seen, camera)

    def _share(self, job: Callable[[int, int, int], Any], bounds: list[int]) -> list[Any]:
        """Calls `job` with each thread's number and its part. This thread takes the first."""
        own, *others = ((thread, *part) for thread, part in enumerate(pairwise(bounds)))
        futures = [self._pool.submit(job, *part) for part in others] if self._pool else []
        try:
            results = [job(*own)]
        finally:
            theirs = [future.result() for future in futures]
        return results + theirs
