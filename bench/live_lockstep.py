"""Whether a walk in lockstep repeats with every core busy, and how fast it runs when idle."""

import argparse
import json
import tempfile
from pathlib import Path

import numpy as np

from support.lockstep_walk import scripted_walk, true_velocities


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seconds", type=float, default=20)
    parser.add_argument("--robot", default="ferris")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as name:
        folder, walks = Path(name), []
        for busy, record in (False, False), (False, True), (True, True):
            bag = folder / f"bag_{busy}"
            arguments = "--robot", options.robot, "--record", bag if record else "off"
            summary = scripted_walk(folder, options.seconds, *arguments, busy=busy)
            shown = {key: summary[key] for key in ("real_time_factor", "velocity", "triggers")}
            print(json.dumps({"busy": busy, "recorded": record, **shown}), flush=True)
            if record:
                walks.append(true_velocities(bag, options.seconds + 5))
        difference = np.abs(walks[0] - walks[1]).max()
        print(json.dumps({"samples": len(walks[0]), "largest_difference": difference}))


if __name__ == "__main__":
    main()
