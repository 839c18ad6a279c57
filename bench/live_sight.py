"""The live graph with cameras: its rates and cores with the map, and with a slow depth encoder.

FERRIS_TEST_DATA=... python bench/live_sight.py --seconds 20
"""

import argparse
import json
import os
import sys
import tempfile
import time
from pathlib import Path
from typing import Any

import numpy as np
from live_dashboard import LEAST_HZ, MOST_CORES, measure

from ferris_bridge.core import Robot, load_robot
from ferris_bridge.core.config.yaml_files import write_yaml
from ferris_bridge.core.policy.contract import ENCODER_FILE
from ferris_bridge.core.policy.network import Network
from ferris_bridge.graph.description import describe
from ferris_bridge.graph.options import Options
from ferris_bridge.importers import write_policy
from support.rig import live_rig
from support.seeing_policies import SCANNING, open_scanning, write_depth_policy

INFERENCE_MS = 30.0


def inference_ms(folder: Path) -> float:
    network, times = Network(folder / ENCODER_FILE), []
    feed = {name: np.zeros((1, np.prod(shape)), "f4") for name, shape in network.inputs.items()}
    for _ in range(9):
        began = time.thread_time()
        network.run(feed)
        times.append(time.thread_time() - began)
    return round(float(np.median(times)) * 1e3, 1)


def slow_policy(folder: Path, robot: Robot) -> Path:
    trial = write_depth_policy(folder / "trial", robot, 50)
    layers = round(50 * 1.05 * INFERENCE_MS / inference_ms(trial))
    return write_depth_policy(folder / "slow", robot, layers)


def walk(seconds: float, **options: Any) -> dict[str, Any]:
    with live_rig(describe(Options("go2", **options))) as rig:
        rig.command, observer = (0.5, 0.0, 0.0), rig.observer
        rig.walk()
        missed = observer.value("policy", "missed_steps")
        result = measure(rig, seconds)
        del result["watched_share"]
        delays = observer.value("delay_monitor", "delay_ms")
        result |= {
            "missed_steps": observer.value("policy", "missed_steps") - missed,
            "map_work_ms": observer.value("elevation_map", "work_ms"),
            "delay_ms": {
                name: [ms["p50"], ms["p99"], ms["worst"]]
                for name, ms in delays.items()
                if name.startswith(("inference", "camera"))
            },
        }
        observer.call("sit")
        rig.expect(lambda: observer.mode in ("passive", "fault"))
    return result


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seconds", type=float, default=20)
    parser.add_argument("--only", choices=["blind", "map", "encoder"], action="append")
    options, results = parser.parse_args(), {}
    with tempfile.TemporaryDirectory() as name:
        folder, wanted = Path(name), options.only or ["blind", "map", "encoder"]
        write_yaml(folder / "world.yaml", {"terrain": {"kind": "stairs", "height_m": 0.03}})
        world = str(folder / "world.yaml")
        if "blind" in wanted:
            results["blind"] = walk(options.seconds, world=world)
        if "map" in wanted:
            data = Path(os.environ["FERRIS_TEST_DATA"])
            write_policy(open_scanning(SCANNING[0], folder, data)[1], folder / "scan")
            results["map"] = walk(options.seconds, policy=str(folder / "scan"), world=world)
        if "encoder" in wanted:
            policy = slow_policy(folder, load_robot("go2"))
            results["encoder"] = walk(options.seconds, policy=str(policy))
            results["encoder"]["inference_ms"] = inference_ms(policy)
    print(json.dumps(results, indent=1))
    met = [not each["fault"] and each["pd_hz"] >= LEAST_HZ for each in results.values()]
    met.append(results.get("map", {}).get("cores", 0) <= MOST_CORES)
    met.append(not results.get("encoder", {}).get("missed_steps"))
    return int(not all(met))


if __name__ == "__main__":
    sys.exit(main())
