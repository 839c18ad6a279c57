"""Writes a policy, whatever form it came in, as a policy folder."""

from pathlib import Path

import onnx

from ferris_bridge.core.contract import CONTRACT_FILE, NETWORK_FILE, write_contract
from ferris_bridge.core.files import write_atomically
from ferris_bridge.core.policy import PolicySource


def write_policy(source: PolicySource, folder: Path) -> None:
    """The network becomes one file, so that its weights cannot be left behind."""
    model = onnx.load(source.network)
    write_atomically(folder / NETWORK_FILE, model.SerializeToString())
    write_contract(folder / CONTRACT_FILE, source.contract)
