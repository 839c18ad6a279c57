"""CAN frames as the lines of text that a serial adapter speaks, many to a system call."""

import os

from ferris_bridge.hardware.can.protocols import EXTENDED, Frame

_LONGEST_LINE = 64


class Lines:
    """On a non-blocking file descriptor."""

    def __init__(self, descriptor: int) -> None:
        self.descriptor = descriptor
        self._unfinished, self._cut = "", False

    def read(self) -> list[str]:
        try:
            text = os.read(self.descriptor, 1 << 16).decode("latin-1")
        except BlockingIOError:
            return []
        *lines, rest = (self._unfinished + text).replace("\a", "\r").split("\r")
        self._unfinished = rest[-_LONGEST_LINE:]
        return lines

    def write(self, text: str) -> None:
        """Drops what does not fit: a queued frame would be stale."""
        data = ("\r" * self._cut + text).encode("latin-1")
        try:
            self._cut = os.write(self.descriptor, data) < len(data)
        except BlockingIOError:
            return


def encode(frame: Frame) -> str:
    identifier, data = frame
    head = f"T{identifier ^ EXTENDED:08X}" if identifier & EXTENDED else f"t{identifier:03X}"
    return f"{head}{len(data)}{data.hex().upper()}\r"


def decode(line: str) -> Frame | None:
    """None for an acknowledgement. Raises `ValueError` for anything else that is no frame."""
    if line in ("", "z", "Z"):
        return None
    digits, flag = (9, EXTENDED) if line[0] == "T" else (4, 0)
    end = digits + 1 + 2 * int(line[digits : digits + 1])
    if line[0] not in "tT" or len(line) not in (end, end + 4):  # some adapters add a time stamp
        raise ValueError(line)
    return int(line[1:digits], 16) | flag, bytes.fromhex(line[digits + 1 : end])
