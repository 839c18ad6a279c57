"""Takes the worst of the odometry's drift out of a walk's poses before a fit, by its depths."""

from dataclasses import replace

import numpy as np
from scipy.spatial import KDTree

from ferris_bridge.core import Array
from ferris_bridge.scene.fit.capture import Capture, Shot

_HEIGHTS_M = 0.06, 1.5  # the floor says nothing about where on it the robot is
_POINTS, _NEIGHBOURS, _MOST_KNOWN = 300, 16, 20_000
_MATCH_M, _NEW_M, _NOISE_M = 0.06, 0.015, 0.01
_STIFFNESS = 15.0  # as many matched points as the odometry is worth


def aligned(capture: Capture) -> Capture:
    """Each depth image is slid over the floor onto the upright things that earlier ones showed."""
    if not capture.depths or capture.floor_z is None:
        return capture
    depths = sorted(capture.depths, key=lambda shot: shot.time_s)
    known, shift, shifts = np.zeros((0, 3)), np.zeros(3), []
    for shot in depths:
        points = shot.points()
        heights = points[:, 2] - capture.floor_z
        points = points[(heights > _HEIGHTS_M[0]) & (heights < _HEIGHTS_M[1])]
        points = points[:: len(points) // _POINTS + 1]
        if len(known) >= _NEIGHBOURS and len(points):
            tree = KDTree(known)
            shift = shift + _slid(points + shift, tree, known)
            points = points[tree.query(points + shift)[0] > _NEW_M]
        known = np.concatenate([known, points + shift])[-_MOST_KNOWN:]
        shifts.append(shift)
    times = [shot.time_s for shot in depths]

    def moved(shot: Shot) -> Shot:
        by = [np.interp(shot.time_s, times, axis) for axis in np.transpose(shifts)]
        return replace(shot, view=shot.view._replace(position=shot.view.position + by))

    return replace(
        capture, photographs=[*map(moved, capture.photographs)], depths=[*map(moved, depths)]
    )


def _slid(points: Array, tree: KDTree, known: Array) -> Array:
    """Point-to-plane ICP for a level shift, which stays at zero along a bare wall."""
    shift = np.zeros(3)
    for _ in range(3):
        distances, nearest = tree.query(points + shift, _NEIGHBOURS)
        near = distances[:, _NEIGHBOURS // 2] < _MATCH_M
        patches = known[nearest[near]]
        spread = patches - (middles := patches.mean(1))[:, None]
        normals = np.linalg.eigh(spread.swapaxes(1, 2) @ spread)[1][..., 0]
        gaps = ((middles - points[near] - shift) * normals).sum(-1)
        level = normals[:, :2] * (np.abs(normals[:, 2:]) < 0.5)
        weighted = level.T / (1 + (gaps / (2 * _NOISE_M)) ** 2)
        pull = weighted @ gaps - _STIFFNESS * shift[:2]
        shift[:2] += np.linalg.solve(weighted @ level + _STIFFNESS * np.eye(2), pull)
    return shift
