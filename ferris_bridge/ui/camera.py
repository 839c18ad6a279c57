"""Pictures of a robot on its ground, by MuJoCo's ray casting: no GPU and no display."""

from collections.abc import Callable

import mujoco
import numpy as np
from scipy import ndimage

from ferris_bridge.core.arrays import Array, Indices
from ferris_bridge.ui.figure import Figure

SKY = np.array([0.965, 0.972, 0.98])
_SAMPLES = 2  # along each side of a pixel of the robot
_EYE = np.array([1.1, -2.3, 0.72])  # from the robot, in its heading's frame and in its own sizes
_SUN = np.array([4.0, -3.5, 9.0])
_VIEW = 1.75  # the picture's width at the robot, in its sizes
_DOT_SPACING_M, _DOT_RADIUS_M = 0.25, 0.008
_GROUND_STEPS = 8
_SLOPE_M = 0.02


def _unit(vectors: Array) -> Array:
    return vectors / np.linalg.norm(vectors, axis=-1, keepdims=True)


class Camera:
    """`clearance` tells how far points (n, 3) are above the ground."""

    def __init__(
        self, figure: Figure, width: int, height: int, clearance: Callable[[Array], Array]
    ) -> None:
        self._figure, self._shape, self._clearance = figure, (height, width), clearance
        self._groups = np.eye(mujoco.mjNGROUP, dtype=np.uint8)[0]
        figure.model.geom_group[:] = 1
        figure.model.geom_group[figure.geoms] = 0
        ahead = -_unit(_EYE)
        right = _unit(np.cross(ahead, [0.0, 0.0, 1.0]))
        pitch = _VIEW / np.linalg.norm(_EYE) / width

        def rays(samples: int) -> Array:
            rows, columns = ((np.arange(n * samples) + 0.5) / samples - n / 2 for n in self._shape)
            across = columns[:, None] * right + rows[:, None, None] * np.cross(ahead, right)
            return _unit(ahead + pitch * across).reshape(-1, 3)

        self._rays, self._fine_rays = rays(1), rays(_SAMPLES)

    def picture(self, target: Array, yaw: float) -> Array:
        """Of the figure as it is posed: (height, width, 3), from 0 to 1."""
        size, (height, width) = self._figure.size_m, self._shape
        cos, sin = np.cos(yaw), np.sin(yaw)
        turn = np.array([[cos, sin, 0.0], [-sin, cos, 0.0], [0.0, 0.0, 1.0]])
        eye, sun = target + size * _EYE @ turn, target + size * _SUN @ turn
        rays = self._rays @ turn
        image = self._ground(eye, rays, sun, target).reshape(height, width, 3)
        # A sparse pass finds the robot, and only its pixels are sampled finely.
        sparse = rays.reshape(height, width, 3)[::2, ::2]
        found = (self._cast(eye, sparse.reshape(-1, 3))[0] >= 0).reshape(sparse.shape[:2])
        near = ndimage.maximum_filter(found, 3).repeat(2, 0).repeat(2, 1)[:height, :width]
        rows, columns = np.nonzero(near)
        fine = self._fine_rays.reshape(height, _SAMPLES, width, _SAMPLES, 3)[rows, :, columns]
        colours, hit = self._robot(eye, fine.reshape(-1, 3) @ turn, sun)
        colours = np.where(hit[:, None], colours, image[rows, columns].repeat(_SAMPLES**2, 0))
        image[rows, columns] = colours.reshape(-1, _SAMPLES**2, 3).mean(1)
        return np.clip(image, 0.0, 1.0)

    def _cast(self, origin: Array, rays: Array) -> tuple[Indices, Array, Array]:
        """Each ray's geom or -1, how far along the ray that is, and its normal."""
        count, figure = len(rays), self._figure
        geoms, lengths, normals = np.zeros(count, np.int32), np.zeros(count), np.zeros(3 * count)
        mujoco.mj_multiRay(
            figure.model, figure.data, origin, rays.ravel(), self._groups, 1, -1,
            geoms, lengths, normals, count, mujoco.mjMAXVAL,
        )  # fmt: skip
        return geoms.astype(int), lengths, normals.reshape(-1, 3)

    def _sunlit(self, points: Array, sun: Array) -> Array:
        geoms, lengths, _ = self._cast(sun, _unit(points - sun))
        return 1.0 * ((geoms < 0) | (lengths > np.linalg.norm(points - sun, axis=-1) - 2e-3))

    def _robot(self, eye: Array, rays: Array, sun: Array) -> tuple[Array, Array]:
        geoms, lengths, normals = self._cast(eye, rays)
        points = eye + lengths[:, None] * rays
        light = _unit(sun - points)
        direct = np.maximum((normals * light).sum(-1), 0.0) * self._sunlit(points, sun)
        diffuse = 0.5 + 0.1 * normals[:, 2] - 0.2 * (normals * rays).sum(-1) + 0.45 * direct
        gloss = 0.3 * direct * np.maximum((normals * _unit(light - rays)).sum(-1), 0.0) ** 16
        colours = (0.06 + self._figure.colours[geoms, :3]) * diffuse[:, None] + gloss[:, None]
        return colours, geoms >= 0

    def _ground(self, eye: Array, rays: Array, sun: Array, target: Array) -> Array:
        """Dots show the way made, and light shows the relief."""
        descent, size = np.maximum(-rays[:, 2:], 0.02), self._figure.size_m
        points = eye + rays * self._clearance(eye[None]) / descent
        for step in range(_GROUND_STEPS):
            above = self._clearance(points)
            if not (np.abs(above[descent[:, 0] > 0.02]) > 1e-4).any():
                break
            points += rays * above[:, None] / descent / (1 + step / 2)
        distance = np.linalg.norm(points[:, :2] - target[:2], axis=-1) / size
        rise = above - self._clearance(points + _SLOPE_M * _unit(sun - target) * [1, 1, 0])
        off_dot = np.linalg.norm((points[:, :2] % _DOT_SPACING_M) - _DOT_SPACING_M / 2, axis=-1)
        dots = np.clip(3.0 * (1.3 - off_dot / _DOT_RADIUS_M), 0.0, 1.0)
        shadow, close = np.zeros(len(rays)), distance < 1.0
        shadow[close] = 1.0 - self._sunlit(points[close], sun)
        shadow = ndimage.gaussian_filter(shadow.reshape(self._shape), (0.7, 1.2)).ravel()
        marks = 0.3 * dots + np.clip(rise / _SLOPE_M, -0.03, 0.15)
        darkness = 0.17 * shadow + marks * np.clip(2.6 - distance, 0.0, 1.6) / 1.6
        return SKY - darkness[:, None] * [1.0, 0.92, 0.8]
