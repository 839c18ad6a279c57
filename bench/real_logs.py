"""The delay estimator and the shield on real recordings: python bench/real_logs.py LOGS_FOLDER"""

import sys
from pathlib import Path

from ferris_bridge.core.robot import load_robot
from support.real_logs import Table, first_fault, torque_delay_s


def main(logs: Path) -> None:
    for path in (*sorted(logs.glob("go2_chirp/chirp*")), *sorted(logs.glob("ak80*/*.gz"))):
        delay_s = torque_delay_s(Table(path))
        print(path.name, "unestimated" if delay_s is None else f"{delay_s * 1e3:.1f} ms")
    for path in sorted(logs.glob("go2_policy_runs/*.gz")):
        fault = first_fault(Table(path), load_robot("go2"))
        print(path.name, "no trip" if fault is None else "at {:.2f} s: {}".format(*fault))


if __name__ == "__main__":
    if len(sys.argv) != 2 or not Path(sys.argv[1]).is_dir():
        sys.exit(__doc__)
    main(Path(sys.argv[1]))
