"""`ferris task`: a task as one whole file, to edit."""

from pathlib import Path
from typing import Annotated

import typer

from ferris_bridge.cli import common
from ferris_bridge.core import InputError

SetOption = Annotated[
    list[str] | None,
    typer.Option(
        "--set",
        metavar="KEY=VALUE",
        help="Changes a key of the task, as in costs.slip=1; repeat it.",
    ),
]


def task(
    name: Annotated[
        str | None,
        typer.Argument(metavar="NAME", help="A shipped task or a task file. Default: list them."),
    ] = None,
    output: Annotated[Path | None, common.output("A new file. Default: print the task.")] = None,
    robot: Annotated[
        str | None,
        typer.Option(help="Fills in what follows the robot. A robot on two feet needs it."),
    ] = None,
    settings: SetOption = None,
    as_json: common.JsonOption = False,
) -> None:
    """Write a task out whole, with every value that it inherits.

    Example: ferris task walk --robot go2 -o mine.yaml
    """
    from ferris_bridge.core import load_robot, schema
    from ferris_bridge.core.config.yaml_files import yaml_text
    from ferris_bridge.sim.model import RobotModel
    from ferris_bridge.tasks import files

    if name is None:
        names = files.shipped_tasks()
        common.print_result({"tasks": names}, as_json, lambda _: common.print_lines(*names))
        return
    if output and output.exists():
        raise InputError(f"{output}: exists already; choose another name or remove it")
    model = RobotModel(load_robot(robot)) if robot else None
    draft = files.read_task(name, model)
    files.apply_options(draft, name, settings or (), None)
    comment = "For four feet. What is null follows the robot; `ferris task --robot` fills it in."
    with schema.in_file(name):
        if model:
            whole = draft.task(model)
            definition = whole.definition
            origin = whole.origin
            comment = f"For {' '.join(model.robot.name.split())}."
        else:
            definition = draft.definition()
            origin = draft.origin(definition)
    content = files.file_content(definition)
    if output:
        files.write_task(output, definition, origin, comment)
    if as_json:
        common.print_json(content | ({"file": str(output)} if output else {}))
    elif output:
        common.print_lines(f"Edit {output}, and train with --task {output}")
    else:
        print(yaml_text(content, comment), end="")
