"""The `safety` section of a robot file."""

import logging
from functools import cache
from itertools import combinations
from pathlib import Path
from typing import Annotated

from pydantic import Field, model_validator

from ferris_bridge.core.errors import InputError
from ferris_bridge.core.schema import NonNegative, Number, Positive, Section

Share = Annotated[Positive, Field(le=1.0)]
Index = Annotated[int, Field(ge=0, le=255)]

PLAUSIBLE = {
    "timeout_s": (0.02, 2.0),
    "ride_through_s": (0.0, 0.5),
    "ride_throughs_per_minute": (1, 30),
    "command_timeout_s": (0.05, 5.0),
    "stand_s": (0.3, 20.0),
    "sit_s": (0.3, 20.0),
    "blend_s": (0.05, 3.0),
    "stop_s": (0.1, 5.0),
    "last_steps_s": (0.0, 2.0),
    "switch_s": (0.05, 2.0),
    "get_up_s": (1.0, 60.0),
    "joint_margin_rad": (0.0, 0.3),
    "braking_rad_s2": (10.0, 5000.0),
    "speed_share": (0.1, 1.0),
    "target_rate_factor": (0.1, 10.0),
    "max_power_w": (5.0, 50_000.0),
    "continuous_torque_share": (0.1, 1.0),
    "heat_time_s": (1.0, 1800.0),
    "max_tilt_rad": (0.1, 1.6),
    "catch_factor": (0.3, 10.0),
    "sit_slope_rad": (0.05, 0.8),
    "sit_unevenness_m": (0.005, 0.2),
    "collapse_share": (0.3, 1.5),
    "lifted_s": (0.3, 5.0),
    "overspeed_factor": (0.5, 3.0),
    "overtravel_rad": (0.02, 1.0),
    "frozen_s": (0.02, 2.0),
    "following_s": (0.1, 5.0),
    "handover_rad": (0.05, 2.0),
    "overshoot_rad": (0.0, 3.0),
    "runaway_rad": (0.1, 6.3),
    "overdue_s": (0.1, 30.0),
    "camera_slow_s": (0.05, 3.0),
    "camera_stop_s": (0.1, 10.0),
    "camera_valid_share": (0.01, 0.95),
    "slow_share": (0.05, 1.0),
    "drive_warm_c": (30.0, 130.0),
    "drive_hot_c": (40.0, 150.0),
    "battery_low_share": (0.0, 0.8),
    "battery_empty_share": (0.0, 0.5),
    "battery_empty_v": (0.0, 120.0),
    "operator_timeout_s": (0.2, 60.0),
    "button_timeout_s": (0.02, 2.0),
    "stick_speed_mps": (0.1, 10.0),
    "unmeasured_delay_ms": (1.0, 100.0),
    "least_scale": (0.2, 1.0),
    "most_gain_scale": (1.0, 5.0),
    "most_action_scale": (1.0, 2.0),
    "external_speed_rad_s": (0.1, 10.0),
    "external_slow_rad_s": (0.1, 2.0),
    "external_hold_s": (0.1, 60.0),
    "external_gap_m": (0.01, 0.2),
    "external_torque_share": (0.05, 1.0),
    "tuning_offset_rad": (0.0, 0.8),
    "tuning_gain_factor": (1.0, 5.0),
}
"""Each number's least and greatest value on real hardware.

They are wide: they catch degrees for radians, milliseconds for seconds and a check turned off.
"""


class GamepadLayout(Section):
    """Indices into a Joy message. The defaults are those of `game_controller_node`."""

    vx: Index = 1
    """The axis for forward."""
    vy: Index = 0
    """The axis for left."""
    wz: Index = 2
    """The axis for turning."""
    enable: Index = 9
    """The dead-man button."""
    estop: Index = 1
    """Calls that service."""
    sit: Index = 3
    """Calls that service."""
    stand: Index = 0
    """Calls that service, with `enable`."""
    walk: Index = 2
    """Calls that service, with `enable`."""
    get_up: Index = 11
    """Calls that service, with `enable`. For a robot with a hoist, holding it calls `hoisted`."""
    previous_policy: Index = 13
    """Switches to it, with `enable`."""
    next_policy: Index = 14
    """Switches to it, with `enable`."""
    resume: Index | None = None
    """Lets paused autonomous sources drive again. It is 10 in the default layout alone."""
    mark: Index | None = None
    """Marks the moment in the recording. By default 4, unless that has another job."""

    @property
    def resume_button(self) -> int | None:
        """The right shoulder by default. In a user's own layout that index may be any button."""
        standard = self.model_dump() | {"mark": None} == _STANDARD_LAYOUT
        return _RIGHT_SHOULDER if standard and self.mark != _RIGHT_SHOULDER else self.resume

    @property
    def mark_button(self) -> int | None:
        """Back by default, which is Select on Unitree's remote, unless that has another job."""
        buttons = self.model_dump(exclude={"vx", "vy", "wz"}).values()
        return _BACK if self.mark is None and _BACK not in buttons else self.mark

    @model_validator(mode="after")
    def _one_job_each(self) -> "GamepadLayout":
        indices = list(self.model_dump().items())
        for group in indices[:3], indices[3:]:
            for (first, index), (second, other) in combinations(group, 2):
                if index is not None and index == other:
                    raise InputError(f"{first} and {second} are both {index}; move one")
        return self


