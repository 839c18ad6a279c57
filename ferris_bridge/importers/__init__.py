"""Finds a policy in whatever form it came: a policy folder, or a trainer's export."""

from pathlib import Path

from ferris_bridge.core import shipped
from ferris_bridge.core.contract import CONTRACT_FILE, NETWORK_FILE, read_contract
from ferris_bridge.core.errors import InputError
from ferris_bridge.core.files import read_yaml
from ferris_bridge.core.policy import PolicySource
from ferris_bridge.core.robot import Robot
from ferris_bridge.importers import unitree


def open_policy(path: str | Path | None, robot: Robot, *, teacher: bool = False) -> PolicySource:
    """The policy at `path`, a shipped one by name, or for None the robot's own.

    A teacher reads the simulator's truth, and is refused unless `teacher` allows it.
    """
    source = _open(_locate(path, robot), robot)
    if source.contract.privileged_input and not teacher:
        raise InputError(
            f"{source.origin}: privileged_input: a teacher reads the simulator's truth, "
            "so only `ferris eval` runs it; use its student"
        )
    return source


def _locate(path: str | Path | None, robot: Robot) -> Path:
    if path is None:
        if robot.policy_path is None:
            raise InputError(f"{robot.path}: policy: {robot.name} names none; give --policy PATH")
        path = robot.policy_path
    for candidate in (Path(path).expanduser(), shipped.MODELS / path):
        if candidate.exists():
            return candidate.absolute()
    raise InputError(f"{path}: no such policy; give a folder that holds {NETWORK_FILE}")


def _open(path: Path, robot: Robot) -> PolicySource:
    folder = path if path.is_dir() else path.parent
    network = path if path.suffix == ".onnx" else folder / NETWORK_FILE
    if (folder / CONTRACT_FILE).is_file():
        return PolicySource(read_contract(folder / CONTRACT_FILE), network, folder / CONTRACT_FILE)
    for file in sorted(folder.glob("*.yaml")):
        data = read_yaml(file)
        if unitree.recognises(data):
            return unitree.read(file, data, network, robot)
    raise InputError(f"{folder}: holds neither {CONTRACT_FILE} nor a trainer's deploy.yaml")
