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
    """One of the terms."""
    params: dict[str, Any] = {}
    """That term's own keys."""
    elements: list[Annotated[int, Field(ge=0)]] | None = Field(default=None, min_length=1)
    """Those of the term that the policy reads, in that order; all, unless given."""
    scale: Any = 1.0
    """One number, or one per element that is read."""
    clip_before_scale: Interval | None = None
    """Bounds on its values as they come."""
    clip_after_scale: Interval | None = None
    """Bounds on its scaled values."""
    history: int | None = Field(default=None, ge=1, le=1000)
    """This term's own number of frames; only with the layout `by_term`."""


class History(Section):
    """No key has a default: the input's size is the same whichever is meant."""

    length: int = Field(ge=1, le=1000)
    """The number of frames, the current one included."""
    layout: Literal["by_frame", "by_term"]
    """Whole frames in turn, or all frames of one term and then the next."""
    order: Literal["oldest_first", "newest_first"]
    """Of the frames."""
    fill: Literal["zeros", "copies"]
    """What stands for the frames before the hand-over: zeros, or copies of the first frame."""
    ages: list[Annotated[int, Field(ge=0, lt=1000)]] | None = None
    """Each frame's age in steps, for frames that are not consecutive."""


class Input(Section):
    """One of the network's inputs."""

    terms: list[Term] = Field(min_length=1, max_length=100)
    """In the network's order."""
    history: History | None = None
    """Stacks past observations, or frames."""


class EncoderSection(Section):
    """A slower network, in `encoder.onnx`. The term `encoder` reads its newest output."""

    rate_hz: Positive
    """How often it runs."""
    inputs: dict[str, Input] = Field(min_length=1)
    """As the policy's."""
    state: dict[str, str] = {}
    """As the policy's."""
    output: str
    """The name of its output."""
    delay_ms: NonNegative = 0.0
    """An output is used no sooner than this after its inputs were read."""


class Action(Section):
    """target = offset + scale (blend a + (1 - blend) previous a), a being the clipped output."""

    output: str
    """The name of the network's output."""
    scale: Any
    """Per joint."""
    offset: Any = None
    """Per joint. By default, the default pose."""
    clip: Any = None
    """Per joint: `[lowest, highest]` of the output."""
    blend: Positive = Field(default=1.0, le=1.0)
    """The newest output's share."""
    target_clip: Any = None
    """Per joint: `[lowest, highest]` of the target."""
    relative: bool = False
    """Whether the joints' present angles take the place of `offset`."""
    torque_share: Positive | None = Field(default=None, le=1.0)
    """A target stays so near its joint that kp gives at most this share of the torque limit."""


class Held(Section):
    """For the joints that the policy does not drive. What is left out is as in standing."""

    pose: Any = None
    """Per joint, in radians."""
    kp: Any = None
    """Per joint."""
    kd: Any = None
    """Per joint."""


def _listed(value: object) -> object:
    return value if isinstance(value, list | tuple) else [value]


class Channel(Section):
    """An input from the user's own topic, which is `inputs/NAME` unless `topic` says otherwise."""

    default: Annotated[list[Number], BeforeValidator(_listed), Field(min_length=1, max_length=4096)]
    """It holds before the first message, and after the time-out. A number will do for a list of
    one."""
    range: Any
    """One `[lowest, highest]`, or one for each element. Values are clipped to it."""
    timeout_s: Positive = 0.5
    """After this much silence the default holds again."""
    topic: str | None = None
    """By default, `inputs/NAME`."""
    type: str = "std_msgs/msg/Float64MultiArray"
    """Any installed message type."""
    fields: list[str] = Field(default=["data"], min_length=1)
    """The message's numbers or arrays that make up the values, such as `linear.z`."""


class Commands(Section):
    """The velocity commands that the policy was trained for; others are clipped to these."""

    vx: Interval = (-1.0, 1.0)
    """Forward, in m/s."""
    vy: Interval = (-0.5, 0.5)
    """Left, in m/s."""
    wz: Interval = (-1.0, 1.0)
    """Turning, in rad/s."""


