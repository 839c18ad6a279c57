"""A world: everything physical that is uncertain, as fixed values or as ranges."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Annotated, Any, Literal

import numpy as np
from pydantic import BeforeValidator, Field, StrictBool, create_model, model_validator

from ferris_bridge.core import schema
from ferris_bridge.core.arrays import Array
from ferris_bridge.core.config import shipped
from ferris_bridge.core.config.yaml_files import read_yaml
from ferris_bridge.core.errors import InputError, suggest
from ferris_bridge.core.schema import KeyedError, Section

FORMAT = 1
SCENE_FILE = "scene.yaml"
"""What makes a folder a scene."""
BLOCK_KINDS = ("stairs", "boxes", "gaps")
"""The terrains with upright faces."""
TERRAIN_KINDS = ("flat", "rough", "steps", "slope", *BLOCK_KINDS)

Values = dict[str, Array]
"""Drawn parameters, each of shape (episodes, width). NaN means "not set here"."""


@dataclass(frozen=True)
class Parameter:
    shape: Literal["scalar", "vector", "joint", "body"]
    low: float
    high: float
    default: float | tuple[float, ...]
    """NaN where the robot's model has the nominal value."""
    description: str = ""


RESIDUAL_KEYS = tuple(
    f"residual_{name}"
    for name in ("bias", "angle", "load", "slow", "medium", "fast", "slow_by_load")
)
"""The weights of the learned residual. `sim.residual` has what each one multiplies."""
PARAMETERS = {
    "friction": Parameter("scalar", 0.0, 10.0, np.nan, "Between foot and ground."),
    "mass_scale": Parameter("body", 0.05, 20.0, 1.0, "Multiplies mass and inertia."),
    "payload_kg": Parameter(
        "scalar", 0.0, 1000.0, 0.0, "A block of about 12 cm, fixed to the base."
    ),
    "payload_position_m": Parameter("vector", -2.0, 2.0, (0.0, 0.0, 0.08), "In the base's frame."),
    "com_offset_m": Parameter("vector", -1.0, 1.0, 0.0, "Moves the base body's centre of mass."),
    "motor_strength": Parameter(
        "joint", 0.0, 10.0, 1.0, "The true torque over that in `joint_states`."
    ),
    "kp_scale": Parameter("joint", 0.0, 10.0, 1.0, "The drive's gain over the commanded one."),
    "kd_scale": Parameter("joint", 0.0, 10.0, 1.0, "The drive's gain over the commanded one."),
    "gear_ratio_scale": Parameter(
        "joint",
        0.1,
        10.0,
        1.0,
        "Multiplies torque, divides top speed, and multiplies armature by its square. The "
        "encoder is on the output side.",
    ),
    "armature": Parameter("joint", 0.0, 100.0, np.nan, "In kg·m²."),
    "joint_damping": Parameter("joint", 0.0, 1000.0, np.nan, "In N·m·s/rad."),
    "joint_friction_nm": Parameter("joint", 0.0, 1000.0, np.nan, "Dry friction."),
    "backlash_rad": Parameter(
        "joint",
        0.0,
        1.0,
        0.0,
        "The whole gap, as a dead zone in the position error that the encoder does not see.",
    ),
    "encoder_offset_rad": Parameter("joint", -6.3, 6.3, 0.0, "Added to the position reading."),
    "sensor_delay_ms": Parameter(
        "scalar", 0.0, 500.0, 0.0, "From measuring a reading to publishing it."
    ),
    "action_delay_ms": Parameter(
        "scalar", 0.0, 500.0, 0.0, "From receiving a command to applying it."
    ),
    "jitter_ms": Parameter(
        "scalar",
        0.0,
        500.0,
        0.0,
        "The most extra delay on each message, in both directions. An overtaken message is "
        "dropped.",
    ),
    "packet_loss": Parameter(
        "scalar", 0.0, 1.0, 0.0, "The share of messages lost, in both directions."
    ),
    "noise_scale": Parameter(
        "scalar", 0.0, 100.0, 1.0, "Multiplies all noise and bias. 0 gives exact readings."
    ),
    "foot_softness": Parameter(
        "scalar",
        0.0,
        1.0,
        1.0,
        "1 is the model's own contact, and 0 a stiff one (MuJoCo's default `solimp`). At 1 the "
        "Go2's foot sinks about 12 mm, and Ferris's is already stiff.",
    ),
    "impratio": Parameter(
        "scalar",
        0.0,
        1000.0,
        0.0,
        "0 keeps the model's friction cone. Any other value makes it elliptic, with this MuJoCo"
        " `impratio`: at 100 a loaded foot hardly creeps.",
    ),
    "rolling_friction_m": Parameter(
        "scalar",
        0.0,
        0.5,
        0.0,
        "The torque with which the ground resists a foot's rolling, over its load. 0 keeps the "
        "model's own.",
    ),
    "spinning_friction_m": Parameter("scalar", 0.0, 0.5, 0.0, "The same for its spinning."),
    **dict.fromkeys(
        RESIDUAL_KEYS,
        Parameter(
            "joint",
            -1000.0,
            1000.0,
            0.0,
            "A weight of the learned residual. See docs/identification.md#the-learned-residual.",
        ),
    ),
}
CONTACT_KEYS = "foot_softness", "impratio", "rolling_friction_m", "spinning_friction_m"
"""Each one's default keeps the model's own contact."""
TERRAIN_PARAMETERS = {
    "terrain.height_m": Parameter("scalar", 0.0, 0.5, 0.0),
    "terrain.angle_deg": Parameter("scalar", -45.0, 45.0, 0.0),
}
BLOCK_PARAMETERS = {
    "terrain.tread_m": Parameter("scalar", 0.1, 2.0, 0.3),
    "terrain.width_m": Parameter("scalar", 0.0, 2.0, 0.15),
}
CAMERA_PARAMETERS = {
    "camera_delay_ms": Parameter(
        "scalar", 0.0, 2000.0, 50.0, "From taking a frame to publishing it."
    ),
    "camera_noise": Parameter(
        "scalar",
        0.0,
        100.0,
        1.0,
        "Multiplies a standard deviation of 7 mm at 1 m, which grows with the square of the "
        "depth. For a LiDAR it is 1 cm.",
    ),
    "camera_holes": Parameter(
        "scalar",
        0.0,
        100.0,
        1.0,
        "Multiplies the share of pixels that drop out. Also stereo shadows, and a dead band on "
        "the left.",
    ),
    "camera_false_returns": Parameter(
        "scalar",
        0.0,
        100.0,
        1.0,
        "Multiplies the flying pixels at edges, single false depths, and false patches.",
    ),
    "camera_offset_m": Parameter(
        "vector", -0.2, 0.2, 0.0, "How far it is from its place in the robot file."
    ),
    "camera_tilt_deg": Parameter("vector", -45.0, 45.0, 0.0, "The same in roll, pitch and yaw."),
    "camera_loss": Parameter("scalar", 0.0, 1.0, 0.0, "The share of frames that are lost."),
    "camera_frozen": Parameter(
        "scalar", 0.0, 1.0, 0.0, "The share of frames that repeat the one before."
    ),
    "camera_covered": Parameter("scalar", 0.0, 1.0, 0.0, "The share of the view that is covered."),
}
"""Apart from `PARAMETERS`, which training draws and identification fits."""
LOOK_PARAMETERS = {
    "ground_color": Parameter("vector", 0.0, 1.0, (0.5, 0.5, 0.47), "Red, green and blue."),
    "sky_color": Parameter("vector", 0.0, 1.0, (0.7, 0.78, 0.88), "Red, green and blue."),
    "texture_pattern": Parameter(
        "scalar", 0.0, 1e9, 0.0, "Each whole number is another pattern of blotches and tiles."
    ),
    "texture_contrast": Parameter("scalar", 0.0, 2.0, 0.25, "Its strength on the ground."),
    "texture_tint": Parameter(
        "scalar", 0.0, 2.0, 0.0, "How much it varies in colour, besides brightness."
    ),
    "texture_size_m": Parameter("scalar", 0.01, 10.0, 0.25, "Its size."),
    "backdrop_contrast": Parameter("scalar", 0.0, 2.0, 0.0, "Its strength above the horizon."),
    "light_intensity": Parameter(
        "scalar", 0.0, 100.0, 1.0, "For all that is seen, a scan included."
    ),
    "light_ambient": Parameter(
        "scalar",
        0.0,
        1.0,
        0.5,
        "The share that is even. A scan keeps its own shading, and nothing casts a shadow.",
    ),
    "light_azimuth_deg": Parameter("scalar", -360.0, 360.0, 150.0, "Where the light comes from."),
    "light_elevation_deg": Parameter("scalar", 0.0, 90.0, 55.0, "Where the light comes from."),
    "light_temperature_k": Parameter(
        "scalar", 1500.0, 20000.0, 6500.0, "For all that is seen, a scan included."
    ),
    "camera_exposure_ev": Parameter("scalar", -10.0, 10.0, 0.0, "In stops."),
    "camera_hue_deg": Parameter("scalar", -180.0, 180.0, 0.0, "A turn of all colours."),
    "camera_saturation": Parameter("scalar", 0.0, 4.0, 1.0, "0 is grey."),
    "camera_blur_px": Parameter("scalar", 0.0, 50.0, 0.0, "The standard deviation of a blur."),
    "camera_grain": Parameter(
        "scalar", 0.0, 1.0, 0.01, "That of each pixel's noise, as a share of white."
    ),
}
"""What a colour camera sees."""
_DRAWN_APART = {*CONTACT_KEYS, *RESIDUAL_KEYS, *LOOK_PARAMETERS}
"""From a stream of their own. A new key belongs here, so that it changes no seeded result."""
MOST_OBJECTS = 200
_OBJECT_PARAMETERS = {
    "position_m": Parameter("vector", -1000.0, 1000.0, 0.0),
    "color": Parameter("vector", 0.0, 1.0, 0.0),
}
_CHANGEABLE = PARAMETERS | CAMERA_PARAMETERS | LOOK_PARAMETERS
_KINDS_WITH = {
    "height_m": ("rough", "steps", *BLOCK_KINDS),
    "angle_deg": ("rough", "steps", "slope"),
    "tread_m": ("stairs",),
    "width_m": ("gaps",),
}
_WHEEL_DAMPING_SHARE = 0.4
# How a value grows with the mass of robots of the same shape and density.
_POWERS_OF_MASS = {
    "payload_kg": 1.0,
    "payload_position_m": 1 / 3,
    "com_offset_m": 1 / 3,
    "armature": 5 / 3,
    "joint_damping": 4 / 3,
    "joint_friction_nm": 4 / 3,
}
_EVENT_PARAMETERS = {
    "at_s": Parameter("scalar", 0.0, np.inf, 0.0),
    "push_mps": Parameter("vector", -20.0, 20.0, 0.0),
    "command": Parameter("vector", -20.0, 20.0, 0.0),
}


