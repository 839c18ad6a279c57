"""A command in the foreground of a terminal of its own."""

import os
import subprocess
import termios
from contextlib import contextmanager

from support import FERRIS


@contextmanager
def on_terminal(*arguments):
    """Gives the process and a function that types. It must leave the terminal as it was."""
    keys, terminal = os.openpty()
    before, command = termios.tcgetattr(terminal), ["setsid", "--ctty", *FERRIS, *arguments]
    with subprocess.Popen(command, stdin=terminal, stderr=subprocess.PIPE, text=True) as process:
        try:
            yield process, lambda typed: os.write(keys, typed)
            process.wait(60)
            assert termios.tcgetattr(terminal) == before
        finally:
            process.kill()
            os.close(keys)
            os.close(terminal)
