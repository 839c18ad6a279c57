"""`ferris baseline`: what the performance monitor takes for healthy."""

import os
from pathlib import Path
from typing import Annotated

import typer

from ferris_bridge.cli import common
from ferris_bridge.core import InputError


def baseline(
    bag: Annotated[
        Path | None,
        typer.Argument(help="A healthy run of the real robot. Without one, it is simulated."),
    ] = None,
    robot: Annotated[
        str | None, typer.Option(help="A shipped robot or a robot file. Default: the bag's.")
    ] = None,
    policy: Annotated[
        str | None,
        typer.Option(
            help="A path, or a name in the bag. Default: the last to walk, or the robot's own."
        ),
    ] = None,
    output: Annotated[
        Path | None, common.output("Default: where the monitor looks for it.")
    ] = None,
    replace: Annotated[
        bool, typer.Option("--replace", help="Overwrite a baseline that is there.")
    ] = False,
    as_json: common.JsonOption = False,
) -> None:
    """Make the baseline that the performance monitor compares a robot and a policy with.

    From the next start on, one from a bag takes the place of the simulated one.

    Example: ferris baseline healthy_walk --robot go2
    """
    from ferris_bridge.core import load_robot
    from ferris_bridge.core.policy import Policy
    from ferris_bridge.importers import open_policy
    from ferris_bridge.logs.bags.bag import Bag
    from ferris_bridge.logs.bags.bag_log import choose_policy
    from ferris_bridge.logs.recorder.setup_files import choose_robot, read_recording
    from ferris_bridge.monitor.baseline import fit, write_baseline
    from ferris_bridge.monitor.monitor import extractor_for
    from ferris_bridge.monitor.recorded import recorded_readings
    from ferris_bridge.monitor.store import BaselineStore

    if bag and not bag.exists():
        raise InputError(f"{bag}: no such recording")
    recording = read_recording(bag) if bag else None
    subject = choose_robot(robot, recording, bag) if bag else load_robot(robot or "ferris")
    source = open_policy(choose_policy(Bag(bag) if bag and recording else None, policy), subject)
    Policy(source, subject)
    store = BaselineStore(subject, source)
    names = [
        name
        for name, folder in (recording.policies.items() if recording else ())
        if BaselineStore(subject, open_policy(folder, subject)).key == store.key
    ]
    if recording and not names:
        raise InputError(f"--policy: {bag} was recorded with another policy; leave the option out")
    path = output or (store.measured if bag else store.cached)
    if path != store.cached and os.path.lexists(path) and not replace:
        raise InputError(f"{path}: exists already; give --replace, or another -o")

    readings, log = recorded_readings(bag, subject, source, names) if bag else (None, None)
    with common.progress("simulating", 1.0) as advance:
        made = (bag and store.find(measured=False)) or store.simulate(advance)
    notes = list(log.notes) if log else []
    if bag and readings:
        extractor = extractor_for(subject, source)
        made = fit(extractor.update(readings), extractor.metrics, store.key, str(bag), made)
    if not bag and store.measured.exists():
        notes.append(f"the monitor prefers {store.measured}; remove it to use the simulated one")
    write_baseline(path, made)

    if as_json:
        facts = made.model_dump(include={"origin", "walked_s", "fastest"})
        signs = list(made.signs)
        common.print_json(
            {"file": str(path), **facts, **made.figures, "signs": signs, "notes": notes}
        )
        return
    rows = [[name.replace("_", " "), common.figure(value)] for name, value in made.figures.items()]
    common.print_table([f"in {made.walked_s:.0f} s of walking", ""], rows)
    common.print_notes(notes)
    common.print_lines(f"The baseline is in {path}")
