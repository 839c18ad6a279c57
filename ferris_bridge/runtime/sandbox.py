"""Runs a module so that it can write in one folder alone, by Linux's Landlock."""

import ctypes
import os
import struct
import sys
from pathlib import Path

from ferris_bridge.runtime.child import module_command, run_module

# From linux/landlock.h and linux/prctl.h. The calls have these numbers on x86-64 and on ARM.
_CREATE_RULESET = 444
_ADD_RULE = 445
_RESTRICT_SELF = 446
_ASK_VERSION = 1
_PATH_BENEATH = 1
_PR_SET_NO_NEW_PRIVS = 38
_WRITE_FILE = 1 << 1
_REMOVE_OR_MAKE = 0x1FF0
_MAKE_SPECIAL = 0x1E40  # devices, sockets, pipes and symbolic links
_TRUNCATE = 1 << 14  # from version 3
_TCP = 0b11  # binding and connecting, from version 4
_OTHER_PROCESSES = 0b11  # their abstract sockets, and signals to them, from version 6


def sandboxed_command(folder: Path, module: str, *arguments: object) -> list[str]:
    return module_command(__name__, folder, module, *arguments)


def landlock_version() -> int:
    """0 where the kernel lacks it, as before Linux 5.13."""
    try:
        return _call(_CREATE_RULESET, None, 0, _ASK_VERSION) if sys.platform == "linux" else 0
    except OSError:
        return 0


def _call(number: int, *arguments: int | bytes | None) -> int:
    words = (ctypes.c_long(each) if isinstance(each, int) else each for each in arguments)
    result = int(ctypes.CDLL(None, use_errno=True).syscall(ctypes.c_long(number), *words))
    if result < 0:
        raise OSError(ctypes.get_errno(), "Landlock has refused")
    return result


def _confine(folder: str) -> None:
    """Holds for this thread, and for the threads and processes that it starts afterwards."""
    version = landlock_version()
    writing = _WRITE_FILE | _REMOVE_OR_MAKE | _TRUNCATE * (version >= 3)
    denied = struct.pack("QQQ", writing, _TCP * (version >= 4), _OTHER_PROCESSES * (version >= 6))
    ruleset = _call(_CREATE_RULESET, denied, len(denied), 0)
    for path, allowed in (folder, writing & ~_MAKE_SPECIAL), (os.devnull, _WRITE_FILE):
        rule = struct.pack("=Qi", allowed, os.open(path, os.O_PATH))
        _call(_ADD_RULE, ruleset, _PATH_BENEATH, rule, 0)
    ctypes.CDLL(None).prctl(_PR_SET_NO_NEW_PRIVS, *map(ctypes.c_ulong, (1, 0, 0, 0)))
    _call(_RESTRICT_SELF, ruleset, 0)


if __name__ == "__main__":
    os.environ["TMPDIR"] = sys.argv.pop(1)
    _confine(os.environ["TMPDIR"])
    run_module()
