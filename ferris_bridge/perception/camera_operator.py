"""A camera policy as an operator: it commands only while it has a good, new image."""

import math

import numpy as np
from PIL import Image

from ferris_bridge.core import Array, Fault, InputError, Robot
from ferris_bridge.core.policy.camera_policy import CameraPolicy, ColourImage
from ferris_bridge.perception.frames import ColourFrame, FrameCheck

_NARROWER = 0.97  # by so little, the image is stretched and not refused


def framed(frame: ColourFrame, view: ColourImage) -> Array:
    """From 0 to 1: the part of the image that the policy's field of view covers, at its size."""
    (width, height, fx, fy, cx, cy), (columns, rows) = frame.intrinsics, view.size
    tangent = math.tan(math.radians(view.fov_deg) / 2)
    centre, half = np.array([cx, cy]) + 0.5, np.array([fx, fy * rows / columns]) * tangent
    low, high = np.maximum(centre - half, 0), np.minimum(centre + half, [width, height])
    if (high - low < 2 * _NARROWER * half).any():
        across, down = np.degrees(2 * np.arctan(half / [fx, fy]))
        raise InputError(f"it sees less than the policy's {across:.0f}° × {down:.0f}°")
    box = low[0], low[1], high[0], high[1]
    return (
        np.asarray(Image.fromarray(frame.image).resize(view.size, Image.Resampling.BOX, box)) / 255
    )


class CameraOperator:
    """For one robot. All times are stamps."""

    def __init__(self, policy: CameraPolicy, robot: Robot) -> None:
        self._policy, self._oldest_s = policy, robot.safety.camera_slow_s
        name = policy.contract.image.camera
        self.check = FrameCheck(
            robot.cameras[name].data_topic(name), robot.cameras[name], robot.safety
        )
        self._command, self._commanded_s = np.zeros(3), np.zeros(1)

    def on_frame(self, frame: ColourFrame, now_s: float) -> None:
        """An image that stays the same to the bit while the robot is told to move is frozen."""
        self._commanded_s += np.abs(self.command(now_s)).max() / self._policy.contract.rate_hz
        try:
            image = framed(frame, self._policy.contract.image)
        except InputError as error:
            self.check.refuse(str(error))
            return
        if self.check.on_time(frame, now_s) and self.check.accepts(frame, self._commanded_s):
            self._command = self._policy.command(image)

    def problem(self, now_s: float) -> Fault | None:
        return self.check.cause if now_s - self.check.seen_s > self._oldest_s else None

    def command(self, now_s: float) -> Array:
        return np.zeros(3) if self.problem(now_s) else self._command
