"""Writes the results of a passed check into the policy's folder."""

import re

from ferris_bridge.check.golden import record_samples
from ferris_bridge.core.contract import CONTRACT_FILE, write_contract
from ferris_bridge.core.errors import InputError
from ferris_bridge.core.files import MAX_YAML_BYTES, read_text, write_atomically
from ferris_bridge.core.policy import PolicySource
from ferris_bridge.sim.model import RobotModel

_KEY = "tolerated_delay_ms"


def require_folder(source: PolicySource) -> None:
    if source.kind != "contract" or source.origin.name != CONTRACT_FILE:
        raise InputError(
            f"--write: {source.origin} is not a policy folder; `ferris import` it first"
        )


def approve(model: RobotModel, source: PolicySource, delay_ms: float) -> None:
    """Sets the tolerated delay, keeping the contract's comments, and records golden samples."""
    path = source.origin
    text = read_text(path, MAX_YAML_BYTES)
    line, end = f"{_KEY}: {delay_ms:g}", "\r\n" if "\r\n" in text else "\n"
    text, changed = re.subn(rf"(?m)^{_KEY}:[ \t]*[^\s#]+", line, text)
    if changed:
        write_atomically(path, text.encode())
    elif _KEY not in text and re.search(r"(?m)^(rate_hz)(?=:)", text):
        write_atomically(path, re.sub(r"(?m)^(?=rate_hz:)", line + end, text).encode())
    else:
        write_contract(path, source.contract.model_copy(update={_KEY: delay_ms}))
    record_samples(path.parent, model)
