"""A long walk with changing commands. Prints each node's memory once a minute, and any trip."""

import argparse
import json
import sys
import time

import numpy as np
import psutil

from ferris_bridge.graph.description import describe
from ferris_bridge.graph.options import Options
from ferris_bridge.sim.evaluate import COMMAND_LIMITS
from support.rig import live_rig

COMMANDS_A_MINUTE = 15
STANDING_SHARE = 0.15


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--robot", default="ferris")
    parser.add_argument("--policy")
    parser.add_argument("--world")
    parser.add_argument("--minutes", type=int, default=20)
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--record", metavar="DIR")
    options = parser.parse_args()
    rng, warnings = np.random.default_rng(options.seed), set()
    chosen = Options(options.robot, "sim", options.policy, options.world, record=options.record)
    with live_rig(describe(chosen)) as rig:
        observer = rig.observer
        rig.each_poll = lambda: warnings.update(
            r.message for r in observer.reports.values() if r.warning
        )
        rig.walk()
        nodes = {name: psutil.Process(p.pid) for name, p in rig.launcher.processes.items()}
        for node in nodes.values():
            node.cpu_percent()
        began = time.monotonic()
        for _ in range(options.minutes):
            for _ in range(COMMANDS_A_MINUTE):
                rig.command = (
                    rng.uniform(-1, 1, 3) * COMMAND_LIMITS * (rng.random() > STANDING_SHARE)
                )
                if rig.run(60 / COMMANDS_A_MINUTE, lambda: rig.fault or observer.mode != "walk"):
                    print(json.dumps({"at_s": time.monotonic() - began, "fault": rig.fault}))
                    return 1
            row = {
                "at_s": round(time.monotonic() - began),
                "pd_commands": observer.value("pd_controller", "commands"),
                "pd_stamp_s": observer.reports["pd_controller"].stamp_s,
                "rss_mb": {
                    name: round(n.memory_info().rss / 2**20, 1) for name, n in nodes.items()
                },
                "cpu_percent": {name: node.cpu_percent() for name, node in nodes.items()},
            }
            print(json.dumps(row), flush=True)
        delays = observer.value("delay_monitor", "delay_ms")
        observer.call("sit")
        rig.expect(lambda: observer.mode == "passive")
        print(json.dumps({"fault": None, "warnings": sorted(warnings), "delay_ms": delays}))
    return 0


if __name__ == "__main__":
    sys.exit(main())
