"""Task files: finding one, merging what it extends and the settings, and writing one out."""

from collections.abc import Mapping, Sequence
from copy import deepcopy
from dataclasses import dataclass, field, replace
from itertools import combinations
from pathlib import Path
from typing import Any

from ferris_bridge.core import InputError, World, schema, suggest
from ferris_bridge.core.config import shipped
from ferris_bridge.core.config.files import read_text, write_atomically
from ferris_bridge.core.config.yaml_files import (
    MAX_YAML_BYTES,
    OnePerLine,
    parse_yaml,
    read_yaml,
    write_yaml,
)
from ferris_bridge.core.policy import Contract
from ferris_bridge.core.world import fitted_to_robot, parse_world
from ferris_bridge.sim.model import RobotModel
from ferris_bridge.tasks.arms import BipedArms, QuadrupedArms
from ferris_bridge.tasks.biped import BipedWalk, is_biped
from ferris_bridge.tasks.definition import (
    FORMAT,
    ArmsSection,
    ClipSection,
    Command,
    Definition,
    GaitSection,
    Observed,
    Punches,
    Shoves,
    long_form,
)
from ferris_bridge.tasks.get_up import GetUp
from ferris_bridge.tasks.quadruped import QuadrupedWalk
from ferris_bridge.tasks.stairs import Stairs
from ferris_bridge.tasks.task import Origin, Task
from ferris_bridge.tasks.track.floor import BipedGetUp, LieDown
from ferris_bridge.tasks.track.task import BipedTrack, Track
from ferris_bridge.tasks.user_code import UserFile, file_of
from ferris_bridge.tasks.walk import Walk
from ferris_bridge.tasks.wheeled import WheeledWalk, rolls

BUILT_IN: dict[str, type[Task]] = {
    "walk": QuadrupedWalk,
    "stairs": Stairs,
    "get_up": GetUp,
    "arms": QuadrupedArms,
    "track": Track,
    "lie_down": LieDown,
}
_ON_TWO_FEET: dict[str, type[Task]] = {"arms": BipedArms, "track": BipedTrack, "get_up": BipedGetUp}
NO_RANGES = "none"
STORED_FOLDER = "task"
"""In a policy's folder, with the task file that it was trained by."""
EXTENDS = "extends"
"""A shipped task to start from, or a file from this one's folder."""
_KEYS = [EXTENDS, *Definition.model_fields]
_OPTIONAL_KEYS = {
    key
    for section in (
        Definition,
        ClipSection,
        GaitSection,
        Command,
        Observed,
        Shoves,
        Punches,
        ArmsSection,
    )
    for key in section.model_fields
}


def shipped_tasks() -> list[str]:
    return [*BUILT_IN, *sorted(path.stem for path in (shipped.CONFIG / "tasks").glob("*.yaml"))]


