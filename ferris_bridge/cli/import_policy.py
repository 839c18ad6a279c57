"""`ferris import`: a trainer's export as a policy folder."""

from dataclasses import replace
from pathlib import Path
from typing import Annotated

import typer

from ferris_bridge.cli import common
from ferris_bridge.core import InputError


def import_policy(
    source: Annotated[Path, typer.Argument(metavar="SRC", help="An export: a folder or a file.")],
    output: Annotated[
        Path, typer.Option("-o", "--output", metavar="DIR", help="A new or empty folder.")
    ],
    robot: common.RobotOption = "ferris",
    preset: Annotated[
        str | None,
        typer.Option(
            help="For a bare network: playground, homie, falcon, beyondmimic, legged_gym, "
            "legged_gym_go1 or _go2."
        ),
    ] = None,
    network: Annotated[
        Path | None, typer.Option(help="The ONNX or TorchScript file, if it is not with SRC.")
    ] = None,
    settings: Annotated[
        list[str] | None,
        typer.Option(
            "--set",
            metavar="KEY=VALUE",
            help="What the export does not say, or any key of the contract; repeat it.",
        ),
    ] = None,
    template: Annotated[
        bool,
        typer.Option(
            "--template", help="For any other format: write a commented contract to fill in."
        ),
    ] = False,
    as_json: common.JsonOption = False,
) -> None:
    """Write a trainer's export as a policy folder that can be read and edited.

    Reads Isaac Lab, LEAPP, mjlab, unitree_rl_lab, unitree_rl_mjlab, unitree_rl_gym, holosoma,
    whole_body_tracking, RoboMimic_Deploy, rl_sar, quadruped_ros2_control, HOMIE and GR00T's
    decoupled controller. No code in the export is run,
    except that of a TorchScript network when it is converted.

    Example: ferris import logs/2026-03-01 --robot go2 --set joints=breadth_first -o my_policy
    """
    from ferris_bridge.check.golden import record_samples
    from ferris_bridge.check.margins import with_measured_delay
    from ferris_bridge.core import load_robot
    from ferris_bridge.core.config.files import new_folder
    from ferris_bridge.core.policy import Policy
    from ferris_bridge.importers import open_policy, write_policy
    from ferris_bridge.importers.settings import parse_settings
    from ferris_bridge.perception.sight import ADD_A_CAMERA
    from ferris_bridge.sim.model import RobotModel

    network = network and network.expanduser().absolute()
    if template:
        if preset or settings:
            raise InputError("--template: takes no --preset or --set; edit the file that it writes")
        _write_template(source, network, robot, output, as_json)
        return
    model = RobotModel(load_robot(robot))
    found = open_policy(
        source,
        model.robot,
        preset=preset,
        network=network,
        settings=parse_settings(settings or []),
    )
    Policy(found, model.robot)
    with new_folder(output) as folder:
        found = with_measured_delay(model, found)
        write_policy(found, folder)
        record_samples(folder, model)
    if found.contract.sees and not model.robot.cameras:
        found = replace(
            found, notes=(*found.notes, f"it needs a camera in the robot file; {ADD_A_CAMERA}")
        )
    if as_json:
        facts = {"policy": str(output), "format": found.kind, "read_from": str(found.origin)}
        common.print_json(facts | {"notes": list(found.notes)})
        return
    lines = [f"Read {found.origin} ({found.kind}).", *(f"note: {note}" for note in found.notes)]
    lines.append(f"Wrote {output}. Next: ferris check --robot {robot} --policy {output}")
    common.out.print("\n".join(lines), soft_wrap=True)


def _write_template(
    source: Path, network: Path | None, robot: str, output: Path, as_json: bool
) -> None:
    from ferris_bridge.core import load_robot
    from ferris_bridge.core.config.files import new_folder
    from ferris_bridge.core.policy.contract import CONTRACT_FILE
    from ferris_bridge.importers.template import write_template

    if not source.exists():
        raise InputError(f"{source}: no such file or folder")
    with new_folder(output) as folder:
        write_template(source.absolute(), network, load_robot(robot), folder)
    if as_json:
        common.print_json({"policy": str(output), "template": str(output / CONTRACT_FILE)})
    else:
        common.print_lines(
            f"Wrote {output / CONTRACT_FILE}. Fill it in, and then: "
            f"ferris check --robot {robot} --policy {output} --write"
        )
