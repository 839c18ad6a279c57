"""How the shipped stairs students climb: in the closed loop, in the live graph, and emulated.

python bench/stairs_students.py --robot go2 --rises 0.18 -0.18
python bench/stairs_students.py --robot go2 --rises 0.15 --episodes 1 --graph emulated
"""

import argparse
import tempfile
from pathlib import Path

from stairs import SECONDS, climbs

from ferris_bridge.core import load_robot
from ferris_bridge.core.config.yaml_files import write_yaml
from ferris_bridge.importers import open_policy
from ferris_bridge.sim.blocks import FIRST_EDGE_M, PAST_THE_STAIRS_M, RISERS
from ferris_bridge.sim.evaluate import STAIRS_COMMAND
from ferris_bridge.sim.model import RobotModel

LANDING_M = FIRST_EDGE_M + (RISERS - 1) * 0.3 + PAST_THE_STAIRS_M
GRAPHS = {"live": {}, "emulated": {"backend": "hardware", "emulate": True}}


def climbs_in_graph(robot: str, policy: str, rise_m: float, seed: int, graph: str) -> str:
    """In real time, and nobody steers."""
    from ferris_bridge.graph.description import describe
    from ferris_bridge.graph.options import Options
    from ferris_bridge.ros import topics
    from support.rig import live_rig

    with tempfile.TemporaryDirectory() as folder:
        world = Path(folder, "world.yaml")
        write_yaml(world, {"terrain": {"kind": "stairs", "height_m": rise_m}})
        options = Options(robot, policy=policy, world=str(world), seed=seed, **GRAPHS[graph])
        with live_rig(describe(options)) as rig:
            truth, furthest = rig.observer.transport.inbox(topics.GROUND_TRUTH), [0.0]
            rig.each_poll = lambda: furthest.extend(m.pose.pose.position.x for m in truth.drain())
            rig.command = STAIRS_COMMAND
            rig.walk()
            rig.run(SECONDS, lambda: furthest[-1] > LANDING_M or rig.fault)
            outcome = rig.fault or ("climbed" if furthest[-1] > LANDING_M else "stuck")
            rig.observer.call("sit")
            rig.expect(lambda: rig.observer.mode in ("passive", "fault"))
    return outcome


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--robot", default="go2")
    parser.add_argument("--policy", help="default: ROBOT_stairs")
    parser.add_argument("--rises", type=float, nargs="+", default=[0.18, -0.18])
    parser.add_argument("--episodes", type=int, default=10)
    parser.add_argument("--seed", type=int, default=100)
    parser.add_argument("--graph", choices=GRAPHS)
    options = parser.parse_args()
    robot, policy = load_robot(options.robot), options.policy or f"{options.robot}_stairs"
    for rise_m in options.rises:
        if options.graph:
            for seed in range(options.seed, options.seed + options.episodes):
                outcome = climbs_in_graph(options.robot, policy, rise_m, seed, options.graph)
                print(f"{rise_m} m: {outcome}", flush=True)
        else:
            trial = RobotModel(robot), open_policy(policy, robot), rise_m, options.episodes
            seeing, flat = (climbs(*trial, options.seed, cameras) for cameras in (True, False))
            print(f"{rise_m} m: {seeing} with the map, {flat} with a flat scan", flush=True)


if __name__ == "__main__":
    main()
