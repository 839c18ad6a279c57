"""How long it takes to refuse a description that is too large or too deep.

python bench/refusals.py
"""

import tempfile
import time
from pathlib import Path

from ferris_bridge.core.errors import InputError
from ferris_bridge.core.robot import load_robot
from ferris_bridge.importers import open_policy

DOUBLING = "".join(f"a{n + 1}: &a{n + 1} [*a{n}, *a{n}]\n" for n in range(40))
FILES = {
    "50 MB": "#" * 50_000_000,
    "100 000 levels": "a: " + "[" * 100_000,
    "aliases that double 40 times": f"a0: &a0 [1, 1]\n{DOUBLING}",
    "400 000 values": f"a: [{'1,' * 400_000}]",
    "a line of a million spaces": f"a:{' ' * 1_000_000}1",
}


def main() -> None:
    robot = load_robot("go2")
    with tempfile.TemporaryDirectory() as folder:
        for name, text in FILES.items():
            Path(folder, "deploy.yaml").write_text(f"step_dt: 0.02\n{text}")
            started = time.process_time()
            try:
                open_policy(folder, robot)
            except InputError as error:
                reason = str(error).split(": ", 1)[1]
                print(f"{name:30}{time.process_time() - started:6.2f} CPU-s  {reason}")


if __name__ == "__main__":
    main()
