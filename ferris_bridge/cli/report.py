"""`ferris report`: what a recording shows, as a page."""

import os
from collections import Counter
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from ferris_bridge.cli import common
from ferris_bridge.core import InputError
from ferris_bridge.logs.options import NO_OPTIONS, ReadOptions

if TYPE_CHECKING:
    from ferris_bridge.ui.report.analysis import Analysis
    from ferris_bridge.ui.report.comparison import Comparison


@common.reads_logs
def report(
    logs: Annotated[
        list[Path],
        typer.Argument(
            metavar="LOG...",
            help="Bags, CSV tables, faults' folders, or folders of runs. "
            "Two are drawn together, and more are grouped by policy.",
        ),
    ],
    output: Annotated[
        Path | None,
        common.output("A new file. Default: the log's name with .html, here."),
    ] = None,
    robot: common.LogRobotOption = None,
    reading: ReadOptions = NO_OPTIONS,
    as_json: common.JsonOption = False,
) -> None:
    """Write one HTML file with findings in plain words, and the plots behind them.

    Example: ferris report simulated real -o gap.html

    Example: ferris report ~/.ros/ferris_recordings/2027-01-04*
    """
    from ferris_bridge.core.config.files import write_atomically
    from ferris_bridge.logs.export import refuse_existing

    paths = _expanded(logs)
    if output:
        refuse_existing(output)
    if len(paths) > 2:
        from ferris_bridge.ui.report.comparison_page import render_comparison

        comparison = _compare(paths, robot, reading)
        output = output or _free_name("runs")
        write_atomically(output, render_comparison(comparison).encode(errors="replace"))
        result = comparison.summary()
        if not as_json:
            _print_comparison(comparison)
    else:
        from ferris_bridge.ui.report.comparison import entries, group_entries
        from ferris_bridge.ui.report.page import render

        analysis, stem = _analyse(paths, robot, reading)
        output = output or _free_name(stem)
        write_atomically(output, render(analysis).encode(errors="replace"))
        groups = [group.as_json() for group in group_entries(entries(analysis))]
        result = analysis.summary() | {"groups": groups, "skipped": []}
        if not as_json:
            _print_analysis(analysis)
    if as_json:
        common.print_json({"output": str(output), **result})
    else:
        common.print_lines(f"Wrote {output}.")


def _expanded(logs: list[Path]) -> list[Path]:
    """A folder of our runs stands for all of them. Of more than two, each counts once."""
    from ferris_bridge.logs.reading import holds_a_log
    from ferris_bridge.logs.runs import find_bags, locate_run

    paths: list[Path] = []
    for path in map(locate_run, logs):
        if len(logs) > 2 and not path.exists():
            raise InputError(f"{path}: no such file or folder")
        paths += ([] if holds_a_log(path) else list(find_bags(path))) or [path]
    return paths if len(paths) <= 2 else list({path.resolve(): path for path in paths}.values())


def _analyse(paths: list[Path], robot: str | None, reading: ReadOptions) -> tuple["Analysis", str]:
    """With a name for its page."""
    from ferris_bridge.ui.report.analysis import analyse
    from ferris_bridge.ui.report.recording import open_input

    with common.progress("reporting", len(paths) + 1) as advance:
        recordings = []
        for path in paths:
            recordings.append(open_input(path, robot, reading))
            advance(1)
        stem = "-".join(_stem(recording.name) for recording in recordings)
        return analyse(recordings, advance), stem


def _compare(paths: list[Path], robot: str | None, reading: ReadOptions) -> "Comparison":
    """One run that cannot be read does not cost the report of a week."""
    from ferris_bridge.ui.report.analysis import analyse
    from ferris_bridge.ui.report.comparison import Comparison, entries
    from ferris_bridge.ui.report.recording import open_input

    listed, skipped = [], []
    names = Counter(path.name for path in paths)
    with common.progress("reporting", len(paths)) as advance:
        for path in paths:
            try:
                recording = open_input(path, robot, reading)
                if names[path.name] > 1:
                    recording.name = os.path.relpath(
                        path, os.path.commonpath(map(os.path.abspath, paths))
                    )
                listed += entries(analyse([recording]))
                del recording  # before the next is read
            except InputError as error:
                skipped.append(str(error))
            advance(1)
    if not listed:
        raise InputError(skipped[0])
    return Comparison(listed, skipped)


def _print_comparison(comparison: "Comparison") -> None:
    from ferris_bridge.ui.report.analysis import QUANTITIES
    from ferris_bridge.ui.report.comparison_page import TOTALS, totals

    groups = comparison.groups
    for entry in comparison.entries:
        common.print_lines(f"{entry.name}: {entry.result['verdict']}")
    rows = [[title, *cells] for title, *cells in zip(TOTALS, *map(totals, groups), strict=True)]
    for key, quantity in QUANTITIES.items():
        spreads = [group.spread(key) for group in groups]
        if any(spreads):
            rows.append([quantity.title, *(s.text(quantity) if s else "-" for s in spreads)])
    common.print_table(["Mean ± deviation", *(common.printable(g.name) for g in groups)], rows)
    common.print_lines(*comparison.sentences(), *(f"Left out: {why}" for why in comparison.skipped))


def _print_analysis(analysis: "Analysis") -> None:
    for run in analysis.runs:
        common.print_lines(f"{run.recording.name}: {run.headline}")
        for finding in run.findings:
            common.print_lines(f"  {run.title_of(finding)}. {finding.text}")
        common.print_lines(
            *(f"  Not checked: {line[0].lower()}{line[1:]}" for line in run.unchecked_lines())
        )
        if lines := run.mark_lines():
            common.print_lines("  Marks:", *(f"    {line}" for line in lines))
        if lines := run.policy_lines():
            common.print_lines("  Policies:", *(f"    {line}" for line in lines))
        if run.recording.log.sim_events:
            common.print_lines(
                "  Simulator events:", *(f"    {line}" for line in run.event_lines())
            )
        common.print_notes(run.recording.log.notes)
    if analysis.differences is not None:
        common.print_lines(*(analysis.differences or [analysis.sameness]))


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
