"""The plots of `ferris eval`."""

import io
from pathlib import Path
from typing import Any

import matplotlib
import numpy as np
from matplotlib.figure import Figure

from ferris_bridge.core.config.files import write_atomically
from ferris_bridge.sim.footfalls import Footfalls

matplotlib.rcParams["text.parse_math"] = False  # a $ in a user's name stays a $
_COLUMNS = 4
_FRAMES = 6
_FRAME_STEP_S = 0.075


def save(figure: Figure, path: Path) -> None:
    buffer = io.BytesIO()
    figure.savefig(buffer, format=path.suffix[1:].lower(), dpi=90)
    write_atomically(path, buffer.getvalue())


def sweeps(rows: list[dict[str, Any]]) -> Figure:
    """Success and tracking error against each swept key, with a line per policy."""
    keys = list(dict.fromkeys(row["key"] for row in rows))
    policies = list(dict.fromkeys(row["policy"] for row in rows))
    columns, bands = min(len(keys), _COLUMNS), -(-len(keys) // _COLUMNS)
    figure = Figure(figsize=(max(3.2 * columns, 6), 4.2 * bands + 0.6), layout="constrained")
    grid = figure.add_gridspec(2 * bands, columns)
    for index, key in enumerate(keys):
        band, column = divmod(index, columns)
        success = figure.add_subplot(grid[2 * band, column], ylabel="success, %", ylim=(-3, 103))
        error = figure.add_subplot(
            grid[2 * band + 1, column], xlabel=key, ylabel="lin_error, m/s", sharex=success
        )
        for policy in policies:
            line = sorted(
                (r for r in rows if (r["key"], r["policy"]) == (key, policy)),
                key=lambda r: r["value"],
            )
            values = [row["value"] for row in line]
            success.plot(values, [100 * row["success_rate"] for row in line], "o-", markersize=4)
            error.plot(
                values, np.array([row["lin_error"] for row in line], float), "o-", markersize=4
            )
        error.set_ylim(bottom=0)
        for axes in (success, error):
            axes.grid(alpha=0.3)
    names = [Path(policy).name for policy in policies]
    labels = names if len(set(names)) == len(names) else policies
    figure.legend(
        error.lines, labels, loc="outside upper center", ncols=min(columns + 1, 4), frameon=False
    )
    return figure


def gait(walk: Footfalls) -> Figure:
    """Frames from the side, then foot contacts, foot heights and velocity."""
    figure = Figure(figsize=(11, 7.5), layout="constrained")
    figure.suptitle(
        "{} at vx {:g} m/s, vy {:g} m/s, wz {:g} rad/s".format(walk.title, *walk.command)
    )
    grid, time = figure.add_gridspec(4, _FRAMES), walk.time_s
    for frame in range(_FRAMES if walk.feet else 0):
        index = int(np.searchsorted(time, time[0] + frame * _FRAME_STEP_S))
        axes, legs = (
            figure.add_subplot(grid[0, frame], aspect="equal", xticks=[], yticks=[]),
            walk.legs[index],
        )
        ground = (legs[:, -1, 2] - walk.foot_height[index]).mean()
        for leg in legs:
            axes.plot(leg[:, 0] - leg[0, 0], leg[:, 2] - ground, "o-", markersize=3)
        reach = 1.25 * (walk.legs[0, 0, 0, 2] - walk.legs[0, :, -1, 2].min())
        axes.axhline(0, color="0.5", linewidth=1)
        axes.set(xlim=(-reach, reach), ylim=(-0.1 * reach, reach), xlabel=f"{time[index]:.2f} s")
    contacts = figure.add_subplot(grid[1, :], ylabel="on the ground")
    heights = figure.add_subplot(grid[2, :], ylabel="foot height, cm", sharex=contacts)
    for foot in range(len(walk.feet)):
        contacts.fill_between(
            time, -foot - 0.35, -foot + 0.35, where=walk.contact[:, foot].tolist()
        )
        heights.plot(time, 100 * walk.foot_height[:, foot])
    shares = [
        f"{name} {share:.0%}" for name, share in zip(walk.feet, walk.contact.mean(0), strict=True)
    ]
    contacts.set_yticks(-np.arange(len(walk.feet)), shares)
    speeds = figure.add_subplot(
        grid[3, :], xlabel="seconds of walking", ylabel="m/s, rad/s", sharex=contacts
    )
    for axis, name in enumerate(("vx", "vy", "wz")):
        speeds.plot(time, walk.velocity[:, axis], color=f"C{axis + 4}", label=name)
        speeds.axhline(walk.command[axis], color=f"C{axis + 4}", linestyle=":")
    speeds.legend(ncols=3, loc="center right")
    return figure
