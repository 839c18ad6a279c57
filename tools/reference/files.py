"""The pages of the files that users write."""

import math
from collections.abc import Iterator, Mapping

import numpy as np

from ferris_bridge.core import world
from ferris_bridge.core.config.safety import PLAUSIBLE
from ferris_bridge.core.policy.camera_policy import CameraContract
from ferris_bridge.core.policy.contract import Contract
from ferris_bridge.core.robot import _RobotFile
from ferris_bridge.core.terms import TERMS
from ferris_bridge.hardware.can.settings import _File as CanFile
from ferris_bridge.hardware.ros2_control.settings import Ros2ControlSettings
from ferris_bridge.hardware.unitree_hg.settings import HgSettings
from ferris_bridge.importers.clips.keyframes import KeyframeFile
from ferris_bridge.scene import folder
from ferris_bridge.tasks import files as task_files
from ferris_bridge.tasks.definition import Definition
from reference.markdown import bounds, docstrings, literal, prose, table
from reference.sections import HEADER, Row, Sections

_SHAPES = {"scalar": "number", "vector": "list of 3", "joint": "per joint", "body": "per body"}
_PER_JOINT = (
    "A value per joint is one number, a list in the order of `joints`, "
    "or a map from regular expression to number."
)


def robot() -> Iterator[str]:
    yield prose("The keys of a robot file. docs/robots.md says how to write one.")
    yield _PER_JOINT
    notes = {f"safety.{key}": f"Plausible{bounds(*ends)}." for key, ends in PLAUSIBLE.items()}
    sections = Sections(notes)
    rows = list(sections.rows(_RobotFile))
    inherited = len(_RobotFile.__base__.model_fields)
    yield table(HEADER, rows[inherited:] + rows[:inherited])
    yield from sections.nested()


def hardware() -> Iterator[str]:
    yield prose("The keys under a robot file's `hardware`, by driver. See docs/hardware.md.")
    sections = Sections()
    drivers = {"CAN": CanFile, "ros2_control": Ros2ControlSettings, "Unitree": HgSettings}
    for name, model in drivers.items():
        yield f"## {name}"
        yield from sections.whole(model, 3)


def policy() -> Iterator[str]:
    yield prose("The keys of a policy's `contract.yaml`. See docs/policies.md#the-contract.")
    yield _PER_JOINT
    sections = Sections()
    yield from sections.whole(Contract)
    yield "## Terms"
    yield "Vectors are in the base's frame."
    rows = [
        (
            f"`{name}`",
            sections.link(kind.params, f"params of {name}") if kind.params.model_fields else "",
            kind.description,
        )
        for name, kind in TERMS.items()
    ]
    yield table(("Term", "`params`", "Value"), rows)
    yield from sections.nested(3)
    yield "## A camera policy"
    yield from sections.whole(CameraContract, 3)


def task() -> Iterator[str]:
    yield prose(
        "The keys of a task file. Those that are required may be inherited. See docs/tasks.md."
    )
    sections = Sections()
    extends = f"`{task_files.EXTENDS}`", "text", "", docstrings(task_files)["EXTENDS"]
    yield table(HEADER, [extends, *sections.rows(Definition)])
    yield from sections.nested()
    yield "## A file of keyframes"
    yield from sections.whole(KeyframeFile, 3)


def world_file() -> Iterator[str]:
    yield prose(
        "The keys of a world file. Any number may be `{min: A, max: B}`. See docs/worlds.md."
    )
    sections = Sections()
    yield table(
        HEADER,
        (
            row
            for row in sections.rows(world._WorldFile)
            if row[0].strip("`") not in world._CHANGEABLE
        ),
    )
    groups = {
        "Physical conditions": world.PARAMETERS,
        "Cameras": world.CAMERA_PARAMETERS,
        "Looks": world.LOOK_PARAMETERS,
    }
    for heading, parameters in groups.items():
        yield f"## {heading}"
        rows = (
            (f"`{key}`", _kind(each), _default(each), each.description)
            for key, each in parameters.items()
        )
        yield table(HEADER, rows)
    terrain = world.TERRAIN_PARAMETERS | world.BLOCK_PARAMETERS
    for key, model, parameters in (
        ("objects", world._ObjectSection, world._OBJECT_PARAMETERS),
        (
            "terrain",
            world._TerrainSection,
            {k.removeprefix("terrain."): v for k, v in terrain.items()},
        ),
        ("events", world._EventSection, world._EVENT_PARAMETERS),
    ):
        yield f"## `{key}`"
        yield table(HEADER, (_with_bounds(row, parameters) for row in Sections().rows(model)))


def scene() -> Iterator[str]:
    yield prose("What `ferris scene` writes into a scene's folder. See docs/scenes.md.")
    names = {name: text for name, text in docstrings(folder).items() if name.endswith("_FILE")}
    yield table(
        ("File", "Content"), ((literal(getattr(folder, n)), text) for n, text in names.items())
    )
    facts = folder.SceneFacts
    yield prose(facts.__doc__ or "")
    yield table(
        ("Key", "Meaning"),
        ((f"`{key}`", docstrings(facts).get(key, "")) for key in facts.__annotations__),
    )


def _kind(parameter: world.Parameter) -> str:
    high = parameter.high if math.isfinite(parameter.high) else None
    return f"{_SHAPES[parameter.shape]},{bounds(parameter.low, high)}"


def _default(parameter: world.Parameter) -> str:
    if np.isnan(parameter.default).any():
        return "the model's"
    is_vector = parameter.shape == "vector"
    return literal(
        np.broadcast_to(parameter.default, 3).tolist() if is_vector else parameter.default
    )


def _with_bounds(row: Row, parameters: Mapping[str, world.Parameter]) -> Row:
    """For a key whose value is checked against the robot, and not by its model."""
    key, kind, default, description = row
    if parameter := parameters.get(key.strip("`")):
        return (
            key,
            _kind(parameter),
            _default(parameter) if parameter.default else default,
            description,
        )
    return key, "map" if kind.startswith("[keys]") else kind, default, description
