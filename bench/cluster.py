"""A sweep here, on two Ray hosts, and with one of them killed midway. As root, in `unshare -n`."""

import argparse
import json
import shutil
import tempfile
import time
from pathlib import Path

from ferris_bridge.core.config.shipped import MODELS
from support.cluster_trial import result_of
from support.ray_cluster import two_hosts


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--episodes", type=int, default=200, help="of each of ten trials")
    parser.add_argument("--duration", type=float, default=10)
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as name, two_hosts(Path(name)) as far:
        policy = shutil.copytree(MODELS / "go2", Path(name, "policy"))
        sweep: list[object] = ["eval", "--robot", "go2", "--policy", policy, "--world", "ranges"]
        sweep += "--episodes", options.episodes, "--duration", options.duration
        sweep += "--sweep", "payload_kg=0,3,6,9,12", "--sweep", "friction=0.1,0.2,0.4,0.8"
        local, seconds = None, 0.0
        for spread, victim in (False, None), (True, None), (True, far):
            began = time.monotonic()
            result = result_of(sweep, spread, victim, seconds / 2)
            local, seconds = local or result, time.monotonic() - began
            episodes = sum(row["episodes"] for row in result["policies"] + result["sweeps"])
            facts = {"cluster": spread, "killed": bool(victim), "episodes": episodes}
            print(
                json.dumps(facts | {"seconds": round(seconds), "same": result == local}), flush=True
            )


if __name__ == "__main__":
    main()
