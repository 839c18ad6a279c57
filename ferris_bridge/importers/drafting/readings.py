"""Joins what each file of an export says, and refuses where two of them disagree."""

from collections.abc import Iterator, Sequence
from copy import deepcopy
from dataclasses import dataclass
from fnmatch import fnmatchcase
from typing import Any

from ferris_bridge.core import InputError
from ferris_bridge.core.policy.provenance import Facts, Provenance, Statement, term_labels
from ferris_bridge.importers.drafting.export import ONLY_INPUT, Draft, Export, compact
from ferris_bridge.importers.files.keys import UNBOUNDED
from ferris_bridge.importers.joints import ByJoint

_IDLE_CLIP = 100.0  # the usual way to write "no clip"; no sound signal or action reaches it
_CALLED = {
    "kp": " (stiffness)",
    "kd": " (damping)",
    "default_pose": " (default_joint_pos, or init_state.joint_pos)",
    "rate_hz": " (step_dt, or the time step and decimation)",
    "action.clip": " (clip_actions)",
}
"""What to look for in the files."""


@dataclass
class Reading:
    """What one file says.

    `draft` has a contract's keys, less those that the file is silent on. Per-joint values are
    `ByJoint`. Each term has its own `history` in frames, and may have the user's `name` for it.
    An env.yaml may add `pose_noise`: `add` or `scale`, and the range by which it varied the pose.
    """

    file: str
    draft: Draft
    generated: bool
    """See `Statement.generated`."""
    assumed: set[str]
    """See `Export.assumed`."""

    def states(self, fact: str, merged: Draft, only_input: str) -> bool:
        keys = {*self.draft, *(f"action.{key}" for key in self.draft.get("action", ()))}
        for name, spec in self.draft.get("inputs", {}).items():
            prefix = f"inputs.{name or only_input}"
            keys |= {f"{prefix}.history.{key}" for key in spec.get("history", ())}
            if all("term" in term for term in spec["terms"]):
                keys.add(f"{prefix}.terms")
            whole = merged["inputs"][name]["terms"]
            labels = term_labels([term["term"] for term in whole])
            for label, term, final in zip(labels, spec["terms"], whole, strict=False):
                partial = final.get("params", {}).keys() - term.get("params", {}).keys()
                keys |= {f"{prefix}.terms.{label}.{key}" for key in term if key != "params"}
                keys |= set() if partial else {f"{prefix}.terms.{label}.params"}
        return fact in keys and not any(fnmatchcase(fact, pattern) for pattern in self.assumed)


def rounding_of(value: float) -> float:
    """Half of its last decimal place."""
    decimals = len(f"{value:.6f}".rstrip("0").partition(".")[2])
    return float(0.501 * 10.0 ** -max(decimals, 1))


def _same_number(a: float, b: float) -> bool:
    """Exporters round to 3 digits or 3 decimals, and people copy values with fewer."""
    gap, size = abs(a - b), max(abs(a), abs(b))
    rounding = max(rounding_of(a), rounding_of(b))
    return gap <= max(0.005 * size, 0.000501, min(rounding, 0.1 * size))


def _same(a: Any, b: Any, clip: bool) -> bool:
    if clip and (a is None or b is None):
        a, b = a or UNBOUNDED, b or UNBOUNDED
    lists = [value for value in (a, b) if isinstance(value, list | tuple)]
    if lists:
        a, b = (v if isinstance(v, list | tuple) else [v] * len(lists[0]) for v in (a, b))
        return len(a) == len(b) and all(_same(x, y, clip) for x, y in zip(a, b, strict=True))
    if isinstance(a, float | int) and isinstance(b, float | int):
        if clip:
            a, b = (min(max(value, -_IDLE_CLIP), _IDLE_CLIP) for value in (a, b))
        return a == b if isinstance(a, int) and isinstance(b, int) else _same_number(a, b)
    return bool(a == b)


