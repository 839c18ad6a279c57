"""The trial of a policy that follows velocity commands."""

from dataclasses import dataclass
from pathlib import Path

from ferris_bridge.cli import common
from ferris_bridge.cli.common import figure
from ferris_bridge.cli.evaluate.trial import Job, Score, Setup, Trial
from ferris_bridge.core import InputError, schema
from ferris_bridge.core.config.policies import GET_UP
from ferris_bridge.core.policy import PolicySource
from ferris_bridge.sim.evaluate import evaluate
from ferris_bridge.tasks.referee import Rules
from ferris_bridge.tasks.stored import policy_task

_SHOWN_COMMAND = 0.5, 0.0, 0.0


@dataclass(frozen=True)
class WalkOptions:
    duration_s: float
    task: str | None
    in_turn: dict[str, PolicySource]
    """The policies that take turns with the one that is scored."""
    switch_every_s: float | None
    new_command_every_s: float | None
    inputs: list[str]


class Walking(Trial):
    def __init__(self, setup: Setup, options: WalkOptions) -> None:
        super().__init__(setup)
        self._own = options
        self.episode_cost = options.duration_s
        self._channels = _parse_inputs(options.inputs)
        self._rules = {name: self._rules_of(source) for name, source in setup.sources.items()}

    def _rules_of(self, source: PolicySource) -> Rules | None:
        if self._own.task not in (None, "walk"):
            task = policy_task(source, self.setup.model, self._own.task)
            return Rules(task.definition, task)
        card = Rules.of_card(source)
        return card if card and card.definition.kind != GET_UP else None

    def score(self, job: Job) -> Score:
        setup, own = self.setup, self._own
        return evaluate(
            setup.model,
            job.source,
            job.world,
            duration_s=own.duration_s,
            command=setup.command,
            engine=setup.engine,
            others=own.in_turn,
            switch_every_s=own.switch_every_s,
            inputs=self._channels,
            safeguards=setup.safeguards,
            new_command_every_s=own.new_command_every_s,
            rules=None if own.in_turn else self._rules[job.name],  # each has its own task
            cluster=job.cluster,
            **self._options(job),
        ).summary()

    def cells(self, score: Score) -> dict[str, str]:
        cells = {"climbed": figure(score["climbed_rate"], ".1%")} if "climbed_rate" in score else {}
        cells |= {key: figure(score[key]) for key in ("lin_error", "ang_error")}
        if (height_error_m := score["task_figures"].get("height_error_m")) is not None:
            cells["height_error_m"] = figure(height_error_m)
        if self.setup.command is not None:
            velocity = map(figure, score["velocity"] or [None] * 3)
            cells |= zip(("vx", "vy", "wz"), velocity, strict=True)
        if score["catches"]:
            cells["catches"] = str(score["catches"])
        if (switches := score["switches"])["asked"]:
            cells["switches"] = "{made} of {asked}".format(**switches)
        return cells

    def print(self, scores: list[Score], swept: list[Score], elapsed_s: float) -> None:
        super().print(scores, swept, elapsed_s)
        gaits = [[score["policy"], *map(figure, score["gait"].values())] for score in scores]
        common.print_table(["gait", *scores[0]["gait"]], gaits)
        figures = [score["task_figures"] for score in scores]
        if keys := dict.fromkeys(key for own in figures for key in own if key.startswith("costs.")):
            costs = [[key, *(figure(own.get(key)) for own in figures)] for key in keys]
            common.print_table(["task", *self.setup.sources], costs)
        episodes, duration_s = self.setup.episodes, self._own.duration_s
        speed = len(scores + swept) * episodes * duration_s / elapsed_s
        common.out.print(
            f"{episodes} episodes of {duration_s:g} s each, at {speed:.0f} robot-seconds a second"
        )

    def plot(self, path: Path) -> None:
        from ferris_bridge.sim.footfalls import record_gait
        from ferris_bridge.ui import plots

        setup = self.setup
        command = setup.command or _SHOWN_COMMAND
        gait = record_gait(setup.model, setup.first, setup.world, command, setup.seed)
        plots.save(plots.gait(gait), path)

    def film(self) -> bytes:
        from ferris_bridge.ui import animation

        setup = self.setup
        command = setup.command or _SHOWN_COMMAND
        seconds = min(self._own.duration_s, animation.LONGEST_S)
        with common.progress("filming", seconds) as advance:
            return animation.animate(
                setup.model, setup.first, setup.world, command, seconds, setup.seed, advance
            )


def _parse_inputs(options: list[str]) -> dict[str, list[float]]:
    channels = {}
    for name, _, values in (option.partition("=") for option in options):
        with schema.in_file(f"--input {name}"):
            if not values:
                raise InputError("expected NAME=VALUE, as in height=0.25")
            channels[name] = [schema.number(value) for value in values.split(",")]
    return channels