_BACK = 4
_RIGHT_SHOULDER = 10
_STANDARD_LAYOUT = GamepadLayout().model_dump()


class Safety(Section):
    """The shield's thresholds and timings."""

    timeout_s: Positive = 0.1
    """How long each stage waits for the one before it."""
    ride_through_s: NonNegative = 0.3
    """For how much longer a bad reading, a sensor's silence or a stall is ridden through."""
    ride_throughs_per_minute: Annotated[int, Field(ge=1, le=1000)] = 5
    """With more, the robot sits down."""
    command_timeout_s: Positive = 0.5
    """A velocity command becomes zero after this much silence."""
    stand_s: Positive = 2.0
    """The time to stand up."""
    sit_s: Positive = 1.5
    """The time to sit down."""
    blend_s: Positive = 0.4
    """How long targets and gains take to pass from standing to the policy's, and back. With a hoist
    the default is 0.1, since nothing else keeps the robot up meanwhile."""
    stop_s: Positive = 0.7
    """How long the policy has to come to a halt before the shield takes the legs back."""
    last_steps_s: NonNegative = 0.3
    """For so long after a stop the policy is told to creep on, so that its feet catch the trunk."""
    switch_s: Positive = 0.2
    """How long targets and gains take to pass from one policy's to another's. With a hoist the
    default is 0.1."""
    get_up_s: Positive = 6.0
    """After this long a robot that has not got up is damped."""
    sit_slope_rad: Positive = 0.2
    """On a steeper slope the robot halts, and does not sit."""
    sit_unevenness_m: Positive = 0.025
    """Likewise if its feet are so far from one plane, RMS."""
    auto_get_up: bool = False
    """Whether a robot that falls while walking gets up without being asked."""

    joint_margin_rad: NonNegative = 0.02
    """How far short of a hard stop the targets stay."""
    braking_rad_s2: Positive = 400.0
    """The deceleration that a joint is trusted to reach before a hard stop."""
    speed_share: Share = 0.9
    """Above this share of its speed limit a joint is braked."""
    target_rate_factor: Positive = 2.0
    """A target may move at this multiple of its joint's speed limit."""
    max_power_w: Positive | None = None
    """Mechanical, of all joints. The default is a fifth of what the motors could give at once."""
    continuous_torque_share: Share = 0.6
    """The share of its torque limit that a motor can hold for ever."""
    heat_time_s: Positive = 30.0
    """The windings' thermal time constant."""

    max_tilt_rad: Positive = 1.0
    """A robot that tilts further is damped."""
    catch_factor: Positive = 1.0
    """Widens the lean and the risk of a fall at which the backup takes over."""
    collapse_share: Positive = 0.85
    """A walking robot has fallen once it is this far from the pose `stand` towards `rest`."""
    lifted_s: Positive | None = 0.5
    """How long a walking robot's legs may bear no weight. `null` is for one that walks in a hoist.
    """
    overspeed_factor: Positive = 1.3
    """A joint trips at this multiple of its speed limit; impacts briefly outrun the motor."""
    overtravel_rad: Positive = 0.4
    """A reading this far outside a joint's range cannot be true."""
    frozen_s: Positive = 0.1
    """How long a reading that should change may repeat itself."""
    following_s: Positive = 0.5
    """How long a joint may ignore its target."""
    handover_rad: Positive = 0.8
    """How far the policy's first targets may lie from the standing pose. With a hoist the default
    is 1.6, since healthy policies begin with targets over 1 rad away."""
    leaning_joints: str = ""
    """A pattern for the joints that a policy may press against their hard stops. Once such a joint
    has arrived slowly, its target may lie `runaway_rad` beyond the range, within the torque limit.
    With a hoist the default is the joints with `ankle` in their name."""
    overshoot_rad: NonNegative = 1.5
    """The most that is granted of a contract's `overshoot_rad`."""
    runaway_rad: Positive = 2.0
    """How far outside a joint's range the policy may keep aiming."""
    overdue_s: Positive = 2.0
    """How long the robot walks on, slowly, with more delay than its policy tolerates."""
    unmeasured_delay_ms: Positive = 15.0
    """The delay that a policy is taken to tolerate if its contract does not say.

    It is the least that any of the shipped and the public policies does (`bench/scales.py`).
    """
    camera_slow_s: Positive = 0.4
    """A policy that sees is slowed when its newest good frame is this old."""
    camera_stop_s: Positive = 1.0
    """At this age the robot sits down."""
    camera_valid_share: Share = 0.2
    """A frame with less of it in range counts as blinded."""
    slow_share: Share = 0.5
    """What is left of the velocity command while the shield slows the robot."""

    external_speed_rad_s: Positive = 3.0
    """The fastest that a joint moves which another program drives."""
    external_slow_rad_s: Positive = 0.8
    """At this speed it catches up with a new source or a jump, and goes back to rest."""
    external_hold_s: Positive = 2.0
    """For so long its last target holds."""
    external_gap_m: Positive = 0.05
    """How far it keeps its limb from the others."""
    external_torque_share: Share = 0.6
    """Of its torque limit: the most with which it pushes, besides holding its own weight."""

    drive_warm_c: Number = 70.0
    """From this temperature of a drive the robot is slowed."""
    drive_hot_c: Number = 80.0
    """From this one it sits down."""
    battery_low_share: Annotated[NonNegative, Field(le=1.0)] = 0.2
    """Below this charge the robot is slowed."""
    battery_empty_share: Annotated[NonNegative, Field(le=1.0)] = 0.1
    """Below this one it sits down."""
    battery_empty_v: NonNegative = 0.0
    """The same for a battery that reports no charge."""
    operator_timeout_s: Positive = 5.0
    """Once a gamepad has been in use, the robot sits after this long without it."""
    require_button: bool = False
    """Whether the wired stop button must be there. One that has been heard always must."""
    button_timeout_s: Positive = 0.25
    """So long a silence of the wired button is an emergency stop."""
    gamepad: GamepadLayout = GamepadLayout()
    """See docs/safety.md#gamepad."""
    stick_speed_mps: Positive = 1.2
    """The most that the gamepad and the dashboard ask for, however fast the policy can go."""

    least_scale: Share | None = None
    """The least `kp_scale`, `kd_scale` or `action_scale` that an operator may set.

    The default is 0.9, and 1 for a robot with a hoist: 5 % less felled a public G1 policy.
    """
    most_gain_scale: Annotated[Number, Field(ge=1.0)] = 1.25
    """The greatest `kp_scale` or `kd_scale` that an operator may set."""
    most_action_scale: Annotated[Number, Field(ge=1.0)] = 1.1
    """The greatest `action_scale`."""
    tuning_offset_rad: NonNegative = 0.25
    """How far adaptation may shift a joint's target."""
    tuning_gain_factor: Annotated[Number, Field(ge=1.0)] = 2.5
    """By what factor it may raise or lower a gain."""
    adapt_unattended: bool = False
    """Whether a real robot takes an adaptation over without waiting for its operator."""

    def implausible(self) -> list[str]:
        """A sentence for each key that is outside `PLAUSIBLE`."""
        return [
            f"safety.{key}: {value:g} is outside the plausible {low:g} to {high:g}"
            for key, (low, high) in PLAUSIBLE.items()
            if (value := getattr(self, key)) is not None and not low <= value <= high
        ]

    @model_validator(mode="after")
    def _in_order(self) -> "Safety":
        pairs = ("drive_warm_c", "drive_hot_c"), ("battery_empty_share", "battery_low_share")
        for lower, upper in *pairs, ("camera_slow_s", "camera_stop_s"):
            low, high = getattr(self, lower), getattr(self, upper)
            if low > high:
                raise InputError(f"{lower} is {low:g}, but must not exceed {upper}, {high:g}")
        return self


@cache
def warn_of_implausible(problem: str, file: Path) -> None:
    """Once, however often a command opens the file."""
    text = f"warning: {file}: {problem}; real hardware will not be driven with it"
    logging.getLogger(__name__).warning(text)
