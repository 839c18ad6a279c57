"""One simulated episode as a GIF, rendered by MuJoCo's ray casting: no GPU and no display."""

import io
from collections import deque
from collections.abc import Callable, Sequence

import mujoco
import numpy as np
from matplotlib import font_manager
from PIL import Image, ImageDraw, ImageFont
from scipy import ndimage

from ferris_bridge.core import Array, Indices, World
from ferris_bridge.core.policy import PolicySource
from ferris_bridge.sim.loop import ClosedLoop
from ferris_bridge.sim.model import RobotModel
from ferris_bridge.sim.simulator import Simulator
from ferris_bridge.ui.geometry import RobotGeometry

SKY = np.array([0.965, 0.972, 0.98])
_SAMPLES = 2  # along each side of a pixel of the robot
_EYE = np.array([1.1, -2.3, 0.72])  # from the robot, in its heading's frame and in its own sizes
_SUN = np.array([4.0, -3.5, 9.0])
_VIEW = 1.75  # the picture's width at the robot, in its sizes
_DOT_SPACING_M, _DOT_RADIUS_M = 0.25, 0.008
_GROUND_STEPS = 8
_SLOPE_M = 0.02
LONGEST_S = 30.0
FRAME_S = 0.04
_WIDTH, _HEIGHT, _CAPTION = 640, 290, 30
_COLOURS = 48
_FOLLOW = 0.12  # of the way to the robot at each frame, so that the camera does not bob with it
_MEAN_FRAMES = 12
_INK, _PAPER = (29, 35, 41), (255, 255, 255)


def _dot(first: Array, second: Array) -> Array:
    """Along the last axis, over which a sum is several times as slow."""
    return np.einsum("...i,...i->...", first, second)


def _length(vectors: Array) -> Array:
    return np.sqrt(_dot(vectors, vectors))


def _unit(vectors: Array) -> Array:
    return vectors / _length(vectors)[..., None]


class Camera:
    """Renders a robot by casting rays.

    `clearance` tells how far points (n, 3) are above the ground.
    """

    def __init__(
        self, geometry: RobotGeometry, width: int, height: int, clearance: Callable[[Array], Array]
    ) -> None:
        self._geometry, self._shape, self._clearance = geometry, (height, width), clearance
        self._groups = np.eye(mujoco.mjNGROUP, dtype=np.uint8)[0]
        geometry.model.geom_group[:] = 1
        geometry.model.geom_group[geometry.geoms] = 0
        ahead = -_unit(_EYE)
        right = _unit(np.cross(ahead, [0.0, 0.0, 1.0]))
        pitch = _VIEW / np.linalg.norm(_EYE) / width

        def rays(samples: int) -> Array:
            rows, columns = ((np.arange(n * samples) + 0.5) / samples - n / 2 for n in self._shape)
            across = columns[:, None] * right + rows[:, None, None] * np.cross(ahead, right)
            return _unit(ahead + pitch * across).reshape(-1, 3)

        self._rays, self._fine_rays = rays(1), rays(_SAMPLES)

    def picture(self, target: Array, yaw: float) -> Array:
        """Of the robot as it is posed: (height, width, 3), from 0 to 1."""
        size, (height, width) = self._geometry.size_m, self._shape
        cos, sin = np.cos(yaw), np.sin(yaw)
        rotation = np.array([[cos, sin, 0.0], [-sin, cos, 0.0], [0.0, 0.0, 1.0]])
        eye, sun = target + size * _EYE @ rotation, target + size * _SUN @ rotation
        rays = self._rays @ rotation
        image = self._ground(eye, rays, sun, target).reshape(height, width, 3)
        # A sparse pass finds the robot, and only its pixels are sampled finely.
        sparse = rays.reshape(height, width, 3)[::2, ::2]
        found = (self._cast(eye, sparse.reshape(-1, 3))[0] >= 0).reshape(sparse.shape[:2])
        near = ndimage.maximum_filter(found, 3).repeat(2, 0).repeat(2, 1)[:height, :width]
        rows, columns = np.nonzero(near)
        fine = self._fine_rays.reshape(height, _SAMPLES, width, _SAMPLES, 3)[rows, :, columns]
        colours, hit = self._robot(eye, fine.reshape(-1, 3) @ rotation, sun)
        colours = np.where(hit[:, None], colours, image[rows, columns].repeat(_SAMPLES**2, 0))
        image[rows, columns] = colours.reshape(-1, _SAMPLES**2, 3).mean(1)
        return np.clip(image, 0.0, 1.0)

    def _cast(self, origin: Array, rays: Array) -> tuple[Indices, Array, Array]:
        """Each ray's geom or -1, how far along the ray that is, and its normal."""
        count, geometry = len(rays), self._geometry
        geoms, lengths, normals = np.zeros(count, np.int32), np.zeros(count), np.zeros(3 * count)
        mujoco.mj_multiRay(
            geometry.model, geometry.data, origin, rays.ravel(), self._groups, 1, -1,
            geoms, lengths, normals, count, mujoco.mjMAXVAL,
        )  # fmt: skip
        return geoms.astype(int), lengths, normals.reshape(-1, 3)

    def _sunlit(self, points: Array, sun: Array) -> Array:
        geoms, lengths, _ = self._cast(sun, _unit(points - sun))
        return 1.0 * ((geoms < 0) | (lengths > _length(points - sun) - 2e-3))

    def _robot(self, eye: Array, rays: Array, sun: Array) -> tuple[Array, Array]:
        geoms, lengths, normals = self._cast(eye, rays)
        points = eye + lengths[:, None] * rays
        light = _unit(sun - points)
        direct = np.maximum(_dot(normals, light), 0.0) * self._sunlit(points, sun)
        diffuse = 0.5 + 0.1 * normals[:, 2] - 0.2 * _dot(normals, rays) + 0.45 * direct
        gloss = 0.3 * direct * np.maximum(_dot(normals, _unit(light - rays)), 0.0) ** 16
        colours = (0.06 + self._geometry.colours[geoms, :3]) * diffuse[:, None] + gloss[:, None]
        return colours, geoms >= 0

    def _ground(self, eye: Array, rays: Array, sun: Array, target: Array) -> Array:
        """Dots show the way made, and light shows the relief."""
        descent, size = np.maximum(-rays[:, 2:], 0.02), self._geometry.size_m
        points = eye + rays * self._clearance(eye[None]) / descent
        for step in range(_GROUND_STEPS):
            above = self._clearance(points)
            if not (np.abs(above[descent[:, 0] > 0.02]) > 1e-4).any():
                break
            points += rays * above[:, None] / descent / (1 + step / 2)
        distance = _length(points[:, :2] - target[:2]) / size
        rise = above - self._clearance(points + _SLOPE_M * _unit(sun - target) * [1, 1, 0])
        off_dot = _length((points[:, :2] % _DOT_SPACING_M) - _DOT_SPACING_M / 2)
        dots = np.clip(3.0 * (1.3 - off_dot / _DOT_RADIUS_M), 0.0, 1.0)
        shadow, close = np.zeros(len(rays)), distance < 1.0
        shadow[close] = 1.0 - self._sunlit(points[close], sun)
        shadow = ndimage.gaussian_filter(shadow.reshape(self._shape), (0.7, 1.2)).ravel()
        marks = 0.3 * dots + np.clip(rise / _SLOPE_M, -0.03, 0.15)
        darkness = 0.17 * shadow + marks * np.clip(2.6 - distance, 0.0, 1.6) / 1.6
        return SKY - darkness[:, None] * [1.0, 0.92, 0.8]


