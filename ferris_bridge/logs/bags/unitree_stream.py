"""Collects a topic of Unitree's LowState or LowCmd as rows of numbers."""

import math
from array import array
from typing import Any

import numpy as np

from ferris_bridge.logs import joint_order
from ferris_bridge.logs.bags import unitree
from ferris_bridge.logs.bags.storage import Channel
from ferris_bridge.logs.bags.streams import Joints, Stream
from ferris_bridge.logs.log import match_joints
from ferris_bridge.logs.payloads import messages


class UnitreeStream(Stream):
    """Of a LowState or a LowCmd. `fields` has those of the motors and of the IMU."""

    dtype = "<f4"

    def __init__(self, channel: Channel, fields: dict[str, str], joints: Joints) -> None:
        super().__init__(channel.type, fields)
        self._channel, self._joints = channel, joints
        of_motors = set(fields) - set(unitree.IMU_FIELDS)
        self.order = unitree.motor_order(joints.robot, joints.stated) if of_motors else []
        self._slots: list[int] = []
        self._enabled: set[int] = set()
        self.ticks = array("q")
        self.first_angles: list[float] = []
        self.last_angles: list[float] = []

    def read(self, data: bytes, arrival_ns: int) -> dict[str, Any]:
        message = _by_key(messages.decode(data, self.kind, self._channel.store()))
        if message.get("modepr"):
            raise ValueError("its mode_pr is 1, so it has the ankles' motors and not their joints")
        try:
            motors = message.get("motorstate") or message["motorcmd"]
            imu = _by_key(message.get("imustate") or message.get("imu") or motors[0])
            slots = self._slots or self._find_slots(len(motors))
            names = dict(zip(_by_key(motors[0]), vars(motors[0]), strict=True))
            parts = {
                key: imu[key]
                if key in unitree.IMU_FIELDS
                else [getattr(motors[slot], names[key]) for slot in slots]
                for key in self.fields
            }
        except LookupError as error:
            raise ValueError(f"its {self.kind} lacks the field or motor {error}") from None
        if "quaternion" in parts and not any(parts["quaternion"]):
            parts["quaternion"] = (math.nan,) * 4
        if "tauest" in parts:
            self.ticks.append(message.get("tick", 0))
            self.last_angles = [motor.q for motor in motors]
            self.first_angles = self.first_angles or self.last_angles
        elif "kp" in parts:  # mode 0 is off, but programs for simulators never set it
            self._enabled.update(slot for slot in slots if motors[slot].mode)
            on = [bool(motors[slot].mode) or slot not in self._enabled for slot in slots]
            parts |= {key: np.multiply(parts[key], on) for key in parts if key != "q"}
        return parts

    def _find_slots(self, count: int) -> list[int]:
        joints = self._joints
        if self.order is None:
            self.order = [f"{slot}_joint" for slot in range(count)]
        if self.order:
            joints.names = joints.names or tuple(j for j in self.order if j != joint_order.UNUSED)
            self._slots = [
                self.order.index(name) for name in match_joints(joints.names, self.order)
            ]
        return self._slots


def _by_key(message: Any) -> dict[str, Any]:
    return {unitree.field_key(name): value for name, value in vars(message).items()}