class Latent(Section):
    """An output that the network also acts on, and those of its elements that may be shifted."""

    output: str
    """Its name."""
    elements: list[Annotated[int, Field(ge=0)]] = Field(min_length=1, max_length=64)
    """By index."""


class ClipOutputs(Section):
    """The outputs that give the clip's frame, in a network that holds its clip."""

    joint_position: str
    """The name of that output."""
    joint_velocity: str
    """The name of that output."""
    orientation: str
    """The name of that output."""
    order: Literal["wxyz", "xyzw"]
    """Of the quaternions' elements."""
    body: int = Field(default=0, ge=0)
    """Which of the quaternions in `orientation` is the torso's."""
    position: str | None = None
    """The places of the same bodies, for the term `motion_position`."""


class WaistJoint(Section):
    joint: str
    """Its name."""
    axis: Vector
    """In the base's frame, with every joint at zero."""


class ClipFormat(Section):
    """How to read a clip's file. What is left out is taken from the file, or told by its values."""

    rate_hz: Positive | None = None
    """Its frames a second. Without it: `fps`, a column of times, the velocities, or a name such as
    `walk_60hz.csv`."""
    start_s: NonNegative | None = None
    """Where the part to play begins; by default with the clip."""
    end_s: Positive | None = None
    """Where it ends; by default with the clip."""
    joints: str | list[str] | None = None
    """The joints of its columns: their names, or the name of an order. Without it, the order that
    puts the file's bodies where it says they are. Without bodies, the one clearly nearest to
    standing, within the ranges. Left and right are swapped if the limbs would otherwise cross."""
    angles: Literal["rad", "deg"] | None = None
    """Without it, the header's unit, or degrees if the angles are far beyond every range."""
    quaternion: Literal["wxyz", "xyzw"] | None = None
    """Without it, the order that fits the file's bodies. Without bodies, the one in which the robot
    is upright and on the ground; failing that, on level soles that do not slide. This also holds
    for a clip inside the network."""
    base_body: int | None = Field(default=None, ge=0)
    """The number of the body that is the base. Without it, the one of the base's name, or else the
    first that is not the world."""


class LowSpan(Section):
    """A time in which a clip takes the robot low or tilts it far, as when it kneels or rolls."""

    start_s: NonNegative
    """From the clip's start."""
    end_s: Positive
    """From the clip's start."""
    tilt_rad: NonNegative = Field(le=3.2)
    """The base's greatest."""


class Motion(ClipFormat):
    """For a policy that tracks a clip, and so has an end. The inherited keys are for a `file`."""

    frames: int | None = Field(default=None, ge=1)
    """How many steps of the policy it lasts; a `file` tells it."""
    frame_input: str | None = None
    """The network's input for the frame's index."""
    outputs: ClipOutputs | None = None
    """With `frame_input`, for a network that holds its clip."""
    file: str | None = None
    """In place of `outputs`, a clip beside the network."""
    waist: list[WaistJoint] = []
    """The joints from the base to the torso, whose attitude the clip gives."""
    torso_m: Vector = [0.0, 0.0, 0.0]
    """The torso's origin in the base's frame, for the term `motion_position`."""
    lag_steps: int = Field(default=0, ge=0, le=100)
    """By how many the terms' frame is behind `frame_input`."""
    low: list[LowSpan] = Field(default=[], max_length=10_000)
    """When the clip is low."""
    settle_steps: int = Field(default=0, ge=0, le=1000)
    """For so many steps the targets are the clip's, which the joints join from where they are."""
    clips: int = Field(default=1, ge=1, le=16)
    """`outputs` hold so many, each of `frames`. That plays which begins as the robot lies."""


_Triple = tuple[Number, Number, Number]


