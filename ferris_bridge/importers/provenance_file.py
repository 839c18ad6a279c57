"""`provenance.json`: what the export stated, kept in the policy folder that was made from it."""

import hashlib
import json
from pathlib import Path

from ferris_bridge.core import InputError, schema
from ferris_bridge.core.config.files import read_text, write_atomically
from ferris_bridge.core.config.yaml_files import MAX_YAML_BYTES
from ferris_bridge.core.policy.contract import NETWORK_FILE
from ferris_bridge.core.policy.provenance import Provenance

FORMAT = 1
PROVENANCE_FILE = "provenance.json"


def _digest(folder: Path) -> str:
    return hashlib.sha256((folder / NETWORK_FILE).read_bytes()).hexdigest()


def write_provenance(folder: Path, provenance: Provenance) -> None:
    """Call it once the network is in `folder`."""
    if provenance.stated:
        data = {"format": FORMAT, "network_sha256": _digest(folder), **provenance.model_dump()}
        write_atomically(folder / PROVENANCE_FILE, json.dumps(data, indent=1).encode())


def read_provenance(folder: Path) -> tuple[Provenance, tuple[str, ...]]:
    """With a note if the file is of no use: a policy runs without it."""
    path = folder / PROVENANCE_FILE
    if not path.is_file():
        return Provenance(), ()
    try:
        data = json.loads(read_text(path, MAX_YAML_BYTES))
        schema.check_format(data, FORMAT)
        if data.get("network_sha256") != _digest(folder):
            raise InputError(f"it was written for another {NETWORK_FILE}")
        return Provenance.parse({"stated": data.get("stated")}), ()
    except (InputError, OSError, ValueError, AttributeError, RecursionError) as error:
        return Provenance(), (f"{PROVENANCE_FILE} is not used: {error}",)
