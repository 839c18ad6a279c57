"""Finds the files of an export, and tells their formats apart by content."""

import os
import re
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import Any

from ferris_bridge.core import InputError
from ferris_bridge.core.config.files import read_text
from ferris_bridge.core.config.yaml_files import MAX_YAML_BYTES, read_yaml

MAX_DEPTH = 8
MAX_FILES = 5000
MAX_YAML_FILES = 64
_YAML, _TORCH = (".yaml", ".yml"), (".pt", ".jit", ".pth")
_DESCRIPTIONS = ("contract", "deploy", "config", "env")
_RUN_FOLDERS = ("exported", "params", "io_descriptors")
_ROBOMIMIC_FOLDERS = ("config", "model")
_EVIDENCE_FILE = "evidence.json"
_NETWORK_KEY = re.compile(r"(?m)^ *(?:onnx|policy|model)_path: *[\"']?([^\"'#\n]+\.onnx)")
WRITE_A_CONTRACT = "write a contract.yaml, which `ferris import --template` begins"
_COMPANIONS = ("mjlab_env", "rl_sar_base", "ros2_control", "unitree_states", "agent")
"""Formats that only add to another."""
_MARKERS = {
    "contract": ("rate_hz|default_pose", "inputs|action"),
    "leapp": ("models", "pipeline", "feedback_flow|data_flow"),
    "unitree": ("joint_ids_map|step_dt",),
    "rl_sar": ("model_name|rl_kp", "observations|num_observations"),
    "rl_gym": ("leg_joint2motor_idx", "kps", "default_angles"),
    "homie_mujoco": ("control_decimation", "kps", "obs_history_len", "height_cmd"),
    "rl_gym_mujoco": ("control_decimation", "kps", "default_angles"),
    "robomimic": ("onnx_path|policy_path", "kps", "joint2motor_idx|dof23_index"),
    "falcon_deployer": ("JOINT_KP", "DEFAULT_DOF_ANGLES", "obs_dict"),
    "mjlab_env": ("decimation", "entities", "mujoco"),
    "isaaclab": ("decimation", "sim", "scene"),
    "io_descriptors": ("articulations", "observations"),
    "rl_sar_base": ("joint_names|joint_controller_names", "decimation|dt", "num_of_dofs|fixed_kp"),
    "ros2_control": ("rl_quadruped_controller", "ros__parameters"),
    "unitree_states": ("FSM", "policy_dir"),
    "agent": ("num_steps_per_env",),
}
"""The keys that mark each format, the most telling format first."""


def read_export(path: Path) -> dict[str, Any]:
    return read_yaml(path, python_tags=True)


def _format_of(path: Path) -> str | None:
    """By its keys in the text, so that a file with a slip in it still gets its own error."""
    text = read_text(path, MAX_YAML_BYTES)
    for kind, markers in _MARKERS.items():
        if all(re.search(rf"(?<![\w/#])(?<!# )({keys})[\"']?[ \t]*:", text) for keys in markers):
            return kind
    return "agent" if path.stem == "agent" else None


def _files(folder: Path, depth: int) -> list[Path]:
    found: list[Path] = []
    seen = 0
    for parent, folders, names in os.walk(folder):
        deeper = len(Path(parent).relative_to(folder).parts) < depth
        folders[:] = [n for n in folders if deeper and not n.startswith((".", "__MACOSX"))]
        if _EVIDENCE_FILE in names:  # what an adaptation rejected is opened only by its own path
            folders.clear()
        seen += len(names) + len(folders)
        if seen > MAX_FILES:
            raise InputError(f"{folder}: beyond the limit of {MAX_FILES} files; name one export")
        paths = [Path(parent, name) for name in names if not name.startswith(".")]
        found += [path for path in paths if path.is_file()]
    return sorted(found)


def _run_folder(folder: Path) -> Path:
    return folder.parent if folder.name in _parts_of(folder.parent) else folder


def _parts_of(run: Path) -> tuple[str, ...]:
    """The folders that hold a run's files. RoboMimic_Deploy's have names that are common alone."""
    both = all(os.path.isdir(run / name) for name in _ROBOMIMIC_FOLDERS)
    return _RUN_FOLDERS + _ROBOMIMIC_FOLDERS * both


def _without_spares(files: list[Path]) -> list[Path]:
    """A `deploy_old.yaml` beside a `deploy.yaml`, or a `Kick2.yaml` in `kick`, is a spare."""
    usual = [f for f in files if f.stem.lower() in (*_DESCRIPTIONS, _run_folder(f.parent).name)]
    folders = {file.parent for file in usual}
    return [file for file in files if file in usual or file.parent not in folders]


