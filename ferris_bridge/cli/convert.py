"""`ferris convert`: a policy as another deployer reads it."""

from enum import Enum
from pathlib import Path
from typing import Annotated

import typer

from ferris_bridge.cli import common
from ferris_bridge.core import InputError


class Deployer(str, Enum):
    unitree_rl_lab = "unitree_rl_lab"


def convert(
    policy: Annotated[
        str, typer.Argument(metavar="POLICY", help="A policy folder, an export or a shipped name.")
    ],
    to: Annotated[Deployer, typer.Option(help="Whose deployer is to run it.")],
    output: Annotated[Path, common.output("A new folder.")],
    robot: Annotated[
        str | None, typer.Option(help="Default: the shipped robot that the contract names.")
    ] = None,
    as_json: common.JsonOption = False,
) -> None:
    """Write a policy for another deployer, or say what that one lacks.

    Example: ferris convert go2 --to unitree_rl_lab -o go2_for_unitree
    """
    from ferris_bridge.core import load_robot
    from ferris_bridge.exporters import unitree_rl_lab
    from ferris_bridge.importers import open_policy

    loaded = load_robot(robot or _robot_of(policy))
    unitree_rl_lab.convert(open_policy(policy, loaded), loaded, output)
    notes = [
        "that deployer has no shield: nothing there limits the targets' speed or torque, "
        "or watches the delay"
    ]
    if as_json:
        common.print_json({"folder": str(output), "to": Deployer(to).value, "notes": notes})
    else:
        common.print_lines(f"Give the deployer {output.absolute()} as its policy_dir")
        common.print_notes(notes)


def _robot_of(policy: str) -> str:
    """A name from a policy's folder is never taken for a path."""
    from ferris_bridge.core.config import shipped
    from ferris_bridge.core.policy.contract import CONTRACT_FILE, read_contract

    for folder in Path(policy).expanduser(), shipped.MODELS / policy:
        if (folder / CONTRACT_FILE).is_file():
            name = read_contract(folder / CONTRACT_FILE).robot
            if name in (path.stem for path in (shipped.CONFIG / "robots").glob("*.yaml")):
                return name
            break
    raise InputError(f"{policy}: is no folder with the contract of a shipped robot; give --robot")
