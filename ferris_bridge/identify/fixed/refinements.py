"""A fixed-base fit once more: with a learned residual, or against a discriminator."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np

from ferris_bridge.core import Array
from ferris_bridge.identify import gap
from ferris_bridge.identify.fixed import FixedFit
from ferris_bridge.identify.fixed.gauss_newton import GaussNewton
from ferris_bridge.identify.fixed.windows import SAMPLE_S, Rollout, Unknowns, fitted_windows
from ferris_bridge.identify.tracks import find_tracks
from ferris_bridge.logs.log import Log
from ferris_bridge.sim.model import RobotModel

_ITERATIONS = 3
_LOG_ODDS_RAD = 0.02  # a unit of the discriminator's log-odds counts as this error of an angle


class Refinement:
    """Starts from `fit`, and frees what that determined. The delay stays a whole number."""

    def __init__(
        self,
        model: RobotModel,
        logs: Sequence[Log],
        fit: FixedFit,
        network: Path | None,
        threads: int,
        residual: bool,
    ) -> None:
        self._model, self._fit, self._network, self._threads = model, fit, network, threads
        self._windows = fitted_windows([track for log in logs for track in find_tracks(log)])
        self._windows.assumed_down = fit.down
        self._unknowns = Unknowns(model, np.median(self._windows.kd, axis=1), residual)
        values = fit.values(model.robot.joints)
        self._start = self._unknowns.scaled(np.array([values[n] for n in self._unknowns.names]))

    def by_angles(self) -> FixedFit:
        return self._run(
            GaussNewton(self._model, self._unknowns, self._windows, self._network, self._threads)
        )

    def against_a_discriminator(self) -> FixedFit:
        """The simulation is also to get the recording's log-odds, window for window."""
        model, windows, unknowns = self._model, self._windows, self._unknowns
        rollout = Rollout(model, windows, 1, network=self._network, threads=self._threads)
        simulated = rollout.run(unknowns.values(self._start[None]))[0]

        def flat(angles: Array) -> Array:
            cut = gap.as_windows(angles, SAMPLE_S)
            return cut.reshape(-1, *cut.shape[-2:])

        sent = (
            np.array([track.sent("target", at + windows.time - s) for track, at in windows.starts])
            for s in (0.0, gap.EARLIER_S)
        )
        targets = np.concatenate([flat(each) for each in sent], -1)
        judge = gap.Discriminator(*gap.blurred(flat(windows.position), flat(simulated)), targets)

        def with_log_odds(angles: Array) -> Array:
            odds = judge.log_odds(flat(angles), targets).reshape(len(angles), -1, angles.shape[-1])
            return np.concatenate([angles, _LOG_ODDS_RAD * odds], 1)

        return self._run(
            GaussNewton(model, unknowns, windows, self._network, self._threads, with_log_odds)
        )

    def _run(self, polish: GaussNewton) -> FixedFit:
        names = self._unknowns.names
        free = np.append(~np.isin(names[:-1], self._fit.undetermined), False)
        found = self._unknowns.physical(polish.run(self._start, free, _ITERATIONS, lambda _: None))
        values = dict(zip(names, found.round(9).tolist(), strict=True))
        return self._fit.moved_to(values, self._model.robot.joints)
