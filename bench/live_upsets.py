"""In the live graph, through the emulator: stalls of the computer, and a policy node that dies.

It also gives the processor time of each node, and ends by killing the forecast.
"""

import argparse
import signal
import tempfile
import time
from pathlib import Path

import numpy as np
import psutil

from ferris_bridge.graph.description import describe
from ferris_bridge.graph.options import Options
from ferris_bridge.ros import topics
from support.rig import Rig, live_rig
from support.robots import robot_file
from support.upsets import STALL_S

_COMMANDS = np.array([0.6, 0.2, 0.5])


def lowest_m(rig: Rig, seconds: float) -> float:
    """The base's least true height from now on."""
    truth = rig.observer.transport.inbox(topics.GROUND_TRUTH._replace(requested=topics.QUEUED))
    poses = []
    rig.run(seconds, lambda: poses.extend(truth.drain()))
    return float(min(pose.pose.pose.position.z for pose in poses))


def stall_the_computer(rig: Rig) -> None:
    """Every node but the emulator stands still, and so does the driver's guard."""
    nodes = [psutil.Process(p.pid) for n, p in rig.launcher.processes.items() if n != "emulator"]
    stalled = [*nodes, *(child for node in nodes for child in node.children())]
    for process in stalled:
        process.suspend()
    time.sleep(STALL_S)
    for process in stalled:
        process.resume()


def show_load(rig: Rig, seconds: float) -> None:
    nodes = {name: psutil.Process(each.pid) for name, each in rig.launcher.processes.items()}
    for node in nodes.values():
        node.cpu_percent()
    rig.run(seconds)
    print("cores:", {name: round(node.cpu_percent() / 100, 3) for name, node in nodes.items()})
    rates = (
        rig.observer.value("pd_controller", "rate_hz"),
        rig.observer.value("hardware", "link_rate_hz"),
    )
    print("the PD controller's rate and the link's, Hz:", *rates, flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--robot", default="g1")
    parser.add_argument("--stalls", type=int, default=30)
    parser.add_argument("--deaths", type=int, default=30)
    parser.add_argument("--no-backup", action="store_true", help="the baseline for the load")
    options = parser.parse_args()
    rng = np.random.default_rng(500)
    changes = {"backup": False} if options.no_backup else {}
    with tempfile.TemporaryDirectory() as folder:
        safety = {"ride_throughs_per_minute": 30}  # so that they can follow each other closely
        robot = robot_file(Path(folder), options.robot, safety=safety, **changes)
        with live_rig(describe(Options(str(robot), backend="hardware", emulate=True))) as rig:

            def new_command() -> None:
                rig.command = tuple(rng.uniform(-1, 1, 3) * _COMMANDS)
                rig.run(rng.uniform(1.0, 1.5))

            def start() -> None:
                rig.command = (0.0, 0.0, 0.0)
                rig.walk()
                if rig.graph.robot.hoist:
                    rig.observer.call("sim/release")
                    rig.run(2.5)

            start()
            new_command()
            show_load(rig, 10.0)
            for _ in range(options.stalls):
                new_command()
                stall_the_computer(rig)
                print(f"stall: {lowest_m(rig, 1.5):.2f} m, {rig.observer.mode}, {rig.fault}")
            for _ in range(options.deaths):
                new_command()
                rig.launcher.processes["policy"].send_signal(signal.SIGKILL)
                height_m = lowest_m(rig, 2.5)
                print(f"death: {height_m:.2f} m, {rig.observer.mode}, {rig.fault}", flush=True)
                if rig.graph.robot.hoist:
                    rig.observer.call("sim/hoist")
                rig.revive("policy", killed=True)
                rig.reset()
                start()
            rig.launcher.processes["forecast"].kill()
            print(f"no forecast: {lowest_m(rig, 3.0):.2f} m, {rig.observer.mode}, {rig.fault}")


if __name__ == "__main__":
    main()
