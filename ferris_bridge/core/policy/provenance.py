"""Which of a contract's values an export's files stated, as against assumed or typed in."""

from collections.abc import Callable
from typing import Any

from ferris_bridge.core import schema
from ferris_bridge.core.policy.contract import Contract, Input
from ferris_bridge.core.schema import Section

Facts = dict[str, Any]
_DIGITS = 6


def facts(contract: Contract) -> Facts:
    """A contract's values by dotted key, alike however they were spelt.

    Per-joint values go by the joint's name and a term's by its kind, as in
    `inputs.obs.terms.gravity.scale`, so that a change of order changes the order's key alone.
    """

    def by_joint(key: str, value: Any, parse: Callable[[object], Any] = schema.number) -> Any:
        if value is None:
            return None
        with schema.under(key):
            values = schema.per_joint(value, contract.joints, parse).round(_DIGITS).tolist()
        return dict(zip(contract.joints, values, strict=True))

    action = contract.action
    pose = by_joint("default_pose", contract.default_pose)
    found = {
        "rate_hz": contract.rate_hz,
        "joints": list(contract.joints),
        "default_pose": pose,
        "kp": by_joint("kp", contract.kp),
        "kd": by_joint("kd", contract.kd),
        "commands": contract.commands.model_dump(mode="json"),
        "action.scale": by_joint("action.scale", action.scale),
        "action.offset": by_joint("action.offset", action.offset) or pose,
        "action.clip": by_joint("action.clip", action.clip, schema.interval),
        "action.target_clip": by_joint("action.target_clip", action.target_clip, schema.interval),
        "action.blend": action.blend,
    }
    for name, spec in contract.inputs.items():
        found |= {f"inputs.{name}.{key}": value for key, value in _input_facts(spec).items()}
    return found


def term_labels(kinds: list[str]) -> list[str]:
    """The kinds, with a number after any that comes again."""
    counts = [kinds[: index + 1].count(kind) for index, kind in enumerate(kinds)]
    return [kind if n == 1 else f"{kind}_{n}" for kind, n in zip(kinds, counts, strict=True)]


def _input_facts(spec: Input) -> Facts:
    found: Facts = {"terms": [term.term for term in spec.terms]}
    for name, term in zip(term_labels(found["terms"]), spec.terms, strict=True):
        values = term.model_dump(mode="json", exclude={"term"})
        if isinstance(term.scale, list) and all(s == term.scale[0] for s in term.scale):
            values["scale"] = next(iter(term.scale), None)
        values["history"] = term.history or (spec.history.length if spec.history else 1)
        found |= {f"terms.{name}.{key}": value for key, value in values.items()}
    history = spec.history.model_dump(mode="json", exclude={"length"}) if spec.history else {}
    return found | {f"history.{key}": value for key, value in history.items()}


class Statement(Section):
    """A value that a file of the export gave."""

    value: Any
    """As `facts` spells it."""
    file: str
    """The file's name."""
    generated: bool
    """Whether the trainer wrote that file. If not, a person did, for a deployment program."""


class Provenance(Section):
    """Empty for a contract that was written by hand or comes from a preset."""

    stated: dict[str, Statement] = {}
    """By the keys of `facts`."""

    def upheld(self, contract: Contract) -> dict[str, Statement]:
        """The statements that `contract` agrees with."""
        now = facts(contract)
        return {k: s for k, s in self.stated.items() if k in now and now[k] == s.value}

    def overridden(self, contract: Contract) -> dict[str, Statement]:
        """The statements that `--set` or an edit has departed from."""
        upheld = self.upheld(contract)
        return {key: statement for key, statement in self.stated.items() if key not in upheld}

    def broken_by(self, contract: Contract, changed: Contract) -> dict[str, Statement]:
        """The statements that `contract` agrees with and `changed` does not."""
        kept = self.upheld(changed)
        return {key: s for key, s in self.upheld(contract).items() if key not in kept}
