"""Options and output that the subcommands share."""

import functools
import importlib.util
import inspect
import json
import math
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Annotated, Any

import typer
from rich.console import Console
from rich.progress import BarColumn, Progress, TextColumn, TimeRemainingColumn
from rich.table import Table

from ferris_bridge.core import InputError
from ferris_bridge.logs.options import ReadOptions

# Markup is off so that a name from a user's file stays text.
out = Console(markup=False, highlight=False, emoji=False)
err = Console(markup=False, highlight=False, emoji=False, stderr=True)


def finite(param: typer.CallbackParam, value: Any) -> Any:
    for number in value if isinstance(value, tuple) else [value]:
        if number is not None and not math.isfinite(number):
            raise InputError(f"{param.opts[0]}: expected a finite number, found {number}")
    return value


def number(help: str, *names: str, **bounds: Any) -> Any:
    """An option for a finite number."""
    return typer.Option(*names, help=help, callback=finite, **bounds)


def output(help: str, **more: Any) -> Any:
    return typer.Option("-o", "--output", help=help, **more)


RobotOption = Annotated[
    str,
    typer.Option(
        "--robot", help="A shipped robot (ferris, go2, go2w, g1, g1_23dof) or a robot file."
    ),
]
PolicyOption = Annotated[
    str | None,
    typer.Option(
        "--policy", help="A policy folder or a trainer's export. Default: the robot's own."
    ),
]
WithOption = Annotated[
    list[str] | None,
    typer.Option(
        "--with", metavar="NAME=PATH", help="A policy to switch to, or `get_up`; repeat it."
    ),
]
WorldOption = Annotated[
    str | None,
    typer.Option(
        "--world", help="A world file, or `ranges` for the default ranges. Default: nominal."
    ),
]
InterfaceOption = Annotated[
    str | None,
    typer.Option("--interface", help="The network interface that a Go2 is wired to."),
]
EmulateOption = Annotated[
    bool, typer.Option("--emulate", help="Use an emulator in place of the hardware.")
]
NamespaceOption = Annotated[
    str, typer.Option("--namespace", help="Puts every topic and service under this name.")
]
CommandOption = Annotated[
    tuple[float, float, float] | None,
    typer.Option(
        "--cmd", metavar="VX VY WZ", callback=finite, help="The velocity command, in m/s and rad/s."
    ),
]
SeedOption = Annotated[
    int, typer.Option("--seed", min=0, max=2**20 - 1, help="Decides every random draw.")
]
ThreadsOption = Annotated[
    int, typer.Option("--threads", min=0, help="For the physics; 0 is every core.")
]
DelayCompensationOption = Annotated[
    bool, typer.Option(help="Show the policy the state at which its action will take effect.")
]
JsonOption = Annotated[bool, typer.Option("--json", help="Print one JSON object and nothing else.")]


def _located(path: Path) -> Path:
    from ferris_bridge.logs.runs import locate_run

    return locate_run(path)


