"""The trials of getting up and of lying down."""

from ferris_bridge.cli.common import figure
from ferris_bridge.cli.evaluate.trial import Job, Score, Setup, Trial
from ferris_bridge.importers import open_policy, open_walker
from ferris_bridge.sim.falls import LYING, evaluate_get_up
from ferris_bridge.sim.lying_down import evaluate_lie_down


class _OnTheFloor(Trial):
    def __init__(self, setup: Setup) -> None:
        super().__init__(setup)
        robot = setup.model.robot
        self._walker = open_walker(robot) if robot.hoist else None


class GettingUp(_OnTheFloor):
    def score(self, job: Job) -> Score:
        return evaluate_get_up(
            self.setup.model,
            job.source,
            job.world,
            cluster=job.cluster,
            walker=self._walker,
            **self._options(job),
        ).summary()

    def cells(self, score: Score) -> dict[str, str]:
        shares = {name: score["from"].get(name, {}).get("success_rate") for name in LYING}
        cells = {f"from {name}": figure(share, ".1%") for name, share in shares.items()}
        return cells | {key: figure(score[key], ".2f") for key in ("seconds", "longest_s")}


class LyingDown(_OnTheFloor):
    def score(self, job: Job) -> Score:
        model = self.setup.model
        walker = self._walker or open_policy(None, model.robot)
        return evaluate_lie_down(
            model,
            job.source,
            walker,
            job.world,
            safeguards=self.setup.safeguards,
            **self._options(job),
        ).summary()

    def cells(self, score: Score) -> dict[str, str]:
        return {key: figure(score[key]) for key in ("seconds", "impact_mps", "worst_impact_mps")}
