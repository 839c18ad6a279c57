"""What a healthy robot's metrics are under each command, and how far they stray."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from pydantic import Field

from ferris_bridge.core import Array, InputError, schema
from ferris_bridge.core.config.yaml_files import read_yaml, write_yaml
from ferris_bridge.core.schema import NonNegative, Number, Section, Vector
from ferris_bridge.monitor.extractor import BLOCK_S, REGRESSORS, Block
from ferris_bridge.monitor.metrics import HealthMetric

FORMAT = 1
WINDOW = 16
"""Blocks. A metric's level is its median over so many, which a push is too short to move."""
FIGURES = "tracking_error", "intervention_rate", "cost_of_transport"
SHORTEST_S = 20.0
_RIDGE = 0.3
_PRIOR_RIDGE = 3.0
_RARE = 0.98


class Expected(Section):
    weights: Annotated[list[Number], Field(min_length=REGRESSORS, max_length=REGRESSORS)]
    spread: NonNegative
    """What the level's distance from the expected value seldom exceeds."""


class Baseline(Section):
    """The expected health metrics of one robot with one policy."""

    format: int = FORMAT
    key: str
    """A hash of the robot and the policy that it is for."""
    origin: str
    walked_s: NonNegative
    fastest: Vector
    """The largest commands that it has seen."""
    figures: dict[str, Number | None]
    signs: dict[str, Expected]
    """Those that the robot can measure."""


@dataclass
class Totals:
    """Sums over blocks, for each robot, that fade by `keep` a block."""

    sums: Array
    keep: float = 1.0

    def add(self, block: Block) -> None:
        one = np.ones_like(block.error)
        pairs = np.array([(block.error, one), (block.limited, one), (block.power, block.speed)])
        known = np.isfinite(pairs).all(1, keepdims=True)
        self.sums = np.where(known, self.keep * self.sums + pairs, self.sums)

    def figures(self, robots: slice) -> dict[str, float | None]:
        pairs = zip(FIGURES, self.sums[..., robots].sum(-1), strict=True)
        return {name: round(float(a / b), 4) if b > 0.9 else None for name, (a, b) in pairs}


def fit(
    blocks: Sequence[Block],
    metrics: Sequence[HealthMetric],
    key: str,
    origin: str,
    prior: Baseline | None = None,
    success_rate: float = 1.0,
) -> Baseline:
    """Where these blocks do not show how a metric depends on the command, `prior` does."""
    walked_s = sum(np.isfinite(block.error).sum() for block in blocks) * BLOCK_S
    if walked_s < SHORTEST_S or len(blocks) < WINDOW:
        raise InputError(
            f"{origin}: the robot walks with a command for {walked_s:.0f} s; "
            f"a baseline needs {SHORTEST_S:g} s or more"
        )
    regressors = np.array([block.regressors for block in blocks])
    values = np.array([block.metrics for block in blocks])
    expected = {}
    for index, metric in enumerate(metrics):
        before = prior.signs.get(metric.name) if prior else None
        used = np.arange(REGRESSORS) < (1 if metric.exact else REGRESSORS)
        if found := _fit_metric(regressors * used, values[..., index], before):
            expected[metric.name] = found
    totals = Totals(np.zeros((3, 2, len(blocks[0].error))))
    for block in blocks:
        totals.add(block)
    fastest = np.nanmax(np.abs([block.command for block in blocks]), (0, 1))
    return Baseline(
        key=key,
        origin=origin,
        walked_s=walked_s,
        fastest=np.maximum(fastest, prior.fastest if prior else 0.0).round(3).tolist(),
        figures={**totals.figures(slice(None)), "success_rate": success_rate},
        signs=expected,
    )


def _fit_metric(regressors: Array, values: Array, prior: Expected | None) -> Expected | None:
    known = np.isfinite(values)
    if known.sum() * BLOCK_S < SHORTEST_S / 2:
        return None
    start = np.array(prior.weights) if prior else np.zeros(REGRESSORS)
    x, y = regressors[known], values[known] - regressors[known] @ start
    ridge = np.diag([1e-6, *[_PRIOR_RIDGE if prior else _RIDGE] * (REGRESSORS - 1)])
    trust = np.ones(len(y))
    for _ in range(4):  # Huber's weights, so that a stumble does not bend the fit
        change = np.linalg.solve((x.T * trust) @ x + ridge, (x.T * trust) @ y)
        miss = np.abs(y - x @ change)
        usual = 2 * np.median(miss) + 1e-9
        trust = usual / np.maximum(miss, usual)
    residuals = (values - regressors @ (start + change)).T
    runs = [run[np.isfinite(run)] for run in residuals]
    levels = [np.median(sliding_window_view(r, WINDOW), -1) for r in runs if len(r) >= WINDOW]
    if not levels:
        return None
    spread = max(np.quantile(np.abs(np.concatenate(levels)), _RARE), prior.spread if prior else 0)
    return Expected(weights=(start + change).round(6).tolist(), spread=round(float(spread), 6))


def read_baseline(path: Path) -> Baseline:
    data = read_yaml(path)
    with schema.in_file(path):
        schema.check_format(data, FORMAT)
        return Baseline.parse(data)


def write_baseline(path: Path, baseline: Baseline) -> None:
    write_yaml(path, baseline.model_dump(), "Written by `ferris baseline`.")