def parameters_on(terrain: str) -> dict[str, Parameter]:
    """Every key that a world with this terrain may set. Stairs may also lead down."""
    every = _CHANGEABLE | TERRAIN_PARAMETERS | BLOCK_PARAMETERS
    if terrain == "stairs":
        every["terrain.height_m"] = Parameter("scalar", -0.5, 0.5, 0.0)
    return every


@dataclass(frozen=True)
class Range:
    """Bounds for each element of a parameter; they are equal for a fixed value."""

    low: Array
    high: Array

    def draw(self, rng: np.random.Generator, count: int) -> Array:
        return self.low + (self.high - self.low) * rng.random((count, len(self.low)))


@dataclass(frozen=True)
class Event:
    at_s: Range
    changes: dict[str, Range]
    push_mps: Range
    command: Range | None = None
    """The velocity command from then on."""


@dataclass(frozen=True)
class WorldObject:
    """Something solid that stands in a world, and stays where it is."""

    shape: str
    size_m: Sequence[float]
    position_m: Range
    """Of the middle of its underside."""
    color: Range


@dataclass(frozen=True)
class World:
    """A validated world file, resolved against one robot's joints and bodies."""

    ranges: dict[str, Range] = field(default_factory=dict)
    """Only the parameters that the file sets."""
    terrain: str = "flat"
    events: tuple[Event, ...] = ()
    actuator_net: Path | None = None
    fixed_base: bool = False
    scene: Path | None = None
    objects: tuple[WorldObject, ...] = ()

    def draw(self, nominal: Values, rng: np.random.Generator, count: int) -> Values:
        """Values for `count` episodes. Each joint, body and axis is drawn on its own."""
        values, own_stream = {}, rng.spawn(1)[0]
        for key, default in nominal.items():
            # Every key takes its share of random numbers, so that setting one moves no other.
            unset = np.full(default.shape[-1], np.nan)
            stream = own_stream if key in _DRAWN_APART else rng
            drawn = self.ranges.get(key, Range(unset, unset)).draw(stream, count)
            values[key] = np.where(np.isnan(drawn), default, drawn)
        return values

    def highest(self, key: str) -> float:
        """The largest value that a scalar whose default is zero ever takes, events included."""
        sources = [self.ranges, *(event.changes for event in self.events)]
        return max((float(s[key].high[0]) for s in sources if key in s), default=0.0)


