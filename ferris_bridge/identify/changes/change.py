"""A step in one of the robot's physical parameters."""

import math
from dataclasses import dataclass

from ferris_bridge.core import Robot

NOISE = "noise"
_WORDS = {
    "action_delay_ms": ("the delay from a target to its torque", "{:.0f} ms"),
    "sensor_delay_ms": ("the delay from a reading to its target", "{:.0f} ms"),
    "kp_scale": ("the stiffness of {}", "{:.0%} of kp"),
    "kd_scale": ("the damping of {}", "{:.0%} of kd"),
    "payload_kg": ("the payload", "{:.1f} kg"),
    "motor_strength": ("the strength of {}", "{:.0%}"),
    "joint_friction_nm": ("the friction in {}", "{:.1f} N m"),
    "encoder_offset_rad": ("the encoder offset of {}", "{:.2f} rad"),
    "friction": ("the ratio of shear to load at which the feet skid", "{:.2f}"),
    NOISE: ("the noise of the noisiest sensor", "{:.0%} of its limit"),
}
HARM = {
    **dict.fromkeys(
        ("action_delay_ms", "sensor_delay_ms", "payload_kg", "joint_friction_nm", NOISE), 1
    ),
    **dict.fromkeys(("kd_scale", "motor_strength", "friction"), -1),
}
"""The direction in which a key does harm. For the others, that is away from the model's value."""
_NAMED_JOINTS = 6


@dataclass(frozen=True)
class Change:
    """A parameter that went from one value to another."""

    key: str
    """A world's, or `NOISE`."""
    at_s: float
    """Minus infinity if it was so from the start. Then `before` is the model's value."""
    before: float
    after: float
    joints: tuple[str, ...] = ()
    """For a key that each joint has. The values are their means."""

    @property
    def from_the_start(self) -> bool:
        return math.isinf(self.at_s)

    @property
    def harms(self) -> bool:
        if self.key in HARM:
            return (self.after - self.before) * HARM[self.key] > 0
        right = float(self.key == "kp_scale")
        return abs(self.after - right) > abs(self.before - right)

    def describe(self, robot: Robot) -> str:
        """As a sentence."""
        subject, amount = _WORDS[self.key]
        subject = subject.format(name_joints(self.joints, robot))
        before, after = (
            amount.format(round(value, 2) + 0.0) for value in (self.before, self.after)
        )
        if self.from_the_start:
            return f"From the start, {subject} is about {after}, where the model has {before}."
        return f"At {self.at_s:.1f} s, {subject} went from about {before} to {after}."


def name_joints(joints: tuple[str, ...], robot: Robot) -> str:
    if len(joints) == len(robot.joints):
        return "all joints"
    more = f" and {len(joints) - _NAMED_JOINTS} more" * (len(joints) > _NAMED_JOINTS)
    return ", ".join(joints[:_NAMED_JOINTS]) + more
