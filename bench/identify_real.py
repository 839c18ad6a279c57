"""`ferris identify` on real Go2 logs: python bench/identify_real.py LOGS_FOLDER [OPTION...]

Further options, such as --residual, go to the command.
Without them, the exported MJCFs are scored too, in a plain MuJoCo loop.
"""

import json
import resource
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from ferris_bridge.core import load_robot
from ferris_bridge.logs.options import NO_OPTIONS
from ferris_bridge.logs.reading import read_for_analysis
from support.plain_mujoco import plain_rmse_rad

FITTED = "go2_chirp/chirp_9hz_kp25_kd2", "go2_chirp/chirp_2hz_kp25_kd3"
LIMITS_MRAD = {
    "go2_chirp/chirp_9hz_kp25_kd1.25": 12,
    "go2_chirp/chirp_9hz_kp25_kd5": 7,
    "go2_chirp/posonly_kp25_kd0.5": 13,
    "go2_chirp/posonly_kp60_kd5": 18,
    "go2_pedestal_iit/traj_0": 11,
}


def score_exports(folder: Path, result: dict) -> list[bool]:
    """Whether each is within a tenth of our own simulator's error, on each log."""
    met = []
    for row in result["validation"]:
        log = read_for_analysis(Path(row["log"]), load_robot("go2"), NO_OPTIONS, None)
        for name in "robot.xml", "robot_servos.xml":
            error = plain_rmse_rad(folder / name, log, result["rig_down"])
            met.append(error <= 1.1 * row["rmse_rad"])
            share = f"{error * 1e3:5.1f} mrad, {error / row['rmse_rad']:.0%} of ours"
            print(f"{log.path.name:34} {name:17} {share}", "MISSED" * (not met[-1]))
    return met


def main(logs: Path, options: list[str]) -> bool:
    fitted, others = ([f"{logs / n}.csv.gz" for n in names] for names in (FITTED, LIMITS_MRAD))
    command = [sys.executable, "-m", "ferris_bridge", "identify", *fitted, "--robot", "go2"]
    command += ["--base", "fixed", "--json", *(f"--validate={log}" for log in others)]
    began = time.monotonic()
    with tempfile.TemporaryDirectory() as folder:
        printed = subprocess.check_output([*command, "-o", folder, *options])
        usage, result = resource.getrusage(resource.RUSAGE_CHILDREN), json.loads(printed)
        exported = [] if options else score_exports(Path(folder), result)
    print(f"{time.monotonic() - began:.0f} s, {usage.ru_utime + usage.ru_stime:.0f} CPU-seconds")
    met = [*exported]
    for row, (name, limit) in zip(result["validation"], LIMITS_MRAD.items(), strict=True):
        before, after = row["rmse_before_rad"] * 1e3, row["rmse_rad"] * 1e3
        met.append(after <= limit)
        print(
            f"{name:34} {before:5.1f} to {after:4.1f} mrad, limit {limit}", "MISSED" * (not met[-1])
        )
    print("delay, ms:", result["parameters"]["action_delay_ms"])
    print("undetermined:", *result["undetermined"])
    for key in "gap", "actuator_net", "residual", "gap_term":
        print(f"{key}:", result[key])
    print("advice:", result["advice"]["action"], result["advice"]["reason"])
    return all(met)


if __name__ == "__main__":
    if len(sys.argv) < 2 or not Path(sys.argv[1]).is_dir():
        sys.exit(__doc__)
    sys.exit(0 if main(Path(sys.argv[1]), sys.argv[2:]) else 1)
