"""The entry point: its subcommands, and errors as a line of text."""

import io
import json
import sys
from typing import Annotated

import typer

from ferris_bridge import __version__
from ferris_bridge.cli import (
    adapt,
    baseline,
    check,
    convert,
    doctor,
    emulate,
    excite,
    export,
    identify,
    import_policy,
    joints,
    marker,
    replay,
    report,
    robot,
    run,
    runs,
    scene,
    task,
    teleop,
    train,
    urdf,
    view,
)
from ferris_bridge.cli.bench.command import bench
from ferris_bridge.cli.evaluate.command import evaluate
from ferris_bridge.core import InputError

app = typer.Typer(
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
)
app.command("run")(run.run)
app.command("teleop")(teleop.teleop)
app.command("eval")(evaluate)
app.command("import")(import_policy.import_policy)
app.command("convert")(convert.convert)
app.command("check")(check.check)
app.command("doctor")(doctor.doctor)
app.command("joints")(joints.joints)
app.command("emulate")(emulate.emulate)
app.command("runs")(runs.runs)
app.command("replay")(replay.replay)
app.command("export")(export.export)
app.command("report")(report.report)
app.command("view")(view.view)
app.command("excite")(excite.excite)
app.command("identify", cls=identify.Command)(identify.identify)
app.command("task")(task.task)
app.command("train")(train.train)
app.command("adapt")(adapt.adapt)
app.command("baseline")(baseline.baseline)
app.command("bench")(bench)
app.command("robot")(robot.robot)
app.command("urdf")(urdf.urdf)
app.add_typer(scene.app, name="scene")
app.add_typer(marker.app, name="marker")


def _show_version(wanted: bool) -> None:
    if wanted:
        print(f"ferris {__version__}")
        raise typer.Exit


@app.callback()
def _ferris(
    version: Annotated[
        bool,
        typer.Option("--version", callback=_show_version, is_eager=True, help="Show the version."),
    ] = False,
) -> None:
    """Takes a learned walking policy from simulation to a real legged robot.

    Exit status: 0 done, 1 a fault or a failed check, 2 bad input.
    """


def main() -> None:
    if isinstance(sys.stdout, io.TextIOWrapper):  # users' names must not crash an ASCII locale
        sys.stdout.reconfigure(errors="backslashreplace")
    try:
        app(prog_name="ferris")
    except InputError as error:
        _refuse(str(error))
    except OSError as error:
        if error.filename is None:
            raise
        _refuse(f"{error.filename}: {error.strerror}")  # a path that is too long, or not allowed


def _refuse(message: str) -> None:
    print(f"error: {message}", file=sys.stderr)
    if "--json" in sys.argv:
        print(json.dumps({"error": message}))
    sys.exit(2)
