"""Runs a benchmark of this folder, stores its result, and renews the page of figures.

    python bench/run.py live_dashboard --seconds 24

What the benchmark prints is its result: JSON, or else text. Its docstring is its method.
"""

import argparse
import ast
import json
import os
import platform
import re
import subprocess
import sys
import tempfile
import time
from datetime import date
from importlib.metadata import version
from pathlib import Path
from typing import Any

from ferris_bridge.core import InputError, schema, suggest
from ferris_bridge.core.config.files import write_atomically

FORMAT = 1
BENCH = Path(__file__).absolute().parent
RESULTS = BENCH / "results"
_DATA_VARIABLE = "FERRIS_TEST_DATA"
_MISSED_A_TARGET = 1


def measure(script: Path, arguments: list[str]) -> dict[str, Any]:
    """Raises `InputError` if it crashes, so that no part of a result is taken for the whole."""
    revision = _revision()
    began = time.monotonic()
    with tempfile.TemporaryFile("w+") as output:
        command = [sys.executable, str(script), *arguments]
        with subprocess.Popen(command, stdout=output, stderr=subprocess.PIPE, text=True) as run:
            crashed = False
            for line in run.stderr or ():
                crashed |= line.startswith("Traceback")
                sys.stderr.write(line)
        output.seek(0)
        printed = _without_paths(output.read().strip())
    missed = run.returncode == _MISSED_A_TARGET and not crashed
    if not printed or (run.returncode and not missed):
        raise InputError(f"{script.name} gave no whole result; its status is {run.returncode}")
    try:
        figures = json.loads(printed, parse_constant=lambda _: None)
    except ValueError:
        figures = printed
    return {
        "format": FORMAT,
        "benchmark": script.stem,
        "arguments": [_without_paths(each) for each in arguments],
        "method": ast.get_docstring(ast.parse(script.read_text(encoding="utf-8"))),
        "date": date.today().isoformat(),
        "revision": revision,
        "machine": _machine(),
        "seconds": round(time.monotonic() - began),
        "missed_a_target": missed,
        "figures": figures,
    }


def _without_paths(text: str) -> str:
    """Of this computer's folders."""
    if data := os.environ.get(_DATA_VARIABLE):
        text = text.replace(data.rstrip("/"), f"${_DATA_VARIABLE}")
    return text.replace(f"{BENCH.parent}/", "")


def _revision() -> str:
    command = "git", "describe", "--always", "--dirty", "--exclude=*"
    return subprocess.run(command, cwd=BENCH, capture_output=True, text=True).stdout.strip()


def _machine() -> dict[str, Any]:
    processor = re.search(r"model name\s*: (.*)", Path("/proc/cpuinfo").read_text())
    return {
        "processor": processor[1] if processor else platform.machine(),
        "cores": len(os.sched_getaffinity(0)),
        "python": platform.python_version(),
        "mujoco": version("mujoco"),
    }


def main() -> int:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("--name", help="for the result, to keep several of one benchmark")
    parser.add_argument("benchmark", help="a script's name")
    parser.add_argument("arguments", nargs=argparse.REMAINDER, help="for that script")
    options = parser.parse_args()
    names = sorted(path.stem for path in BENCH.glob("*.py") if path.stem != Path(__file__).stem)
    benchmark = Path(options.benchmark).stem
    name = options.name or benchmark
    try:
        if benchmark not in names:
            raise InputError(f"no benchmark {benchmark!r}; {suggest(benchmark, names)}")
        schema.check_name(name)
        result = measure(BENCH / f"{benchmark}.py", options.arguments)
    except InputError as error:
        parser.exit(2, f"error: {error}\n")
    text = json.dumps(result, indent=1, ensure_ascii=False) + "\n"
    RESULTS.mkdir(exist_ok=True)
    write_atomically(RESULTS / f"{name}.json", text.encode())
    print(text, end="")
    tools = {"PYTHONPATH": str(BENCH.parent / "tools")}
    subprocess.run([sys.executable, "-m", "reference"], env=os.environ | tools, check=True)
    return int(result["missed_a_target"])


if __name__ == "__main__":
    sys.exit(main())
