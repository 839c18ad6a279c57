"""Injects delay, jitter and loss into the live graph, and prints what the monitor reports."""

import json
import tempfile
from pathlib import Path

from ferris_bridge.core.config.yaml_files import write_yaml
from ferris_bridge.graph.description import describe
from ferris_bridge.graph.options import Options
from support.rig import live_rig

WALK_S = 5.0
WORLDS = (
    {},
    {"sensor_delay_ms": 10, "action_delay_ms": 20},
    {"sensor_delay_ms": 20, "action_delay_ms": 5},
    {"sensor_delay_ms": 30},
    {"action_delay_ms": 30},
    {"jitter_ms": 10},
    {"packet_loss": 0.2},
)


def main() -> None:
    for world in WORLDS:
        with tempfile.TemporaryDirectory() as folder:
            write_yaml(path := Path(folder, "world.yaml"), world)
            with live_rig(describe(Options(world=str(path)))) as rig:
                rig.command = (0.5, 0.0, 0.0)
                rig.walk()
                rig.run(WALK_S)
                delays, fault = rig.observer.value("delay_monitor", "delay_ms"), rig.fault
        print(json.dumps({"world": world, "fault": fault, "delay_ms": delays}), flush=True)


if __name__ == "__main__":
    main()
