"""A camera policy: a network that turns a colour image into a velocity command."""

from pathlib import Path
from typing import Literal

import numpy as np
from pydantic import Field

from ferris_bridge.core import schema
from ferris_bridge.core.arrays import Array
from ferris_bridge.core.config import shipped
from ferris_bridge.core.config.cameras import Pixels
from ferris_bridge.core.config.yaml_files import read_yaml
from ferris_bridge.core.errors import InputError, suggest
from ferris_bridge.core.policy.contract import CONTRACT_FILE, NETWORK_FILE, Commands
from ferris_bridge.core.policy.network import Network
from ferris_bridge.core.robot import Robot
from ferris_bridge.core.schema import Positive, Section, Vector

FORMAT = 1
OUTPUT = "velocity_command"


class ColourImage(Section):
    """The network takes (1, 3, rows, columns): red, green and blue from 0 to 1, then normalised."""

    camera: str = "color"
    """A colour camera of the robot file."""
    size: tuple[Pixels, Pixels]
    """Columns and rows."""
    fov_deg: Positive = Field(le=170.0)
    """From left to right, with square pixels. A wider camera's image is cropped to it by its
    `camera_info`, and a narrower one is refused."""
    mean: Vector = [0.0, 0.0, 0.0]
    """Taken off each channel."""
    std: tuple[Positive, Positive, Positive] = (1.0, 1.0, 1.0)
    """Each channel is then divided by it."""


class CameraContract(Section):
    format: int = FORMAT
    """The file's version."""
    output: Literal["velocity_command"]
    """What the network gives: vx, vy and wz."""
    image: ColourImage
    """What it is shown."""
    rate_hz: Positive = Field(default=10.0, ge=4.0, le=100.0)
    """The most images a second that it is shown."""
    commands: Commands = Commands()
    """What the network gives is clipped to these, and then to the walking policy's."""


class CameraPolicy:
    """From a folder, or by the name of a shipped one."""

    def __init__(self, name: str | Path, robot: Robot) -> None:
        own = shipped.MODELS / Path(name).name
        folder = self.folder = (
            own if str(name) == own.name and own.is_dir() else Path(name).expanduser()
        )
        if not (folder / CONTRACT_FILE).is_file():
            raise InputError(f"{name}: no such camera policy; give a folder with a {CONTRACT_FILE}")
        data, self._network = read_yaml(folder / CONTRACT_FILE), Network(folder / NETWORK_FILE)
        with schema.in_file(folder / CONTRACT_FILE):
            if "output" not in data:
                raise InputError(f"lacks `output: {OUTPUT}`; a walking policy goes to --policy")
            schema.check_format(data, FORMAT)
            self.contract = CameraContract.parse(data)
            image, network = self.contract.image, self._network
            colour = [key for key, camera in robot.cameras.items() if camera.kind == "color"]
            if image.camera not in colour:
                remedy = suggest(image.camera, colour) if colour else "add one of the kind color"
                raise InputError(
                    f"image.camera: {robot.name} has no colour camera {image.camera}; {remedy}"
                )
            if (shapes := [*network.inputs.values()]) != [(1, 3, *image.size[::-1])]:
                raise InputError(
                    f"image.size: makes {(1, 3, *image.size[::-1])}, but the network takes {shapes}"
                )
            if np.prod(next(iter(network.outputs.values()))) != 3:
                raise InputError(
                    f"output: the first output of {NETWORK_FILE} must be vx, vy and wz"
                )

    def command(self, image: Array) -> Array:
        """For (rows, columns, 3) from 0 to 1. What is not finite gives a stop."""
        view, ranges = self.contract.image, self.contract.commands
        row = ((image - view.mean) / view.std).transpose(2, 0, 1).reshape(1, -1).astype(np.float32)
        command = next(iter(self._network.run(dict.fromkeys(self._network.inputs, row)).values()))[
            0
        ]
        if not np.isfinite(command).all():
            return np.zeros(3)
        return np.clip(command.astype(float), *np.transpose([ranges.vx, ranges.vy, ranges.wz]))
