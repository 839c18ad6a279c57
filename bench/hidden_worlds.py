"""Walks Menagerie's Go2 in hidden worlds, and fits each recording with this project's Go2.

FERRIS_TEST_DATA=... python bench/hidden_worlds.py [--seed N] [--policy NAME] [--no-efforts]
"""

import argparse
import os
import tempfile
import time
from collections import defaultdict
from pathlib import Path

import numpy as np

from ferris_bridge.core.robot import load_robot
from ferris_bridge.core.world import Values, parse_world
from ferris_bridge.identify.floating import compare_floating, fit_floating
from ferris_bridge.importers import open_policy
from ferris_bridge.logs.log import Log
from ferris_bridge.sim.evaluate import COMMAND_LIMITS
from ferris_bridge.sim.model import RobotModel
from ferris_bridge.sim.simulator import Simulator
from support.logged_loop import LoggedLoop
from support.public_policies import open_public
from support.robots import menagerie_go2

COMMAND_S, VALIDATION_S = 3, 6
HIDDEN = {
    "payload_kg": {"min": 0, "max": 6},
    "payload_position_m": [{"min": -0.08, "max": 0.08}, {"min": -0.03, "max": 0.03}, 0.08],
    "action_delay_ms": {"min": 0, "max": 20},
    "sensor_delay_ms": {"min": 0, "max": 5},
    "joint_damping": {"min": 0.05, "max": 0.3},
    "joint_friction_nm": {"min": 0.1, "max": 0.4},
    "noise_scale": {"min": 0.5, "max": 2},
}


def record(options: argparse.Namespace) -> tuple[list[tuple[Log, Log]], Values]:
    """For each world a log to fit and one to validate on, and the truth."""
    data, count = Path(os.environ["FERRIS_TEST_DATA"]), options.worlds
    rng = np.random.default_rng(options.seed)
    with tempfile.TemporaryDirectory() as scratch:
        robot = load_robot(menagerie_go2(Path(scratch), data))
        source = open_policy(None, robot)
        if options.policy:
            source = open_public(options.policy, Path(scratch), data, robot)[1]
        model = RobotModel(robot)
        simulator = Simulator(model, parse_world(HIDDEN, model.parts), count, options.seed)
        loop = LoggedLoop(simulator, source)
    loop.start_walking()
    strength = np.ones((count, 4, 3))
    strength[range(count), rng.integers(4, size=count)] = rng.uniform(0.5, 1, (count, 1))
    slippery = rng.random((count, 1)) < 0.25
    friction = np.where(
        slippery, rng.uniform(0.15, 0.3, (count, 1)), rng.uniform(0.6, 1, (count, 1))
    )
    changes = {"motor_strength": strength.reshape(count, -1), "friction": friction}
    simulator.change(np.arange(count), changes)
    logs = []
    for seconds in (options.seconds, VALIDATION_S):
        loop.forget()
        for _ in range(seconds // COMMAND_S):
            loop.command = rng.uniform(-1, 1, (count, 3)) * COMMAND_LIMITS
            loop.run(COMMAND_S)
        logs.append([loop.log(index) for index in range(count)])
    print("faults:", [fault for fault in loop.shield.faults if fault])
    _, spinning, rolling = model.model.geom(model.feet[0]).friction
    contact = {"rolling_friction_m": rolling, "spinning_friction_m": spinning}
    contact["impratio"] = model.model.opt.impratio  # a world says 0 for what the model has itself
    own = {key: np.full((count, 1), value) for key, value in contact.items()}
    return list(zip(*logs, strict=True)), simulator.values | own


def score(logs: list[tuple[Log, Log]], truth: Values, efforts: bool) -> None:
    model, held = RobotModel(load_robot("go2")), defaultdict(list)
    passed, joints = 0, model.robot.joints
    trunk_kg = model.model.body(model.base).mass[0]
    for index, (log, fresh) in enumerate(logs):
        if not efforts:
            del log.signals["effort"]
        began = time.process_time()
        fit = fit_floating(model, [log])
        cpu_s, world = time.process_time() - began, {k: v[index] for k, v in truth.items()}
        moved = world["payload_position_m"] - model.nominal["payload_position_m"][0]
        world["com_offset_m"] = moved * world["payload_kg"] / trunk_kg  # the same first moment
        errors = defaultdict(list)
        for name, estimate in fit.parameters.items():
            key, element = (name, "x") if name in world else name.partition(".")[::2]
            true = world[key][joints.index(element) if element in joints else "xyz".index(element)]
            if name not in fit.undetermined:
                errors[key].append(estimate.value - true)
                held[key].append(
                    (estimate.low <= true <= estimate.high, estimate.high - estimate.low)
                )
        leg = np.abs(np.reshape(errors["motor_strength"], (4, 3)).mean(1)).max()
        payload, delay = errors["payload_kg"][0], errors["action_delay_ms"][0]
        passed += abs(payload) <= 0.5 and abs(delay) <= 2 and leg <= 0.1
        before, after = compare_floating(model, fresh, fit.world(model.parts)).rmse_rad()
        found = (
            "unknown"
            if "friction" in fit.undetermined
            else f"{fit.parameters['friction'].value:.2f}"
        )
        print(
            f"errors: payload {payload:+.2f} kg, delay {delay:+.1f} ms, worst leg {leg:.3f}; "
            f"friction {world['friction'][0]:.2f} found {found}; "
            f"held-out RMSE {before * 1e3:.0f} to {after * 1e3:.0f} mrad; {cpu_s:.1f} CPU-s",
            flush=True,
        )
    print(f"within all three bounds: {passed} of {len(logs)}")
    for key, rows in held.items():
        share, width = np.mean(rows, 0)
        print(
            f"{key:18} {len(rows):4} intervals hold the truth {share:4.0%}, mean width {width:.3g}"
        )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--worlds", type=int, default=20)
    parser.add_argument("--seconds", type=int, default=30)
    parser.add_argument("--seed", type=int, default=1, help="0 was used to tune the method")
    parser.add_argument("--policy", help="a public policy, in place of the student")
    parser.add_argument("--no-efforts", action="store_true")
    options = parser.parse_args()
    score(*record(options), efforts=not options.no_efforts)


if __name__ == "__main__":
    main()