LogArgument = Annotated[
    Path,
    typer.Argument(
        metavar="LOG",
        help="A bag of ROS 2 or ROS 1, a run's name, a CSV table, or a fault's folder.",
        callback=_located,
    ),
]
LogRobotOption = Annotated[
    str | None, typer.Option("--robot", help="For a recording that does not hold its robot.")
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


_GAIN_HELP = "For logs that lack it: a number, or one for each joint with commas between."
_READ_OPTIONS = {
    "topics": TopicsOption,
    "columns": Annotated[
        list[str] | None,
        typer.Option(
            "--column",
            metavar="OURS=THEIRS",
            help="Maps a table's column, as in t_ms=stamp, 'q_*=angle_*' or 'q_*=#2-13'.",
        ),
    ],
    "joint_order": Annotated[
        str | None,
        typer.Option(
            metavar="ORDER",
            help="Of numbered joints: motors (the default), robot, breadth_first, depth_first, "
            "or names or motor numbers with commas between.",
        ),
    ],
    "rate": Annotated[float | None, number("Rows a second, for a table without time.", min=0.001)],
    "degrees": DegreesOption,
    "kp": Annotated[str | None, typer.Option(metavar="N", help=_GAIN_HELP)],
    "kd": Annotated[str | None, typer.Option(metavar="N", help=_GAIN_HELP)],
}


def reads_logs(command: Callable[..., None]) -> Callable[..., None]:
    """Puts the options for other people's logs in the place of the parameter `reading`.

    The command may declare one of them itself, to give it other help.
    """
    own = dict(inspect.signature(command).parameters)

    @functools.wraps(command)
    def with_options(**given: Any) -> None:
        reading = ReadOptions(
            topic_map(given["topics"]),
            given["degrees"],
            _pairs(given["columns"], "--column", "t=stamp"),
            *(given[name] for name in ("joint_order", "rate", "kp", "kd")),
        )
        command(**{name: given[name] for name in own if name != "reading"}, reading=reading)

    added = [
        own["reading"].replace(
            name=name, annotation=option, default=False if name == "degrees" else None
        )
        for name, option in _READ_OPTIONS.items()
        if name not in own
    ]
    parameters = [p for name in own for p in (added if name == "reading" else [own[name]])]
    vars(with_options)["__signature__"] = inspect.Signature(parameters)
    with_options.__annotations__ = {p.name: p.annotation for p in parameters}
    return with_options


def topic_map(options: list[str] | None) -> dict[str, str]:
    pairs = _pairs(options, "--topic", "joint_states=/state")
    return {ours.strip(" /:"): theirs for ours, theirs in pairs.items()}


def _pairs(options: list[str] | None, name: str, example: str) -> dict[str, str]:
    for option in options or ():
        if "=" not in option:
            raise InputError(f"{name}: expected a pair like {example}, found {option!r}")
    pairs = (option.partition("=") for option in options or ())
    return {ours.strip(): theirs.strip() for ours, _, theirs in pairs}


ClusterOption = Annotated[
    str | None,
    typer.Option(metavar="ADDRESS", help="Spread the work over the Ray cluster at HOST:PORT."),
]


def require(module: str, extra: str) -> None:
    if importlib.util.find_spec(module) is None:
        source = "source a ROS 2 install, or " if extra == "ros" else ""
        raise InputError(
            f"{module} is missing; {source}install ferris_bridge with the extra `{extra}`"
        )


def print_json(result: dict[str, Any]) -> None:
    print(json.dumps(result, allow_nan=False), flush=True)


def printable(text: str) -> str:
    """Text from a file, which must not steer the terminal."""
    return "".join(c if c.isprintable() else repr(c)[1:-1] for c in text)


def print_lines(*lines: str) -> None:
    for line in lines:
        out.print(printable(line), soft_wrap=True)


def print_notes(notes: list[str]) -> None:
    print_lines(*(f"note: {note}" for note in notes))


def print_result(result: dict[str, Any], as_json: bool, as_text: Callable[[Any], None]) -> None:
    (print_json if as_json else as_text)(result)


def figure(value: float | None, form: str = ".3f") -> str:
    return "-" if value is None else format(value, form)


def print_table(header: Sequence[str], rows: Sequence[Sequence[str]]) -> None:
    table = Table(box=None, pad_edge=False)
    for index, title in enumerate(header):
        table.add_column(title, justify="right" if index else "left", overflow="fold")
    for row in rows:
        table.add_row(*row)
    out.print(table)


@contextmanager
def progress(title: str, total: float) -> Iterator[Callable[[float], None]]:
    """A bar on a terminal, with the time left. Gives a function that advances it."""
    columns = TextColumn("{task.description}", markup=False), BarColumn(), TimeRemainingColumn()
    with Progress(
        *columns, console=err, transient=True, disable=not err.is_terminal, refresh_per_second=2
    ) as bar:
        task = bar.add_task(title, total=total)
        yield lambda amount: bar.advance(task, amount)


class StatusLine:
    """One line that is rewritten on a terminal, and printed now and then into a log."""

    def __init__(self, log_period_s: float) -> None:
        self._log_period_s, self._logged_at, self._logged_key = log_period_s, -math.inf, ""

    def show(self, now: float, key: str, text: str) -> None:
        """A change of `key` is always logged."""
        try:
            if err.is_terminal:
                err.file.write(f"\r\033[K{text[: err.width - 1]}")
                err.file.flush()
            elif key != self._logged_key or now - self._logged_at >= self._log_period_s:
                self._logged_at, self._logged_key = now, key
                print(text, file=err.file, flush=True)
        except OSError:
            pass  # a closed terminal must not keep the robot from sitting down

    def clear(self) -> None:
        if err.is_terminal:
            self.show(0.0, "", "")
