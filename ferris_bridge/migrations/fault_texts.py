"""Gives a code to the faults in bags whose `diagnostics` hold only their text.

Those are the bags of release 0.1. The patterns are its texts, so they never change.
"""

import re

from ferris_bridge.core import Code, Fault

_JOINT = "(?P<joint>.+?) "
_PATTERNS = {
    Code.REMOTE_ESTOP: ".+emergency stop: L2",
    Code.ESTOP: "emergency stop",
    Code.DRIVE_FAULT: _JOINT + "reports a fault: ",
    Code.REPORTED: r"[\w/]+: (?!the legs are folded)",  # from a stage after the shield
    Code.SILENT: r"no (?P<topic>\S+) for \d+ ms, limit",
    Code.IMU_NOT_FINITE: "the IMU reads a non-finite",
    Code.IMU_OUT_OF_RANGE: "the IMU reads",
    Code.QUATERNION_LENGTH: "the IMU's quaternion has length",
    Code.QUATERNION_JUMP: "the IMU's quaternion jumped",
    Code.TILT: "tilted by",
    Code.JOINT_NOT_FINITE: _JOINT + "reads a non-finite",
    Code.OVERSPEED: _JOINT + r"at \S+ rad/s, limit",
    Code.OVERTRAVEL: _JOINT + r"reads \S+ rad, range",
    Code.ENCODER_FROZEN: _JOINT + r"at \S+ rad is frozen",
    Code.SENSOR_FROZEN: ".+ is frozen: unchanged",
    Code.JOINT_STUCK: _JOINT + "does not follow: it moved",
    Code.JOINT_BLOCKED: _JOINT + "does not follow: it stays",
    Code.HARD_STOP: _JOINT + "has lately been at its hard stop",
    Code.COLLAPSED: "fallen: ",
    Code.MOTOR_OVERLOADED: _JOINT + "is overloaded",
    Code.TARGET_NOT_FINITE: _JOINT + "has a target from the policy that is not finite",
    Code.TARGET_RUNAWAY: _JOINT + "has a runaway target",
    Code.THRASHING: "the policy thrashes",
    Code.DELAY: r"the delay is \d+ ms, and",
}


def upgrade(node: str, message: str) -> tuple[str, Fault]:
    """The fault's text, without the note on its dump, and as much of it as is known as data."""
    text, stage = message.split("; last ")[0], "" if node == "shield" else node
    found = ((code, re.match(pattern, text)) for code, pattern in _PATTERNS.items())
    code, match = next(((c, m) for c, m in found if m), (Code.REPORTED, None))
    names = match.groupdict() if match else {}
    fault = Fault(
        code, names.get("joint", ""), topic=names.get("topic", ""), detail=text, stage=stage
    )
    return f"{stage}: {text}" if stage else text, fault
