"""Which line of which file a fix changes."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

import yaml

from ferris_bridge.check.mistakes import Fix
from ferris_bridge.core.files import MAX_YAML_BYTES, Loader, read_text
from ferris_bridge.core.policy import PolicySource


def as_yaml(value: Any) -> str:
    return yaml.safe_dump([value], default_flow_style=True, width=1e9, sort_keys=False)[1:-2]


def line_of(path: Path, keys: Sequence[str]) -> int | None:
    """The line of a key, or if it is left out, of the nearest one above it."""
    try:
        node = yaml.compose(read_text(path, MAX_YAML_BYTES).expandtabs(), Loader)
    except yaml.YAMLError:
        return None
    line = None
    for key in keys:
        if isinstance(node, yaml.MappingNode):
            entries = {name.value: (name, value) for name, value in node.value}
        elif isinstance(node, yaml.SequenceNode):
            entries = {str(index): (value, value) for index, value in enumerate(node.value)}
        else:
            break
        if key not in entries:
            break
        line, node = entries[key][0].start_mark.line + 1, entries[key][1]
    return line


def describe_changes(fix: Fix, source: PolicySource) -> list[dict[str, Any]]:
    """For each key of the contract: its new `value`, its `file` and `line`, and `text` to show."""
    changes, wanted = [], dict(fix.changes)
    if source.kind == "unitree":  # its gains go by motor, and it repeats the pose as the offset
        wanted = {key: value for key, value in wanted.items() if key not in ("kp", "kd")}
        if "default_pose" in wanted and source.contract.action.offset is None:
            wanted["action.offset"] = wanted["default_pose"]
    for key, value in wanted.items():
        setting = f"{key}: {as_yaml(value)}"
        if key.endswith(".terms"):
            setting = f"{key}: in the order {', '.join(term['term'] for term in value)}"
        if source.kind == "contract":
            line = line_of(source.origin, key.split("."))
        else:
            own = key.split(".", 2)[-1] if key.startswith("inputs.") else key
            theirs = source.origin_keys.get(own) if len(source.contract.inputs) == 1 else None
            line = line_of(source.origin, theirs) if theirs else None
            if theirs and key == "joints" and set(value) <= set(source.origin_motors):
                setting = f"{theirs[-1]}: {[source.origin_motors.index(joint) for joint in value]}"
            elif theirs:
                setting = f"{'.'.join(theirs)}, so that the contract has {setting}"
            else:
                setting = f"`ferris import` it with --set '{key}={as_yaml(value)}'"
        where = f"{source.origin} line {line}" if line else str(source.origin)
        place = {"file": str(source.origin), "line": line}
        changes.append({"key": key, "value": value, **place, "text": f"{where}: {setting}"})
    return changes
