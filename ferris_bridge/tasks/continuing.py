"""The task at which a policy that exists goes on learning. The policy keeps its own contract."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from ferris_bridge.core import InputError, schema
from ferris_bridge.core.policy import Contract, Policy, PolicySource
from ferris_bridge.sim.model import RobotModel
from ferris_bridge.tasks import stored
from ferris_bridge.tasks.definition import VELOCITY, Definition
from ferris_bridge.tasks.files import STORED_FOLDER, apply_options, read_task
from ferris_bridge.tasks.task import Task

_CONTRACTS_KEYS = ("observations", "history", "action_scale_rad")


def continued_task(
    source: PolicySource,
    model: RobotModel,
    name: str | None = None,
    settings: Sequence[str] = (),
    ranges: str | None = None,
) -> Task:
    """The task `name`, or else the one on the policy's card, or `walk` with the policy's commands.

    No code of the policy's folder runs, so a card with costs of a user's own is refused.
    """
    _check_continuable(source, model)
    walk = read_task("walk", model)
    own = stored.stored_draft(source, model)
    usual = [walk.definition(), walk.task(model).definition, own.definition()]
    draft = read_task(name, model) if name else own
    for cost in () if name else stored.own_costs(draft):
        raise InputError(
            f"{source.origin.parent}: was trained with the cost {cost}, and code in a "
            f"policy's folder is not run; name its task file with --task. Training has kept a "
            f"copy in its policy's folder, under `{STORED_FOLDER}`"
        )
    stored.fit_gait(draft, source, named=bool(name))
    apply_options(draft, name or "walk", settings, ranges)
    with schema.in_file(name or source.origin.parent):
        definition = draft.definition()
        _check_fits(definition, usual, source.contract)
        return draft.task(model, _contract_for(definition, source.contract))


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


def _check_fits(definition: Definition, usual: list[Definition], contract: Contract) -> None:
    if definition.kind != "walk":
        raise InputError(f"a policy can be trained on only at walking, not at {definition.kind}")
    for key in _CONTRACTS_KEYS:
        if all(getattr(definition, key) != getattr(each, key) for each in usual):
            raise InputError(f"{key}: a policy that is trained on keeps its own; leave this out")
    stored.check_commands(definition, contract)
    for cost in filter(
        definition.costs.get, () if stored.our_clock(contract) else stored.CLOCKED_COSTS
    ):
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
        default = contract.channels[name].default[0]
        data["channels"][name]["default"] = [float(np.clip(default, low, high))]
    clock = stored.our_clock(contract)
    if clock and definition.gait and definition.gait.period_s:
        for spec in data["inputs"].values():
            for term in spec["terms"]:
                if term["params"].get("period_s") == clock.params["period_s"]:
                    term["params"]["period_s"] = definition.gait.period_s
    return Contract.parse(data)
