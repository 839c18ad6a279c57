"""The trial of a policy that follows a clip."""

from ferris_bridge.cli.common import figure
from ferris_bridge.cli.evaluate.trial import Job, Score, Setup, Trial
from ferris_bridge.importers import name_in_robot_file, open_walker
from ferris_bridge.sim import performances

_FIGURES = "catches", "clip_s", "joint_error_rad", "torque_change_nm"


class Tracking(Trial):
    OPTIONS = frozenset({"--cmd", "--max-error", "--animate", "--engine smooth", "--duration"})

    def __init__(self, setup: Setup) -> None:
        super().__init__(setup)
        self._walker = open_walker(setup.model.robot)

    def score(self, job: Job) -> Score:
        setup = self.setup
        played = performances.evaluate_clip(
            setup.model,
            job.source,
            self._walker,
            name_in_robot_file(job.source, setup.model.robot),
            setup.command or (0.0, 0.0, 0.0),
            world=job.world,
            safeguards=setup.safeguards,
            engine=setup.engine,
            **self._options(job),
        )
        return performances.summary(played)

    def cells(self, score: Score) -> dict[str, str]:
        return {key: figure(score[key]) for key in _FIGURES}

    def film(self) -> bytes:
        from ferris_bridge.ui.clip_film import film_policy

        setup = self.setup
        trial = setup.model, setup.first, self._walker
        return film_policy(*trial, world=setup.world, seed=setup.seed)
