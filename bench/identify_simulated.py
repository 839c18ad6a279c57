"""Fixed-base fits and the actuator network against a simulated truth.

python bench/identify_simulated.py worlds [COUNT [FIRST_SEED]]
python bench/identify_simulated.py network
"""

import sys
import tempfile
from pathlib import Path

import numpy as np

from ferris_bridge.core.robot import load_robot
from ferris_bridge.core.world import World, parse_world
from ferris_bridge.identify.fixed import fit_fixed
from ferris_bridge.identify.workflow import identify
from ferris_bridge.sim.model import RobotModel
from support.hung_logs import LaggingDrive, hung_log

SECONDS = 20
HIDDEN = {
    "armature": {"min": 0.003, "max": 0.04},
    "joint_damping": {"min": 0.02, "max": 0.5},
    "joint_friction_nm": {"min": 0.0, "max": 0.8},
    "backlash_rad": {"min": 0.0, "max": 0.03},
    "encoder_offset_rad": {"min": -0.08, "max": 0.08},
    "action_delay_ms": {"min": 0, "max": 30},
    "sensor_delay_ms": {"min": 0, "max": 5},
}


def worlds(count: int = 6, first_seed: int = 100) -> None:
    rows: dict[str, list[tuple[float, float, bool, bool]]] = {}
    for seed in range(first_seed, first_seed + count):
        model = RobotModel(load_robot(("ferris", "go2")[seed % 2]))
        log, truth = hung_log(model, parse_world(HIDDEN, model.parts), SECONDS, seed=seed)
        truth["action_delay_ms"] = truth["action_delay_ms"].round()
        fit = fit_fixed(model, [log], threads=1)
        for name, found in fit.parameters.items():
            key, _, joint = name.partition(".")
            true = truth[key][0, model.robot.joints.index(joint) if joint else 0]
            held, known = found.low <= true <= found.high, name not in fit.undetermined
            rows.setdefault(key, []).append(
                (found.value - true, found.high - found.low, held, known)
            )
        print(f"seed {seed} done", file=sys.stderr)
    for key, table in rows.items():
        error, width, held, known = np.array(table).T
        print(
            f"{key:20} RMS error {np.sqrt(np.mean(error**2)):.2g}, median half-width "
            f"{np.median(width) / 2:.2g}, held {held.mean():.0%}, determined {known.mean():.0%}"
        )


def network() -> None:
    model = RobotModel(load_robot("go2"))
    for lag_s, most_nm in ((0.008, 6.0), (0.008, 1e3), (1e-6, 6.0)):
        fitted, other = (
            hung_log(
                model, World(), SECONDS, **options, drive=LaggingDrive(model.robot, lag_s, most_nm)
            )[0]
            for options in ({"seed": 1}, {"seed": 2, "amplitude_rad": 0.2, "top_hz": 6.0})
        )
        with tempfile.TemporaryDirectory() as folder:
            trial = identify(
                model, "fixed", [fitted], [other], None, Path(folder), actuator_net=True, threads=1
            ).trial
        print(f"lag {lag_s * 1e3:.0f} ms, saturation at {most_nm:g} N m: {trial}", flush=True)


if __name__ == "__main__":
    if sys.argv[1:2] == ["worlds"]:
        worlds(*map(int, sys.argv[2:4]))
    elif sys.argv[1:] == ["network"]:
        network()
    else:
        sys.exit(__doc__)
