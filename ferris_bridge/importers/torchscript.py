"""TorchScript as ONNX: converted once, in a process of its own, and kept in the user's cache."""

import hashlib
import importlib.util
import os
import subprocess
import sys
import zipfile
from pathlib import Path

from ferris_bridge.core.errors import InputError
from ferris_bridge.core.network import MAX_ONNX_BYTES

TIME_LIMIT_S = 300
_CONVERTER = b"1"  # raise it when the conversion changes, so that the cache is not reused


def converted(path: Path) -> Path:
    """The ONNX file that computes what the TorchScript file at `path` does."""
    _check_archive(path)
    digest = hashlib.sha256(_CONVERTER + path.read_bytes()).hexdigest()[:32]
    cache = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache")
    target = cache / "ferris_bridge" / digest / f"{path.stem}.onnx"
    if target.is_file():
        return target
    if importlib.util.find_spec("torch") is None:
        raise InputError(
            f"{path}: converting TorchScript needs torch; install ferris_bridge with the extra "
            "`train`, or put an ONNX export beside it"
        )
    print(f"{path}: converting TorchScript to ONNX; this runs the code in it", file=sys.stderr)
    command = [sys.executable, "-m", f"{__package__}.torchscript_to_onnx", str(path), str(target)]
    try:
        result = subprocess.run(command, capture_output=True, text=True, timeout=TIME_LIMIT_S)
    except subprocess.TimeoutExpired:
        raise InputError(f"{path}: not converted within the limit of {TIME_LIMIT_S} s") from None
    if result.returncode:
        cause = (result.stderr.strip().splitlines() or ["torch crashed"])[-1][:300]
        raise InputError(f"{path}: cannot convert it: {cause}; export ONNX from the trainer")
    return target


def _check_archive(path: Path) -> None:
    """Tells TorchScript from a pickled checkpoint without loading either."""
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
