"""The elevation map's error after a minute's walk, and on the points of real cameras.

FERRIS_TEST_DATA=... python bench/elevation.py
"""

import argparse
import os
import tempfile
from pathlib import Path

import numpy as np

from ferris_bridge.core.control.modes import Mode
from ferris_bridge.core.policy import PolicySource
from ferris_bridge.core.world import parse_world
from ferris_bridge.sim.loop import ClosedLoop
from ferris_bridge.sim.model import RobotModel
from ferris_bridge.sim.sight import true_scan
from ferris_bridge.sim.simulator import Simulator
from support.real_depth import anymal_rises_m, corridor_floor_m
from support.seeing_policies import SCANNING, open_scanning

MISMOUNTED = {"camera_tilt_deg": [2, 2, 2], "camera_offset_m": [0.01, 0.01, 0.02]}
ROUGH = {"terrain": {"kind": "rough", "height_m": 0.05}}
WORLDS = {
    "flat": {},
    "rough, 5 cm": ROUGH,
    "rough, mounted 2° and 2 cm off": ROUGH | MISMOUNTED,
    "slope, 10°": {"terrain": {"kind": "slope", "angle_deg": 10}},
    "boxes, 8 cm": {"terrain": {"kind": "boxes", "height_m": 0.08}},
    "steps, 8 cm": {"terrain": {"kind": "steps", "height_m": 0.08}},
}
STAIRS = {"terrain": {"kind": "stairs", "height_m": 0.12}}
UNDER_M = 0.41, 0.31
SCORED_S = 10.0


def errors_cm(
    model: RobotModel, source: PolicySource, data: dict, scored_s: tuple[float, float], seed: int
) -> str:
    """The scan that the policy is shown against the truth: under the robot, and all of it."""
    loop = ClosedLoop(Simulator(model, parse_world(data, model.parts), 2, seed, threads=1), source)
    loop.command[:] = 0.7, 0.0, 0.0
    loop.start_walking()
    physics, (scan,), errors = loop.simulator.physics, loop.policy.views(), []
    drift = loop.sight.sight.odometry.position[:, 2] - physics.base_position[:, 2]
    for step in range(round(scored_s[1] / loop.policy.io.period_s)):
        truth = true_scan(loop.simulator, scan)
        loop.run(loop.policy.io.period_s)
        if step * loop.policy.io.period_s >= scored_s[0]:
            errors += list(
                (loop.policy.io.views[scan] - truth)[loop.shield.modes.mode == Mode.WALK]
            )
    walking = loop.shield.modes.mode == Mode.WALK
    drift = loop.sight.sight.odometry.position[:, 2] - physics.base_position[:, 2] - drift
    squares, under = np.square(errors), (np.abs(scan.grid()) <= UNDER_M).all(-1)
    return (
        f"{np.sqrt(squares[:, under].mean()) * 100:.1f} cm under it, "
        f"{np.sqrt(squares.mean()) * 100:.1f} cm in the whole scan; {walking.sum()} of 2 walk, "
        f"and odometry's height is off by {np.abs(drift[walking]).max(initial=0) * 100:.1f} cm"
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seconds", type=float, default=60)
    parser.add_argument("--seed", type=int, default=100)
    options, data = parser.parse_args(), Path(os.environ["FERRIS_TEST_DATA"])
    floor = corridor_floor_m(data)
    print("anymal_stairs, rises in m:", anymal_rises_m(data).round(3))
    rms_mm, most_mm = np.sqrt(np.mean(floor**2)) * 1e3, np.abs(floor).max() * 1e3
    print(f"corridor_floor: {rms_mm:.1f} mm RMS, {most_mm:.0f} at most")
    with tempfile.TemporaryDirectory() as folder:
        robot, source = open_scanning(SCANNING[0], Path(folder), data)
        model, late = RobotModel(robot), (options.seconds, options.seconds + SCORED_S)
        for name, world in WORLDS.items():
            print(f"{name}:", errors_cm(model, source, world, late, options.seed), flush=True)
        print("while on stairs of 12 cm:", errors_cm(model, source, STAIRS, (1.5, 5), options.seed))


if __name__ == "__main__":
    main()
