"""From drives in an unknown state to enabled ones, in an order that cannot make the robot jump."""

import math
import time
from collections.abc import Callable, Iterator

import numpy as np

from ferris_bridge.hardware.can.motors import Motors
from ferris_bridge.hardware.can.protocols import Frame, Register
from ferris_bridge.hardware.driver import RIVAL_S, out_of_range

_PAUSE_S = 0.005  # after each round of frames
_ROUNDS = 40  # before a drive counts as silent
_RETRY_S = 0.5
# Later than the guard's damping, since a drive that times out goes limp.
_TIMEOUT_FACTOR = 2.0


class _RefusalError(Exception):
    pass


class StartUp:
    """Call `step` once per tick, in place of `Motors.receive`, until it is `done`."""

    def __init__(self, motors: Motors, enable: bool) -> None:
        self._motors, self._enable, self._protocol = motors, enable, motors.settings.protocol
        self._steps = self._run()
        self.refusal: str | None = None
        self.done = False

    def step(self) -> None:
        next(self._steps, None)

    def _run(self) -> Iterator[None]:
        while not self.done:
            try:
                yield from self._attempt()
                self.refusal, self.done = None, True
            except _RefusalError as refusal:
                self.refusal = str(refusal)
                yield from self._listen(_RETRY_S)

    def _attempt(self) -> Iterator[None]:
        motors, protocol = self._motors, self._protocol
        for bus in motors.buses:
            bus.open()
            if bus.error:
                raise _RefusalError(bus.error)
        yield from self._listen(RIVAL_S)
        if time.monotonic() - motors.rival_at < RIVAL_S:
            raise _RefusalError(motors.rival())
        yield from self._until_all_reply(protocol.disable if self._enable else protocol.poll)
        yield from self._check_registers()
        if not self._enable:
            return
        yield from self._until_all_reply(protocol.clear)
        motors.ailing = False
        yield from self._until_all_reply(protocol.disable)
        if any(reply.fault for reply in motors.replies):
            raise _RefusalError(motors.ailment())
        self._check_pose()
        motors.go_limp()  # before and after, since a drive may resume an old command
        yield from self._listen(_PAUSE_S)
        for _ in range(_ROUNDS):
            motors.send_each(lambda motor, _: protocol.enable(motor))
            yield
            motors.go_limp()
            yield from self._listen(_PAUSE_S)
            if not (motors.ailment() or any(motors.unanswered)):
                motors.ailing = False
                return
        motors.send_each(lambda motor, _: protocol.disable(motor))
        raise _RefusalError(motors.ailment() or motors.silence(0))

    def _listen(self, seconds: float) -> Iterator[None]:
        until = time.monotonic() + seconds
        while True:
            yield
            self._motors.receive(now := time.monotonic())
            if now >= until:
                return

    def _until_all_reply(self, frame: Callable[[int], Frame]) -> Iterator[None]:
        motors = self._motors
        for _ in range(_ROUNDS):
            motors.send_each(lambda motor, _: frame(motor))
            yield from self._listen(_PAUSE_S)
            if not any(motors.unanswered):
                return
        raise _RefusalError(motors.silence(_ROUNDS / 2) or motors.silence(0))

    def _check_registers(self) -> Iterator[None]:
        robot, settings = self._motors.robot, self._motors.settings
        timeout_s, limits = _TIMEOUT_FACTOR * robot.safety.timeout_s, robot.limits.torque
        by_joint = [
            self._protocol.registers(ranges, limit_nm, timeout_s)
            for ranges, limit_nm in zip(
                settings.ranges.T.tolist(), limits / settings.ratio, strict=True
            )
        ]
        for registers in zip(*by_joint, strict=True):
            if self._enable or not registers[0].writable:
                yield from self._check_register(registers)
        # Late answers about registers could be taken for states.
        yield from self._until_all_reply(self._protocol.poll)

    def _check_register(self, registers: tuple[Register, ...]) -> Iterator[None]:
        """The same register of every joint; written first, where it is ours to write."""
        motors, protocol = self._motors, self._protocol
        found = [math.nan] * len(registers)
        for _ in range(_ROUNDS):
            for ask in (protocol.write, protocol.read)[not registers[0].writable :]:
                motors.send_each(lambda motor, joint, ask=ask: ask(motor, registers[joint]))  # type: ignore[misc]
                until = time.monotonic() + _PAUSE_S
                while time.monotonic() < until:
                    yield
            for bus, joints in zip(motors.buses, motors.settings.joints_by_motor, strict=True):
                for frame in bus.receive():
                    for motor, joint in joints.items():
                        value = protocol.answer(frame, motor, registers[joint])
                        found[joint] = found[joint] if value is None else value
            right = np.isclose(found, [register.wanted for register in registers], rtol=1e-3)
            if right.all():
                return
        joint = int(right.argmin())
        name, register = motors.robot.joints[joint], registers[joint]
        if math.isnan(found[joint]):
            raise _RefusalError(f"{name} does not tell {register.name}; is the protocol right?")
        raise _RefusalError(
            f"{name} holds {found[joint]:g} for {register.name}, not {register.wanted:g}; "
            "correct the robot file or the drive"
        )

    def _check_pose(self) -> None:
        if outside := out_of_range(self._motors.robot, self._motors.joints()[0]):
            raise _RefusalError(f"{outside[0]}; find its offset with `ferris joints --offsets`")
