"""`ferris identify` on real Go2 logs: python bench/identify_real.py LOGS_FOLDER [OPTION...]

Further options, such as --residual or -o DIR, go to the command.
"""

import json
import resource
import subprocess
import sys
import tempfile
import time
from pathlib import Path

FITTED = "go2_chirp/chirp_9hz_kp25_kd2", "go2_chirp/chirp_2hz_kp25_kd3"
LIMITS_MRAD = {
    "go2_chirp/chirp_9hz_kp25_kd1.25": 12,
    "go2_chirp/chirp_9hz_kp25_kd5": 7,
    "go2_chirp/posonly_kp25_kd0.5": 13,
    "go2_chirp/posonly_kp60_kd5": 18,
    "go2_pedestal_iit/traj_0": 11,
}


def main(logs: Path, options: list[str]) -> bool:
    fitted, others = ([f"{logs / n}.csv.gz" for n in names] for names in (FITTED, LIMITS_MRAD))
    command = [sys.executable, "-m", "ferris_bridge", "identify", *fitted, "--robot", "go2"]
    command += ["--base", "fixed", "--json", *(f"--validate={log}" for log in others)]
    began = time.monotonic()
    with tempfile.TemporaryDirectory() as folder:
        printed = subprocess.check_output([*command, "-o", folder, *options])
    usage, result = resource.getrusage(resource.RUSAGE_CHILDREN), json.loads(printed)
    print(f"{time.monotonic() - began:.0f} s, {usage.ru_utime + usage.ru_stime:.0f} CPU-seconds")
    met = []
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
