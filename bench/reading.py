"""CPU time and peak memory for reading a recording, and one that is ten times as long.

The long ones repeat a real bag, with its times moved on.
"""

import argparse
import json
import resource
import struct
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from ferris_bridge.importers import open_policy
from ferris_bridge.logs import export
from ferris_bridge.logs.bags.bag import Bag
from ferris_bridge.logs.payloads import messages
from ferris_bridge.logs.reading import read_log
from ferris_bridge.logs.recorder.location import BagLocation
from ferris_bridge.logs.recorder.setup_files import BagSetup
from ferris_bridge.logs.recorder.writer import BagWriter, Received
from ferris_bridge.runtime import wire

BATCH = 700  # about what the recorder commits at once


def stretch(source: Path, folder: Path, seconds: float) -> None:
    bag = Bag(source)
    rows = sorted((row[:3] for row in bag.messages(bag.channels)), key=lambda row: row[1])
    robot, span_ns = bag.recording.robot(), rows[-1][1] - rows[0][1] + 10**6
    writer, batch = BagWriter(BagLocation(folder), BagSetup(robot, open_policy(None, robot))), []
    for shift in range(0, int(seconds * 1e9), span_ns):
        for topic, at, data in rows:
            if at + shift - rows[0][1] > seconds * 1e9:
                break
            if (kind := bag.channels[topic].type) in (messages.JOINT_STATE, messages.IMU):
                stamp = struct.pack("<iI", *divmod(wire.stamp_ns(data) + shift, 10**9))
                data = data[:4] + stamp + data[12:]
            batch.append(Received(at + shift, at + shift, topic, kind, data))
            if len(batch) == BATCH:
                writer.write(batch)
                batch = []
    writer.write(batch)
    writer.close()
    if writer.dropped:
        sys.exit(writer.problem)


def measure(path: Path) -> dict[str, float]:
    """In a process of its own, so that the peak is the reader's."""
    command = [sys.executable, __file__, str(path), "--read"]
    return json.loads(subprocess.run(command, capture_output=True, check=True).stdout)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("bag", type=Path, help="from `ferris run --record`")
    parser.add_argument("--minutes", type=float, default=60)
    parser.add_argument("--read", action="store_true", help=argparse.SUPPRESS)
    options = parser.parse_args()
    if options.read:
        began, log = time.process_time(), read_log(options.bag)
        cpu_s, peak_kb = time.process_time() - began, resource.getrusage(resource.RUSAGE_SELF)[2]
        states = len(log.signals["position"].time)
        print(
            json.dumps(
                {"states": states, "cpu_s": round(cpu_s, 2), "mb": round(peak_kb * 1.024e-3)}
            )
        )
        return
    with tempfile.TemporaryDirectory() as scratch:
        short, long, table = (Path(scratch, name) for name in ("short", "long", "short.csv"))
        stretch(options.bag, short, options.minutes * 6)
        stretch(options.bag, long, options.minutes * 60)
        pairs = {"bag": [measure(short), measure(long)], "csv": []}
        log = read_log(short)
        for rate_hz in (50, 500):
            export.write_table(log, table, rate_hz)
            pairs["csv"].append(measure(table))
            table.unlink()
    for kind, (small, large) in pairs.items():
        ratios = {f"{key}_ratio": round(large[key] / small[key], 1) for key in ("states", "cpu_s")}
        print(json.dumps({kind: [small, large], **ratios}))


if __name__ == "__main__":
    main()
