"""Starts a module as `python -m` does, but imports nothing from the working folder.

That folder may be a downloaded policy's, with a `random.py` in it. Python 3.10 has no `-P`, and
`-I` would ignore the `PYTHONPATH` by which ROS is found.
"""

import os
import runpy
import sys


def module_command(module: str, *arguments: object) -> list[str]:
    return [sys.executable, __file__, module, *map(str, arguments)]


def run_module() -> None:
    """Runs the module that the first argument names, with the remaining arguments."""
    del sys.argv[0]
    runpy.run_module(sys.argv[0], run_name="__main__", alter_sys=True)


if __name__ == "__main__":
    own_folder = os.path.dirname(os.path.realpath(__file__))  # which Python has put first
    sys.path[:] = [folder for folder in sys.path if folder != own_folder]
    run_module()
