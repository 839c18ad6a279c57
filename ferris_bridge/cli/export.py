"""`ferris export`: a recording as CSV."""

from pathlib import Path
from typing import Annotated, Any

import typer

from ferris_bridge.cli import common
from ferris_bridge.core.errors import InputError

LogArgument = Annotated[
    Path, typer.Argument(metavar="LOG", help="A bag's folder or file, or a CSV table.")
]
TopicsOption = Annotated[
    list[str] | None,
    typer.Option(
        "--topic", metavar="OURS=THEIRS", help="Maps a topic, as in joint_states=/dog/state."
    ),
]
DegreesOption = Annotated[
    bool, typer.Option("--degrees", help="Angles that name no unit are in degrees.")
]


def topic_map(options: list[str] | None) -> dict[str, str]:
    for option in options or ():
        if "=" not in option:
            raise InputError(f"--topic: expected a pair like joint_states=/state, found {option!r}")
    pairs = (option.partition("=") for option in options or ())
    return {ours.strip(" /:"): theirs.strip() for ours, _, theirs in pairs}


def printable(text: str) -> str:
    """Text from a file, which must not steer the terminal."""
    return "".join(c if c.isprintable() else repr(c)[1:-1] for c in text)


def print_notes(notes: list[str]) -> None:
    for note in notes:
        common.out.print(f"note: {printable(note)}", soft_wrap=True)


def export(
    log: LogArgument,
    output: Annotated[
        Path | None, typer.Option("-o", "--output", help="A new .csv or .csv.gz file.")
    ] = None,
    robot: Annotated[
        str | None, typer.Option(help="Keeps this robot's joints, in its order.")
    ] = None,
    rate: Annotated[
        float | None,
        typer.Option(min=0.001, callback=common.finite, help="At most so many rows a second."),
    ] = None,
    only: Annotated[
        str | None, typer.Option(metavar="TOPIC", help="Every field of this one topic instead.")
    ] = None,
    topics: TopicsOption = None,
    degrees: DegreesOption = False,
    as_json: common.JsonOption = False,
) -> None:
    """Write a recording as a CSV table. Without -o, list what it holds.

    Example: ferris export walk -o walk.csv
    """
    from ferris_bridge.core.robot import load_robot
    from ferris_bridge.logs import export as tables
    from ferris_bridge.logs.bag import Bag, is_bag
    from ferris_bridge.logs.reading import read_log

    if output:
        tables.refuse_existing(output)
    elif only or rate:
        raise InputError("-o: missing; name the file to write")
    if only and (robot or rate or topics or degrees):
        raise InputError("--only: writes the topic as it is, so it takes no other option but -o")
    result: dict[str, Any] = {"output": output and str(output), "rows": None}
    if only or (not output and is_bag(log)):
        bag = Bag(log)
        if only and output:
            result["rows"] = tables.write_topic(bag, only, output)
        else:
            list(bag.messages(()))
        result["topics"] = {
            topic: {"type": channel.type, "messages": bag.counts[topic]}
            for topic, channel in sorted(bag.channels.items())
        }
        result["notes"] = list(dict.fromkeys(bag.notes))
    else:
        read = read_log(
            log, load_robot(robot) if robot else None, topics=topic_map(topics), degrees=degrees
        )
        if not read.signals:
            raise InputError(
                f"{log}: holds no joint states, IMU or commands; leave out -o to list its topics, "
                "and then use --topic or --only"
            )
        if output:
            with common.progress("writing", 1.0) as advance:
                result["rows"] = tables.write_table(read, output, rate, advance)
        signals = {name: len(signal.time) for name, signal in read.signals.items()}
        result |= {"joints": list(read.joints), "signals": signals, "notes": read.notes}
    if as_json:
        common.print_json(result)
    else:
        _print(result)


def _print(result: dict[str, Any]) -> None:
    if result["output"]:
        common.out.print(f"Wrote {result['rows']} rows to {result['output']}.", soft_wrap=True)
    elif "topics" in result:
        rows = [
            [printable(name), printable(topic["type"]), str(topic["messages"])]
            for name, topic in result["topics"].items()
        ]
        common.print_table(["Topic", "type", "messages"], rows)
    else:
        common.print_table(
            ["Signal", "samples"], [[n, str(c)] for n, c in result["signals"].items()]
        )
    print_notes(result["notes"])
