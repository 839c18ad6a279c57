"""A small network beside a policy's own, which corrects its command and its targets."""

from dataclasses import dataclass

import numpy as np

from ferris_bridge.core import rotations
from ferris_bridge.core.arrays import Array
from ferris_bridge.core.terms import TermInputs

HIDDEN = 16
MOST_WEIGHT = 10.0
# Stored weights depend on these, which bring each input to about the size of one.
GYRO_SCALE, GRAVITY_SCALE, COMMAND_SCALE, ANGLE_SCALE, SPEED_SCALE = 0.5, 5.0, 2.0, 3.0, 0.15


@dataclass(frozen=True)
class Activations:
    """Of one step, with a row for each robot."""

    seen: Array
    """The inputs, and then the hidden layer."""
    outputs: Array
    """From -1 to 1: three for the command, then one for each of the policy's joints."""


class ResidualNetwork:
    """One hidden layer with a skip connection, and tanh on both layers.

    Its weights are one flat row: the hidden layer's, then the output layer's. Zeros give zeros.
    """

    def __init__(self, joints: int) -> None:
        self.inputs = 9 + 3 * joints
        self.shapes = (HIDDEN, self.inputs), (3 + joints, self.inputs + HIDDEN)
        self.size = sum(rows * columns for rows, columns in self.shapes)

    def layers(self, weights: Array) -> tuple[Array, Array]:
        """Views of the two matrices. Leading axes stay."""
        first, leading = HIDDEN * self.inputs, weights.shape[:-1]
        return (
            weights[..., :first].reshape(*leading, *self.shapes[0]),
            weights[..., first:].reshape(*leading, *self.shapes[1]),
        )

    def run(self, weights: Array, now: TermInputs, last_offsets: Array) -> Activations:
        """`last_offsets` is the last action in radians. `weights` has a row for each robot."""
        sensors, (hidden, output) = now.sensors, self.layers(weights)
        parts = (
            sensors.angular_velocity * GYRO_SCALE,
            rotations.gravity_direction(sensors.orientation)[:, :2] * GRAVITY_SCALE,
            (now.position - now.default_pose) * ANGLE_SCALE,
            now.velocity * SPEED_SCALE,
            last_offsets * ANGLE_SCALE,
            now.command * COMMAND_SCALE,
            np.ones((len(weights), 1)),
        )
        inputs = np.concatenate(parts, -1)
        seen = np.concatenate([inputs, np.tanh(hidden @ inputs[..., None])[..., 0]], -1)
        return Activations(seen, np.tanh(output @ seen[..., None])[..., 0])
