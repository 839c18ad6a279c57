"""Dates the messages of a recording by a simulator's clock."""

from bisect import bisect_right

from ferris_bridge.logs.recorder.writer import Received

_KEPT_READINGS = 8192


class SimulatedTimes:
    """DDS dates each message by the wall clock, those of `/clock` too, which relates the two."""

    def __init__(self) -> None:
        self._wall_ns: list[int] = []
        self._stamp_ns: list[int] = []

    @property
    def started(self) -> bool:
        return bool(self._wall_ns)

    def on_clock(self, wall_ns: int, stamp_ns: int) -> None:
        self._wall_ns.append(wall_ns)
        self._stamp_ns.append(stamp_ns)
        if len(self._wall_ns) > 2 * _KEPT_READINGS:
            del self._wall_ns[:_KEPT_READINGS], self._stamp_ns[:_KEPT_READINGS]

    def redate(self, message: Received) -> Received:
        """Within a tick, a nanosecond stands for a microsecond, which keeps the order."""
        index = max(bisect_right(self._wall_ns, message.departure_ns) - 1, 0)
        later_ns = min(max(message.departure_ns - self._wall_ns[index], 0) // 1000, 99_999)
        time_ns = self._stamp_ns[index] + later_ns
        return message._replace(arrival_ns=time_ns, departure_ns=time_ns)
