"""A robot's CAN drives, each on its bus."""

import select
import time
from typing import TYPE_CHECKING

import numpy as np

from ferris_bridge.core.arrays import Array
from ferris_bridge.core.robot import Robot
from ferris_bridge.core.signals import Sensors
from ferris_bridge.hardware.can.emulated_buses import EmulatedBus, emulated_bus
from ferris_bridge.hardware.can.emulated_drives import FIRMWARE, EmulatedDrive
from ferris_bridge.hardware.can.settings import parse_settings
from ferris_bridge.hardware.driver import Section
from ferris_bridge.hardware.emulator import Emulator
from ferris_bridge.hardware.imu import ImuOutput
from ferris_bridge.sim.simulator import TIMESTEP_S

if TYPE_CHECKING:
    from ferris_bridge.nodes.transport import Transport


class CanEmulator(Emulator):
    faults = "cable", "silent_motor", "drive_fault", "garbage", "rival", "hot_motor", "imu"

    def __init__(self, robot: Robot, section: Section, transport: "Transport") -> None:
        super().__init__(robot, section, transport)
        settings = parse_settings(robot, section)
        self._settings, self._firmware = settings, FIRMWARE[type(settings.protocol)]
        self._imu = ImuOutput(settings.imu, transport)
        self._buses: dict[int, tuple[EmulatedBus, dict[int, EmulatedDrive]]] = {}
        by_joint = {}
        for wiring, joints in zip(settings.buses, settings.joints_by_motor, strict=True):
            bus = emulated_bus(wiring, settings.protocol.frame_bits, self.violations)
            for motor, joint in joints.items():
                ranges = settings.ranges[:, joint].tolist()
                by_joint[joint] = self._firmware(motor, ranges, self.violations)
            self._buses[bus.descriptor] = bus, {m: by_joint[joint] for m, joint in joints.items()}
        self.drives = [by_joint[joint] for joint in range(len(robot.joints))]
        self._cut_off: list[EmulatedDrive] = []
        self._faulty_bus: EmulatedBus | None = None
        self._measure(np.array([robot.rest_pose, 0 * robot.damping, 0 * robot.damping]))

    def inject(self, text: str) -> None:
        super().inject(text)
        chosen, fault = self.drives[self.faulty_joint], self.fault
        bus, drives = next(pair for pair in self._buses.values() if chosen in pair[1].values())
        self._faulty_bus = bus if fault in ("rival", "garbage") else None
        self._cut_off = {"cable": list(drives.values()), "silent_motor": [chosen]}.get(fault, [])
        for drive in self.drives:
            drive.faulty = drive is chosen and fault == "drive_fault"
            drive.enabled = drive.enabled and not drive.faulty
            drive.temperature_c = 85 if drive is chosen and fault == "hot_motor" else 35

    def serve(self, seconds: float) -> None:
        # A round ends on the last bus. Stepping the physics right then saves a wake-up, and leaves
        # the next round the most time for its replies.
        until, last = time.monotonic() + seconds, [next(reversed(self._buses))]
        while True:
            select.select(last, [], [], max(until - time.monotonic(), 0.0))
            now = time.monotonic()
            for bus, drives in self._buses.values():
                self._exchange(bus, drives, now)
            if until - now < TIMESTEP_S:
                break
        for drive in self.drives:
            if drive.enabled and 0 < drive.timeout_s < now - drive.heard_at:
                drive.enabled, drive.timed_out = False, True
        enabled = [drive.enabled for drive in self.drives]
        self.held = self._settings.scaling.values([d.command for d in self.drives]) * enabled

    def _exchange(self, bus: EmulatedBus, drives: dict[int, EmulatedDrive], now: float) -> None:
        frames, replies = bus.frames(now), []
        for frame in frames:
            drive = drives.get(self._firmware.addressee(frame)) if len(frame[1]) == 8 else None
            if drive is None:
                self.violations["a frame that no drive takes"] += 1
            elif drive not in self._cut_off:
                drive.heard_at = now
                self.commands += drive is self.drives[-1]
                replies.append(drive.answer(frame))
        if bus is not self._faulty_bus:
            bus.write(replies)
        elif self.fault == "rival":
            bus.write(replies + frames)
        else:
            bus.garble(replies, self._rng)

    def _measure(self, joints: Array) -> None:
        for drive, counts in zip(self.drives, self._settings.scaling.counts(joints), strict=True):
            drive.state = counts

    def report(self, tick: int, sensors: Sensors, new_imu: bool) -> None:
        self._measure(np.concatenate([sensors.position, sensors.velocity, sensors.effort]))
        if new_imu and self.fault != "imu":
            self._imu.publish(sensors)

    def damps(self) -> bool:
        if any(
            drive.command[3] and drive.enabled
            for drive in self.drives
            if drive not in self._cut_off
        ):
            return False  # as usual, and soon told
        reached = [d.enabled and d not in self._cut_off for d in self.drives]
        return any(reached) and self._only_damp(self.held[:, reached])

    def close(self) -> None:
        for bus, _ in self._buses.values():
            bus.close()
