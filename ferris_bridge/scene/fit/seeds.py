"""The splats that a fit begins with: on known points, and wherever a photograph has none."""

import numpy as np
from scipy.ndimage import uniform_filter
from scipy.spatial import KDTree

from ferris_bridge.core import Array
from ferris_bridge.scene.fit.capture import Capture, Shot
from ferris_bridge.scene.renderer import Viewpoint
from ferris_bridge.scene.splats import Splats, constant_harmonics

_MOST_SHOTS, _COLUMNS = 48, 32
"""Seeds come from so many photographs, and about so many lie across one."""
_LEAST_POINTS = 100
_DEPTHS, _NEIGHBOURS, _SWEPT, _LEAST_MATCH = 96, 4, 300, 0.8
_FAR = 8.0  # in the cameras' extents
_FIRST_LOGIT = -0.5


def projected(view: Viewpoint, points: Array) -> tuple[Array, Array, Array]:
    """Pixels as (…, column and row), depths, and whether each is in the picture."""
    local, (width, height, fx, fy, cx, cy) = (points - view.position) @ view.axes, view.intrinsics
    depths = local[..., 2]
    pixels = local[..., :2] / np.maximum(depths, 1e-9)[..., None] * [fx, fy] + [cx, cy]
    inside = (depths > 0) & (pixels >= 0).all(-1) & (pixels < [width - 1, height - 1]).all(-1)
    return pixels, depths, inside


def _rays(view: Viewpoint, pixels: Array) -> Array:
    """In the world, each one deep."""
    _, _, fx, fy, cx, cy = view.intrinsics
    return (pixels - [cx, cy]) / [fx, fy] @ view.axes[:, :2].T + view.axes[:, 2]


def _sampled(image: Array, pixels: Array) -> Array:
    """Bilinearly, from one channel."""
    pixels = np.clip(pixels, 0, np.array(image.shape[::-1]) - 1.001)
    (x, y), (s, t) = np.moveaxis(pixels.astype(int), -1, 0), np.moveaxis(pixels % 1, -1, 0)
    upper, lower = (image[row, x] * (1 - s) + image[row, x + 1] * s for row in (y, y + 1))
    return upper + (lower - upper) * t


