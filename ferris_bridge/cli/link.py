"""The link to a robot or its emulator, for the commands that run a driver by themselves."""

from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager

from ferris_bridge.bring_up.connection import Connection, connect
from ferris_bridge.core import Robot
from ferris_bridge.graph.description import Graph, emulator_node
from ferris_bridge.graph.launcher import Launcher
from ferris_bridge.graph.options import Options
from ferris_bridge.hardware.registry import checked_section

_START_S, _EMULATOR_START_S = 8.0, 30.0


@contextmanager
def open_link(
    robot: Robot,
    options: Options,
    listen_only: bool,
    cameras: Sequence[str] = (),
    hangs: bool = False,
) -> Iterator[Connection]:
    """An emulator runs the `cameras` with these names. `hangs` is the operator's word."""
    from ferris_bridge.graph.observer import Observer  # `ferris doctor` first checks for rclpy

    section = checked_section(robot, options.interface, options.emulate, listen_only)
    with ExitStack() as stack:
        observer = stack.enter_context(
            Observer(options.namespace, "ferris_bring_up", own_process=True)
        )
        if options.emulate:
            emulator = emulator_node(options, robot, section)
            emulator.parameters["cameras"] = ",".join(cameras)
            graph = Graph(robot, [emulator], options.namespace)
            stack.enter_context(Launcher(graph))
        within_s = _EMULATOR_START_S if options.emulate else _START_S
        with connect(
            robot, section, observer.transport, listen_only, within_s, hangs
        ) as connection:
            yield connection
