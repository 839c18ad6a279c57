"""Reads every file of an export, and makes one policy of them."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from types import ModuleType

from ferris_bridge.core import InputError, Legs, schema
from ferris_bridge.core.config.yaml_files import read_yaml
from ferris_bridge.core.policy import Contract, PolicySource
from ferris_bridge.core.policy.contract import FORMAT, NETWORK_FILE
from ferris_bridge.core.policy.provenance import Provenance, facts
from ferris_bridge.importers.clips.embedding import with_clip_inside
from ferris_bridge.importers.deployers import falcon, homie, rl_gym, rl_sar, robomimic, unitree
from ferris_bridge.importers.drafting.completion import complete
from ferris_bridge.importers.drafting.export import Draft, Export
from ferris_bridge.importers.drafting.metadata import has_metadata, recognises
from ferris_bridge.importers.drafting.randomised_pose import take_nominal_pose
from ferris_bridge.importers.drafting.readings import Reading, merge, provenance_of
from ferris_bridge.importers.joints import answered_order
from ferris_bridge.importers.provenance_file import read_provenance
from ferris_bridge.importers.settings import set_key
from ferris_bridge.importers.trainers import (
    agent,
    holosoma,
    io_descriptors,
    isaaclab,
    mjlab,
    mjlab_metadata,
    presets,
)


def _leapp() -> ModuleType:
    """It needs onnx, whose import would add a second to the start of each control node."""
    from ferris_bridge.importers.leapp import reader

    return reader


_READERS: dict[str, Callable[[Path, Export], Draft]] = {
    "leapp": lambda path, export: _leapp().read(path, export),
    "leapp_env": lambda path, export: _leapp().read_env(path, export),
    "unitree": unitree.read,
    "rl_sar": rl_sar.read,
    "rl_gym": rl_gym.read,
    "rl_gym_mujoco": rl_gym.read,
    "homie_mujoco": homie.read,
    "falcon_deployer": falcon.read,
    "robomimic": robomimic.read,
    "holosoma": holosoma.read,
    "isaaclab": isaaclab.read,
    "io_descriptors": io_descriptors.read,
    "mjlab": mjlab_metadata.read,
    "mjlab_env": mjlab.read,
    "agent": agent.read,
}


@contextmanager
def _about(path: Path) -> Iterator[None]:
    """Names `path` in any error that does not start with a file of its own."""
    try:
        yield
    except InputError as error:
        problem = error.problem if isinstance(error, schema.KeyedError) else str(error)
        named = Path(problem.split(": ")[0]).is_absolute()
        raise InputError(problem if named else f"{path}: {error}") from None


def _reading(kind: str, path: Path, export: Export) -> Reading:
    export.assumed = set()
    with _about(path):
        draft = _READERS[kind](path, export)
    name = f"the metadata of {path.name}" if kind in ("mjlab", "holosoma") else path.name
    return Reading(
        name,
        draft,
        not kind.startswith(("rl_", "unitree", "robomimic", "homie", "falcon")),
        export.assumed,
    )


def _readings(kind: str, origin: Path, export: Export) -> list[Reading]:
    """Of every file of the export, the one that describes it first."""
    if kind == "leapp":
        bundle = _reading(kind, origin, export)
        env = export.companion("isaaclab")
        return [bundle, *([_reading("leapp_env", env, export)] if env else [])]
    if kind in ("holosoma", "robomimic", "homie_mujoco", "falcon_deployer") or kind.startswith(
        "rl_gym"
    ):
        second = export.companion("rl_gym_mujoco") if kind == "rl_gym" else None
        return [_reading(kind, file, export) for file in (origin, second) if file]
    found = {kind: origin}
    for other in ("agent", "unitree", "io_descriptors", "isaaclab", "mjlab_env"):
        if other not in found and (path := export.companion(other)):
            found[other] = path
    if "agent" not in found and found.keys() & {"isaaclab", "mjlab_env"}:
        export.note("the run's agent.yaml is not here, so its actions are taken to be unclipped")
    readings: dict[str, Reading] = {}
    # In this order, since a file may need what an earlier one told the export.
    for step in ("rl_sar", "agent", "unitree", "io_descriptors", "mjlab", "isaaclab", "mjlab_env"):
        if step == "mjlab" and step not in found and has_metadata(export):
            found[step] = export.network.path
        if step in found:
            readings[step] = _reading(step, found[step], export)
            export.native_order = export.native_order or readings[step].draft.get("joints")
    # The metadata is rounded, so any other file's value is the better one.
    return [readings[k] for k in sorted(readings, key=lambda k: (k == "mjlab", k != kind))]


def _draft(kind: str, origin: Path, export: Export) -> tuple[Draft, Provenance]:
    readings = [] if kind in presets.PRESETS else _readings(kind, origin, export)
    export.assumed = set()
    export.account_for_keys()
    take_nominal_pose(readings, export)
    merged = merge(readings, export)
    draft: Draft = {"robot": export.robot.name}
    draft |= complete(merged, export) if readings else presets.read(kind, export)
    export.require_answers()
    if not export.names_robot and draft["robot"] == export.robot.name:
        export.note(f"the export names no robot; it is taken as {draft['robot']}'s")
    if "state" not in draft:
        draft["state"], draft["action"]["output"] = export.state, export.output()
    export.require_answers()
    export.account_for_metadata()
    answered_ranges = any(key.startswith("commands") for key in export.answers)
    if not (draft.keys() & {"commands", "motion"} or answered_ranges):
        export.note(
            "the export has no command ranges, so commands are limited to "
            "±1 m/s, ±0.5 m/s and ±1 rad/s; `commands` in the contract changes that"
        )
    try:
        values = facts(Contract.parse(draft))
    except InputError:
        return draft, Provenance()  # `--set` may yet mend it; if not, the error follows
    answered = {key: value for key, value in values.items() if key not in export.assumed}
    return draft, provenance_of(answered, readings, merged, next(iter(draft["inputs"])))


def read_source(export: Export, preset: str | None, legs: Callable[[], Legs]) -> PolicySource:
    if preset:
        presets.check_name(preset)
    found = None if preset else export.tree.description()
    kind, origin = found or (preset or "mjlab", export.tree.network())
    export.origin, provenance = origin, Provenance()
    with _about(origin):
        if kind == "contract":
            draft = read_yaml(origin)
            schema.check_format(draft, FORMAT)
            if export.network.path == origin.with_name(NETWORK_FILE):
                provenance = read_provenance(origin.parent)[0]
        else:
            if kind == "mjlab" and holosoma.recognises(export):
                kind = "holosoma"
            elif kind == "mjlab" and not recognises(export):
                env = export.companion("mjlab_env")
                kind = "mjlab_env" if env else presets.for_bare_network(export)
                origin = export.origin = env or origin
            draft, provenance = _draft(kind, origin, export)
        if "joints" in export.answers:
            with schema.under("--set joints"):
                export.answers["joints"] = answered_order(export.answers["joints"], export.robot)
            if "joints" in provenance.stated and export.answers["joints"] != draft.get("joints"):
                stated = provenance.stated["joints"]
                export.note(f"--set joints replaces {stated.file}'s order, {stated.value}")
        for key, value in export.answers.items():
            set_key(draft, key, value)
        source = PolicySource(
            Contract.parse(draft),
            export.network.path,
            origin,
            legs,
            kind.removesuffix("_env").removesuffix("_mujoco").removesuffix("_deployer"),
            tuple(export.notes),
            export.keys,
            export.motors,
            provenance,
        )
        return with_clip_inside(source, export.robot)
