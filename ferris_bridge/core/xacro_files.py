"""Which models may be expanded by xacro, whose expressions are Python."""

from pathlib import Path

from ferris_bridge.core.config.files import read_text
from ferris_bridge.core.errors import InputError
from ferris_bridge.core.robot import Robot

_MAX_BYTES = 32 << 20
_STORED_FOLDERS = {
    "recording.json": "a bag",
    "fault.json": "a fault folder",
    "contract.yaml": "a policy folder",
    "splats.ply": "a scene",
}
"""The folders that people pass around, by a file that each holds."""


def is_xacro(path: Path) -> bool:
    """By its name first: no other file is expanded, whatever it holds."""
    return path.suffix.lower() == ".xacro" and "xacro" in read_text(path, _MAX_BYTES)


def refuse_xacro(robot: Robot, named_by: str) -> None:
    """For a robot that some file has chosen, and not the user."""
    models = list(filter(None, [robot.model_path, robot.urdf_path]))
    for model in filter(is_xacro, [*models, *map(Path.resolve, models)]):
        raise InputError(
            f"{model}: xacro runs Python, so it is not expanded for {named_by}; "
            "give --robot with a robot file of your own, which `ferris robot` drafts"
        )


def refuse_stored_xacro(robot: Robot) -> None:
    """A robot file that came inside a bag or the like is not the user's own."""
    for marker, kind in _STORED_FOLDERS.items():
        if robot.path.with_name(marker).exists():
            refuse_xacro(robot, f"a robot file in {kind}")
