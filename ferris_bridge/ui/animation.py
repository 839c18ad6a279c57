"""One simulated episode as a GIF."""

import io
from collections import deque
from collections.abc import Callable, Sequence

import numpy as np
from matplotlib import font_manager
from PIL import Image, ImageDraw, ImageFont

from ferris_bridge.core.arrays import Array
from ferris_bridge.core.policy import PolicySource
from ferris_bridge.core.world import World
from ferris_bridge.sim.loop import ClosedLoop
from ferris_bridge.sim.model import RobotModel
from ferris_bridge.sim.simulator import Simulator
from ferris_bridge.ui.camera import Camera
from ferris_bridge.ui.figure import Figure

LONGEST_S = 30.0
FRAME_S = 0.04
_WIDTH, _HEIGHT, _CAPTION = 640, 290, 30
_COLOURS = 48
_FOLLOW = 0.12  # of the way to the robot at each frame, so that the camera does not bob with it
_MEAN_FRAMES = 12
_INK, _PAPER = (29, 35, 41), (255, 255, 255)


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
    physics, figure = loop.simulator.physics, Figure(RobotModel(model.robot))
    camera = Camera(figure, _WIDTH, _HEIGHT, lambda at: physics.terrain.clearance(at[None])[0])
    font = ImageFont.truetype(font_manager.findfont("DejaVu Sans"), 13)
    loop.command[:] = command
    loop.start_walking()
    target, yaw = physics.base_position[0].copy(), 0.0
    velocities: deque[Array] = deque(maxlen=_MEAN_FRAMES)
    frames = []
    for index in range(round(duration_s / FRAME_S)):
        loop.run(FRAME_S)
        position = physics.base_position[0]
        figure.pose(physics.joint_positions()[0], physics.orientation[0], position)
        forward = figure.data.xmat[figure.base, [0, 3]]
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
