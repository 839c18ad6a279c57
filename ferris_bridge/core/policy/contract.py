"""`contract.yaml`: exactly what goes into a policy's network and what comes out."""

from collections.abc import Iterator
from pathlib import Path
from typing import Annotated, Any, Literal

from pydantic import BeforeValidator, Field

from ferris_bridge.core import schema
from ferris_bridge.core.config.yaml_files import read_yaml, write_yaml
from ferris_bridge.core.errors import InputError
from ferris_bridge.core.schema import (
    Interval,
    NonNegative,
    Number,
    Positive,
    Section,
    Vector,
)

FORMAT = 1
CARD_FILE = "card.yaml"
CONTRACT_FILE = "contract.yaml"
NETWORK_FILE = "policy.onnx"
ENCODER_FILE = "encoder.onnx"
BLANK = "..."
"""What `ferris import --template` leaves to be filled in."""
DELAY_KEYS = "tolerated_delay_ms", "uncompensated_delay_ms"


class Term(Section):
    """One part of an observation."""

    term: str
    params: dict[str, Any] = {}
    elements: list[Annotated[int, Field(ge=0)]] | None = Field(default=None, min_length=1)
    """Those of the term that the policy reads, in that order; all, unless given."""
    scale: Any = 1.0
    """One number, or one per element that is read."""
    clip_before_scale: Interval | None = None
    clip_after_scale: Interval | None = None
    history: int | None = Field(default=None, ge=1, le=1000)
    """This term's own number of frames; only with the layout `by_term`."""


class History(Section):
    """No key has a default: the input's size is the same whichever is meant."""

    length: int = Field(ge=1, le=1000)
    layout: Literal["by_frame", "by_term"]
    order: Literal["oldest_first", "newest_first"]
    fill: Literal["zeros", "copies"]
    ages: list[Annotated[int, Field(ge=0, lt=1000)]] | None = None
    """Each frame's age in steps, for frames that are not consecutive."""


class Input(Section):
    """One of the network's inputs."""

    terms: list[Term] = Field(min_length=1, max_length=100)
    history: History | None = None


class EncoderSection(Section):
    """A slower network in `ENCODER_FILE`. The term `encoder` reads its newest output."""

    rate_hz: Positive
    inputs: dict[str, Input] = Field(min_length=1)
    state: dict[str, str] = {}
    output: str
    delay_ms: NonNegative = 0.0
    """An output is used no sooner than this after its inputs were read."""


class Action(Section):
    """target = offset + scale (blend a + (1 - blend) previous a), a being the clipped output."""

    output: str
    scale: Any
    offset: Any = None
    """The default pose, unless given."""
    clip: Any = None
    blend: Positive = Field(default=1.0, le=1.0)
    target_clip: Any = None
    relative: bool = False
    """Whether the joints' present angles take the place of `offset`."""
    torque_share: Positive | None = Field(default=None, le=1.0)
    """A target stays so near its joint that kp gives at most this share of the torque limit."""


class Held(Section):
    """For the joints that the policy does not drive. What is left out is as in standing."""

    pose: Any = None
    kp: Any = None
    kd: Any = None


def _listed(value: object) -> object:
    return value if isinstance(value, list | tuple) else [value]


class Channel(Section):
    """An input from the user's own topic, which is `inputs/NAME` unless `topic` says otherwise."""

    default: Annotated[list[Number], BeforeValidator(_listed), Field(min_length=1, max_length=4096)]
    range: Any
    """One [lowest, highest], or one for each element."""
    timeout_s: Positive = 0.5
    """After this much silence the default holds again."""
    topic: str | None = None
    type: str = "std_msgs/msg/Float64MultiArray"
    fields: list[str] = Field(default=["data"], min_length=1)
    """The message's numbers or arrays that make up the values, such as `linear.z`."""


class Commands(Section):
    """The velocity commands that the policy was trained for; others are clipped to these."""

    vx: Interval = (-1.0, 1.0)
    vy: Interval = (-0.5, 0.5)
    wz: Interval = (-1.0, 1.0)


class Latent(Section):
    """An output that the network also acts on, and those of its elements that may be shifted."""

    output: str
    elements: list[Annotated[int, Field(ge=0)]] = Field(min_length=1, max_length=64)


class ClipOutputs(Section):
    """The outputs that give the clip's frame, in a network that holds its clip."""

    joint_position: str
    joint_velocity: str
    orientation: str
    order: Literal["wxyz", "xyzw"]
    body: int = Field(default=0, ge=0)
    """Which of the quaternions in `orientation` is the torso's."""
    position: str | None = None
    """The places of the same bodies, for the term `motion_position`."""


class WaistJoint(Section):
    joint: str
    axis: Vector
    """In the base's frame, with every joint at zero."""


class ClipFormat(Section):
    """How to read a clip's file. What is left out is taken from the file, or told by its values."""

    rate_hz: Positive | None = None
    """Its frames a second."""
    start_s: NonNegative | None = None
    end_s: Positive | None = None
    joints: str | list[str] | None = None
    """The joints of its columns: their names, or the name of an order."""
    angles: Literal["rad", "deg"] | None = None
    quaternion: Literal["wxyz", "xyzw"] | None = None
    base_body: int | None = Field(default=None, ge=0)
    """Which of its bodies is the base."""


