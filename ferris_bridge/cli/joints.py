"""`ferris joints`: order, signs and offsets, with a person watching."""

import os
import select
import sys
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from ferris_bridge.cli import common
from ferris_bridge.core import InputError

if TYPE_CHECKING:
    from ferris_bridge.bring_up.connection import Connection

_VERDICTS = {
    "y": None,
    "o": "it turns the wrong way; change its sign, then find the offsets again",
    "n": "another joint moved, or none; check its id or its place in the order",
}
_LEAST_SHARE = 0.25  # of the swing that the encoder must show


def joints(
    robot: common.RobotOption = "ferris",
    joint: Annotated[
        list[str] | None, typer.Option(help="Only this joint; may be given several times.")
    ] = None,
    offsets: Annotated[
        bool, typer.Option("--offsets", help="Find CAN joints' offsets instead; nothing moves.")
    ] = False,
    output: Annotated[
        Path | None, common.output("With --offsets: a new robot file that has them.")
    ] = None,
    interface: common.InterfaceOption = None,
    emulate: common.EmulateOption = False,
    world: common.WorldOption = None,
    namespace: common.NamespaceOption = "",
    as_json: common.JsonOption = False,
) -> None:
    """Swing each joint by 0.2 rad at low gain, and ask whether the right one went the right way.

    Support the body so that the legs are free, and keep a power cut-off in reach.

    Example: ferris joints --robot my_robot.yaml --offsets -o calibrated.yaml
    """
    from ferris_bridge.core import load_robot
    from ferris_bridge.graph.description import bring_up_options

    loaded = load_robot(robot)
    if emulate and not offsets:
        world = world or "hung"  # on the ground, its legs could not swing
    options = bring_up_options(loaded, interface, emulate, world, namespace)
    chosen = loaded.indices(joint or loaded.joints).tolist()
    if offsets and (loaded.hardware or {}).get("driver") != "can":
        raise InputError("--offsets: only the driver can has offsets")
    if output and (not offsets or output.exists()):
        raise InputError(f"--output: needs --offsets, and {output} must not exist yet")
    common.require("rclpy", "ros")
    from ferris_bridge.bring_up.connection import LinkError
    from ferris_bridge.cli.link import open_link

    try:
        hangs = loaded.hoist is not None and not offsets and (emulate or _hangs())
        with open_link(loaded, options, listen_only=offsets, hangs=hangs) as connection:
            result = _find_offsets(connection, output) if offsets else _swing(connection, chosen)
    except (LinkError, KeyboardInterrupt) as error:
        result = {"ok": False, "fault": str(error) or "interrupted"}
        common.err.print(f"fault: {result['fault']}")
    if as_json:
        common.print_json(result)
    raise typer.Exit(0 if result["ok"] else 1)


def _hangs() -> bool:
    """Raises `InputError` unless the operator says so."""
    common.err.print("The robot will go limp. Once it hangs from its hoist, type yes:", end=" ")
    line = b""
    while not line.endswith(b"\n") and (letter := os.read(sys.stdin.fileno(), 1)):
        line += letter  # unbuffered, like the later answers
    if line.strip().lower() != b"yes":
        raise InputError("not confirmed, so nothing was started")
    return True


def _ask(connection: "Connection", question: str) -> str:
    """The link is served, with damping, for as long as the answer takes."""
    common.err.print(question, end=" ")
    line = b""
    while not line.endswith(b"\n"):
        connection.tick()
        if select.select([sys.stdin], [], [], 0)[0]:
            if not (letter := os.read(sys.stdin.fileno(), 1)):
                raise KeyboardInterrupt
            line += letter
    return line.decode(errors="replace").strip().lower()


def _swing(connection: "Connection", chosen: list[int]) -> dict[str, Any]:
    from ferris_bridge.bring_up.joints import SWING_RAD, expected_motion, swing
    from ferris_bridge.sim.model import RobotModel

    robot, found = connection.driver.robot, {}
    model = RobotModel(robot)
    for index in chosen:
        name, answer = robot.joints[index], "r"
        motion = expected_motion(model, index, connection.driver.joints[0])
        _ask(connection, f"Next is {name}: {motion}, and back. Hands clear, then press Enter.")
        while answer not in _VERDICTS:
            if answer == "r":
                moved_rad = swing(connection, index)
            answer = _ask(connection, "Did it? [y]es, [o]pposite, [n]o, [r]epeat:")[:1]
        problem = _VERDICTS[answer]
        if not problem and moved_rad < _LEAST_SHARE * SWING_RAD:
            problem = f"its encoder shows only {moved_rad:.2f} rad; is the leg free to move?"
        found[name] = {"moved_rad": round(moved_rad, 3), "problem": problem}
        common.err.print(f"{name}: {problem or 'ok'}")
    return {"ok": not any(entry["problem"] for entry in found.values()), "joints": found}


def _find_offsets(connection: "Connection", output: Path | None) -> dict[str, Any]:
    from ferris_bridge.bring_up.joints import still_position
    from ferris_bridge.core.robot import write_robot
    from ferris_bridge.hardware.can.settings import parse_settings

    robot, position = connection.driver.robot, None
    _ask(connection, "Put every joint into the robot file's rest pose, then press Enter.")
    while (position := still_position(connection)) is None:
        _ask(connection, "It is moving. Hold it still, then press Enter.")
    found = parse_settings(robot, connection.driver.section).offset + robot.rest_pose - position
    offsets = dict(zip(robot.joints, found.round(4).tolist(), strict=True))
    common.err.print("\n  offset_rad:", *(f"    {k}: {v}" for k, v in offsets.items()), sep="\n")
    if output:
        write_robot(robot, output, hardware={**(robot.hardware or {}), "offset_rad": offsets})
        common.err.print(f"Wrote {output}")
    return {"ok": True, "offset_rad": offsets}
