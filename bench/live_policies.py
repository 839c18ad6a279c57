"""Several policies on the live graph: their cost, switches, a replay, a channel, and getting up.

Run it on an idle machine. DATA is the folder of FERRIS_TEST_DATA.
"""

import argparse
import json
import tempfile
from pathlib import Path
from typing import Any

import numpy as np
import psutil

from ferris_bridge.core import load_robot
from ferris_bridge.core.config.policies import format_named
from ferris_bridge.graph.description import describe
from ferris_bridge.graph.options import Options
from ferris_bridge.logs.replay.comparison import replay_file
from ferris_bridge.ros.clients import SET_PARAMETERS
from support.height_policy import write_height_policy
from support.live_turns import Operator
from support.public_policies import export_of
from support.rig import live_rig
from support.robots import robot_file

PUBLIC = {"rl_sar": "go2_rlsar_mlp", "rl_lab": "go2_unitree_rl_lab_hist"}


def cost(options: Options, seconds: float) -> dict[str, Any]:
    with live_rig(describe(options)) as rig:
        observer, rig.command = rig.observer, (0.6, 0, 0)
        rig.walk()
        rig.run(3.0)
        nodes = {name: psutil.Process(p.pid) for name, p in rig.launcher.processes.items()}
        for node in nodes.values():
            node.cpu_percent()
        before = observer.reports["pd_controller"]
        rig.run(seconds)
        cores = {name: round(node.cpu_percent() / 100, 3) for name, node in nodes.items()}
        after = observer.reports["pd_controller"]
        commands = after.values["commands"] - before.values["commands"]
        return {
            "pd_hz": round(commands / (after.stamp_s - before.stamp_s), 1),
            "delay_ms": observer.value("delay_monitor", "delay_ms")["total"]["p50"],
            "cores": round(sum(cores.values()), 3),
            "memory_mb": round(sum(node.memory_info().rss for node in nodes.values()) / 2**20),
            "by_node": cores,
            "fault": rig.fault,
        }


def operate(options: Options, switches: int, falls: int) -> dict[str, Any]:
    result: dict[str, Any] = {}
    with live_rig(describe(options)) as rig:
        operator, rig.command, waits = Operator(rig), (0.6, 0, 0), []
        rig.walk()
        for turn in range(switches):
            rig.run(1.0)
            waits.append(operator.switch([*PUBLIC, "default"][turn % 3]))
            if turn == 3:
                operator.call(SET_PARAMETERS, kp_scale=1.2, action_scale=0.95)
        result["switch_s"] = np.percentile(waits, [50, 100]).round(3).tolist()
        operator.switch("duck")
        heights = {str(h): round(operator.means(2.0, h)[0], 3) for h in (0.33, 0.24, None)}
        result |= {"heights_m": heights, "fault": rig.fault, "speeds_after_falls": []}
        operator.switch("default")
        for _ in range(falls):
            operator.push_over()
            operator.call("get_up")
            operator.call("walk")
            rig.expect(lambda: rig.observer.mode == "walk")
            result["speeds_after_falls"].append(round(operator.means(1.0)[1], 2))
        result["triggers"] = rig.observer.value("performance_monitor", "triggers")
        operator.call("sit")
        rig.expect(lambda: rig.observer.mode == "passive")
    return result | {"replay": replay_file(Path(str(options.record)))}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("--rounds", type=int, default=3, help="of the cost, in turns")
    parser.add_argument("--seconds", type=float, default=15)
    parser.add_argument("--switches", type=int, default=60)
    parser.add_argument("--falls", type=int, default=5)
    parser.add_argument("--record", help="keeps the bag there")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        public = {key: str(export_of(each, folder, options.data)) for key, each in PUBLIC.items()}
        alone = Options(str(robot_file(folder, "go2", policies=None)))
        for _ in range(options.rounds):
            for count, chosen in (1, alone), (4, Options("go2", policies=format_named(public))):
                print(json.dumps({"policies": count, **cost(chosen, options.seconds)}), flush=True)
        public["duck"] = str(write_height_policy(folder / "duck", load_robot("go2")))
        bag = options.record or str(folder / "bag")
        recorded = Options("go2", record=bag, policies=format_named(public))
        print(json.dumps(operate(recorded, options.switches, options.falls)))


if __name__ == "__main__":
    main()