@dataclass(frozen=True)
class Parts:
    """The names that a world's patterns are matched against, and the robot's own values."""

    joints: Sequence[str]
    bodies: Sequence[str]
    mass_kg: float | None = None
    """Without it, a world that follows the robot is taken as it is written."""
    nominal: Values = field(default_factory=dict)
    wheels: Sequence[str] = ()

    def width(self, parameter: Parameter) -> int:
        widths = {"scalar": 1, "vector": 3, "joint": len(self.joints), "body": len(self.bodies)}
        return widths[parameter.shape]


class _Bounds(Section):
    min: Any = None
    max: Any = None

    @model_validator(mode="after")
    def _has_both_ends(self) -> "_Bounds":
        if len(self.model_fields_set) != 2:
            raise InputError("a range needs both ends, as in {min: 0.5, max: 1.0}")
        return self


# A parameter's value can be checked only against a robot's parts, which `parse_range` does.
_Parameters: Any = create_model(
    "_Parameters", __base__=Section, **dict.fromkeys(_CHANGEABLE, (Any, None))
)  # type: ignore[call-overload]


class _TerrainSection(Section):
    kind: Any = "flat"
    """`flat`, `rough`, `steps`, `slope`, `stairs`, `boxes` or `gaps`. See docs/worlds.md#terrain.
    """
    height_m: Any = None
    """Every kind but `flat` and `slope` requires it. For `stairs` it may be as far below zero."""
    angle_deg: Any = None
    """Uphill along +x. `slope` requires it, and `rough` and `steps` may have it."""
    tread_m: Any = None
    """Of `stairs`."""
    width_m: Any = None
    """Of `gaps`."""

    @model_validator(mode="after")
    def _suits_its_kind(self) -> "_TerrainSection":
        kind, given = self.kind, self.model_fields_set
        if kind not in TERRAIN_KINDS:
            raise KeyedError(["kind"], f"no terrain {kind!r}; {suggest(kind, TERRAIN_KINDS)}")
        required = {"flat": None, "slope": "angle_deg"}.get(kind, "height_m")
        if required and required not in given:
            raise KeyedError([required], f"missing; kind {kind} needs it")
        for key, kinds in _KINDS_WITH.items():
            if key in given and kind not in kinds:
                raise KeyedError(
                    [key], f"has no effect on {kind}; set kind to {' or '.join(kinds)}"
                )
        return self


