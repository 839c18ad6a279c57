"""The wireless remote's 40 bytes in LowState."""

import struct

from ferris_bridge.hardware.driver import Gamepad

KEYS = (
    "R1", "L1", "start", "select", "R2", "L2", "F1", "F2",
    "A", "B", "X", "Y", "up", "right", "down", "left",
)  # fmt: skip
LAYOUT = struct.Struct("<2xH5f16x")
"""The keys, then lx, rx, ry, L2 and ly."""
DAMPING_KEYS = 1 << KEYS.index("L2") | 1 << KEYS.index("B")
_BUTTONS = (
    "A", "B", "X", "Y", "select", None, "start", None, None, "L1", "R1",
    "up", "down", "left", "right",
)  # fmt: skip


def as_gamepad(data: bytes) -> Gamepad:
    """The remote's sticks are positive to the right, a Joy's to the left."""
    keys, left_x, right_x, right_y, _, left_y = LAYOUT.unpack(data)
    held = {name for bit, name in enumerate(KEYS) if keys >> bit & 1}
    triggers = [-float(name in held) for name in ("L2", "R2")]
    axes = [-left_x, left_y, -right_x, right_y, *triggers]
    return Gamepad(axes, [int(name in held) for name in _BUTTONS])
