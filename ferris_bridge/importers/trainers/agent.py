"""A run's `agent.yaml`: what the learning library did between the env and the network."""

import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from ferris_bridge.core import InputError, schema
from ferris_bridge.core.policy.network import read_model
from ferris_bridge.importers.drafting.export import Draft, Export
from ferris_bridge.importers.files.keys import NO_BOUND, Keys, bounds, names
from ferris_bridge.importers.joints import ByJoint

_RSL_RL = (  # how it learnt, what is inside the network, and where the run was logged
    "seed device num_steps_per_env max_iterations init_at_random_ep_len check_for_nan algorithm "
    "policy actor critic student teacher class_name torch_compile_mode save_interval *_name "
    "logger *_project wandb_* resume load_* upload_model"
)
_BETWEEN = re.compile(
    "clip_actions|clip_obs.*|obs_groups|normalize_input|(state|obs.*)_preprocessor"
)
_ARITHMETIC = {"Sub", "Div", "Mul", "BatchNormalization", "LayerNormalization"}


def _limit(value: object) -> tuple[float, float]:
    limit = NO_BOUND if str(value) == "inf" else schema.positive(value)
    return bounds([-limit, limit])


def _leaves(data: Any, path: str = "") -> Iterator[tuple[str, str, Any]]:
    for key, value in data.items() if isinstance(data, dict) else ():
        yield f"{path}{key}", str(key), value
        yield from _leaves(value, f"{path}{key}.")


def read(path: Path, export: Export) -> Draft:
    """Also sets `export.groups`, so read it before the env."""
    file = export.open(path)
    if not file.data:
        raise InputError("it is empty, and may have set clip_actions; copy it again")
    if "params" in file or "models" in file or "policy_kwargs" in file:
        return _other_library(file, path, export)
    file.harmless(_RSL_RL)
    groups = file.section("obs_groups")
    groups.harmless("*")
    for role in ("student", "actor", "policy"):
        export.groups = export.groups or groups.get(role, names)
    file.get("empirical_normalization")
    _check_normaliser(path, file.data, export)
    # rsl_rl's wrapper clamps the output before the env sees it; the exported network does not.
    clip = file.get("clip_actions", _limit, _limit("inf"))
    return {"action": {"clip": ByJoint.fromkeys(export.robot.joints, clip)}}


def _check_normaliser(path: Path, data: Any, export: Export) -> None:
    asked = [
        dotted
        for dotted, key, value in _leaves(data)
        if value is True
        and re.fullmatch("(empirical|actor_obs|student_obs|obs)_normalization", key)
        and not dotted.startswith(("critic.", "teacher.", "algorithm."))
    ]
    if asked:
        graph = read_model(export.network.path, None).graph
        if not _ARITHMETIC & {node.op_type for node in graph.node}:
            export.note(
                f"{path.name}: {asked[0]} is true, but {export.network.path.name} seems to hold "
                "no normaliser; unless it is folded into the weights, export it again with one"
            )


def _other_library(file: Keys, path: Path, export: Export) -> Draft:
    """rl_games, skrl and SB3 have no exporter in Isaac Lab, so the user's own may do anything."""
    file.harmless("*")
    draft: Draft = {}
    wrapper = file.data.get("params")
    wrapper = wrapper.get("env") if isinstance(wrapper, dict) else None
    if isinstance(wrapper, dict) and wrapper.get("clip_actions") is not None:
        with schema.under("params", "env", "clip_actions"):
            clip = _limit(wrapper["clip_actions"])
        draft = {"action": {"clip": ByJoint.fromkeys(export.robot.joints, clip)}}
    rest = [
        f"{dotted} ({value!r:.40})"
        for dotted, key, value in _leaves(file.data)
        if value and _BETWEEN.fullmatch(key) and dotted != "params.env.clip_actions"
    ]
    if rest:
        export.note(f"{path.name}: taken to be done inside the network: {', '.join(rest)}")
    return draft