class _EventSection(Section):
    at_s: Any = None
    """Since walking began. It is required, and so is one of the other keys."""
    set: _Parameters = _Parameters()
    """New values for any of the physical conditions, the cameras' keys and the looks."""
    push_mps: Any = None
    """Added to the base's velocity, in its heading frame."""
    command: Any = None
    """vx, vy and wz from then on. See docs/scripting.md#a-scripted-walk."""

    @model_validator(mode="after")
    def _is_complete(self) -> "_EventSection":
        if not self.model_fields_set > {"at_s"}:
            raise InputError("an event needs at_s, and set, push_mps or command")
        return self


class _ObjectSection(Section):
    shape: Literal["box", "cylinder", "ball"] = "box"
    """It is fixed and solid."""
    size_m: schema.Vector
    """Along x, y and z, each from 0.005 to 100. A round shape's diameters must be equal."""
    position_m: Any
    """The middle of its underside."""
    color: Any = None
    """Red, green and blue. By default it is grey."""

    @model_validator(mode="after")
    def _has_a_size(self) -> "_ObjectSection":
        if not 0.005 <= min(self.size_m) <= max(self.size_m) <= 100:
            raise KeyedError(["size_m"], "each side must be from 0.005 to 100 m")
        if len(set(self.size_m[: {"box": 1, "cylinder": 2, "ball": 3}[self.shape]])) > 1:
            raise KeyedError(["size_m"], f"a {self.shape} is round, so its diameters must be equal")
        return self