@dataclass
class Draft:
    """A task while its files and settings are merged. Nothing of the user's has run yet."""

    name: str
    kind: type[Task]
    data: dict[str, Any]
    model: RobotModel | None
    code: dict[str, UserFile] = field(default_factory=dict)
    ranges: str | None = None
    """The name or the file of the ranges, while they are just that."""
    ranges_folder: Path = Path()
    clips: dict[str, Path] = field(default_factory=dict)

    def change(self, changes: Mapping[str, Any], folder: Path) -> None:
        """`folder` is where the files that `changes` name are."""
        changes = dict(changes)
        if isinstance(commands := changes.get("commands"), Mapping):
            changes["commands"] = _long_commands(commands)
        if "ranges" in changes:
            with schema.under("ranges"):
                self._change_ranges(changes.pop("ranges"), folder)
        if isinstance(clip := changes.get("clip"), Mapping) and clip.get("files"):
            with schema.under("clip"):
                changes["clip"] = {**clip, "files": self._find_clips(clip["files"], folder)}
        if isinstance(costs := changes.get("costs"), Mapping):
            for cost, weight in costs.items():
                if weight is not None and (name := file_of(str(cost))):
                    with schema.under("costs", cost):
                        self._read_code(name, folder, known=cost in (self.data.get("costs") or ()))
        self.data = _merged(self.data, changes)

    def _find_clips(self, files: object, folder: Path) -> list[dict[str, Any]]:
        """The task keeps only each file's name, since a copy of it is stored beside the task."""
        entries = ClipSection.parse({"files": files}).files
        paths = [shipped.find(_beside(entry.file, folder), "clip") for entry in entries]
        for first, second in combinations(paths, 2):
            if first.stem == second.stem:
                problem = f"{first} and {second} have one name; rename one, or leave it out"
                raise schema.KeyedError(["files"], problem)
        self.clips = {path.name: path.absolute() for path in paths}
        return [
            entry.model_dump(exclude_none=True) | {"file": path.name}
            for entry, path in zip(entries, paths, strict=True)
        ]

    def _read_code(self, name: str, folder: Path, known: bool) -> None:
        path = folder / name
        if name in self.code and (known or not path.exists()):
            return
        if Path(name).is_absolute() or ".." in Path(name).parts:
            raise InputError("its file must be beside the task file, or in a folder below")
        file = UserFile(path, read_text(path, MAX_YAML_BYTES))
        if self.code.setdefault(name, file).text != file.text:
            raise InputError(f"{self.code[name].path} has the same name as {path}; rename one")

    def _change_ranges(self, value: object, folder: Path) -> None:
        if isinstance(value, Mapping):
            if "actuator_net" in value:
                self.ranges_folder = folder
            if "ranges" not in self.data and self.ranges:
                self._change_ranges(self.ranges, folder)
            self.data["ranges"] = _merged(self.data.get("ranges") or {}, value)
            self.ranges = None
        elif value is None:
            self.data.pop("ranges", None)
            self.ranges = self.kind.default_ranges()
        elif value == NO_RANGES:
            self.data["ranges"] = {}
            self.ranges = None
        elif isinstance(value, str):
            path = shipped.find(_beside(value, folder), "world")
            self.data["ranges"] = read_yaml(path)
            if self.model:  # now, so that what the user then changes stays as it is given
                with schema.in_file(path):
                    self.data["ranges"] = fitted_to_robot(self.data["ranges"], self.model.parts)
            self.ranges = value
            self.ranges_folder = path.parent
        else:
            raise InputError(f"expected a world's name, file or keys; found {value!r:.40}")

    def definition(self) -> Definition:
        return Definition.parse(self.data)

    def task(self, model: RobotModel, contract: Contract | None = None) -> Task:
        """Runs the user's files."""
        whole = replace(self, data=dict(self.data))
        if "ranges" not in self.data:
            whole._change_ranges(self.kind.default_ranges(), Path())
        definition = whole.definition()
        with schema.in_file(whole.ranges) if whole.ranges else schema.under("ranges"):
            parse_world(definition.ranges or {}, model.parts, whole.ranges_folder)
        return self.kind(model, definition, whole.origin(definition), contract)

    def origin(self, definition: Definition) -> Origin:
        built_in = Definition.parse(self.kind.defaults(self.model))
        edited = definition.model_copy(update={"ranges": None}) != built_in
        code = {name: self.code[name] for cost in definition.costs if (name := file_of(cost))}
        network = (definition.ranges or {}).get("actuator_net")
        path = (self.ranges_folder / str(network)).absolute() if network else None
        return Origin(self.name, code, self.ranges, path, edited, self.clips)


