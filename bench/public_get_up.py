"""A public get-up policy behind the shield, in the trial with which its reference was measured."""

import argparse
import json
import tempfile
from pathlib import Path

from support.described_policies import open_described
from support.rolled_robots import from_rolled

NAME = "go2_isaaclab_dls_getup"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help="the folder of FERRIS_TEST_DATA")
    parser.add_argument("--trials", type=int, default=40, help="for each roll")
    options = parser.parse_args()
    reference = json.loads((options.data / "policies" / NAME / "reference.json").read_text())
    with tempfile.TemporaryDirectory() as folder:
        _, source = open_described(NAME, Path(folder), options.data)
        for seed, roll in enumerate((90, -90, 180)):
            falls = from_rolled(source, Path(folder), options.data, [roll] * options.trials, seed)
            times = reference[f"roll_{roll}"]["up_after_s"]
            share = 1 - times.count(None) / len(times)
            print(json.dumps({"roll_deg": roll, "reference": share, **falls.summary()}))


if __name__ == "__main__":
    main()