class ResidualSection(Section):
    """The weights of the residual network, with a row for each unit of a layer."""

    format: Literal[1]
    """Its version."""
    hidden: list[list[Number]]
    """The weights of its 16 hidden units."""
    output: list[list[Number]]
    """The weights of its outputs."""


class TuningSection(Section):
    """What adaptation has changed around the network."""

    joint_offset_rad: Any = 0.0
    """Per joint: added to its target, within `safety.tuning_offset_rad`."""
    kp_scale: Any = 1.0
    """Per joint: multiplies its `kp`, within a factor of `safety.tuning_gain_factor` either way."""
    kd_scale: Any = 1.0
    """The same for `kd`."""
    command_gain: tuple[_Triple, _Triple, _Triple] = ((1, 0, 0), (0, 1, 0), (0, 0, 1))
    """The network receives gain × command + bias. This 3 × 3 matrix is within ±0.75 of the
    identity. The operator's command is clipped as before, but the network's input may reach 1.5
    times its trained range."""
    command_bias: _Triple = (0, 0, 0)
    """Within ±0.4. It fades in up to a command of 0.2, so zero stays zero."""
    latent_shift: list[Number] = []
    """Added inside the network to the elements that `latent` names, within ±3."""
    residual: ResidualSection | None = None
    """A network with a skip connection. It reads the gyro, gravity, the joints, the last action and
    the command, and adds to the command's bias and to the joints' offsets. Each sum keeps the bound
    of the bias or the offset, and each weight is within ±10."""


class Contract(Section):
    """Per-joint values are a number, a list in the order of `joints`, or a map of patterns."""

    format: int = FORMAT
    """The file's version."""
    robot: str
    """The name of the robot that the policy was made for."""
    rate_hz: Positive = Field(le=1000)
    """Two periods must fit in the robot's `safety.timeout_s`."""
    joints: list[str] = Field(min_length=1)
    """Those that the policy drives, in the network's order. Other joints are held still."""
    default_pose: Any
    """Per joint, in radians."""
    kp: Any
    """Per joint. A wheel has 0."""
    kd: Any
    """Per joint."""
    external_joints: list[str] = []
    """Those that another program drives, by `external_targets`. They rest as `held` says. See
    docs/arms.md."""
    held: Held = Held()
    """The other joints' pose and gains."""
    commands: Commands = Commands()
    """Commands are clipped to these ranges, but zero is always allowed."""
    channels: dict[str, Channel] = {}
    """Extra inputs, by name. See docs/policies.md#channels."""
    inputs: dict[str, Input] = Field(min_length=1)
    """By the names of the network's inputs."""
    state: dict[str, str] = {}
    """Recurrent state as `{input: output}`, such as `{h_in: h_out}`: the output feeds the input at
    the next step."""
    encoder: EncoderSection | None = None
    """See docs/sight.md#a-slow-image-network."""
    motion: Motion | None = None
    """The clip that it tracks. See docs/motion.md."""
    action: Action
    """How the output becomes targets."""
    privileged_input: str | None = None
    """A teacher's input for the simulator's truth. Only `ferris eval` runs such a policy."""
    tolerated_delay_ms: NonNegative | None = None
    """The total delay that it tolerates, with compensation. `ferris import` and `ferris check
    --write` measure it, and the shield enforces it. See docs/delay.md#the-limit."""
    uncompensated_delay_ms: NonNegative | None = None
    """What it tolerates while the delay is not compensated, if that is less."""
    delay_compensation: bool = True
    """False for a policy that tolerates less delay with compensation than without. `ferris import`
    and `ferris check --write` set it."""
    overshoot_rad: Any = 0.0
    """Per joint: how far beyond its range it is aimed, to get torque from a low stiffness. See
    docs/safety.md#overshoot."""
    latent: Latent | None = None
    """What adaptation may shift inside the network. A policy from `ferris train` names its
    estimates of the physical conditions."""
    tuning: TuningSection | None = None
    """See docs/adaptation.md#the-tuning."""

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
