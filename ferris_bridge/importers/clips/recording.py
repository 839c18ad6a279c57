"""A clip as its file holds it, before its conventions are known."""

from dataclasses import dataclass, field

import numpy as np

from ferris_bridge.core import Array

MAX_CLIP_BYTES = 64 << 20


@dataclass(frozen=True)
class Recording:
    """Arrays have a row for each frame. None is for what the file does not say."""

    position: Array
    """The joints' angles."""
    quaternions: Array
    """(frames, bodies, 4)."""
    usual_quaternion: str
    """The order of their parts in this kind of file."""
    in_motor_order: bool
    """Whether this kind of file lists joints by motor, and not in the order of a simulator."""
    velocity: Array | None = None
    body_position: Array | None = None
    """(frames, bodies, 3)."""
    joint_names: list[str] | None = None
    body_names: list[str] | None = None
    names_quaternion: bool = False
    """Whether the file itself gives that order."""
    angles: str | None = None
    rate_hz: float | None = None
    notes: list[str] = field(default_factory=list)

    def implied_rate_hz(self) -> float | None:
        """The rate at which the positions change as the velocities say, if there is one."""
        if self.velocity is None or len(self.position) < 3:
            return None
        change = (self.position[2:] - self.position[:-2]).ravel() / 2
        velocity = self.velocity[1:-1].ravel()
        both = float(change @ velocity)
        if not both > 0.98 * np.linalg.norm(change) * np.linalg.norm(velocity):
            return None
        rate_hz = both / float(change @ change)
        return float(round(rate_hz)) if abs(round(rate_hz) / rate_hz - 1) < 0.005 else None
