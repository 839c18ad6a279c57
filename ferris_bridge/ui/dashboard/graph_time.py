"""The time by which the dashboard judges the other nodes."""

STILL_S = 2.0


class GraphTime:
    """Seconds that pass no faster than the machine's, nor than those of a simulator's `/clock`.

    Nodes report and answer in simulated time, so in a slow simulation they are not late.
    """

    def __init__(self, wall_s: float) -> None:
        self.now = 0.0
        self._wall_s = wall_s
        self._clock_s: float | None = None
        self._moved_at = wall_s

    def advance(self, wall_s: float, clock_s: float | None) -> float:
        """`clock_s` is the newest reading of `/clock`, or None if there has been none."""
        passed_s = wall_s - self._wall_s
        if clock_s is not None and self._clock_s is not None:
            passed_s = min(passed_s, max(clock_s - self._clock_s, 0.0))
        if clock_s is None or clock_s != self._clock_s:
            self._moved_at = wall_s
        self._wall_s = wall_s
        self._clock_s = clock_s
        self.now += passed_s
        return self.now

    def notices(self) -> list[list[str]]:
        still_s = self._wall_s - self._moved_at
        text = f"has stood still for {still_s:.0f} s: a node is busy, paused or gone"
        return [["warning", "Simulated time", text]] if still_s > STILL_S else []
