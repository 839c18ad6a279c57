"""`ferris report`: what a recording shows, as a page."""

from pathlib import Path
from typing import Annotated

import typer

from ferris_bridge.cli import common
from ferris_bridge.logs.options import NO_OPTIONS, ReadOptions


@common.reads_logs
def report(
    log: common.LogArgument,
    other: Annotated[
        Path | None, typer.Argument(help="A second recording, to compare with.", show_default=False)
    ] = None,
    output: Annotated[
        Path | None,
        common.output("A new file. Default: the log's name with .html, here."),
    ] = None,
    robot: Annotated[
        str | None, typer.Option(help="For a recording that does not hold its robot.")
    ] = None,
    reading: ReadOptions = NO_OPTIONS,
    as_json: common.JsonOption = False,
) -> None:
    """Write one HTML file with findings in plain words, and the plots behind them.

    Example: ferris report simulated real -o gap.html
    """
    from ferris_bridge.core.config.files import write_atomically
    from ferris_bridge.logs.export import refuse_existing
    from ferris_bridge.ui.report.analysis import analyse
    from ferris_bridge.ui.report.page import render
    from ferris_bridge.ui.report.recording import open_input

    paths = [log, other] if other else [log]
    if output:
        refuse_existing(output)
    with common.progress("reporting", len(paths) + 2) as advance:
        recordings = []
        for path in paths:
            recordings.append(open_input(path, robot, reading))
            advance(1)
        output = output or _free_name("-".join(_stem(recording.name) for recording in recordings))
        analysis = analyse(recordings, advance)
        write_atomically(output, render(analysis).encode(errors="replace"))
    if as_json:
        common.print_json({"output": str(output), **analysis.summary()})
        return
    for run in analysis.runs:
        common.print_lines(f"{run.recording.name}: {run.headline}")
        for finding in run.findings:
            common.print_lines(f"  {run.title_of(finding)}. {finding.text}")
        common.print_lines(
            *(f"  Not checked: {line[0].lower()}{line[1:]}" for line in run.unchecked_lines())
        )
        if lines := run.policy_lines():
            common.print_lines("  Policies:", *(f"    {line}" for line in lines))
        if run.recording.sim_events:
            common.print_lines(
                "  Simulator events:", *(f"    {line}" for line in run.event_lines())
            )
        common.print_notes(run.recording.log.notes)
    common.print_lines(*(analysis.differences or ()), f"Wrote {output}.")


def _stem(name: str) -> str:
    for suffix in (".gz", ".csv", ".mcap", ".db3", ".bag"):
        name = name.removesuffix(suffix)
    return name[:100]


def _free_name(stem: str) -> Path:
    path, number = Path(f"{stem}.html"), 1
    while path.exists():
        number += 1
        path = Path(f"{stem}-{number}.html")
    return path