class _WorldFile(_Parameters):
    scene: str | None = None
    """The folder of a scanned place. See docs/scenes.md#in-the-simulator."""
    objects: Annotated[
        list[_ObjectSection],
        BeforeValidator(lambda value: value or []),
        Field(max_length=MOST_OBJECTS),
    ] = []
    """Things that stand in the world."""
    actuator_net: str | None = None
    """An ONNX file that replaces the drive's control loop. See
    docs/worlds.md#the-drive-and-the-sensors."""
    fixed_base: StrictBool = False
    """Hangs the robot up: the base is held level, the legs touch nothing, and pushes do nothing."""
    written_for_kg: schema.Interval | None = None
    """The masses of the robots that the values suit. See
    docs/worlds.md#ranges-that-follow-the-robot."""
    terrain: Annotated[_TerrainSection, BeforeValidator(lambda value: value or {})] = (
        _TerrainSection()
    )
    """The ground."""
    events: Annotated[list[_EventSection], BeforeValidator(lambda value: value or [])] = []
    """What happens during a walk."""
    format: int = FORMAT
    """The file's version."""


def find_world(name: str | Path) -> Path:
    folder = Path(name).expanduser()
    return folder if (folder / SCENE_FILE).is_file() else shipped.find(name, "world")


def load_world(name: str | Path | None, parts: Parts) -> World:
    """A shipped world by name, a user's file, a scene's folder, or for None the nominal world."""
    if name is None:
        return World()
    if (path := find_world(name)).is_dir():
        return World(scene=path.absolute())
    data = read_yaml(path)
    with schema.in_file(path):
        return parse_world(data, parts, path.parent)


def parse_world(data: Mapping[str, Any], parts: Parts, folder: Path = Path()) -> World:
    """A world from the mapping that a world file holds; `folder` anchors relative paths."""
    schema.check_format(data, FORMAT)
    file = _WorldFile.parse(data)
    if file.written_for_kg:
        return parse_world(fitted_to_robot(data, parts), parts, folder)
    ranges = _ranges(file, _CHANGEABLE, parts)
    with schema.under("terrain"):
        ranges |= _ranges(file.terrain, parameters_on(file.terrain.kind), parts)
    events = []
    for index, event in enumerate(file.events):
        with schema.under("events", index):
            given = _ranges(event, _EVENT_PARAMETERS, parts)
            push = given.get("push_mps", Range(np.zeros(3), np.zeros(3)))
            with schema.under("set"):
                changes = _ranges(event.set, _CHANGEABLE, parts)
        events.append(Event(given["at_s"], changes, push, given.get("command")))
    network = None if file.actuator_net is None else (folder / file.actuator_net).absolute()
    if network and not network.is_file():
        raise InputError(f"actuator_net: no such file {network}")
    objects, grey = [], Range(np.full(3, 0.6), np.full(3, 0.6))
    for index, each in enumerate(file.objects):
        with schema.under("objects", index):
            given = _ranges(each, _OBJECT_PARAMETERS, parts)
        objects.append(
            WorldObject(each.shape, each.size_m, given["position_m"], given.get("color", grey))
        )
    scene = None if file.scene is None else _scene_folder(folder / Path(file.scene).expanduser())
    if (scene or objects) and file.terrain.kind != "flat":
        raise InputError(
            f"terrain: cannot be combined with {'scene' if scene else 'objects'}; remove it"
        )
    return World(
        ranges, file.terrain.kind, tuple(events), network, file.fixed_base, scene, tuple(objects)
    )


