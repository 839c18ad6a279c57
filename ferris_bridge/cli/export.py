"""`ferris export`: a recording as CSV."""

from pathlib import Path
from typing import Annotated, Any

import typer

from ferris_bridge.cli import common
from ferris_bridge.core import InputError
from ferris_bridge.logs.options import NO_OPTIONS, ReadOptions


@common.reads_logs
def export(
    log: common.LogArgument,
    output: Annotated[Path | None, common.output("A new .csv or .csv.gz file.")] = None,
    robot: Annotated[
        str | None, typer.Option(help="Keeps this robot's joints, in its order.")
    ] = None,
    rate: Annotated[
        float | None,
        common.number(
            "At most so many rows a second; a table without time has as many.", min=0.001
        ),
    ] = None,
    only: Annotated[
        str | None, typer.Option(metavar="TOPIC", help="Every field of this one topic instead.")
    ] = None,
    reading: ReadOptions = NO_OPTIONS,
    as_json: common.JsonOption = False,
) -> None:
    """Write a recording as a CSV table. Without -o, list what it holds.

    Example: ferris export walk -o walk.csv
    """
    from ferris_bridge.core import load_robot
    from ferris_bridge.logs import export as tables
    from ferris_bridge.logs.bags.bag import Bag
    from ferris_bridge.logs.reading import open_bag, read_log

    if output:
        tables.refuse_existing(output)
    elif only:
        raise InputError("-o: missing; name the file to write")
    if only and (robot or reading != NO_OPTIONS):
        raise InputError("--only: writes the topic as it is, so it takes no other option but -o")
    result: dict[str, Any] = {"output": output and str(output), "rows": None}
    if only or (not output and open_bag(log)):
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
        read = read_log(log, load_robot(robot) if robot else None, **vars(reading))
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
    common.print_result(result, as_json, _print)


def _print(result: dict[str, Any]) -> None:
    if result["output"]:
        common.out.print(f"Wrote {result['rows']} rows to {result['output']}.", soft_wrap=True)
    elif "topics" in result:
        rows = [
            [common.printable(name), common.printable(topic["type"]), str(topic["messages"])]
            for name, topic in result["topics"].items()
        ]
        common.print_table(["Topic", "type", "messages"], rows)
    else:
        common.print_table(
            ["Signal", "samples"], [[n, str(c)] for n, c in result["signals"].items()]
        )
    common.print_notes(result["notes"])