def animate(
    model: RobotModel,
    source: PolicySource,
    world: World,
    command: Sequence[float],
    duration_s: float,
    seed: int = 0,
    on_progress: Callable[[float], None] = lambda seconds: None,
) -> bytes:
    loop = ClosedLoop(Simulator(model, world, 1, seed), source)
    physics, geometry = loop.simulator.physics, RobotGeometry(model)
    camera = Camera(geometry, _WIDTH, _HEIGHT, lambda at: physics.terrain.clearance(at[None])[0])
    font = ImageFont.truetype(font_manager.findfont("DejaVu Sans"), 13)
    loop.command[:] = command
    loop.start_walking()
    target, yaw = physics.base_position[0].copy(), 0.0
    velocities: deque[Array] = deque(maxlen=_MEAN_FRAMES)
    frames = []
    for index in range(round(duration_s / FRAME_S)):
        loop.run(FRAME_S)
        position = physics.base_position[0]
        geometry.pose(physics.joint_positions()[0], physics.orientation[0], position)
        forward = geometry.data.xmat[geometry.base, [0, 3]]
        yaw += _FOLLOW / 3 * np.sin(np.arctan2(forward[1], forward[0]) - yaw)
        target += (position - target) * [3 * _FOLLOW, 3 * _FOLLOW, _FOLLOW]
        picture = camera.picture(target - [0, 0, 0.42 * model.stand_height], yaw)
        velocities.append(physics.planar_velocity()[0])
        if index % 5 == 0:  # any faster could not be read
            caption = _caption(loop, np.mean(velocities, 0))
        frame = Image.new("RGB", (_WIDTH, _HEIGHT + _CAPTION), _INK)
        frame.paste(Image.fromarray((255 * picture).round().astype(np.uint8)))
        ImageDraw.Draw(frame).text((12, _HEIGHT + _CAPTION // 2), caption, _PAPER, font, "lm")
        frames.append(frame)
        on_progress(FRAME_S)
    return _gif(frames)


def _caption(loop: ClosedLoop, velocity: Array) -> str:
    name = " ".join(loop.simulator.robot.name.split())[:16]
    if fault := loop.shield.faults[0]:
        return f"{name}, simulated.   Fault: {fault}"
    axes = zip(("vx", "vy", "wz"), velocity, loop.command[0], ("m/s", "m/s", "rad/s"), strict=True)
    asked = [
        f"{axis} {true:+.2f} of {wanted:+.2f} {unit}" for axis, true, wanted, unit in axes if wanted
    ]
    return "     ".join([f"{name}, simulated", *asked])


def _gif(frames: list[Image.Image]) -> bytes:
    """With one palette and no dithering, whatever stands still is stored once."""
    sample = Image.fromarray(np.vstack([np.asarray(f) for f in frames[:: len(frames) // 6 + 1]]))
    palette = sample.quantize(_COLOURS, Image.Quantize.MAXCOVERAGE, kmeans=2)
    first, *rest = (frame.quantize(palette=palette, dither=Image.Dither.NONE) for frame in frames)
    buffer = io.BytesIO()
    first.save(
        buffer, "GIF", save_all=True, append_images=rest, duration=round(1e3 * FRAME_S), loop=0
    )
    return buffer.getvalue()
