"""Keys from a terminal, where the space bar is an emergency stop."""

import os
import select
import termios
import tty
from contextlib import suppress
from typing import Any


class Keyboard:
    """Reads single keys, if `descriptor` is a terminal and this process is in its foreground."""

    def __init__(self, descriptor: int = 0) -> None:
        self._descriptor = descriptor
        self._settings: Any = None

    @property
    def listening(self) -> bool:
        return self._settings is not None and self._in_foreground()

    def __enter__(self) -> "Keyboard":
        if self._in_foreground():
            self._settings = termios.tcgetattr(self._descriptor)
            tty.setcbreak(self._descriptor)
        return self

    def typed(self, wait_s: float = 0.0) -> bytes:
        """Since the call before."""
        if not self.listening or not select.select([self._descriptor], [], [], wait_s)[0]:
            return b""
        try:
            return os.read(self._descriptor, 4096)
        except OSError:  # the terminal has been closed
            return b""

    def stop_pressed(self) -> bool:
        return b" " in self.typed()

    def __exit__(self, *_: object) -> None:
        if self.listening:
            with suppress(termios.error):  # the terminal has been closed
                termios.tcsetattr(self._descriptor, termios.TCSAFLUSH, self._settings)

    def _in_foreground(self) -> bool:
        """A background job that touched the terminal would be suspended, and its graph with it."""
        try:
            return os.tcgetpgrp(self._descriptor) == os.getpgrp()
        except OSError:
            return False
