"""`ferris excite`: chirps and steps through the shield, recorded for `ferris identify`."""

import shlex
import sys
import tempfile
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from ferris_bridge.cli import common
from ferris_bridge.cli.run import print_recording, recording_summary, supervised
from ferris_bridge.core import InputError, suggest

if TYPE_CHECKING:
    from ferris_bridge.graph.description import Graph
    from ferris_bridge.graph.supervisor import Supervisor
    from ferris_bridge.identify.excite import Excitation
    from ferris_bridge.sim.model import RobotModel

_PREPARE = {
    "fixed": "Hold the trunk level in a rigid rig, so that the legs can stretch and touch nothing.",
    "floating": "Put the robot on level ground that grips, with a metre clear around it.",
}


def excite(
    output: Annotated[Path, common.output("A new folder for the bag.")],
    robot: common.RobotOption = "ferris",
    base: Annotated[
        str, typer.Option(help="fixed: hung up, legs in the air. floating: standing.")
    ] = "fixed",
    backend: Annotated[str, typer.Option(help="sim or hardware.")] = "sim",
    duration: Annotated[float, common.number("Seconds of signal.", min=4, max=300)] = 30.0,
    amplitude: Annotated[
        float | None, common.number("In rad. Default: 0.25 hung up, 0.12 standing.", min=0.01)
    ] = None,
    top_hz: Annotated[
        float | None,
        common.number("Where the chirp ends. Default: 8 hung up, 3 standing.", min=0.5, max=12),
    ] = None,
    world: common.WorldOption = None,
    emulate: common.EmulateOption = False,
    interface: common.InterfaceOption = None,
    namespace: common.NamespaceOption = "",
    seed: common.SeedOption = 0,
    as_json: common.JsonOption = False,
) -> None:
    """Play steps and a chirp on every joint, through the shield, and record them.

    It rehearses in simulation first, and real hardware moves only once you confirm. Ctrl-C sits
    the robot down, and the space bar is an emergency stop.

    Example: ferris excite --robot go2 --backend hardware --interface eth0 -o hung
    """
    from ferris_bridge.core import load_robot, load_world
    from ferris_bridge.core.robot import write_robot
    from ferris_bridge.graph.claim import claim
    from ferris_bridge.graph.description import describe
    from ferris_bridge.graph.options import Options
    from ferris_bridge.identify.excite import design, rehearse, write_policy
    from ferris_bridge.identify.world_files import write_world
    from ferris_bridge.importers import open_policy
    from ferris_bridge.sim.model import RobotModel

    if base not in _PREPARE:
        raise InputError(f"--base: no such base {base!r}; {suggest(base, _PREPARE)}")
    model, real = RobotModel(load_robot(robot)), backend == "hardware" and not emulate
    if base == "floating" and model.robot.hoist:
        raise InputError("--base: a robot with a hoist stands only under a policy; give fixed")
    excitation = design(model, base, duration, amplitude, top_hz)
    with tempfile.TemporaryDirectory(prefix="ferris-") as scratch:
        policy, bag = Path(scratch, "excitation"), str(output.expanduser().absolute())
        write_policy(policy, model.robot, excitation)
        if base == "fixed" and not real:
            hung = replace(load_world(world, model.parts), fixed_base=True)
            write_world(Path(world := f"{scratch}/world.yaml"), hung, model.parts)
        # A backup would try to walk a robot that hangs, and take the pauses for a frozen policy.
        write_robot(model.robot, unaided := Path(scratch, "robot.yaml"), backup=False)
        options = Options(str(unaided), backend, str(policy), world, seed, namespace, bag)
        graph = describe(replace(options, emulate=emulate, interface=interface))
        common.require("rclpy", "ros")
        claim(graph).close()  # before anyone is asked to prepare the robot
        common.err.print("rehearsing in simulation")
        peaks = rehearse(model, open_policy(policy, model.robot), excitation)
        if real:
            _confirm(excitation, peaks)
        result = {"output": str(output), "base": base, "rehearsal": peaks}
        result |= _play(graph, model, excitation)
    if as_json:
        common.print_json(result)
    else:
        _print(result, ["ferris", "identify", str(output), "--robot", robot])
    raise typer.Exit(0 if result["complete"] else 1)


def _confirm(excitation: "Excitation", peaks: dict[str, float]) -> None:
    common.err.print(
        f"The robot will stand up, move every joint by up to {abs(excitation.offsets).max():.2f} "
        f"rad for {excitation.duration_s:.0f} s, and sit down. In simulation that takes "
        f"{peaks['speed_share']:.0%} of the speed limit and {peaks['torque_share']:.0%} of the "
        f"torque limit.\n{_PREPARE[excitation.base]} Keep hands clear and a power cut-off in reach."
        "\nType yes to start:",
        end=" ",
    )
    answer = sys.stdin.readline() if sys.stdin else ""
    if " " in answer and sys.stdin.isatty():  # perhaps typed during the rehearsal
        raise InputError("the space bar was pressed, so nothing was started")
    if answer.strip().lower() != "yes":
        raise InputError("not confirmed, so nothing was started")


def _play(graph: "Graph", model: "RobotModel", excitation: "Excitation") -> dict[str, Any]:
    from ferris_bridge.graph.excitation import ExcitationSession

    def status(supervisor: "Supervisor") -> str:
        mode = supervisor.observer.mode
        doing = "exciting" if mode == "walk" else mode or "starting"
        return f"{doing}, {supervisor.walked_s:.0f} of {excitation.duration_s:.0f} s"

    with supervised(graph, status) as supervisor:
        result = ExcitationSession(supervisor, model, excitation).run()
    return result | {"recording": recording_summary(supervisor.observer)}


def _print(result: dict[str, Any], next_step: list[str]) -> None:
    for warning in result["warnings"]:
        common.out.print(f"warning: {warning}")
    if result["fault"]:
        common.out.print(f"fault: {result['fault']}", style="bold red")
    if result["recording"]:
        print_recording(result["recording"])
    if result["complete"]:
        common.out.print(f"Next: {shlex.join(next_step)}", soft_wrap=True)
    else:
        common.out.print(f"Stopped early, after {result['played_s']:.1f} s of the signal.")
