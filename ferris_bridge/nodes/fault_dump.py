"""Writes the shield's last seconds at each fault, without holding up its loop."""

import itertools
import os
import threading
import zipfile  # noqa: F401  (NumPy would otherwise import it at the first fault)
from datetime import datetime
from pathlib import Path
from typing import Any

from ferris_bridge import __version__
from ferris_bridge.core.black_box import KEPT_S, BlackBox, write_dump
from ferris_bridge.core.errors import InputError
from ferris_bridge.core.modes import Mode
from ferris_bridge.core.robot import Robot

FOLDER_VARIABLE = "FERRIS_FAULTS"
_LAST_WRITE_S = 2.0


class FaultDump:
    def __init__(self, robot: Robot, policy: Path, period_s: float, namespace: str = "") -> None:
        self.box = BlackBox(period_s)
        self._folder = Path(os.environ.get(FOLDER_VARIABLE) or "faults")
        self._suffix = namespace.rstrip("/").replace("/", "-")
        self._facts = {
            "version": __version__,
            "robot": robot.name,
            "policy": str(policy),
            "joints": robot.joints,
            "modes": [mode.label for mode in Mode],
            "safety": robot.safety.model_dump(),
        }
        self._fault: str | None = None
        self._second, self._in_second = "", itertools.count(1)
        self._writers: list[threading.Thread] = []
        self.note = ""
        """Where the present fault's dump is, or why it is not."""

    def follow(self, fault: str | None) -> None:
        """Call it after each step has been added to `box`."""
        if fault and fault != self._fault:
            now = datetime.now().astimezone()
            name = now.strftime("%Y-%m-%dT%H-%M-%S") + self._suffix
            if name != self._second:
                self._second, self._in_second = name, itertools.count(2)
            else:
                name += f"-{next(self._in_second)}"
            self.note = f"last {KEPT_S:g} s in {self._folder / name}"
            facts = {"fault": fault, "time": now.isoformat(), **self._facts}
            arguments = self._folder / name, facts, self.box.steps()
            writer = threading.Thread(target=self._write, args=arguments, daemon=True)
            self._writers = [*filter(threading.Thread.is_alive, self._writers), writer]
            writer.start()
        self._fault = fault

    def close(self) -> None:
        for writer in self._writers:
            writer.join(_LAST_WRITE_S)

    def _write(self, folder: Path, facts: dict[str, Any], steps: dict[str, Any]) -> None:
        try:
            write_dump(folder, facts, steps)
        except (InputError, OSError) as error:
            self.note = f"the last {KEPT_S:g} s are lost: {error}; set {FOLDER_VARIABLE}"
