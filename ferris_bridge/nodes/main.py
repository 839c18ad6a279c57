"""The start and the end of a node's process."""

import gc
import importlib
import inspect
import os
import sys

from ferris_bridge.nodes import process


def main(name: str) -> int:
    """Runs the node `name`, with ROS arguments from the command line. Returns the exit status."""
    signals = process.Signals()
    process.follow_parent()
    os.environ.update(process.graph_environment(os.environ))  # before NumPy starts its threads

    from ferris_bridge.core.errors import InputError, suggest
    from ferris_bridge.nodes.graph import NODES

    if name not in NODES:
        print(f"error: no such node {name!r}; {suggest(name, NODES)}", file=sys.stderr)
        return 2
    import rclpy
    from rclpy.signals import SignalHandlerOptions

    kind = NODES[name]
    module, attribute = kind.entry.split(":")
    shell_class = getattr(importlib.import_module(f"ferris_bridge.nodes.{module}"), attribute)
    with process.realtime_threads(kind.priority):
        rclpy.init(args=sys.argv, signal_handler_options=SignalHandlerOptions.NO)
        node = rclpy.create_node(name, start_parameter_services=False, enable_rosout=False)
    try:
        shell = shell_class(node, signals)
        # rclpy's first log line has `inspect` index every module, which would stall the loop.
        inspect.getmodule(inspect.currentframe())
        # On the public executor the loops fill two cores, and would starve all else, DDS included.
        room = shell.transport.private or len(os.sched_getaffinity(0)) > 2
        shell.realtime = room and kind.priority > 0 and process.request_realtime(kind.priority)
        if name == "pd_controller" and room and not shell.realtime:
            node.get_logger().info(process.REALTIME_HINT)
        # A full collection takes tens of milliseconds, unless start-up's objects are left out.
        gc.freeze()
        if shell.realtime:
            process.lock_memory()
        shell.run()
    except InputError as error:
        print(f"error: {error}", file=sys.stderr)
        return 2
    finally:
        signals.ignore()
        node.destroy_node()
        rclpy.try_shutdown()
    return 0
