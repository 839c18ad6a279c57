"""`ferris emulate`: the simulated robot behind its real protocol."""

import time
from dataclasses import replace
from pathlib import Path
from typing import Annotated

import typer

from ferris_bridge.cli import common
from ferris_bridge.core import InputError

_MARK = "Points at a running `ferris emulate`, which rewrites this file."


def emulate(
    robot: common.RobotOption = "ferris",
    output: Annotated[Path, common.output("The robot file to write, pointing at it.")] = Path(
        "emulated.yaml"
    ),
    world: common.WorldOption = None,
    fault: Annotated[
        str, typer.Option(metavar="KIND[:JOINT]", help="Such as cable, garbage or rival.")
    ] = "",
    fault_at: Annotated[float, common.number("Seconds after walking began.", min=0, max=1e6)] = 3.0,
    namespace: common.NamespaceOption = "",
    seed: common.SeedOption = 0,
) -> None:
    """Put the simulated robot behind its driver's protocol, on this machine only, until Ctrl-C.

    Give the robot file that it writes to doctor, joints or run, as if it were real hardware.

    Example: ferris emulate --robot go2 --fault drive_fault:FL_calf_joint
    """
    from ferris_bridge.core import load_robot
    from ferris_bridge.core.robot import write_robot
    from ferris_bridge.core.schema import under
    from ferris_bridge.graph.description import Graph, bring_up_options, emulator_node
    from ferris_bridge.hardware.registry import checked_section, driver_class

    loaded = load_robot(robot)
    options = replace(bring_up_options(loaded, None, True, world, namespace), seed=seed)
    section = checked_section(loaded, emulate=True)
    node = emulator_node(options, loaded, section)
    common.require("rclpy", "ros")
    if fault:
        with under("--fault"):
            driver_class(section).emulator().parse_fault(loaded, fault)
        node.parameters.update(fault=fault, fault_at_ms=round(fault_at * 1e3))
    if output.exists() and not (output.is_file() and _MARK.encode() in output.read_bytes()):
        raise InputError(f"{output}: exists already; choose another name or remove it")
    write_robot(loaded, output, _MARK, hardware=section)

    from ferris_bridge.graph.launcher import Launcher
    from ferris_bridge.runtime.process import Signals

    signals = Signals()
    common.err.print(
        f"Emulating {loaded.name}. In another terminal: ferris doctor --robot {output}"
    )
    with Launcher(Graph(loaded, [node], options.namespace)) as launcher:
        while signals.asked_at is None and not launcher.ended():
            time.sleep(0.1)
    raise typer.Exit(1 if signals.asked_at is None else 0)
