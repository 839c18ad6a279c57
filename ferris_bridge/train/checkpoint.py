"""A trainer's state in a file. Reading one runs no code, and only PPO's needs torch."""

import json
from pathlib import Path
from typing import Any

import numpy as np

from ferris_bridge.core import InputError
from ferris_bridge.core.config.files import replacing


def read(path: Path, method: str, advice: str) -> dict[str, Any]:
    """`advice` ends the error about a damaged file."""
    try:
        if method == "ppo":
            import torch

            return dict(torch.load(path, weights_only=True))
        with np.load(path) as file:
            saved = dict(json.loads(file["run"].item()))
            saved["trainer"]["arrays"] = {name: file[name] for name in file if name != "run"}
        return saved
    except Exception:  # torch and NumPy report a damaged file in many ways
        raise InputError(f"{path}: is damaged; {advice}") from None


def write(path: Path, method: str, saved: dict[str, Any]) -> None:
    """`saved` has the trainer's state under `trainer`."""
    with replacing(path) as file:
        if method == "ppo":
            import torch

            torch.save(saved, file)
        else:
            arrays = saved["trainer"].pop("arrays")
            np.savez(file, run=json.dumps(saved), **arrays)
