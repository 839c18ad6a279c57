"""Writes a policy, whatever form it came in, as a policy folder."""

from pathlib import Path

import onnx

from ferris_bridge.core.contract import CONTRACT_FILE, NETWORK_FILE, write_contract
from ferris_bridge.core.errors import InputError
from ferris_bridge.core.files import write_atomically
from ferris_bridge.core.policy import PolicySource


def write_policy(source: PolicySource, folder: Path) -> None:
    """The network becomes one file, so that its weights cannot be left behind."""
    try:
        model = onnx.load(source.network)
    except (onnx.checker.ValidationError, OSError, ValueError) as error:
        raise InputError(
            f"{source.network}: cannot read its weights ({error}); copy them beside it"
        ) from None
    write_atomically(folder / NETWORK_FILE, model.SerializeToString())
    write_contract(folder / CONTRACT_FILE, source.contract)