def read_task(name: str | Path, model: RobotModel | None, children: tuple[Path, ...] = ()) -> Draft:
    """A shipped task or a task file, with all that it extends. Without a model, for four feet."""
    if str(name) in BUILT_IN:
        return _default_draft(str(name), task_class(str(name), model), model)
    known = shipped_tasks()
    if str(name) not in known and not Path(name).expanduser().is_file():
        raise InputError(f"{name}: no such task file or shipped task; {suggest(name, known)}")
    path = shipped.find(name, "task")
    if path.resolve() in children:
        raise InputError(f"{path} extends itself in the end; break the circle")
    data = read_yaml(path)
    with schema.in_file(path):
        schema.check_format(data, FORMAT)
        schema.check_keys(data, _KEYS)
        if (EXTENDS in data) == ("kind" in data):
            raise InputError("begin with `extends: walk`, or give `kind` and every other key")
        if "kind" in data:
            with schema.under("kind"):
                kind = task_class(data["kind"], model)
            draft = Draft(path.stem, kind, {"kind": data["kind"]}, model)
            data.setdefault("ranges", None)
        else:
            with schema.under(EXTENDS):
                if not isinstance(base := data.pop(EXTENDS), str):
                    raise InputError(f"expected a shipped task or a file, found {base!r:.40}")
                draft = read_task(_beside(base, path.parent), model, (*children, path.resolve()))
        draft.name = path.stem
        draft.change(data, path.parent)
        draft.definition()
    return draft


def plain_walk(model: RobotModel) -> Draft:
    """`walk` at its plainest, for a policy or a run that has not stored its own.

    It lacks a quadruped's additions, and the quicker cadence of a wide biped.
    """
    draft = _default_draft("walk", _walk_class(model, Walk), model)
    if is_biped(model):
        draft.data["gait"].pop("period_s", None)
    return draft


def _default_draft(name: str, kind: type[Task], model: RobotModel | None) -> Draft:
    data = kind.defaults(model)
    if "commands" in data:
        data["commands"] = _long_commands(data["commands"])
    draft = Draft(name, kind, data, model, ranges=kind.default_ranges())
    own = sorted((shipped.CONFIG / "clips").glob(f"{model.robot.name}_{name}*")) if model else []
    if "clip" in data and own:
        draft.change({"clip": {"files": [path.stem for path in own]}}, Path())
    return draft


def load_task(
    name: str | Path,
    model: RobotModel,
    settings: Sequence[str] = (),
    ranges: str | None = None,
    clips: Sequence[str] = (),
) -> Task:
    """`settings` are KEY=VALUE. `ranges` and `clips` take the place of the task's.

    This runs the Python files that the task names, so `name` must come from the user.
    """
    draft = read_task(name, model)
    if clips and "clip" not in draft.data:
        raise InputError(f"--clip: the task {draft.name} follows none; give --task track")
    if clips:
        draft.change({"clip": {"files": list(clips)}}, Path())
    apply_options(draft, name, settings, ranges)
    with schema.in_file(name):
        return draft.task(model)


def apply_options(
    draft: Draft, name: str | Path, settings: Sequence[str], ranges: str | None
) -> None:
    if ranges:
        draft.change({"ranges": ranges}, Path())
    folder = Path() if str(name) in shipped_tasks() else Path(name).expanduser().parent
    for setting in settings:
        with schema.in_file(f"--set {setting}"):
            draft.change(_parse_setting(setting), folder)
            draft.definition()


def world_of(task: Task) -> World:
    """The task's ranges."""
    ranges = dict(task.definition.ranges or {})
    if task.origin.actuator_net:
        ranges["actuator_net"] = str(task.origin.actuator_net)
    return parse_world(ranges, task.model.parts)


def file_content(definition: Definition) -> dict[str, Any]:
    """Of a file that extends nothing."""
    data = definition.model_dump(mode="json")
    data["commands"] = {
        name: own
        if len(own := each.model_dump(mode="json", exclude_none=True)) > 1
        else own["range"]
        for name, each in definition.commands.items()
    }
    data["observations"] = {
        key: each.model_dump(mode="json", exclude_defaults=True)
        for key, each in definition.observations.items()
    }
    if definition.clip:
        data["clip"] = definition.clip.model_dump(mode="json", exclude_none=True)
    else:
        del data["clip"]
    if (data["ranges"] or {}).get("actuator_net"):
        data["ranges"]["actuator_net"] = Path(data["ranges"]["actuator_net"]).name
    for key in "commands", "gait", "costs", "termination", "shoves", "punches", "arms":
        if data[key]:
            data[key] = OnePerLine(data[key])
        else:
            del data[key]
    return data


