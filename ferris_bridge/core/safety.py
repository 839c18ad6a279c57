"""The `safety` section of a robot file."""

from ferris_bridge.core.schema import NonNegative, Positive, Section


class Safety(Section):
    """The shield's thresholds and timings."""

    timeout_s: Positive = 0.1
    """How long each stage waits for the one before it."""
    command_timeout_s: Positive = 0.5
    """A velocity command becomes zero after this much silence."""
    stand_s: Positive = 2.0
    sit_s: Positive = 1.5
    blend_s: Positive = 0.4
    """How long targets and gains take to pass from standing to the policy's, and back."""
    stop_s: Positive = 0.7
    """How long the policy has to come to a halt before the shield takes the legs back."""
    max_tilt_rad: Positive = 1.0
    overspeed_factor: Positive = 1.3
    """A joint trips at this multiple of its speed limit; impacts briefly outrun the motor."""
    joint_margin_rad: NonNegative = 0.02
    """How far short of a hard stop the targets stay."""
