"""`ferris adapt`: a tuned policy for the robot that a recording shows."""

from pathlib import Path
from typing import Annotated, Any

import typer

from ferris_bridge.cli import common
from ferris_bridge.logs.options import NO_OPTIONS, ReadOptions


@common.reads_logs
def adapt(
    log: common.LogArgument,
    output: Annotated[
        Path | None, common.output("A new folder. Default: LOG's name with `-adapted`.")
    ] = None,
    robot: Annotated[str | None, typer.Option(help="Default: the bag's.")] = None,
    policy: Annotated[
        str | None,
        typer.Option(help="A path, or a name in the bag. Default: the one that walked last."),
    ] = None,
    task: Annotated[
        str | None,
        typer.Option(
            metavar="NAME|FILE.yaml",
            help="The policy's task, whose Python files then run. Default: the one on its card.",
        ),
    ] = None,
    since: Annotated[
        float | None,
        common.number(
            "Seconds into the recording. Default: its last trigger, or else its start.", min=0
        ),
    ] = None,
    finetune: Annotated[
        bool, typer.Option("--finetune", help="Go on training the policy's network itself.")
    ] = False,
    minutes: Annotated[float, common.number("How long to fine-tune.", min=0.01)] = 3.0,
    reading: ReadOptions = NO_OPTIONS,
    seed: common.SeedOption = 0,
    threads: common.ThreadsOption = 0,
    as_json: common.JsonOption = False,
) -> None:
    """Fit a twin to a recorded walk, tune the policy in it, and test the result there.

    Exits with 1 if no candidate is accepted.

    Example: ferris adapt walk -o adapted
    """
    from ferris_bridge.adapt.pipeline import adapt_recording

    folder = output or Path(f"{log.absolute().name.split('.')[0]}-adapted")
    with common.progress("adapting", 1.0) as advance:
        result = adapt_recording(
            log, folder, robot, policy, task_name=task, since_s=since, reading=vars(reading),
            seed=seed, threads=threads, finetune_minutes=minutes if finetune else None,
            report=lambda _, share: advance(share),
        )  # fmt: skip
    if as_json:
        common.print_json(result)
    else:
        common.print_lines(*_describe(result, folder))
    raise typer.Exit(0 if result["accepted"] else 1)


def _describe(result: dict[str, Any], folder: Path) -> list[str]:
    lines = [f"From {result['since_s']:.1f} s into the recording: {result['change']}."]
    if result["accepted"]:
        return [*lines, f"Accepted: {result['reason']}.", f"Run it with --policy {folder}"]
    lines.append(f"Nothing was accepted: {result['reason']}. The evidence is in {folder}.")
    if result["rejected"]:
        lines.append(f"The best candidate is in {folder / 'rejected'}, for `ferris eval`.")
    advice = {"slow": "Drive the robot slowly.", "sit": "Do not walk the robot like this."}
    return [*lines, advice[result["advice"]]] if result["advice"] else lines
