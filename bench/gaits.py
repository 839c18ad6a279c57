"""Whether a quadruped's policy is fit for hardware: landing, energy, shoves, speed and tracking.

    python bench/gaits.py POLICY... [--robot go2] [--episodes 32]

Each shove is of 2 m/s, from one of eight sides and at one of two moments of the stride.
The shield is watched, with its backup and forecast, while commands leap between the ranges' ends.
"""

import argparse
from collections import Counter
from itertools import product

import numpy as np

from ferris_bridge.core import World, load_robot, load_world
from ferris_bridge.core.policy import PolicySource
from ferris_bridge.core.world import parse_world
from ferris_bridge.forecast.safeguards import safeguards_with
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


def command_ranges(source: PolicySource) -> list[tuple[float, float]]:
    commands = source.contract.commands
    return [commands.vx, commands.vy, commands.wz]


def shield_alarms(model: RobotModel, source: PolicySource, world: World, seed: int) -> Counter:
    """How many of 27 robots had each. All begin at another mix of ends and zeros, then swap."""
    ends = np.array(list(product(*([*axis, 0] for axis in command_ranges(source)))))
    safeguards = safeguards_with(model, source, delay_compensation=True, foresee_falls=True)
    loop = ClosedLoop(Simulator(model, world, len(ends), seed), source, safeguards=safeguards)
    loop.start_walking()
    loop.run(2.0)
    rng = np.random.default_rng(seed)
    first = {}
    for commands in ends, *(rng.permutation(ends) for _ in range(4)), 0 * ends:
        loop.command = commands
        for _ in range(115):
            loop.run(0.02)
            for index in range(len(ends)):
                if alarm := loop.shield.alarm(index):
                    first.setdefault(index, f"{alarm.response.name} {alarm.fault.code.name}")
    return Counter(first.values())


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("policies", nargs="+")
    parser.add_argument("--robot", default="go2")
    parser.add_argument("--episodes", type=int, default=32)
    parser.add_argument("--seed", type=int, default=41)
    options = parser.parse_args()
    model = RobotModel(load_robot(options.robot))
    stiff = parse_world({"foot_softness": 0}, model.parts)
    ranges = load_world("ranges", model.parts)
    for name in options.policies:
        source = open_policy(name, model.robot)

        def score(world: World, source: PolicySource = source, **more: object) -> dict:
            return evaluate(model, source, world, seed=options.seed, **more).summary()

        gait = score(stiff, episodes=1, duration_s=4, command=(0.5, 0, 0))["gait"]
        fast = score(World(), episodes=1, duration_s=4, command=(2, 0, 0))["velocity"]
        nominal = score(World(), episodes=16, duration_s=4)
        at_rest, walking = survived_shoves(model, source, options.seed)
        print(f"{name}\n  on stiff feet at 0.5 m/s: {gait}")
        print(f"  asked for 2 m/s: {fast and fast[0]}; nominal lin_error: {nominal['lin_error']}")
        print(f"  shoves survived of 16: {at_rest} at rest, {walking} walking")
        for ground, world in ("nominal", World()), ("stiff", stiff):
            print(f"  alarms, {ground}: {dict(shield_alarms(model, source, world, options.seed))}")
        drawn = np.random.default_rng(options.seed).uniform(
            *np.transpose(command_ranges(source)), (options.episodes // 2, 3)
        )
        whole = score(ranges, episodes=len(drawn), command=drawn)
        for commands, result in ("usual", score(ranges, episodes=options.episodes)), ("all", whole):
            figures = f"{result['success_rate']:.1%}, lin_error {result['lin_error']}"
            print(f"  ranges, at {commands} commands: {figures}", flush=True)


if __name__ == "__main__":
    main()
