"""Whether a quadruped's policy is fit for hardware: landing, energy, shoves, speed and tracking.

    python bench/gaits.py POLICY... [--robot go2] [--episodes 32]

Each shove is of 2 m/s, from one of eight sides and at one of two moments of the stride.
"""

import argparse

import numpy as np

from ferris_bridge.core import World, load_robot, load_world
from ferris_bridge.core.policy import PolicySource
from ferris_bridge.core.world import parse_world
from ferris_bridge.importers import open_policy
from ferris_bridge.sim.episodes import run_episodes
from ferris_bridge.sim.evaluate import evaluate
from ferris_bridge.sim.loop import ClosedLoop
from ferris_bridge.sim.model import RobotModel
from ferris_bridge.sim.simulator import Simulator

SHOVE_MPS = 2.0


def survived_shoves(model: RobotModel, source: PolicySource, seed: int) -> tuple[int, int]:
    """Of 16 at rest, and of 16 at 0.5 m/s."""
    loop = ClosedLoop(Simulator(model, World(), 32, seed), source)
    physics = loop.simulator.physics
    robots = np.arange(32)
    loop.command[16:, 0] = 0.5
    loop.start_walking()
    loop.run(1.5)
    angle = robots * np.pi / 4
    shoves = SHOVE_MPS * np.column_stack([np.cos(angle), np.sin(angle), 0 * angle])

    def shove(samples: int) -> None:
        if samples in (1, 6):
            due = robots[robots // 8 % 2 == (samples == 6)]
            physics.push(due, shoves[due])

    fell = run_episodes(loop, 2.5, sample_s=0.02, window_s=0.5, on_sample=shove).failed
    return int((~fell[:16]).sum()), int((~fell[16:]).sum())


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("policies", nargs="+")
    parser.add_argument("--robot", default="go2")
    parser.add_argument("--episodes", type=int, default=32)
    parser.add_argument("--seed", type=int, default=41)
    options = parser.parse_args()
    model = RobotModel(load_robot(options.robot))
    stiff = parse_world({"foot_softness": 0}, model.parts)
    for name in options.policies:
        source = open_policy(name, model.robot)

        def score(world: World, source: PolicySource = source, **more: object) -> dict:
            return evaluate(model, source, world, seed=options.seed, **more).summary()

        gait = score(stiff, episodes=1, duration_s=4, command=(0.5, 0, 0))["gait"]
        fast = score(World(), episodes=1, duration_s=4, command=(2, 0, 0))["velocity"]
        nominal = score(World(), episodes=16, duration_s=4)
        ranges = score(load_world("ranges", model.parts), episodes=options.episodes)
        at_rest, walking = survived_shoves(model, source, options.seed)
        print(f"{name}\n  on stiff feet at 0.5 m/s: {gait}")
        print(f"  asked for 2 m/s: {fast and fast[0]}; nominal lin_error: {nominal['lin_error']}")
        print(f"  shoves survived of 16: {at_rest} at rest, {walking} walking")
        print(
            f"  ranges: {ranges['success_rate']:.1%}, lin_error {ranges['lin_error']}", flush=True
        )


if __name__ == "__main__":
    main()
