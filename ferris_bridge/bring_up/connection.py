"""A driver in this process, without the rest of the graph."""

import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager

from ferris_bridge.core.robot import Gains, Robot
from ferris_bridge.core.signals import JointCommand
from ferris_bridge.hardware.driver import Driver
from ferris_bridge.hardware.guard import Guard
from ferris_bridge.hardware.registry import checked_section, driver_class
from ferris_bridge.nodes.graph import Graph, Options
from ferris_bridge.nodes.hardware_graph import emulator_node
from ferris_bridge.nodes.launcher import Launcher
from ferris_bridge.nodes.observer import Observer

_START_S, _EMULATOR_START_S = 8.0, 30.0


class LinkError(Exception):
    """The robot cannot be read or driven, with the remedy."""


class Connection:
    """Without a `guard` it only listens."""

    def __init__(self, driver: Driver, guard: Guard | None) -> None:
        self.driver, self._guard = driver, guard

    def tick(self, control: Callable[[], tuple[JointCommand, Gains]] | None = None) -> bool:
        """Damps without `control`. Returns whether the state is new."""
        driver, guard = self.driver, self._guard
        new = driver.receive()
        stall = guard and guard.beat(time.monotonic(), driver.holds_link)
        if control and not (problem := stall or self.hindrance()):
            driver.send(*control())
        elif driver.holds_link:
            driver.damp()
        if control and problem:
            raise LinkError(problem)
        return new

    def hindrance(self) -> str | None:
        driver, guard = self.driver, self._guard
        if guard and not (guard.problem or guard.ready or driver.problem):
            return "the guard has not started"
        busy = driver.busy and f"still {driver.busy}"
        return driver.problem or busy or (guard.problem if guard else None)

    def wait_until_ready(self, seconds: float) -> None:
        deadline = time.monotonic() + seconds
        while not self.tick() or self.hindrance():
            if time.monotonic() > deadline:
                raise LinkError(self.hindrance() or "no state has come")


@contextmanager
def connect(robot: Robot, options: Options, listen_only: bool) -> Iterator[Connection]:
    """Raises `LinkError` if the robot does not become ready. Every way out damps."""
    section = checked_section(robot, options.interface, options.emulate)
    with ExitStack() as stack:
        observer = stack.enter_context(Observer(options.namespace, "ferris_bring_up"))
        if options.emulate:
            graph = Graph(robot, [emulator_node(options, robot, section)], options.namespace)
            stack.enter_context(Launcher(graph))
        driver = driver_class(section)(robot, section, observer.transport, listen_only)
        stack.callback(driver.close)
        guard = None if listen_only else Guard(robot, driver.section)
        if guard:
            stack.callback(guard.close, robot_is_down=True)
            stack.callback(lambda: driver.holds_link and driver.damp())
        connection = Connection(driver, guard)
        connection.wait_until_ready(_EMULATOR_START_S if options.emulate else _START_S)
        yield connection
