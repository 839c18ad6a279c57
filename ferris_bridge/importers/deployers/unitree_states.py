"""The `config.yaml` of Unitree's deployers, whose states give a tracking policy its clip."""

import os
from collections.abc import Iterator
from pathlib import Path

from ferris_bridge.core import schema
from ferris_bridge.importers.drafting.export import Export
from ferris_bridge.importers.files.keys import Keys, text
from ferris_bridge.importers.files.tree import read_export

_PLACES = "config.yaml", "config/config.yaml", "deploy/robots/*/config/config.yaml"
_LEVELS = 7


def read(deploy: Path, export: Export) -> None:
    """Tells `export.tracked` what the state that runs the policy of `deploy` says, if one does."""
    if "config.yaml" in export.ignored:
        return
    for config in export.tree.above("unitree_states", _PLACES, _LEVELS):
        content = read_export(config)
        with schema.in_file(config):
            states = Keys(content).section("FSM").sections().values()
            own = [
                state for state in states if "motion_file" in state and _runs(state, config, deploy)
            ]
            if own:
                _read_state(own[0], config, export)
                if own[1:]:
                    export.note(f"{config.name}: {own[1].dotted()} runs it too, and is not read")
                return


def _paths(state: Keys, key: str, config: Path) -> Iterator[Path]:
    """They are relative to the folder above `config`'s, which a copy may have renamed."""
    if (named := state.get(key, text)) is not None:
        yield Path(os.path.normpath(config.parent.parent / named))
        yield Path(os.path.normpath(config.parent / named.removeprefix("config/")))


def _runs(state: Keys, config: Path, deploy: Path) -> bool:
    """`policy_dir` may also be a folder of versions."""
    return any(folder in deploy.parents[:3] for folder in _paths(state, "policy_dir", config))


def _read_state(state: Keys, config: Path, export: Export) -> None:
    files, tracked = list(_paths(state, "motion_file", config)), export.tracked
    tracked.played = next(filter(os.path.isfile, files), files[0])
    given = {
        "start_s": state.get("time_start", schema.number),
        "end_s": state.get("time_end", schema.positive),
    }
    if tracked.played.suffix.lower() != ".npz":  # which has its own
        given["rate_hz"] = state.get("fps", schema.positive)
    tracked.format = {key: value for key, value in given.items() if value and value > 0}
    if tracked.format:
        found = ", ".join(f"motion.{key} {value:g}" for key, value in tracked.format.items())
        export.note(f"{config.name}: {state.dotted()} gives {found}")
    state.harmless("transitions type id end_state finished_transition fps")
    if unread := [entry.key for entry in state.unread()]:
        export.note(f"{config.name}: not read: {', '.join(unread):.200}")
