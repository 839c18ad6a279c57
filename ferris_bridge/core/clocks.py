"""How far another host's clock is ahead, from messages that go there and back."""

from collections import deque

_WINDOW = 100


class ClockOffset:
    """No message arrives before it was sent, which bounds the offset from both sides."""

    def __init__(self) -> None:
        self._out: deque[float] = deque(maxlen=_WINDOW)
        self._back: deque[float] = deque(maxlen=_WINDOW)
        self.seconds = 0.0
        """Zero while one clock can explain the times; else as if both ways were equally fast."""

    def add(self, out_s: float, back_s: float) -> None:
        """Each way's arrival minus its departure, as the two clocks gave them."""
        if self._out and min(out_s + min(self._back), back_s + min(self._out)) < 0:
            self._out.clear()  # a clock has been set
            self._back.clear()
        self._out.append(out_s)
        self._back.append(back_s)
        low, high = -min(self._back), min(self._out)
        self.seconds = 0.0 if low <= 0.0 <= high else (low + high) / 2
