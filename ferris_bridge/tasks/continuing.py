"""The task at which a policy that exists goes on learning. The policy keeps its own contract."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np

from ferris_bridge.core import InputError, schema
from ferris_bridge.core.config.yaml_files import read_yaml
from ferris_bridge.core.policy import Contract, Policy, PolicySource
from ferris_bridge.core.policy.contract import Term
from ferris_bridge.sim.model import RobotModel
from ferris_bridge.tasks.definition import HEIGHT, VELOCITY, Definition
from ferris_bridge.tasks.files import CARD_FILE, STORED_FOLDER, Draft, apply_options, read_task
from ferris_bridge.tasks.state import STILL_BELOW
from ferris_bridge.tasks.task import Task
from ferris_bridge.tasks.user_code import file_of

# Unless its task is known, a policy has a rhythm and a stance that these would fight.
_CLOCKED_COSTS = ("foot_height", "soft_foot_height", "slip")
_STANCE_COSTS = ("height", "posture")
_CONTRACTS_KEYS = ("observations", "history", "action_scale_rad")


def continued_task(
    source: PolicySource,
    model: RobotModel,
    name: str | None = None,
    settings: Sequence[str] = (),
    ranges: str | None = None,
    *,
    without_own_costs: bool = False,
) -> Task:
    """The task `name`, or else the one on the policy's card, or `walk` with the policy's commands.

    No code of the policy's folder runs: a card's own costs are refused, or left out.
    """
    _check_continuable(source, model)
    walk = read_task("walk", model)
    stored = _stored(source, model)
    draft = read_task(name, model) if name else stored
    if not name and (own := [cost for cost in draft.data["costs"] if file_of(cost)]):
        if not without_own_costs:
            raise InputError(
                f"{source.origin.parent}: was trained with the cost {own[0]}, and code in a "
                f"policy's folder is not run; name its task file with --task. A copy is in its "
                f"folder `{STORED_FOLDER}`"
            )
        draft.change({"costs": dict.fromkeys(own)}, Path())
    usual = [walk.definition(), walk.task(model).definition, stored.definition()]
    clock = _our_clock(source.contract)
    if clock is None or not (name or source.origin.with_name(CARD_FILE).is_file()):
        _keep_own_gait(draft, walk.data["costs"])
    apply_options(draft, name or "walk", settings, ranges)
    with schema.in_file(name or source.origin.parent):
        definition = draft.definition()
        _check_fits(definition, usual, source.contract, clocked=clock is not None)
        if clock and definition.gait and not definition.gait.period_s:
            draft.change({"gait": {"period_s": clock.params["period_s"]}}, Path())
        return draft.task(model, _contract_for(draft.definition(), source.contract))


def _keep_own_gait(draft: Draft, usual: dict[str, float]) -> None:
    """Turns off those costs of the gait and the stance that the task has only inherited."""
    weights = draft.data["costs"]
    inherited = [c for c in (*_CLOCKED_COSTS, *_STANCE_COSTS) if weights.get(c) == usual[c]]
    changes = dict.fromkeys(inherited, 0.0)
    if HEIGHT in draft.data.get("commands", ()):
        changes.pop("height", None)
    if "slip" in inherited:
        changes["skid"] = weights.get("skid") or usual["slip"]
    draft.change({"costs": changes}, Path())


def _check_continuable(source: PolicySource, model: RobotModel) -> None:
    Policy(source, model.robot)
    contract = source.contract
    obstacles = {
        "it sees": contract.sees or contract.encoder,
        "it follows a clip": contract.motion,
        "its actions are relative": contract.action.relative,
    }
    for reason in filter(obstacles.get, obstacles):
        raise InputError(f"{source.origin.parent}: cannot be trained on, since {reason}")


def _stored(source: PolicySource, model: RobotModel) -> Draft:
    """The task on its card, as data alone; without one, `walk`."""
    draft = read_task("walk", model)
    path = source.origin.with_name(CARD_FILE)
    card = read_yaml(path) if path.is_file() else {}
    if "task_definition" in card:
        with schema.in_file(path), schema.under("task_definition"):
            data = Definition.parse(card["task_definition"]).model_dump(mode="json")
        folder = path.with_name(STORED_FOLDER)
        return Draft(draft.name, draft.kind, data, model, ranges_folder=folder)
    commands = source.contract.commands.model_dump(mode="json")
    if _our_clock(source.contract):
        channels = source.contract.channels.items()
        commands |= {
            name: np.ravel(each.range).tolist() for name, each in channels if len(each.default) == 1
        }
    draft.change({"commands": commands}, Path())
    return draft


def is_student(contract: Contract) -> bool:
    """Whether `ferris train` has made it, and not another trainer."""
    return bool(contract.latent or _our_clock(contract))


def _our_clock(contract: Contract) -> Term | None:
    """That of a student of `ferris train`, whose feet follow it as the task's gait says."""
    terms = [term for spec in contract.inputs.values() for term in spec.terms]
    clocks = [t for t in terms if t.term == "gait_clock" and "period_s" in t.params]
    ours = contract.latent or any(t.params.get("zero_below") == STILL_BELOW for t in clocks)
    return clocks[0] if clocks and ours else None


def _check_fits(
    definition: Definition, usual: list[Definition], contract: Contract, clocked: bool
) -> None:
    if definition.kind != "walk":
        raise InputError(f"a policy can be trained on only at walking, not at {definition.kind}")
    for key in _CONTRACTS_KEYS:
        if all(getattr(definition, key) != getattr(each, key) for each in usual):
            raise InputError(f"{key}: a policy that is trained on keeps its own; leave this out")
    for name in definition.commands:
        if name not in (*VELOCITY, *contract.channels):
            raise InputError(f"commands.{name}: the policy has no input for it; train a new one")
    for cost in filter(definition.costs.get, () if clocked else _CLOCKED_COSTS):
        raise InputError(f"costs.{cost}: follows a gait clock that the policy lacks; set it to 0")


def _contract_for(definition: Definition, contract: Contract) -> Contract:
    """With the task's commands and period. The new weights take over the work of any tuning."""
    data: dict[str, Any] = contract.model_dump()
    data["tuning"] = None
    for name in VELOCITY:
        command = definition.commands.get(name)
        data["commands"][name] = command.range if command else (0.0, 0.0)
    for name in definition.commands.keys() & contract.channels.keys():
        low, high = data["channels"][name]["range"] = list(definition.commands[name].range)
        data["channels"][name]["default"] = [
            min(max(contract.channels[name].default[0], low), high)
        ]
    if (clock := _our_clock(contract)) and definition.gait:
        for spec in data["inputs"].values():
            for term in spec["terms"]:
                if term["params"].get("period_s") == clock.params["period_s"]:
                    term["params"]["period_s"] = definition.gait.period_s
    return Contract.parse(data)