def write_task(path: Path, definition: Definition, origin: Origin, comment: str = "") -> None:
    """The whole task, with the files that it names beside it. No other file is overwritten."""
    files = {name: file.text.encode() for name, file in origin.code.items()}
    if origin.actuator_net:
        files[origin.actuator_net.name] = origin.actuator_net.read_bytes()
    files |= {name: clip.read_bytes() for name, clip in origin.clips.items()}
    sources = {name: file.path for name, file in origin.code.items()}
    for name, content in files.items():
        place = path.parent / name
        if not place.exists():
            write_atomically(place, content)
        elif place.read_bytes() != content and not place.samefile(sources.get(name, path.parent)):
            raise InputError(f"{place}: exists already; choose another folder")
    write_yaml(path, file_content(definition), comment)


def task_class(name: object, model: RobotModel | None) -> type[Task]:
    if not isinstance(name, str) or name not in BUILT_IN:
        raise InputError(f"no built-in task {name!r:.40}; {suggest(name, BUILT_IN)}")
    if name == "walk" and model:
        return _walk_class(model, QuadrupedWalk)
    return (BUILT_IN | _ON_TWO_FEET if model and is_biped(model) else BUILT_IN)[name]


def _walk_class(model: RobotModel, otherwise: type[Walk]) -> type[Walk]:
    if rolls(model):
        return WheeledWalk
    return BipedWalk if is_biped(model) else otherwise


def _beside(name: str, folder: Path) -> str:
    """A file's path from `folder`; a shipped name as it is."""
    return str(folder / Path(name).expanduser()) if Path(name).suffix or "/" in name else name


def _long_commands(commands: Mapping[str, Any]) -> dict[str, Any]:
    return {name: None if each is None else long_form(each) for name, each in commands.items()}


def _merged(base: Any, changes: Any) -> Any:
    """Maps are merged, `null` removes a key, and anything else replaces what was there."""
    if not isinstance(changes, Mapping):
        return deepcopy(changes)
    merged = dict(base) if isinstance(base, Mapping) and _alike(base, changes) else {}
    for key, change in changes.items():
        if change is None:
            if key not in (*merged, *_OPTIONAL_KEYS):
                raise schema.KeyedError(
                    [key],
                    f"has no value, which removes a key, but there is none; {suggest(key, merged)}",
                )
            merged.pop(key, None)
        else:
            with schema.under(key):
                merged[key] = _merged(merged.get(key), change)
    return merged


def _alike(base: Mapping[str, Any], changes: Mapping[str, Any]) -> bool:
    """A range does not mix with values by joint, nor a terrain with one of another kind."""
    bounds = [bool({"min", "max"} & set(each)) for each in (base, changes)]
    return bounds[0] == bounds[1] and changes.get("kind", base.get("kind")) == base.get("kind")


def _parse_setting(setting: str) -> dict[str, Any]:
    key, equals, text = setting.partition("=")
    if not (equals and key.strip() and text.strip()):
        raise InputError("expected KEY=VALUE, as in costs.slip=1")
    try:
        value = parse_yaml(text)
    except InputError:
        raise InputError(f"expected a value as in YAML, found {text!r:.40}") from None
    # The name of a user's cost has a dot of its own.
    first, *rest = key.strip().split(".", 1 if key.strip().startswith("costs.") else -1)
    schema.check_keys({first: None}, [key for key in Definition.model_fields if key != "kind"])
    for inner in reversed(rest):
        value = {inner: value}
    return {first: value}
