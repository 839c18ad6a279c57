"""`ferris identify`: a world that matches the recordings."""

from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer
from typer.core import TyperCommand

from ferris_bridge.cli import common
from ferris_bridge.logs.options import NO_OPTIONS, ReadOptions

if TYPE_CHECKING:
    from ferris_bridge.identify.outcome import Outcome

_VALIDATE = "--validate"


class Command(TyperCommand):
    """Gives `--validate` every log up to the next option. Else all but one would be fitted."""

    def parse_args(self, ctx: Any, args: list[str]) -> list[str]:
        spread: list[str] = []
        listing = False
        for word in args:
            if word.startswith("-"):
                listing = word.partition("=")[0] == _VALIDATE
            elif listing and spread[-1] != _VALIDATE:
                spread.append(_VALIDATE)
            spread.append(word)
        return super().parse_args(ctx, spread)


@common.reads_logs
def identify(
    logs: Annotated[
        list[Path], typer.Argument(metavar="LOG...", help="Bags or CSV tables to fit.")
    ],
    robot: Annotated[
        str | None, typer.Option(help="A shipped robot or a robot file. Default: the bag's own.")
    ] = None,
    base: Annotated[
        str | None,
        typer.Option(help="fixed: hung up. floating: on its feet. Default: as the torques show."),
    ] = None,
    validate: Annotated[
        list[Path] | None,
        typer.Option(metavar="LOG...", help="Logs to score on. Default: a fifth of each LOG."),
    ] = None,
    output: Annotated[Path | None, common.output("A new folder. Default: identified.")] = None,
    policy: Annotated[
        str | None,
        typer.Option(help="The policy to advise on. Default: the bag's, or the robot's."),
    ] = None,
    actuator_net: Annotated[
        bool, typer.Option("--actuator-net", help="Fit a network too, and use it if it wins.")
    ] = False,
    residual: Annotated[
        bool, typer.Option("--residual", help="Learn a residual torque, and keep it if it helps.")
    ] = False,
    gap_term: Annotated[
        bool, typer.Option("--gap-term", help="Also fit against the discriminator of the gap.")
    ] = False,
    reading: ReadOptions = NO_OPTIONS,
    threads: common.ThreadsOption = 0,
    as_json: common.JsonOption = False,
) -> None:
    """Fit a world to recordings. Writes world.yaml, ranges.yaml, an MJCF and report.html.

    Example: ferris identify hung1 hung2 --robot go2 --base fixed --validate hung3 hung4 -o fitted
    """
    from ferris_bridge.core.config.files import new_folder, unused_path, write_atomically
    from ferris_bridge.identify import inputs, outputs, wording, workflow
    from ferris_bridge.logs.reading import find_robot, open_bag, read_for_analysis
    from ferris_bridge.sim.model import RobotModel
    from ferris_bridge.ui import identification_page

    output = output or unused_path(Path("identified"))
    paths = [path.expanduser() for path in (*logs, *(validate or ()))]
    with new_folder(output) as scratch, common.progress("identifying", 1.0) as advance:
        bags = [open_bag(path) for path in paths]
        model = RobotModel(find_robot(robot, paths[0], bags[0].recording if bags[0] else None))
        policy = inputs.name_policy(policy, model.robot, paths[0])
        source = inputs.find_policy(policy, model.robot) if policy else None
        # Among bags, a table is spared the error that it has no such topics.
        options = [
            replace(reading, topics={}) if any(bags) and not bag else reading for bag in bags
        ]
        read = [
            read_for_analysis(path, model.robot, own, bag)
            for path, own, bag in zip(paths, options, bags, strict=True)
        ]
        read = [inputs.ready_to_fit(log, base) for log in read]
        outcome = workflow.identify(
            model,
            inputs.find_base(model, read, base),
            read[: len(logs)],
            read[len(logs) :],
            source,
            scratch,
            actuator_net=actuator_net,
            residual=residual,
            gap_term=gap_term,
            threads=threads,
            advance=advance,
        )
        outputs.write_files(outcome, inputs.training_gains(model.robot, source), scratch)
        pairs = zip(read, options, strict=True)
        given = wording.Invocation(output, policy, {log.path: own for log, own in pairs})
        text = identification_page.render(outcome, given)
        write_atomically(scratch / identification_page.REPORT_FILE, text.encode(errors="replace"))
        files = sorted(file.name for file in scratch.iterdir())
    if as_json:
        result: dict[str, Any] = {"output": str(output), "files": files, **outputs.summary(outcome)}
        step = wording.next_command(outcome, given)
        result["advice"]["command"] = step and step[1]
        common.print_json(result)
    else:
        for title, *paragraphs in (*wording.happened(outcome), wording.advice(outcome, given)):
            common.print_lines(f"{title}.", *paragraphs, "")
        _print_tables(outcome)
        common.print_lines(f"Wrote {', '.join(files)} to {output}.")
    raise typer.Exit(1 if outcome.problem else 0)


def _print_tables(outcome: "Outcome") -> None:
    from ferris_bridge.identify import wording

    def show(table: wording.Table, *lines: str) -> None:
        common.print_table(table[0], [list(map(common.printable, row)) for row in table[1]])
        common.print_lines(*lines, "")

    if len(outcome.parts) > 1:
        table, lines = wording.parts(outcome)
        show(table, *lines)
    if outcome.comparisons:
        show(wording.validation(outcome), *wording.gap_and_refinements(outcome))
    show(wording.parameters(outcome), *wording.limits(outcome.fit))
    if outcome.trial:
        show(wording.torques(outcome.trial), wording.network_verdict(outcome.trial))
    common.print_notes(outcome.notes)
