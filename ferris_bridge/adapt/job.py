"""One adaptation's folder, and the worker process that fills it."""

import json
import os
import subprocess
import sys
from contextlib import suppress
from datetime import datetime
from pathlib import Path
from typing import Any

from ferris_bridge.core.errors import InputError
from ferris_bridge.core.files import unused_path, write_atomically
from ferris_bridge.nodes.process import PARENT_VARIABLE

FOLDER_VARIABLE = "FERRIS_ADAPTATIONS"
FORMAT = 1


class Job:
    """The folder holds `bag`, then `policy`, and `outcome.json`."""

    def __init__(self, namespace: str = "") -> None:
        root = Path(os.environ.get(FOLDER_VARIABLE) or "adaptations").expanduser().absolute()
        name = f"{datetime.now():%Y-%m-%dT%H-%M-%S}{namespace.rstrip('/').replace('/', '-')}"
        self.folder = unused_path(root / name)
        self.bag = self.folder / "bag"
        self._worker: subprocess.Popen[bytes] | None = None
        self._unread = b""

    def start(self, robot_file: Path, policy: str) -> None:
        arguments = self.bag, robot_file, policy, self.folder / "policy"
        self._worker = subprocess.Popen(
            [sys.executable, "-m", "ferris_bridge.adapt.worker", *map(str, arguments)],
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            env=os.environ | {PARENT_VARIABLE: str(os.getpid())},
        )
        assert self._worker.stdout
        os.set_blocking(self._worker.stdout.fileno(), False)

    def news(self) -> list[dict[str, Any]]:
        worker = self._worker
        if worker is None or worker.stdout is None:
            return []
        status = worker.poll()
        *lines, self._unread = (self._unread + (worker.stdout.read() or b"")).split(b"\n")
        news = [json.loads(line) for line in lines if line.startswith(b"{")]
        if any("stage" not in entry for entry in news):
            self.stop()
        elif status is not None:
            self.stop()
            news.append({"error": f"the worker ended with status {status}"})
        return news

    def stop(self) -> None:
        worker, self._worker = self._worker, None
        if worker and worker.stdout:
            worker.kill()
            worker.wait()
            worker.stdout.close()


def write_outcome(folder: Path, entry: dict[str, Any]) -> None:
    """A full disk must not end a probation, so a failure passes."""
    with suppress(InputError):
        text = json.dumps({"format": FORMAT, **entry}, indent=1) + "\n"
        write_atomically(folder / "outcome.json", text.encode())