class ExportFiles:
    """The files that belong with `path`: all below a folder, or those around a file."""

    def __init__(self, path: Path, network: Path | None = None) -> None:
        self.path, self._network = path, network
        folder = path if path.is_dir() else path.parent
        self._files = _files(folder, MAX_DEPTH if path.is_dir() else 0)
        if (run := _run_folder(folder)) != folder or not path.is_dir():
            near = [file for name in _parts_of(run) for file in _files(run / name, 1)]
            self._files = sorted({*self._files, *near})
        texts = [file for file in self._files if file.suffix.lower() in _YAML]
        if path.is_file() and path.suffix.lower() in (".onnx", *_TORCH):
            self._network = network or path
        elif path.is_file() and path not in texts:
            texts.append(path)
        if len(texts) > MAX_YAML_FILES:
            if path not in texts:
                raise InputError(
                    f"{folder}: beyond the limit of {MAX_YAML_FILES} YAML files; name one export"
                )
            texts = [path]
        self._formats: dict[Path, str | None] = {}
        self._unread: InputError | None = None
        for file in texts:
            try:
                self._formats[file] = _format_of(file)
            except InputError as error:
                if file == path or file.stem in (*_DESCRIPTIONS, "base", "agent"):
                    raise
                self._unread = error
        self._anchor = folder

    def description(self) -> tuple[str, Path] | None:
        """The format and file that say most about the policy."""
        if self.path in self._formats:
            kind = self._formats[self.path]
            if kind is None:
                read_export(self.path)
                raise InputError(
                    f"{self.path}: not a policy's description; expected contract.yaml, "
                    "deploy.yaml, rl_sar's config.yaml, Isaac Lab's env.yaml, IO descriptors, or "
                    "LEAPP's, RoboMimic_Deploy's, HOMIE's, GR00T's, FALCON's or "
                    f"unitree_rl_gym's YAML. For another format, {WRITE_A_CONTRACT}"
                )
            if kind not in _COMPANIONS:
                return kind, self.path
        for kind in _MARKERS:
            if kind not in _COMPANIONS and (files := self.files_of(kind)):
                deployed = [file for file in files if file == self._anchor / "params/deploy.yaml"]
                file = self._nearest(deployed or _without_spares(files), "descriptions")
                self._anchor = file.parent
                return kind, file
        if self._unread:
            raise self._unread
        for file in self._formats:
            # A damaged file explains more than a missing one.
            if file.stem in _DESCRIPTIONS and not read_export(file):
                raise InputError(f"{file}: it is empty; copy or write it again")
        return None

    def files_of(self, kind: str | None) -> list[Path]:
        """With None, the YAML files of no known format."""
        return [file for file, found in self._formats.items() if found == kind]

    def in_run(self) -> list[Path]:
        """The YAML files in the description's run folder."""
        run = _run_folder(self._anchor)
        return [file for file in self._formats if _run_folder(file.parent) == run]

    def companion(self, kind: str) -> Path | None:
        """The file of that format in the description's run folder, or the only one there is."""
        files = self.files_of(kind)
        near = [file for file in self.in_run() if file in files]
        if near or len(files) == 1:
            return self._nearest(near or files, "descriptions")
        return None

    def with_suffix(self, suffixes: tuple[str, ...]) -> list[Path]:
        """Those in the description's run folder or, failing that, all."""
        files, run = (
            [f for f in self._files if f.suffix.lower() in suffixes],
            _run_folder(self._anchor),
        )
        return [file for file in files if _run_folder(file.parent) == run] or files

    def around(self, kind: str, levels: int = 1) -> list[Path]:
        """The files of that format beside the description or, failing that, the nearest above."""
        if beside := [file for file in self.files_of(kind) if file.parent == self._anchor]:
            return beside
        found: list[Path] = []
        for folder in list(self._anchor.parents)[:levels]:
            for file in sorted(folder.glob("*.yaml"))[:MAX_YAML_FILES]:
                with suppress(*[InputError] * (file.stem != "base")):  # it may be anyone's file
                    found += [file] * (_format_of(file) == kind)
            if found:
                break
        return found

    def above(self, kind: str, patterns: tuple[str, ...], levels: int) -> Iterator[Path]:
        """The files of that format at `patterns` from each folder above the description's."""
        for folder in list(self._anchor.parents)[:levels]:
            for file in (file for pattern in patterns for file in sorted(folder.glob(pattern))):
                with suppress(InputError):  # it may be anyone's file
                    yield from [file] * (_format_of(file) == kind)

    def add_from_above(self, relative: str) -> None:
        """Adds the network at this path from the root of the repository that the export lies in.

        One that lies with the export is preferred.
        """
        networks = (".onnx", *_TORCH)
        place = Path(relative)
        if place.is_absolute() or ".." in place.parts or place.suffix.lower() not in networks:
            return
        if not self.with_suffix(networks):
            candidates = (root / place for root in self._anchor.absolute().parents)
            self._files += [path for path in candidates if os.path.isfile(path)][:1]

    def use_network(self, path: Path) -> None:
        """One that a reader has made of the export's own."""
        self._network = path

    def network(self, name: str | None = None) -> Path:
        """The ONNX file, or failing that the TorchScript one."""
        if self._network:
            return self._network
        files = self._files
        if name:
            files = [file for file in files if file.stem == Path(name).stem]
        for suffixes in ((".onnx",), _TORCH):
            found = [file for file in files if file.suffix.lower() in suffixes]
            exported = [file for file in found if not re.fullmatch(r"model_\d+", file.stem)]
            usual = [file for file in exported if file.stem == "policy"]
            deployed = self._anchor.parent / "exported/policy.onnx"
            if self._anchor.name == "params" and deployed in usual:
                return deployed  # Unitree's deployers load this one, whatever lies around it
            if len(usual) == 1 and all(file.parent == usual[0].parent for file in exported):
                return usual[0]
            if found:
                return self._nearest(self._chosen(exported) or exported or found[-1:], "networks")
        raise InputError(
            f"{self._anchor}: holds no {name or 'policy.onnx or TorchScript policy.pt'}; "
            "put the exported network there, or give it to `ferris import` with --network"
        )

    def _chosen(self, networks: list[Path]) -> list[Path]:
        """Those that a deployer's YAML file of no known format loads."""
        texts = [read_text(file, MAX_YAML_BYTES) for file in self.files_of(None)]
        names = {Path(name).name for text in texts for name in _NETWORK_KEY.findall(text)}
        return [file for file in networks if file.name in names]

    def _nearest(self, files: list[Path], what: str) -> Path:
        beside = [file for file in files if file.parent == self._anchor] or files
        if len(beside) > 1:
            names = ", ".join(os.path.relpath(file, self._anchor) for file in beside[:6])
            raise InputError(f"{self._anchor}: holds several {what} ({names}); give one's path")
        return beside[0]