def _differences(a: Any, b: Any, key: str) -> Iterator[tuple[str, Any, Any]]:
    if isinstance(a, ByJoint):
        if joints := [j for j in a if j in b and not _same(a[j], b[j], "clip" in key)]:
            shown = [
                compact([s[j] for j in joints]) if joints[1:] else s[joints[0]] for s in (a, b)
            ]
            where = "" if len(joints) == len(a) else f" at {', '.join(joints)}"
            yield key, f"{_shown(shown[0])}{where}", shown[1]
    elif key.endswith(".terms"):
        pairs = list(zip(a, b, strict=False))
        if len(a) != len(b) or any(
            x[k] != y[k] for x, y in pairs for k in ("term", "name") if k in x and k in y
        ):
            label = "term" if all("term" in term for term in [*a, *b]) else "name"
            if [term.get("term") for term in a] == [term.get("term") for term in b]:
                label = "name"
            ours, theirs = ([t.get(label) or t.get("name") or t["term"] for t in s] for s in (a, b))
            yield key, ours, theirs
        else:
            for index, (x, y) in enumerate(pairs):
                label = f" for {x.get('name') or y.get('name') or x['term']}"
                for at, ours, theirs in _differences(x, y, f"{key}.{index}"):
                    yield at, _shown(ours) + label, theirs
    elif isinstance(a, dict) and key != "commands":
        for name in (name for name in a if name in b):
            yield from _differences(a[name], b[name], f"{key}.{name}" if key else name)
    elif isinstance(a, dict):
        if not all(_same(a[axis], b[axis], False) for axis in a):
            yield key, a, b
    elif not _same(a, b, "clip" in key):
        yield key, compact(a), compact(b)


def _shown(value: Any) -> str:
    if isinstance(value, dict):
        return ", ".join(f"{key} {_shown(entry)}" for key, entry in value.items())
    if isinstance(value, list | tuple) and tuple(value) != UNBOUNDED:
        return f"[{', '.join(map(_shown, value))}]"
    if isinstance(value, float | int | str):
        return value if isinstance(value, str) else f"{value:g}"
    return "none"


def _fill(ours: Draft, theirs: Draft) -> None:
    for key, value in theirs.items():
        if key not in ours:
            ours[key] = deepcopy(value)
        elif key == "terms":
            if len(ours[key]) == len(value) and all(
                a.get("term") == b.get("term") or "term" not in a or "term" not in b
                for a, b in zip(ours[key], value, strict=True)
            ):
                for own, other in zip(ours[key], value, strict=True):
                    _fill(own, other)
        elif isinstance(value, dict):
            _fill(ours[key], value)


def merge(readings: Sequence[Reading], export: Export) -> Draft:
    """The first file that gives a value sets it, and every other must agree."""
    merged: Draft = {}
    refused: dict[str, str] = {}
    for index, later in enumerate(readings):
        if "inputs" in merged and set(later.draft.get("inputs", ())) - set(merged["inputs"]):
            export.note(f"the observation in {later.file} is not compared: it describes one input")
            del later.draft["inputs"]
        for earlier in readings[:index]:
            for key, ours, theirs in _differences(earlier.draft, later.draft, ""):
                if key.startswith(f"inputs.{ONLY_INPUT}."):
                    key = f"inputs.{export.only_input()[0]}{key.removeprefix('inputs.')}"
                both = f"{key}: {earlier.file} gives {_shown(ours)}, but {later.file} gives "
                both += _shown(theirs)
                later.assumed.add(f"{key.split('.terms')[0]}*")
                if key == "commands":  # a deployment may well allow less than training did
                    export.note(f"{both}; the first are used")
                elif export.settled(key):
                    export.note(f"{both}; --set decides")
                else:
                    here = both.replace(
                        f": {export.origin and export.origin.name} ", ": this file ", 1
                    )
                    refused.setdefault(key, f"\n  {here}{_CALLED.get(key, '')}")
        _fill(merged, later.draft)
    if refused:
        raise InputError(
            f"the export's files disagree:{''.join(refused.values())}\nUse the files of one run, "
            f"or `ferris import` with --set {next(iter(refused))}=... for each, "
            "or with --set ignore=FILE"
        )
    return merged


def provenance_of(
    values: Facts, readings: Sequence[Reading], merged: Draft, only_input: str
) -> Provenance:
    """Credits each value to a file that states it, the trainer's own if there is one."""
    stated = {}
    for key, value in values.items():
        for reading in sorted(readings, key=lambda reading: not reading.generated):
            if reading.states(key, merged, only_input):
                stated[key] = Statement(value=value, file=reading.file, generated=reading.generated)
                break
    return Provenance(stated=stated)
