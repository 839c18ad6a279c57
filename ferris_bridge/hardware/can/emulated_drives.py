"""One drive's firmware, for each protocol: it takes a frame and gives its reply."""

import struct
from abc import ABC, abstractmethod
from collections import Counter

from ferris_bridge.hardware.can.protocols import EXTENDED, CubeMars, Damiao, Frame, RobStride

_TIMEOUT_UNIT_S = 50e-6
_TEMPERATURE_C = 35


class EmulatedDrive(ABC):
    """It wakes up disabled, without a time-out, and holding a stiff command from before."""

    def __init__(self, motor: int, ranges: list[float], violations: Counter[str]) -> None:
        self.motor, self._ranges, self._violations = motor, ranges, violations
        self.enabled = self.faulty = self.timed_out = False
        self.command = (0, 0, 0, 400, 400)
        """In counts: position, velocity, torque, kp and kd."""
        self.state = [0, 0, 0]
        self.temperature_c = _TEMPERATURE_C
        self.heard_at = self.timeout_s = 0.0
        self._registers: dict[int, bytes] = {}

    @abstractmethod
    def answer(self, frame: Frame) -> Frame:
        """Takes only frames that are addressed to it."""

    @staticmethod
    @abstractmethod
    def addressee(frame: Frame) -> int: ...

    def _enable(self) -> None:
        if not self.enabled and self.command[3]:
            self._violations["a drive was enabled on an old command"] += 1
        self.enabled = not (self.faulty or self.timed_out)

    def _obey(self, command: tuple[int, int, int, int, int]) -> None:
        if command[3] and not (self.enabled or self.faulty or self.timed_out):
            self._violations["a stiff command came before the drive was enabled"] += 1
        self.command = command

    def _write(self, register: int, value: bytes, timeout_register: int) -> None:
        self._registers[register] = value
        if register == timeout_register:
            self.timeout_s = int.from_bytes(value, "little") * _TIMEOUT_UNIT_S


class EmulatedCubeMars(EmulatedDrive):
    @staticmethod
    def addressee(frame: Frame) -> int:
        return frame[0]

    def answer(self, frame: Frame) -> Frame:
        data = frame[1]
        if not data.startswith(CubeMars.SPECIAL):
            word = int.from_bytes(data, "big")
            fields = word >> 36 & 0xFFF, word & 0xFFF, word >> 24 & 0xFFF, word >> 12 & 0xFFF
            self._obey((word >> 48, *fields))
        elif data.endswith(CubeMars.ENABLE):
            self._enable()
        elif data.endswith(CubeMars.DISABLE):
            self.enabled = False
        elif data.endswith(CubeMars.CLEAR):
            self.timed_out = False
        else:
            self._violations["a drive was told to move its zero"] += 1
        return self._reply()

    def _state(self) -> bytes:
        position, velocity, torque = self.state
        return (position << 24 | velocity << 12 | torque).to_bytes(5, "big")

    def _reply(self) -> Frame:
        return 0, bytes([self.motor, *self._state(), self.temperature_c, 2 * self.faulty])


class EmulatedDamiao(EmulatedCubeMars):
    @staticmethod
    def addressee(frame: Frame) -> int:
        return frame[1][0] if frame[0] == Damiao.REGISTERS else frame[0]

    def answer(self, frame: Frame) -> Frame:
        identifier, data = frame
        if identifier != Damiao.REGISTERS:
            return super().answer(frame)
        operation, number = data[2:4]
        if operation == Damiao.POLL:
            return self._reply()
        if operation == Damiao.WRITE:
            if self.enabled:
                self._violations["a register was written while the drive was enabled"] += 1
            self._write(number, data[4:], Damiao.TIMEOUT)
        fixed = {n: struct.pack("<f", r) for n, r in zip(Damiao.RANGES, self._ranges, strict=False)}
        known = fixed | {Damiao.MODE: struct.pack("<I", 1)} | self._registers
        return self.motor + 0x10, data[:4] + known.get(number, bytes(4))

    def _reply(self) -> Frame:
        state = 0xA if self.faulty else 0xD if self.timed_out else self.enabled
        heat = self.temperature_c
        return self.motor + 0x10, b"%c%b%c%c" % (state << 4 | self.motor, self._state(), heat, heat)


class EmulatedRobStride(EmulatedDrive):
    @staticmethod
    def addressee(frame: Frame) -> int:
        return frame[0] & 0xFF if frame[0] & EXTENDED else 0

    def answer(self, frame: Frame) -> Frame:
        identifier, data = frame
        kind, middle = identifier >> 24 & 0x1F, identifier >> 8 & 0xFFFF
        number = int.from_bytes(data[:2], "little")
        if kind == RobStride.COMMAND:
            position, velocity, kp, kd = RobStride.WORDS.unpack(data)
            self._obey((position, velocity, middle, kp, kd))
        elif kind == RobStride.ENABLE:
            self.timed_out = False
            self._enable()
        elif kind == RobStride.DISABLE:
            self.enabled = False
        elif kind == RobStride.WRITE:
            self._write(number, data[4:], RobStride.TIMEOUT)
        elif kind == RobStride.READ:
            value = self._registers.get(number, bytes(4))
            return RobStride.identifier(kind, self.motor, middle & 0xFF), data[:4] + value
        else:
            self._violations[f"a frame of the type {kind}"] += 1
        status = RobStride.RUNNING * self.enabled << 14 | self.faulty << 9 | self.motor
        return (
            RobStride.identifier(RobStride.STATE, status, RobStride.HOST),
            RobStride.WORDS.pack(*self.state, 10 * self.temperature_c),
        )


FIRMWARE: dict[type, type[EmulatedDrive]] = {
    CubeMars: EmulatedCubeMars,
    Damiao: EmulatedDamiao,
    RobStride: EmulatedRobStride,
}