class LowSpan(Section):
    """A time in which a clip takes the robot low or tilts it far, as when it kneels or rolls."""

    start_s: NonNegative
    end_s: Positive
    tilt_rad: NonNegative = Field(le=3.2)
    """The base's greatest."""


class Motion(ClipFormat):
    """For a policy that tracks a clip, and so has an end. The inherited keys are for a `file`."""

    frames: int | None = Field(default=None, ge=1)
    """How many steps of the policy it lasts; a `file` tells it."""
    frame_input: str | None = None
    """The network's input for the frame's index."""
    outputs: ClipOutputs | None = None
    file: str | None = None
    """In place of `outputs`, a clip beside the network."""
    waist: list[WaistJoint] = []
    """The joints from the base to the torso, whose attitude the clip gives."""
    torso_m: Vector = [0.0, 0.0, 0.0]
    """The torso's origin in the base's frame, for the term `motion_position`."""
    lag_steps: int = Field(default=0, ge=0, le=100)
    """By how many the terms' frame is behind `frame_input`."""
    low: list[LowSpan] = Field(default=[], max_length=10_000)
    settle_steps: int = Field(default=0, ge=0, le=1000)
    """For so many steps the targets are the clip's, which the joints join from where they are."""
    clips: int = Field(default=1, ge=1, le=16)
    """`outputs` hold so many, each of `frames`. That plays which begins as the robot lies."""


_Triple = tuple[Number, Number, Number]


class ResidualSection(Section):
    """The weights of `ResidualNetwork`, with a row for each unit of a layer."""

    format: Literal[1]
    hidden: list[list[Number]]
    output: list[list[Number]]


class TuningSection(Section):
    """What adaptation has changed around the network."""

    joint_offset_rad: Any = 0.0
    kp_scale: Any = 1.0
    kd_scale: Any = 1.0
    command_gain: tuple[_Triple, _Triple, _Triple] = ((1, 0, 0), (0, 1, 0), (0, 0, 1))
    command_bias: _Triple = (0, 0, 0)
    latent_shift: list[Number] = []
    residual: ResidualSection | None = None


class Contract(Section):
    """Per-joint values are a number, a list in the order of `joints`, or a map of patterns."""

    format: int = FORMAT
    robot: str
    rate_hz: Positive = Field(le=1000)
    joints: list[str] = Field(min_length=1)
    default_pose: Any
    kp: Any
    kd: Any
    external_joints: list[str] = []
    """Those that another program drives, by `external_targets`. They rest as `held` says."""
    held: Held = Held()
    commands: Commands = Commands()
    channels: dict[str, Channel] = {}
    inputs: dict[str, Input] = Field(min_length=1)
    state: dict[str, str] = {}
    """Recurrent state: each input's name, and the output that feeds it at the next step."""
    encoder: EncoderSection | None = None
    motion: Motion | None = None
    action: Action
    privileged_input: str | None = None
    """Set for a teacher, which reads the simulator's truth and so can only be scored."""
    tolerated_delay_ms: NonNegative | None = None
    uncompensated_delay_ms: NonNegative | None = None
    """What it tolerates while the delay is not compensated, if that is less."""
    delay_compensation: bool = True
    """False for a policy that does worse when it is shown a forecast."""
    overshoot_rad: Any = 0.0
    """Per joint: how far beyond its range it is aimed, to get torque from a low stiffness."""
    latent: Latent | None = None
    tuning: TuningSection | None = None

    @property
    def sees(self) -> bool:
        """Whether it needs a camera."""
        return self.reads("height_scan", "depth_image")

    def reads(self, *terms: str) -> bool:
        """Whether it has any of these terms."""
        inputs = *self.inputs.values(), *(self.encoder.inputs.values() if self.encoder else ())
        return any(term.term in terms for each in inputs for term in each.terms)


def read_contract(path: Path) -> Contract:
    data = read_yaml(path)
    with schema.in_file(path):
        schema.check_format(data, FORMAT)
        if blanks := list(_blanks(data)):
            raise InputError(f"fill in each {BLANK}; they are left at {', '.join(blanks)}")
        return Contract.parse(data)


def _blanks(data: object, key: str = "") -> Iterator[str]:
    if data == BLANK:
        yield key.removeprefix(".")
    entries = enumerate(data) if isinstance(data, list) else ()
    for name, value in data.items() if isinstance(data, dict) else entries:
        yield from _blanks(value, f"{key}.{name}")


def contract_data(contract: Contract) -> dict[str, Any]:
    """The mapping that the contract's file holds."""
    data = contract.model_dump(mode="json", exclude_defaults=True)
    data["commands"] = contract.commands.model_dump(mode="json")
    ordered = {key: data[key] for key in Contract.model_fields if key in data}
    return {"format": FORMAT, **ordered}


def write_contract(path: Path, contract: Contract) -> None:
    write_yaml(path, contract_data(contract))
