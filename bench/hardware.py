"""Walks each driver against its emulator, then breaks the link in every way while it walks.

python bench/hardware.py [--faults KIND...] [go2 damiao robstride cubemars slcan ros2_control]
"""

import argparse
import tempfile
from pathlib import Path

import numpy as np

from ferris_bridge.core.robot import load_robot, write_robot
from ferris_bridge.graph.description import describe
from ferris_bridge.graph.options import Options
from ferris_bridge.hardware.registry import driver_class
from support.link_faults import SIGNALS, LinkBreaker, behind_ros2_control
from support.rig import Rig, live_rig

LINKS = "go2", "damiao", "robstride", "cubemars", "slcan", "ros2_control"
WALK_S = 10
NOT_DAMPED = "hot_motor", "low_battery", "reboot", "slow_release", "old_firmware", "inactive"


def robot_file(link: str, folder: Path) -> str:
    if link in ("go2", "damiao"):
        return "go2" if link == "go2" else "ferris"
    ferris = load_robot("ferris")
    can = ferris.hardware or {}
    if link == "ros2_control":
        changes = behind_ros2_control(ferris)
    elif link == "slcan":
        buses = [bus | {"interface": "slcan"} for bus in can["buses"]]
        changes = {"hardware": can | {"buses": buses, "rate_hz": 250}}
    else:
        changes = {"hardware": can | {"protocol": link, "rate_hz": 500}}
    write_robot(ferris, folder / f"{link}.yaml", **changes)
    return str(folder / f"{link}.yaml")


def walk(rig: Rig) -> str:
    observer, speeds = rig.observer, []
    rig.walk()
    rig.run(2)
    first = dict(observer.reports)
    rig.each_poll = lambda: speeds.extend(observer.true_velocities)
    rig.run(WALK_S)
    rig.each_poll = lambda: None
    rates = [
        (observer.value(node, "commands") - first[node].values["commands"])
        / (observer.reports[node].stamp_s - first[node].stamp_s)
        / observer.value("hardware", "link_rate_hz")
        for node in ("pd_controller", "emulator")
    ]
    observer.call("sit")
    rig.expect(lambda: observer.mode in ("passive", "fault"))
    misuse = observer.value("emulator", "violations")
    return (
        f"{np.mean(speeds, 0)[0]:.3f} m/s, states {rates[0]:.1%}, commands {rates[1]:.1%}, "
        f"then {observer.mode}, fault {rig.fault}, misuse {misuse}"
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("links", nargs="*", default=LINKS)
    parser.add_argument("--faults", nargs="*", help="by default all that damp")
    args = parser.parse_args()
    for link in args.links:
        with tempfile.TemporaryDirectory() as folder:
            graph = describe(Options(robot_file(link, Path(folder)), "hardware", emulate=True))
            kinds = driver_class(graph.robot.hardware or {}).emulator().faults
            faults = [kind for kind in (*kinds, *SIGNALS) if kind not in NOT_DAMPED]
            with live_rig(graph) as rig:
                rig.command, breaker = (0.5, 0, 0), LinkBreaker(rig)
                print(f"{link}: {walk(rig)}", flush=True)
                for fault in faults if args.faults is None else args.faults:
                    rig.walk()
                    rig.run(0.7)
                    outcome = breaker.strike(fault)
                    after = outcome.damped_after_s and f"{outcome.damped_after_s * 1e3:.0f} ms"
                    reason = outcome.reason.partition("; last")[0]
                    print(f"  {fault:14} {after}, stayed down: {outcome.stayed_down}, {reason}")
                    if fault != "killed_driver":
                        rig.observer.call("sim/reset")  # it may have tipped over
                        breaker.recover()


if __name__ == "__main__":
    main()
