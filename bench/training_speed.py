"""The wall time, CPU time and peak memory of `ferris train` for the Go2, in several installations.

    python bench/training_speed.py OLD/.venv/bin/ferris .venv/bin/ferris [--sizes quick full]

Each is the whole command with its defaults, after a tiny run that has compiled the kernels.
Memory is the sum of the processes' proportional set sizes. Use an idle machine.
"""

import argparse
import json
import os
import subprocess
import tempfile
import time
from contextlib import suppress
from pathlib import Path

import psutil

SIZES = {"quick": ["--quick"], "full": []}
SAMPLE_S = 0.25


def memory_mb(process: psutil.Process) -> float:
    total = 0
    with suppress(psutil.NoSuchProcess):
        for each in process, *process.children(recursive=True):
            total += each.memory_full_info().pss
    return total / 1e6


def train(ferris: Path, *options: str) -> str:
    """Returns a line of figures."""
    command = [ferris.absolute(), "train", "--robot", "go2", "--json", *options]
    start_s = time.monotonic()
    cpu_before_s = sum(os.times()[2:4])
    peak_mb = 0.0
    with tempfile.TemporaryDirectory() as folder, tempfile.TemporaryFile() as output:
        process = psutil.Popen(command, cwd=folder, stdout=output, stderr=subprocess.DEVNULL)
        while process.poll() is None:
            peak_mb = max(peak_mb, memory_mb(process))
            time.sleep(SAMPLE_S)
        output.seek(0)
        answer = output.read()
    if process.returncode:
        raise SystemExit(f"{ferris} ended with status {process.returncode}: {answer.decode()}")
    scores = json.loads(answer)["scores"]
    return (
        f"{time.monotonic() - start_s:.1f} s, {sum(os.times()[2:4]) - cpu_before_s:.0f} CPU-s, "
        f"{peak_mb:.0f} MB; "
        + "; ".join(f"{k} {s['success_rate']:.0%} {s['lin_error']}" for k, s in scores.items())
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("commands", nargs="+", type=Path, help="each installation's `ferris`")
    parser.add_argument("--sizes", nargs="+", choices=SIZES, default=list(SIZES))
    options = parser.parse_args()
    for ferris in options.commands:
        train(ferris, "--steps", "1", "--episodes", "1")
        for size in options.sizes:
            print(f"{ferris} {size}: {train(ferris, *SIZES[size])}", flush=True)


if __name__ == "__main__":
    main()
