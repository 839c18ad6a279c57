"""`ferris check`: the pre-flight."""

import time
from typing import Annotated, Any

import typer

from ferris_bridge.cli import common
from ferris_bridge.core import InputError

_MARGINS = {
    "delay_ms": "{} ms of delay",
    "uncompensated_delay_ms": "{} ms without delay compensation",
    "payload_kg": "{} kg of payload",
    "friction": "friction down to {}",
    "push_mps": "a push of {} m/s",
}


def check(
    robot: common.RobotOption = "ferris",
    policy: common.PolicyOption = None,
    world: common.WorldOption = None,
    quick: Annotated[
        bool, typer.Option("--quick", help="Leave out the margins and the second engine.")
    ] = False,
    write: Annotated[
        bool,
        typer.Option(
            "--write",
            help="If it walks, write tolerated_delay_ms and new golden samples to its folder.",
        ),
    ] = False,
    seed: common.SeedOption = 0,
    threads: common.ThreadsOption = 0,
    as_json: common.JsonOption = False,
    delay_compensation: common.DelayCompensationOption = True,
) -> None:
    """Prove a policy right before power-on, or find the line that is wrong.

    Compares the contract with the network and the robot, replays the golden samples, walks the
    policy in simulation and measures its margins. If it fails, tries the known mistakes.

    Example: ferris check --robot go2 --policy my_policy
    """
    from ferris_bridge.check.golden import approve, require_folder
    from ferris_bridge.check.preflight import STALE_DELAY, check_policy
    from ferris_bridge.core import load_robot, load_world
    from ferris_bridge.importers import open_policy
    from ferris_bridge.sim.model import RobotModel

    if quick and write:
        raise InputError("--write: needs the margins; leave out --quick")
    model = RobotModel(load_robot(robot))
    source, line = open_policy(policy, model.robot), common.StatusLine(log_period_s=60.0)
    if write:
        require_folder(source)
    report = check_policy(
        model,
        source,
        margins=not quick,
        delay_compensation=delay_compensation,
        on_step=lambda step: line.show(time.monotonic(), step, f"{step}..."),
        world=load_world(world, model.parts),
        seed=seed,
        threads=threads,
    )
    line.clear()
    if write and report.margins:
        delay_ms = report.margins["delay_ms"] or 0.0
        approve(model, source, report.delay_keys)
        report.notes += [f"before: {f.message}" for f in report.findings if f.check == "golden"]
        report.findings = [
            f for f in report.findings if f.check != "golden" and f.cause != STALE_DELAY
        ]
        report.golden = "match"
        report.notes.append(f"wrote tolerated_delay_ms: {delay_ms:g} and new golden samples")
    elif write:
        report.notes.append("nothing was written, since the policy fails")
    common.print_result(report.summary(), as_json, _print)
    raise typer.Exit(0 if report.ok else 1)


def _print(summary: dict[str, Any]) -> None:
    def say(text: str, style: str = "") -> None:
        common.out.print(text, style=style, soft_wrap=True)

    def twist(values: list[float]) -> str:
        return " ".join(f"{value:+.2f}" for value in values)

    if summary["walks"]:
        rows = [
            [
                row["name"],
                twist(row["command"]),
                "failed" if row["failure"] else twist(row["velocity"]),
            ]
            for row in summary["walks"]
        ]
        common.print_table(["Walk", "command vx vy wz", "measured"], rows)
        say(f"Golden samples: {summary['golden']}")
    if scan := summary.get("scan"):
        shares = (f"{name.replace('_', ' ')} {s:.0%}" for name, s in scan["climbed_rate"].items())
        say(f"Climbs stairs of {scan['height_m']:g} m: {', '.join(shares)}")
    if motion := summary["motion"]:
        error = "" if motion["error_rad"] is None else f", within {motion['error_rad']:.3f} rad RMS"
        say(f"Followed {motion['played_s']:.1f} of the clip's {motion['length_s']:.1f} s{error}")
        say(f"Golden samples: {summary['golden']}")
    if margins := summary["tolerates"]:
        parts = [
            f"no tried level of {key}" if value is None else _MARGINS[key].format(f"{value:g}")
            for key, value in margins.items()
        ]
        say(f"Tolerates: {', '.join(parts)}")
    for note in summary["notes"]:
        say(f"note: {note}")
    for finding in summary["findings"]:
        style = "red" if finding["level"] == "error" else "yellow"
        say(f"{finding['level']}: {finding['message']}", style)
        for change in finding["changes"]:
            say(f"  change {change['text']}")
    say("Passed." if summary["ok"] else "Failed: do not run this policy on a robot.", "bold")
