"""Counts lost messages by the numbers that the middleware gives them."""

from collections.abc import Callable, Mapping
from typing import Any


class SequenceWatch:
    """For one topic. Each publisher numbers its messages, so a gap is a loss."""

    def __init__(self, publishers: Callable[[], int]) -> None:
        self._publishers = publishers
        self._last: dict[bytes | None, int] = {}
        self.blind = False
        """Whether a message came without a number, as all do on Humble."""

    def missed_before(self, info: Mapping[str, Any] | None) -> int:
        """`info` is rclpy's, for the message that was just taken."""
        number = info.get("publication_sequence_number") if info else None
        if not info or not number:
            self.blind = True
            return 0
        gid = info.get("publisher_gid")
        publisher = gid["data"] if gid else None
        last, self._last[publisher] = self._last.get(publisher, number), number
        if number <= last + 1:
            return 0
        if publisher is None and self._publishers() != 1:  # Jazzy does not say whose number it is
            return 0
        return int(number - last - 1)
