"""What the shield and the stages after it tell each other, fifty times a second.

Each side echoes the other's last time. A message is thus proven recent on the receiver's own
clock, which a recording, a long queue or another graph cannot do.
"""

import hashlib
import json
import struct
from collections.abc import Mapping
from enum import IntEnum
from typing import NamedTuple

import numpy as np

from ferris_bridge.core.arrays import Array
from ferris_bridge.core.config.policies import DEFAULT
from ferris_bridge.core.faults import Fault
from ferris_bridge.core.policy import PolicySource
from ferris_bridge.core.robot import Robot

STAGE_SOURCES = "joint_targets", "joint_commands"
"""The stages after the shield, by their inputs: the PD controller and the backend."""
ROUND_TRIP_TIMEOUTS = 2
"""An echo counts for this many times `safety.timeout_s`."""
GAINS_TYPE = np.dtype("<f8")
_PERMIT, _PERMIT_PREFIX = struct.Struct("<QdIB8s2d"), "permit:"
_COMMAND = struct.Struct("<3d")
_POLICY_PREFIX = "policy:"


class Grant(IntEnum):
    DAMP = 0
    DRIVE = 1
    HAND_OVER = 2
    """Damp. The shield is leaving without a fault, so the next one needs no reset."""


class Permit(NamedTuple):
    """From the shield, as the `frame_id` of each message on `joint_targets`."""

    session: int
    """Drawn when the shield starts."""
    sent_at: float
    resets: int
    """How many faults the operator has cleared in this session."""
    grant: Grant
    robot_digest: str
    echoes: tuple[float, ...]
    """`sent_at` of the newest report of each of `STAGE_SOURCES`."""
    gains: bytes
    """The doubles of `joint_gains`, on which anybody could publish."""

    def encode(self) -> str:
        """Of one length for a robot, so that the message keeps its layout."""
        head = _PERMIT.pack(*self[:4], bytes.fromhex(self.robot_digest), *self.echoes)
        return _PERMIT_PREFIX + (head + self.gains).hex()

    @staticmethod
    def blank(joints: int) -> str:
        return _PERMIT_PREFIX + bytes(_PERMIT.size + 2 * joints * GAINS_TYPE.itemsize).hex()

    @staticmethod
    def decode(text: str) -> "Permit | None":
        try:
            data = bytes.fromhex(text.removeprefix(_PERMIT_PREFIX))
            session, sent_at, resets, grant, digest, *echoes = _PERMIT.unpack_from(data)
            gains = np.frombuffer(data, GAINS_TYPE, offset=_PERMIT.size).tobytes()
            grant = Grant(grant)
        except (ValueError, struct.error):
            return None
        return Permit(session, sent_at, resets, grant, digest.hex(), tuple(echoes), gains)


class StageReport(NamedTuple):
    """From a stage after the shield, in answer to each permit, and without any at 20 Hz."""

    source: str
    sent_at: float
    session: int
    """Of the newest permit that the stage has accepted, like `echo` and `resets`."""
    echo: float
    resets: int
    foreign_states: bool = False
    """Whether the stage has lately met joint states that are not the backend's."""
    fault: Fault | None = None
    """Latched."""
    blocker: Fault | None = None
    """Why the stage could not drive the robot now."""
    rode_through: Fault | None = None
    """A bad reading that it has met since its last report."""

    def encode(self) -> str:
        return json.dumps([*self[:-3], *(fault and fault.as_json() for fault in self[-3:])])

    @staticmethod
    def decode(text: str) -> "StageReport | None":
        try:
            source, sent_at, session, echo, resets, foreign, fault, blocker, rode = json.loads(text)
            numbers = float(sent_at), int(session), float(echo), int(resets), bool(foreign)
        except (ArithmeticError, RecursionError, TypeError, ValueError):
            return None
        return StageReport(str(source), *numbers, *map(Fault.from_json, (fault, blocker, rode)))


def robot_digest(robot: Robot) -> str:
    """Of all in a robot file that the control nodes must agree on."""
    limits, gains = robot.limits, robot.stand_gains
    numbers = np.array(
        [
            *(limits.lower, limits.upper, limits.torque, limits.speed, limits.full_torque_speed),
            *(robot.rest_pose, robot.stand_pose, gains.kp, gains.kd, robot.damping),
        ]
    )
    return _digest(json.dumps([robot.joints, numbers.tolist(), robot.safety.model_dump()]).encode())


def policy_digest(robot: Robot, source: PolicySource, name: str = DEFAULT) -> str:
    """Of the robot and the named policy. It begins the `frame_id` of `policy/targets`."""
    text = robot_digest(robot) + name + source.contract.model_dump_json()
    networks = (path.read_bytes() for path in filter(None, (source.network, source.encoder)))
    return _POLICY_PREFIX + _digest(text.encode() + b"".join(networks))


def policies_digest(robot: Robot, sources: Mapping[str, PolicySource]) -> str:
    return " ".join(policy_digest(robot, source, name) for name, source in sources.items())


def with_command(digest: str, command: Array) -> str:
    """The `frame_id` of targets that follow this velocity command. Its length never changes."""
    return f"{digest} {_COMMAND.pack(*command).hex()}"


def split_command(frame_id: str) -> tuple[str, Array | None]:
    """The digest, and the command if a finite one follows it."""
    digest, _, rest = frame_id.partition(" ")
    try:
        command = np.array(_COMMAND.unpack(bytes.fromhex(rest)))
    except (ValueError, struct.error):
        return digest, None
    return digest, command if np.isfinite(command).all() else None


def is_policy_digest(frame_id: str) -> bool:
    return frame_id.startswith(_POLICY_PREFIX)


def _digest(data: bytes) -> str:
    return hashlib.sha256(data).hexdigest()[:16]
