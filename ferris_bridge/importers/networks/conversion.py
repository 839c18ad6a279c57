"""Converts a TorchScript file to ONNX, in a process of its own."""

import importlib.util
import json
import subprocess
import sys
import tempfile
import zipfile
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from ferris_bridge.core import InputError
from ferris_bridge.core.config.files import refuse_lfs_pointer
from ferris_bridge.core.policy.network import MAX_ONNX_BYTES
from ferris_bridge.importers.networks.cache import cached
from ferris_bridge.runtime.child import module_command
from ferris_bridge.runtime.sandbox import landlock_version, sandboxed_command

TIME_LIMIT_S = 300
SAVED_STATE = "ferris_saved_state"
"""The ONNX metadata that names state which the TorchScript file held at other values than 0."""


def converted(path: Path, signature: Mapping[str, Any] | None = None) -> Path:
    """The ONNX file that computes what the TorchScript file at `path` does.

    `signature` is for a function of several tensors; see `torchscript_to_onnx.convert_function`.
    """
    _check_archive(path)
    described = json.dumps(signature)
    sources = path.read_bytes(), described.encode()
    return cached(path.stem, sources, lambda: _convert(path, described))


def _convert(path: Path, signature: str) -> bytes:
    if importlib.util.find_spec("torch") is None:
        raise InputError(
            f"{path}: converting TorchScript needs torch; install ferris_bridge with the extra "
            "`train`, or put an ONNX export beside it"
        )
    with tempfile.TemporaryDirectory(prefix="ferris-") as scratch:
        made = Path(scratch, "network.onnx")
        command = _command(path, made, signature)
        try:
            result = subprocess.run(
                command,
                stdin=subprocess.DEVNULL,
                capture_output=True,
                text=True,
                errors="replace",
                timeout=TIME_LIMIT_S,
            )
        except subprocess.TimeoutExpired:
            problem = f"not converted within the limit of {TIME_LIMIT_S} s"
            raise InputError(f"{path}: {problem}") from None
        if result.returncode:
            cause = (result.stderr.strip().splitlines() or ["torch crashed"])[-1][:300]
            raise InputError(f"{path}: cannot convert it: {cause}; export ONNX from the trainer")
        return made.read_bytes()


def _command(path: Path, made: Path, signature: str) -> list[str]:
    """Converting runs the file's code, so it happens in a sandbox, or else with consent."""
    program = f"{__package__}.torchscript_to_onnx", path, made, signature
    if landlock_version():
        print(f"{path}: converting TorchScript to ONNX", file=sys.stderr)
        return sandboxed_command(made.parent, *program)
    risk = f"{path}: converting TorchScript runs its code, which this kernel cannot confine"
    if sys.stdin and sys.stdin.isatty():
        print(f"{risk}. If you trust the file, type yes: ", end="", file=sys.stderr, flush=True)
        if sys.stdin.readline().strip().lower() == "yes":
            return module_command(*program)
    raise InputError(f"{risk}; run `ferris import` in a terminal and agree, or export ONNX")


def _check_archive(path: Path) -> None:
    """Tells TorchScript from a pickled checkpoint without loading either."""
    refuse_lfs_pointer(path)
    try:
        with zipfile.ZipFile(path) as archive:
            entries = archive.infolist()
    except (OSError, zipfile.BadZipFile):
        raise InputError(f"{path}: not a whole TorchScript file; copy or export it again") from None
    if max(path.stat().st_size, sum(entry.file_size for entry in entries)) > MAX_ONNX_BYTES:
        raise InputError(f"{path}: larger than the limit of {MAX_ONNX_BYTES >> 20} MiB")
    if not any(entry.filename.endswith("/constants.pkl") for entry in entries):
        raise InputError(
            f"{path}: a pickled checkpoint, which is never loaded; "
            "export it as ONNX or TorchScript with the trainer's play script"
        )