def _swept(shot: Shot, others: list[Shot], rng: np.random.Generator) -> Array:
    """Points for a photograph's corners, each at the depth where its neighbours look most alike."""
    view, width = shot.view, shot.image.shape[1]
    apart = np.array([np.linalg.norm(each.view.position - view.position) for each in others])
    alike = np.array([each.view.axes[:, 2] @ view.axes[:, 2] for each in others])
    wanted = 0.3 * np.median(apart) + 1e-9
    ranks = np.argsort(np.abs(np.log(apart / wanted + 1e-6)) + 8 * (1 - alike))[:_NEIGHBOURS]
    grey = shot.image[..., :3].mean(-1)
    if min(grey.shape) < 8 or not apart[ranks].any():
        return np.zeros((0, 3))
    down, across = np.gradient(grey)
    xx, xy, yy = (uniform_filter(each, 5) for each in (across**2, across * down, down**2))
    corners = np.sqrt(np.maximum(xx + yy - np.hypot(xx - yy, 2 * xy), 0)).ravel() + 1e-6
    picked = rng.choice(grey.size, min(_SWEPT, grey.size), False, corners / corners.sum())
    centres = np.c_[picked % width, picked // width]
    patches = centres[:, None] + 1.5 * (np.indices((3, 3)).reshape(2, -1).T - 1)
    depths = apart[ranks].mean() / np.linspace(0.005, 0.8, _DEPTHS)
    points = view.position + _rays(view, patches)[:, None] * depths[:, None, None]

    def normalised(values: Array) -> Array:
        values = values - values.mean(-1, keepdims=True)
        return values / np.sqrt((values**2).sum(-1, keepdims=True) + 20)

    own, matches = normalised(_sampled(grey, patches))[:, None], []
    for other in (others[rank] for rank in ranks):
        pixels, _, inside = projected(other.view, points)
        theirs = normalised(_sampled(other.image[..., :3].mean(-1), pixels))
        matches.append((own * theirs).sum(-1) * inside.all(-1))
    match = np.sort(matches, 0)[-(_NEIGHBOURS - 1) :].mean(0)  # it may be hidden from one
    good = match.max(-1) > _LEAST_MATCH
    return points[good, match.argmax(-1)[good], 4]


def _gaps_filled(shot: Shot, known: Array, points: Array, capture: Capture) -> Array:
    """New points where it shows none of `points`. They are as deep as the `known` around them."""
    view, (height, width) = shot.view, shot.image.shape[:2]
    step = max(max(width, height) // _COLUMNS, 2)
    grid = np.mgrid[step // 2 : width : step, step // 2 : height : step].reshape(2, -1).T
    grid = grid[shot.image[grid[:, 1], grid[:, 0], 3] > 0]
    pixels, _, inside = projected(view, points)
    grid = grid[KDTree(pixels[inside]).query(grid)[0] > 0.8 * step]
    rays, far = _rays(view, grid), _FAR * capture.extent
    pixels, depths, inside = projected(view, known)
    if capture.floor_z is not None:  # all else that is near would have been seen as such
        height_m, far = view.position[2] - capture.floor_z, max(far, _FAR)
        depths = np.minimum(max(height_m, 0.05) / np.maximum(-rays[:, 2], 1e-9), far)
    elif np.count_nonzero(inside) >= 5:
        depths = np.median(depths[inside][KDTree(pixels[inside]).query(grid, 5)[1]], -1)
    else:
        depths = np.full(len(grid), far / 2)
    return view.position + rays * depths[:, None]


def _measured(shots: list[Shot], cell_m: float = 0.04) -> Array:
    """The depth images' points: the mean of each cell that more than one of them fell in."""
    points = np.concatenate([shot.points() for shot in shots])
    keys = np.floor(points / cell_m).astype(int) @ [1, 1 << 20, 1 << 40]
    _, cells, counts = np.unique(keys, return_inverse=True, return_counts=True)
    return (np.array([np.bincount(cells, axis) for axis in points.T]) / counts).T[counts > 2]


def seed_splats(capture: Capture, most: int, rng: np.random.Generator) -> Splats:
    """It looks only at what is trained on. `most` holds for the known points."""
    training = capture.training
    shots, known = training[:: -(-len(training) // _MOST_SHOTS)], capture.points
    if capture.depths:
        known = _measured(capture.depths)
    if len(known) < _LEAST_POINTS:
        swept = (_swept(s, [other for other in training if other is not s], rng) for s in shots)
        known = np.concatenate([known, *swept])
    points = known = known[rng.permutation(len(known))[:most]]
    for shot in shots:
        points = np.concatenate([points, _gaps_filled(shot, known, points, capture)])
    colours, pixel_sizes = np.full((len(points), 3), 0.5), np.full(len(points), np.inf)
    for shot in shots:  # each takes its colour from the photograph that shows it largest
        pixels, depths, inside = projected(shot.view, points)
        sizes = depths * max(shot.image.shape[:2]) / shot.view.intrinsics.fx / _COLUMNS
        better = inside & (sizes < pixel_sizes)
        x, y = np.rint(pixels[better]).astype(int).T
        colours[better], pixel_sizes[better] = shot.image[y, x, :3] / 255, sizes[better]
    if (shown := np.isfinite(pixel_sizes)).any():
        colours[~shown] = colours[shown][KDTree(points[shown]).query(points[~shown])[1]]
    spacing = KDTree(points).query(points, [2, 3, 4])[0].mean(-1)
    scales = np.clip(0.7 * np.minimum(spacing, pixel_sizes), 1e-4 * capture.extent, capture.extent)
    return Splats.of(
        points,
        np.log(scales)[:, None].repeat(3, 1),
        rng.standard_normal((len(points), 4)),
        np.full(len(points), _FIRST_LOGIT),
        constant_harmonics(colours),
    )
