"""Finds the floor among a sensor's points."""

from typing import NamedTuple

import numpy as np

from ferris_bridge.core import Array

_TRIES, _MOST_POINTS, _FEWEST_POINTS = 300, 4000, 100
_ON_PLANE_M, _LEAST_SHARE = 0.015, 0.25
_STEEPEST = np.cos(np.radians(50.0))


class Floor(NamedTuple):
    normal: Array
    """Upwards, of length 1."""
    distance_m: float
    """Of the points' origin above it."""


def fit_floor(points: Array, up: Array) -> Floor | None:
    """The plane below the origin with the most points, of those that face about `up` (RANSAC)."""
    if len(points) < _FEWEST_POINTS:
        return None
    rng = np.random.default_rng(0)
    points = rng.permutation(points)[:_MOST_POINTS]
    a, b, c = points[rng.integers(len(points), size=(3, _TRIES))]
    normals = np.cross(b - a, c - a)
    normals /= np.copysign(np.linalg.norm(normals, axis=-1) + 1e-12, normals @ up)[:, None]
    heights = (normals * a).sum(-1)
    on_plane = np.abs(normals @ points.T - heights[:, None]) < _ON_PLANE_M
    counts = on_plane.sum(-1) * ((normals @ up > _STEEPEST) & (heights < 0))
    if counts.max() < _LEAST_SHARE * len(points):
        return None
    inliers = points[on_plane[counts.argmax()]]
    centre = inliers.mean(0)
    normal = np.linalg.svd(inliers - centre, full_matrices=False)[2][-1]
    normal *= np.sign(normal @ up)
    return Floor(normal, float(-normal @ centre))
