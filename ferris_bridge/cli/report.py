"""`ferris report`: what a recording shows, as a page."""

from pathlib import Path
from typing import Annotated

import typer

from ferris_bridge.cli import common
from ferris_bridge.cli.export import (
    DegreesOption,
    LogArgument,
    TopicsOption,
    print_notes,
    printable,
    topic_map,
)


def report(
    log: LogArgument,
    other: Annotated[
        Path | None, typer.Argument(help="A second recording, to compare with.", show_default=False)
    ] = None,
    output: Annotated[
        Path | None,
        typer.Option(
            "-o", "--output", help="A new file. Default: the log's name with .html, here."
        ),
    ] = None,
    robot: Annotated[
        str | None, typer.Option(help="For a recording that does not hold its robot.")
    ] = None,
    topics: TopicsOption = None,
    degrees: DegreesOption = False,
    as_json: common.JsonOption = False,
) -> None:
    """Write one HTML file with findings in plain words, and the plots behind them.

    Example: ferris report simulated real -o gap.html
    """
    from ferris_bridge.core.files import write_atomically
    from ferris_bridge.logs.export import refuse_existing
    from ferris_bridge.ui.report.analysis import analyse
    from ferris_bridge.ui.report.page import render
    from ferris_bridge.ui.report.subject import open_subject

    paths = [log, other] if other else [log]
    if output:
        refuse_existing(output)
    with common.progress("reporting", len(paths) + 2) as advance:
        subjects = []
        for path in paths:
            subjects.append(open_subject(path, robot, topic_map(topics), degrees))
            advance(1)
        output = output or _free_name("-".join(_stem(subject.name) for subject in subjects))
        analysis = analyse(subjects, advance)
        write_atomically(output, render(analysis).encode(errors="replace"))
    if as_json:
        common.print_json({"output": str(output), **analysis.summary()})
        return
    for run in analysis.runs:
        common.out.print(printable(f"{run.subject.name}: {run.headline}"), soft_wrap=True)
        for finding in run.findings:
            common.out.print(printable(f"  {finding.text}"), soft_wrap=True)
        print_notes(run.subject.log.notes)
    for line in (*(analysis.differences or ()), f"Wrote {output}."):
        common.out.print(printable(line), soft_wrap=True)


def _stem(name: str) -> str:
    for suffix in (".gz", ".csv", ".mcap", ".db3"):
        name = name.removesuffix(suffix)
    return name[:100]


def _free_name(stem: str) -> Path:
    path, number = Path(f"{stem}.html"), 1
    while path.exists():
        number += 1
        path = Path(f"{stem}-{number}.html")
    return path
