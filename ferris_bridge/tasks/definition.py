"""The keys of a task file, once everything that it extends has been merged in."""

from typing import Annotated, Any

import numpy as np
from pydantic import BeforeValidator, Field, StrictBool, model_validator

from ferris_bridge.core import schema
from ferris_bridge.core.policy.contract import ClipFormat, Term
from ferris_bridge.core.schema import Interval, KeyedError, NonNegative, Number, Positive, Section

FORMAT = 1
VELOCITY = ("vx", "vy", "wz")
"""The commands of `cmd_vel`. Any other is a channel of the policy."""
HEIGHT = "height"
"""The command for the base's height above the ground, in metres."""


class Command(Section):
    """`[LOW, HIGH]` is short for `{range: [LOW, HIGH]}`."""

    range: Interval
    """What training draws it from."""
    default: Number | None = None
    """What a channel holds while nobody publishes it."""
    change_per_s: Positive | None = None
    """In training it moves to each new value at this rate. Unless given, it jumps."""

    @model_validator(mode="after")
    def _default_is_in_range(self) -> "Command":
        if self.default is not None:
            with schema.under("default"):
                schema.number(self.default, *self.range)
        return self


def long_form(command: object) -> object:
    return command if isinstance(command, dict | Command) else {"range": command}


class GaitSection(Section):
    """A period or a height that is left out follows the robot."""

    period_s: Number | None = Field(default=None, ge=0.16, le=4.0)
    """Of a stride. By default it follows the legs' length, and shortens for a fast task."""
    offsets: Any
    """For each of the robot's `feet`, the share of a period by which it is ahead of the clock. Or a
    name: `trot`, `pace`, `bound`, `pronk` or `crawl`; on two feet `alternate` or `hop`."""
    stance_share: Number = Field(default=0.5, ge=0.1, le=0.9)
    """Of the period, for which a foot is down. A crawl needs 0.75."""
    swing_height_m: Positive | None = None
    """By default 18 % of the standing height, and on two feet 10 %."""
    body_height_m: Positive | None = None
    """By default 93 % of the standing height, and on two feet 98 %."""
    step_above_mps: Positive | None = None
    """A standing robot that is pushed to this speed is to step; without it, never. `walk` has 0.25,
    and 0.12 on two feet. It needs a clock that never stops, which is the observation
    `steady_clock`."""


class Shoves(Section):
    """The hard pushes of the last stage of SHAC, and of `--harden`."""

    mps: Interval
    """The range of their speed."""
    from_any_side: StrictBool = False
    """Or else from the left and the right, which is where a robot is weakest."""
    at_rest_share: Number = Field(default=0.0, ge=0.0, le=1.0)
    """Of the shoved robots' commands, this many more are to stand."""

    @model_validator(mode="after")
    def _are_plausible(self) -> "Shoves":
        with schema.under("mps"):
            for end in self.mps:
                schema.number(end, 0.0, 10.0)
        return self


class Punches(Section):
    """Forces from any direction on any link, in SHAC. They grow with the curriculum's stages."""

    force_n: Interval
    """The range of their force."""
    duration_s: Positive = Field(default=0.08, le=0.3)
    """Of each."""
    every_s: Number = Field(default=1.5, ge=0.4)
    """The mean time between them, in the episodes that have any."""


class ArmsSection(Section):
    """Of the task `arms`."""

    joints: str | None = None
    """A pattern for the external joints. By default, all but the legs' and a biped's waist."""
    load_kg: tuple[NonNegative, NonNegative] = (0.0, 0.0)
    """In each hand."""
    speed_rad_s: Positive = 4.0
    """The fastest that the arms' targets move."""


class Termination(Section):
    """Beyond either of these an episode has failed."""

    tilt_rad: Positive = Field(le=3.1)
    """Of the base."""
    height_share: Number = Field(ge=0.0, lt=1.0)
    """Of the standing height."""

    def margin(self, cos_tilt: Any, height_share: Any) -> Any:
        """Above zero until the episode has failed. For numbers, arrays or traced values."""
        return np.minimum(cos_tilt - np.cos(self.tilt_rad), height_share - self.height_share)


class Observed(Term):
    term: str = ""
    """Unless given, its key in `observations`."""


class ClipEntry(ClipFormat):
    """A file's name is short for `{file: NAME}`."""

    file: str = Field(min_length=1)
    """A clip. See docs/motion.md#clip-files."""


def clip_entry(entry: object) -> object:
    return {"file": entry} if isinstance(entry, str) else entry


class ClipSection(ClipFormat):
    """The inherited keys hold for each of the `files` that has none of its own."""

    files: list[Annotated[ClipEntry, BeforeValidator(clip_entry)]] = Field(
        default=[], max_length=100
    )
    """The clips."""
    settle_s: Number | None = Field(default=None, ge=0.0, le=10.0)
    """For so long a get-up's clips are all the same, and are played without the network."""


class Definition(Section):
    """A whole task."""

    format: int = FORMAT
    """The file's version."""
    kind: str
    """The built-in task whose starts and costs it has. A file has either this or `extends`."""
    commands: dict[str, Annotated[Command, BeforeValidator(long_form)]] = Field(
        default={}, max_length=64
    )
    """Ranges for `vx`, `vy` and `wz`, in m/s and rad/s. `height` is the base's, in metres. Any
    other name is a command of your own. See docs/tasks.md#a-command-of-your-own."""
    gait: GaitSection | None = None
    """When each foot swings, and how high."""
    clip: ClipSection | None = None
    """For a task that follows clips. See docs/tracking.md."""
    observations: dict[str, Observed] = Field(min_length=1, max_length=32)
    """The terms of the policy's input by name, each with a contract's keys, as in `linear_velocity:
    {scale: 2}`. To use a term twice, give one another name and a `term`. A clock takes the gait's
    period."""
    history: int = Field(ge=2, le=50)
    """How many steps of them the policy sees."""
    action_scale_rad: Any = None
    """How far an action of 1 moves a target: one number, or one for each joint."""
    costs: dict[str, Number] = Field(min_length=1, max_length=100)
    """A weight for each built-in cost, and for each `FILE.py:FUNCTION`. See docs/tasks.md#a-cost.
    """
    termination: Termination | None = None
    """When an episode has failed."""
    shoves: Shoves | None = None
    """`null` has none."""
    punches: Punches | None = None
    """`null` has none."""
    arms: ArmsSection | None = None
    """See docs/arms.md#training."""
    symmetric: StrictBool | None = None
    """Whether the policy is exactly the same left and right. By default it is if the robot, gait,
    commands, observations and your costs are, and a note says what is not. `true` refuses a task
    that is not."""
    ranges: dict[str, Any] | None = None
    """A world by name or file, `none`, or keys that change the inherited one, as in `{friction:
    {min: 0.5}}`. The default suits the robot, and `--ranges` replaces it."""

    @model_validator(mode="after")
    def _has_a_cost(self) -> "Definition":
        if not any(self.costs.values()):
            raise KeyedError(["costs"], "every weight is zero, so there is nothing to learn")
        return self
