"""The end of a run: the policy folders, their scores, and the card that says how they were made."""

from collections.abc import Callable
from importlib.metadata import version
from pathlib import Path
from typing import Any

from ferris_bridge import __version__
from ferris_bridge.check.golden import record_samples
from ferris_bridge.check.margins import tolerated_delay_ms
from ferris_bridge.core import World
from ferris_bridge.core.config import shipped
from ferris_bridge.core.config.files import new_folder
from ferris_bridge.core.config.policies import GET_UP
from ferris_bridge.core.config.yaml_files import read_yaml, write_yaml
from ferris_bridge.core.policy.contract import CONTRACT_FILE, write_contract
from ferris_bridge.importers import open_policy
from ferris_bridge.sim.evaluate import evaluate
from ferris_bridge.sim.falls import evaluate_get_up
from ferris_bridge.train.run_folder import Run

FORMAT = 1
CARD_FILE = "card.yaml"
_EPISODE_S = 10.0
_SCORES = ("episodes", "success_rate", "climbed_rate", "lin_error", "ang_error")
_GET_UP_SCORES = ("episodes", "success_rate", "seconds", "longest_s")
_LIBRARIES = {"ppo": ("mujoco", "rsl-rl-lib", "torch"), "shac": ("mujoco", "llvmlite", "numpy")}


def versions(method: str = "ppo") -> dict[str, str]:
    libraries = {name: version(name) for name in _LIBRARIES[method]}
    return {"ferris_bridge": __version__, **libraries}


def _score(
    run: Run,
    folder: Path,
    world: World,
    episodes: int,
    threads: int,
    on_progress: Callable[[float], None],
) -> dict[str, Any]:
    trial = run.model, open_policy(folder, run.model.robot, teacher=True), world
    options: dict[str, Any] = {"episodes": episodes, "threads": threads}
    if run.trainer.plan.task == GET_UP:
        falls = evaluate_get_up(*trial, **options, on_progress=lambda n: on_progress(n / episodes))
        summary = falls.summary()
        return {key: summary[key] for key in _GET_UP_SCORES}
    total_s = episodes * _EPISODE_S
    summary = evaluate(
        *trial, **options, duration_s=_EPISODE_S, on_progress=lambda s: on_progress(s / total_s)
    ).summary()
    return {key: summary[key] for key in _SCORES if key in summary}


def publish(
    run: Run, command: str, episodes: int, threads: int, on_progress: Callable[[float], None]
) -> dict[str, Any]:
    """Writes `teacher` and `policy` into the run's folder unless they are there. Returns the card.

    `on_progress` is given shares of the whole.
    """
    model, trainer, plan = run.model, run.trainer, run.trainer.plan
    teacher, student = run.folder / "teacher", run.folder / "policy"
    if (student / CARD_FILE).is_file():
        return read_yaml(student / CARD_FILE)
    if not teacher.exists():
        with new_folder(teacher) as scratch:
            trainer.export(scratch, teacher=True)
    with new_folder(student) as scratch:
        trainer.export(scratch)
        source = open_policy(scratch, model.robot)
        tolerated = plan.task != GET_UP and tolerated_delay_ms(model, source, threads=threads)
        if tolerated:  # a student that cannot walk yet has no such figure
            contract = source.contract.model_copy(update={"tolerated_delay_ms": tolerated})
            write_contract(scratch / CONTRACT_FILE, contract)
        record_samples(scratch, model)

        trials = {"student_nominal": (scratch, World())}
        if plan.ranges:
            trials |= {
                "student_ranges": (scratch, run.world),
                "teacher_ranges": (teacher, run.world),
            }
        scores = {
            name: _score(
                run, folder, world, episodes, threads, lambda s: on_progress(s / len(trials))
            )
            for name, (folder, world) in trials.items()
        }
        steps = {phase: n * plan.steps_per_iteration for phase, n in plan.iterations().items()}
        card = {
            "format": FORMAT,
            "command": command,
            "method": plan.method,
            "task": plan.task,
            "seed": plan.seed,
            "steps": steps,
            "minutes": round(run.seconds / 60, 1),
            "cpu_minutes": round(run.cpu_seconds / 60, 1),
            "versions": versions(plan.method),
            "scores": scores,
            "stage": trainer.curriculum.stage + 1,
            "widened_to": trainer.curriculum.widened(),
            "ranges": read_yaml(shipped.find(plan.ranges, "world")) if plan.ranges else {},
        }
        write_yaml(scratch / CARD_FILE, card)
    return card
