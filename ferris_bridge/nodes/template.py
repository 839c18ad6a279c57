"""The process that loads what the nodes have in common, forks each of them, and then ends.

The nodes share the memory of what it has loaded. Its arguments are a pipe's descriptor, for the
ids of their processes, their commands as JSON, and 1 if they will read files of the user's.
"""

import ctypes
import gc
import importlib
import json
import os
import sys
import time
from contextlib import suppress
from pathlib import Path

from ferris_bridge.core.config.files import encoding_of
from ferris_bridge.nodes.main import main
from ferris_bridge.runtime.process import Signals, follow_parent, release_free_memory

# None of them starts a thread, which a fork would lose. rclpy does, so each node imports it.
_SHARED = (
    "ferris_bridge.core.control.backend_stage",
    "ferris_bridge.core.control.shield_stage",
    "ferris_bridge.core.frames",
    "ferris_bridge.core.parameters",
    "ferris_bridge.core.timing.lockstep",
    "ferris_bridge.core.timing.statistics",
    "ferris_bridge.importers.backup",
    "ferris_bridge.logs.payloads.settings",
    "ferris_bridge.runtime.fast_dds",
    "ferris_bridge.runtime.sight_messages",
    "ferris_bridge.runtime.step_messages",
    "ferris_bridge.runtime.target_messages",
    "ferris_bridge.sim.simulator",
    "ament_index_python",
    "concurrent.futures.thread",
    "diagnostic_msgs.msg",
    "nav_msgs.msg",
    "psutil",
    "rcl_interfaces.srv",
    "rosgraph_msgs.msg",
    "rosidl_generator_py",
    "sensor_msgs.msg",
    "std_srvs.srv",
    "yaml",
)
_ADOPTION_POLL_S = 0.002
_ARGUMENTS_FIELDS = slice(45, 47)  # of /proc/PID/stat after the name: where they start and end


def load_shared() -> None:
    """Also opens a shipped robot and its policy, since the libraries set much up at first use."""
    for module in _SHARED:
        importlib.import_module(module)
    from ferris_bridge.core import InputError, load_robot
    from ferris_bridge.importers import robot_legs
    from ferris_bridge.importers.backup import open_backup

    with suppress(InputError):  # this graph may not need those files
        robot = load_robot("ferris")
        open_backup(robot)
        robot_legs(robot)
    robot_legs.cache_clear()


def _show_as(command: list[str]) -> None:
    """Overwrites this process's arguments, which are longer, for `ps` and its like."""
    fields = Path("/proc/self/stat").read_bytes().rpartition(b")")[2].split()
    start, end = map(int, fields[_ARGUMENTS_FIELDS])
    words = b"\0".join(map(os.fsencode, command))
    ctypes.memmove(start, words.ljust(end - start, b"\0"), end - start)


def _fork_nodes(descriptor: int, commands: dict[str, list[str]], users_files: bool) -> int:
    """Returns only in a node, with its exit status."""
    signals = Signals()  # each node inherits a request to stop
    follow_parent()
    load_shared()
    if users_files:
        encoding_of(b"robot: go2")  # loads the detector's models
    release_free_memory()
    gc.freeze()  # a collection writes to every object, and so would copy its page
    template = os.getpid()
    with open(descriptor, "wb", buffering=0) as pipe:
        for name in commands:
            if not (pid := os.fork()):
                break
            pipe.write(f"{name} {pid}\n".encode())
        else:
            os._exit(0)
    command = commands[name]
    _show_as(command)
    sys.argv = command[command.index(name) :]
    while os.getppid() == template:
        time.sleep(_ADOPTION_POLL_S)
    return main(name, signals)


if __name__ == "__main__":
    sys.exit(_fork_nodes(int(sys.argv[1]), json.loads(sys.argv[2]), sys.argv[3] == "1"))
