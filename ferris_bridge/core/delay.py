"""Where the time goes between a measurement and the command that answers it."""

from ferris_bridge.core.statistics import Durations

SEGMENTS = ("sensor", "inference", "action", "total")
_MOST_PENDING = 500


class DelayMeter:
    """Joins the policy's and the PD controller's reports on a state by that state's stamp."""

    def __init__(self) -> None:
        self.segments = {name: Durations() for name in SEGMENTS}
        self._inferred: dict[float, tuple[float, float]] = {}
        self._applied: dict[float, float] = {}

    def inferred(self, stamp: float, arrived: float, published: float) -> None:
        """The policy took the state at `arrived` and gave its targets at `published`."""
        self._inferred[stamp] = arrived, published
        self._join(stamp)

    def applied(self, stamp: float, at: float) -> None:
        """The first command towards those targets went out `at`."""
        self._applied[stamp] = at
        self._join(stamp)

    def _join(self, stamp: float) -> None:
        if stamp in self._inferred and stamp in self._applied:
            (arrived, published), at = self._inferred.pop(stamp), self._applied.pop(stamp)
            spans = arrived - stamp, published - arrived, at - published, at - stamp
            for name, span in zip(SEGMENTS, spans, strict=True):
                self.segments[name].add(span)
        for pending in (self._inferred, self._applied):
            if len(pending) > _MOST_PENDING:
                del pending[next(iter(pending))]
