"""A driver in this process, without the rest of the graph."""

import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from typing import TYPE_CHECKING

from ferris_bridge.core import Gains, JointCommand, Robot
from ferris_bridge.core.control.guard import GuardMonitor
from ferris_bridge.hardware.driver import Driver, Section
from ferris_bridge.hardware.guard import Guard
from ferris_bridge.hardware.registry import driver_class

if TYPE_CHECKING:
    from ferris_bridge.ros.transport import Transport


class LinkError(Exception):
    """The robot cannot be read or driven, with the remedy."""


class Connection:
    """A driver that is served from this process. Without a `guard` it only listens."""

    def __init__(self, driver: Driver, guard: GuardMonitor | None, transport: "Transport") -> None:
        self.driver, self._guard, self.transport = driver, guard, transport

    def tick(self, control: Callable[[], tuple[JointCommand, Gains]] | None = None) -> bool:
        """Damps without `control`. Returns whether the state is new."""
        driver, guard = self.driver, self._guard
        new = driver.receive()
        stall = guard and guard.beat(time.monotonic(), driver.holds_link)
        if control and not (problem := stall or self.blocker()):
            driver.send(*control())
        elif driver.holds_link:
            driver.damp()
        if control and problem:
            raise LinkError(str(problem))
        return new

    def blocker(self) -> str | None:
        driver, guard = self.driver, self._guard
        if guard and not (guard.problem or guard.ready or driver.problem):
            return "the guard has not started"
        busy = driver.busy and f"still {driver.busy}"
        return driver.problem or busy or (str(guard.problem) if guard and guard.problem else None)

    def wait_until_ready(self, seconds: float, hangs: bool = False) -> None:
        """`hangs` is the operator's word that the robot is on its hoist."""
        deadline = time.monotonic() + seconds
        while not self.tick() or self.blocker():
            if hangs and self.driver.awaits_hoist:
                self.driver.confirm_hoisted()
            if time.monotonic() > deadline:
                raise LinkError(self.blocker() or "no state has come")


@contextmanager
def connect(
    robot: Robot,
    section: Section,
    transport: "Transport",
    listen_only: bool,
    within_s: float,
    hangs: bool = False,
) -> Iterator[Connection]:
    """Raises `LinkError` if the robot does not become ready. Every way out damps."""
    with ExitStack() as stack:
        driver = driver_class(section)(robot, section, transport, listen_only)
        stack.callback(driver.close)
        guard = None if listen_only else Guard(robot, driver.section)
        if guard:
            stack.callback(guard.close, robot_is_down=True)
            stack.callback(lambda: driver.holds_link and driver.damp())
        connection = Connection(driver, guard.monitor if guard else None, transport)
        connection.wait_until_ready(within_s, hangs)
        yield connection