def fitted_to_robot(data: Mapping[str, Any], parts: Parts) -> dict[str, Any]:
    """A world file's content with its `written_for_kg` worked into the values."""
    fitted = {key: value for key, value in data.items() if key != "written_for_kg"}
    masses_kg = _WorldFile.parse(data).written_for_kg
    if not (masses_kg and parts.mass_kg):
        return fitted
    with schema.under("written_for_kg"):
        lightest, heaviest = map(schema.positive, masses_kg)
    ratio = parts.mass_kg / min(max(parts.mass_kg, lightest), heaviest)
    for key in fitted.keys() & _POWERS_OF_MASS.keys():
        with schema.under(key):
            parse_range(fitted[key], PARAMETERS[key], parts)
        if ratio != 1.0:
            fitted[key] = _scaled(fitted[key], ratio ** _POWERS_OF_MASS[key])
        if PARAMETERS[key].shape == "joint":
            fitted[key] = _for_each_joint(fitted[key], key, parts)
    return fitted


def _scaled(value: Any, factor: float) -> Any:
    if isinstance(value, Mapping):
        return {key: _scaled(each, factor) for key, each in value.items()}
    if isinstance(value, list | tuple):
        return [_scaled(each, factor) for each in value]
    return float(f"{schema.number(value) * factor:.3g}")


def _for_each_joint(value: Any, key: str, parts: Parts) -> Any:
    """Widened for each joint whose own value it leaves out. A model's zero means "not known".

    A wheel gets less damping: at its speeds a leg's would take most of its torque.
    """
    bounds = parse_range(value, PARAMETERS[key], parts)
    rolls = np.isin(parts.joints, parts.wheels) & (key == "joint_damping")
    share = np.where(rolls, _WHEEL_DAMPING_SHARE, 1.0)
    bounds = Range(bounds.low * share, bounds.high * share)
    nominal = parts.nominal[key][0]
    outside = (nominal > 0) & ((nominal < bounds.low) | (nominal > bounds.high))
    if not (outside | rolls).any():
        return value
    low = np.where(outside, np.minimum(bounds.low, 0.5 * nominal), bounds.low)
    high = np.where(outside, np.maximum(bounds.high, 1.5 * nominal), bounds.high)
    return {
        re.escape(joint): _scaled({"min": least, "max": most}, 1.0)
        for joint, least, most in zip(parts.joints, low, high, strict=True)
        if not np.isnan(least)
    }


def _scene_folder(path: Path) -> Path:
    path = path.parent if path.name == SCENE_FILE else path
    if not (path / SCENE_FILE).is_file():
        problem = "is not a scene's folder" if path.exists() else "does not exist"
        raise InputError(f"scene: {path} {problem}; make one with `ferris scene import` or `fit`")
    return path.absolute()


def _ranges(
    section: Section, parameters: Mapping[str, Parameter], parts: Parts
) -> dict[str, Range]:
    """For those of `parameters` that the section sets."""
    ranges = {}
    for name, parameter in parameters.items():
        if (key := name.removeprefix("terrain.")) in section.model_fields_set:
            with schema.under(key):
                ranges[name] = parse_range(getattr(section, key), parameter, parts)
    return ranges


def parse_range(value: object, parameter: Parameter, parts: Parts) -> Range:
    def bounds(entry: object) -> tuple[float, float]:
        if not isinstance(entry, Mapping):
            return (schema.number(entry, parameter.low, parameter.high),) * 2
        ends = _Bounds.parse(entry)
        low, high = (schema.number(e, parameter.low, parameter.high) for e in (ends.min, ends.max))
        if low > high:
            raise InputError(f"min {low:g} is above max {high:g}; swap them")
        return low, high

    pairs: Sequence[tuple[float, float] | None]
    if parameter.shape == "vector":
        if not isinstance(value, list | tuple) or len(value) != 3:
            raise InputError(f"expected [x, y, z], found {value!r:.40}")
        pairs = [bounds(entry) for entry in value]
    elif parameter.shape == "scalar" or (
        isinstance(value, Mapping) and {"min", "max"} & set(value)
    ):
        pairs = [bounds(value)] * parts.width(parameter)
    else:
        names = parts.joints if parameter.shape == "joint" else parts.bodies
        pairs = schema.by_name(value, names, bounds, parameter.shape)
    low, high = np.array([pair or (np.nan, np.nan) for pair in pairs]).T
    return Range(low, high)
