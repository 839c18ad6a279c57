"""What every kind of trial is given, and what it does for the command."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any, ClassVar

from ferris_bridge.cli import common
from ferris_bridge.core import World
from ferris_bridge.core.policy import PolicySource
from ferris_bridge.runtime.cluster import Cluster
from ferris_bridge.sim.loop import Safeguards
from ferris_bridge.sim.model import RobotModel
from ferris_bridge.sim.simulator import Simulator

Score = dict[str, Any]


@dataclass(frozen=True)
class Setup:
    """What all scores of one command share."""

    model: RobotModel
    world: World
    sources: dict[str, PolicySource]
    """The policies to compare, by name."""
    engine: type[Simulator]
    safeguards: Safeguards
    command: tuple[float, float, float] | None
    episodes: int
    seed: int
    threads: int

    @property
    def first(self) -> PolicySource:
        return next(iter(self.sources.values()))


@dataclass(frozen=True)
class Job:
    """One score: a policy in a world."""

    name: str
    source: PolicySource
    world: World
    cluster: Cluster | None
    on_progress: Callable[[float], None]


class Trial(ABC):
    """A kind of trial."""

    OPTIONS: ClassVar[frozenset[str]] = frozenset()
    """Those that it takes, of the ones that not every kind does."""
    episode_cost = 1.0
    """In the units of a job's `on_progress`."""

    def __init__(self, setup: Setup) -> None:
        self.setup = setup

    @abstractmethod
    def score(self, job: Job) -> Score: ...

    @abstractmethod
    def cells(self, score: Score) -> dict[str, str]:
        """The table's columns after the success rate."""

    def print(self, scores: list[Score], swept: list[Score], elapsed_s: float) -> None:
        header = ["success", *self.cells(scores[0])]

        def cells(score: Score) -> list[str]:
            own = self.cells(score)
            return [f"{score['success_rate']:.1%}", *(own.get(key, "-") for key in header[1:])]

        common.print_table(["policy", *header], [[s["policy"], *cells(s)] for s in scores])
        for score in scores:
            for reason, count in score["failures"].items():
                common.out.print(f"{score['policy']}: {count} failed: {reason}")
            for reason, count in score.get("switches", {}).get("refusals", {}).items():
                common.out.print(f"{score['policy']}: {count} switches were refused: {reason}")
        for key in dict.fromkeys(row["key"] for row in swept):
            common.out.print()
            rows = [[f"{r['value']:g}", r["policy"], *cells(r)] for r in swept if r["key"] == key]
            common.print_table([key, "policy", *header], rows)

    def film(self) -> bytes:
        """Of the first policy, for a kind that takes --animate."""
        raise NotImplementedError

    def plot(self, path: Path) -> None:
        """The same for --plot without a sweep."""
        raise NotImplementedError

    def _options(self, job: Job) -> dict[str, Any]:
        setup = self.setup
        return {
            "episodes": setup.episodes,
            "seed": setup.seed,
            "threads": setup.threads,
            "on_progress": job.on_progress,
        }
