"""A process beside the driver that sends damping when the driver is killed or frozen.

It hears the driver over a socket pair and not over ROS, so a kill is seen at once, as the end of
that socket. It has a session of its own, out of reach of a signal to the driver's group.
"""

import json
import os
import select
import signal
import socket
import subprocess
import sys
import time
from contextlib import suppress

from ferris_bridge.core.robot import Robot, load_robot
from ferris_bridge.hardware.driver import Damper, Section
from ferris_bridge.hardware.registry import driver_class
from ferris_bridge.nodes.process import lock_memory, realtime_threads, request_realtime

_HOLDING, _NOT_HOLDING = b"1", b"0"
_BEAT_S = 0.01
_SINK_S = 2.0  # for a standing robot to sink; a CAN drive's own time-out would then drop it
_SILENT_S = 1.0
_PRIORITY = 47


class Guard:
    """The driver's end."""

    def __init__(self, robot: Robot, section: Section) -> None:
        self._socket, theirs = socket.socketpair()
        with theirs:
            arguments = str(theirs.fileno()), str(robot.path), json.dumps(section)
            self.process = subprocess.Popen(
                [sys.executable, "-m", __name__, *arguments],
                pass_fds=[theirs.fileno()],
                stdin=subprocess.DEVNULL,
                start_new_session=True,
            )
        self._socket.setblocking(False)
        self._timeout_s = robot.safety.timeout_s
        self._beat_at = self._unanswered_s = 0.0
        self._holding = self._ended = False
        self.ready = False
        self.problem: str | None = None

    def beat(self, now: float, holding: bool) -> str | None:
        """Call it on every tick. Tells if the driver was away so long that the guard stepped in."""
        gap_s, held = now - self._beat_at, self._holding
        if gap_s < _BEAT_S and holding == held:
            return None
        self._beat_at, self._holding = now, holding
        self._unanswered_s += min(gap_s, 2 * _BEAT_S)
        try:
            with suppress(BlockingIOError):
                self._socket.send(_HOLDING if holding else _NOT_HOLDING)
            with suppress(BlockingIOError):
                self._ended = not self._socket.recv(4096)
                self.ready, self._unanswered_s = True, 0.0
        except OSError:
            self._ended = True
        self.problem = None
        if self._ended:
            self.problem = "the guard's process has ended; restart the hardware node"
        elif self.ready and self._unanswered_s > max(_SILENT_S, self._timeout_s):
            self.problem = "the guard's process does not answer"
        if held and gap_s >= self._timeout_s:
            return f"the driver stalled for {gap_s * 1e3:.0f} ms, so its guard sent damping"
        return None

    def close(self, robot_is_down: bool) -> None:
        if robot_is_down:
            with suppress(OSError):
                self._socket.send(_NOT_HOLDING)
        self._socket.close()
        try:
            self.process.wait(_SINK_S + 0.7)
        except subprocess.TimeoutExpired:
            self.process.kill()
            self.process.wait()


def watch(driver: socket.socket, damper: Damper, timeout_s: float) -> None:
    """Returns when the driver has gone and the robot has had its damping."""
    holding, told, deadline = False, False, 0.0
    while True:
        wait_s = max(deadline - time.monotonic(), 0.0) if holding else None
        if not select.select([driver], [], [], wait_s)[0]:
            damper.damp()
            if not told:
                _tell("is frozen")
            told, deadline = True, time.monotonic() + damper.period_s
            continue
        try:
            beats = driver.recv(1 << 16)
        except ConnectionError:
            beats = b""
        if not beats:
            break
        holding, told, deadline = beats.endswith(_HOLDING), False, time.monotonic() + timeout_s
        with suppress(OSError):
            driver.send(_HOLDING, socket.MSG_DONTWAIT)
    if holding:
        damper.damp()
        _tell("has ended")
    until = time.monotonic() + _SINK_S
    while holding and time.monotonic() < until:
        damper.damp()
        time.sleep(damper.period_s)


def _tell(what: str) -> None:
    """Never blocks on a full pipe or a stopped terminal, which would hold up the damping."""
    with suppress(OSError):
        if select.select([], [2], [], 0)[1]:
            os.write(2, f"guard: the driver {what}, so damping is sent\n".encode())


def _main(descriptor: str, robot_file: str, section_json: str) -> None:
    for number in signal.SIGINT, signal.SIGHUP, signal.SIGTERM:
        signal.signal(number, signal.SIG_IGN)  # it leaves when the driver has left
    robot, section = load_robot(robot_file), json.loads(section_json)
    kind = driver_class(section)
    with realtime_threads(_PRIORITY):
        damper = kind.damper(robot, section)
    request_realtime(_PRIORITY)
    lock_memory()  # it idles until it is needed, so it would be the first to be paged out
    watch(socket.socket(fileno=int(descriptor)), damper, robot.safety.timeout_s)


if __name__ == "__main__":
    _main(*sys.argv[1:])
