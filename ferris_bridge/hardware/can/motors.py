"""All of a robot's CAN drives: frames out, and what each has last replied."""

import math
from collections.abc import Callable

import numpy as np

from ferris_bridge.core.arrays import Array
from ferris_bridge.core.robot import Robot
from ferris_bridge.hardware.can.bus import Bus
from ferris_bridge.hardware.can.protocols import Frame, Reply
from ferris_bridge.hardware.can.settings import CanSettings

_GARBLED_S = 0.05


class Motors:
    """It is also the guard's `Damper`."""

    def __init__(self, robot: Robot, settings: CanSettings, beside_driver: bool = False) -> None:
        self.robot, self.settings, self._beside_driver = robot, settings, beside_driver
        self.period_s = 1 / settings.rate_hz
        self.buses = [Bus(bus) for bus in settings.buses]
        self._wiring = list(zip(self.buses, settings.joints_by_motor, strict=True))
        count = len(robot.joints)
        self.replies = [Reply(0, (0, 0, 0))] * count
        self.unanswered = [0] * count
        """For each joint, how many frames it has been sent since its last reply."""
        self.ailing = False
        """Whether any has reported a fault, or being disabled, since this was cleared."""
        self.rival_at, self._rival_on = -math.inf, ""
        self._garbled_at: dict[Bus, float] = {}
        self._received_at = 0.0
        self._damping = self._counts(robot.damping)

    def _counts(self, kd: Array) -> list[list[int]]:
        return self.settings.scaling.counts(np.array([self.settings.offset, *[0 * kd] * 3, kd]))

    def send_each(self, frame: Callable[[int, int], Frame | None]) -> None:
        """`frame` takes a motor's id and its joint's index."""
        for bus, joints in self._wiring:
            bus.send([made for motor, joint in joints.items() if (made := frame(motor, joint))])
        self.unanswered = [count + 1 for count in self.unanswered]

    def command(self, counts: list[list[int]]) -> None:
        pack = self.settings.protocol.command
        self.send_each(lambda motor, joint: pack(motor, *counts[joint]))

    def go_limp(self) -> None:
        self.command(self._counts(0 * self.robot.damping))

    def damp(self) -> None:
        if self._beside_driver:  # not before, since some adapters take one program at a time
            for bus in self.buses:
                bus.open(beside_driver=True)
        self.command(self._damping)

    def receive(self, now: float) -> bool:
        """Returns whether any drive has replied."""
        protocol, replies, heard = self.settings.protocol, self.replies, False
        self._received_at = now
        for bus, joints in self._wiring:
            if bus.count_garbled():
                self._garbled_at[bus] = now
            for frame in bus.receive():
                reply = protocol.reply(frame)
                if reply is None:
                    if protocol.addressee(frame) in joints:
                        self.rival_at, self._rival_on = now, bus.settings.channel
                elif (joint := joints.get(reply.motor)) is not None:
                    if reply.fault or reply.enabled is False:
                        self.ailing = True
                        if reply.counts is None:
                            reply = replies[joint]._replace(fault=reply.fault)
                    elif self.ailing and replies[joint].fault:
                        reply = reply._replace(fault=replies[joint].fault)  # until it is seen
                    replies[joint], self.unanswered[joint], heard = reply, 0, True
        return heard

    def joints(self) -> Array:
        """Position, velocity and effort."""
        return self.settings.scaling.values([reply.counts or () for reply in self.replies])

    def silence(self, most_unanswered: float) -> str | None:
        for bus, joints in self._wiring:
            silent = [
                m for m, joint in joints.items() if self.unanswered[joint] > most_unanswered / 2
            ]
            if bus.error:
                return bus.error
            if any(self.unanswered[joint] > most_unanswered for joint in joints.values()):
                channel = bus.settings.channel
                if self._garbled_at.get(bus, -math.inf) > self._received_at - _GARBLED_S:
                    return f"{channel} is garbled; check its wiring, termination and bit rate"
                if len(silent) == len(joints) > 1:
                    return f"no drive answers on {channel}; check its cable and the power"
                name = self.robot.joints[joints[silent[0]]]
                return f"{name} is silent, as id {silent[0]} on {channel}; check its cable and id"
        return None

    def rival(self) -> str:
        return f"another controller commands the drives on {self._rival_on}; stop it"

    def ailment(self) -> str | None:
        for name, reply in zip(self.robot.joints, self.replies, strict=True):
            if reply.fault:
                return f"{name} reports {reply.fault}"
        for name, reply in zip(self.robot.joints, self.replies, strict=True):
            if reply.enabled is False:
                return f"{name} is disabled, as after its time-out or a loss of power"
        return None
