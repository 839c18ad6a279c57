"""`--set KEY=VALUE`: answers to what an export does not say, and changes to its contract."""

from collections.abc import Sequence
from typing import Any

from ferris_bridge.core import InputError
from ferris_bridge.core.config.yaml_files import parse_yaml


def parse_settings(given: Sequence[str]) -> dict[str, Any]:
    """Values are YAML; a list may leave out its brackets."""
    settings = {}
    for entry in given:
        key, equals, text = (part.strip() for part in entry.partition("="))
        if not (key and equals):
            raise InputError(f"--set {entry}: expected KEY=VALUE, such as rate_hz=50")
        if "," in text and not text.startswith(("[", "{")):
            text = f"[{text}]"
        try:
            settings[key] = parse_yaml(text)
        except InputError:
            raise InputError(f"--set {key}: expected a number, [a, b] or {{key: value}}") from None
    return settings


def set_key(data: dict[str, Any], key: str, value: object) -> None:
    """Sets a dotted key, in which a number is a place in a list."""
    *path, last = key.split(".")
    node: Any = data
    try:
        for part in path:
            if isinstance(node, dict) and node.get(part) is None:
                node[part] = {}
            node = node[int(part) if isinstance(node, list) else part]
        node[int(last) if isinstance(node, list) else last] = value
    except (ValueError, IndexError, TypeError):
        raise InputError(
            f"--set {key}: the contract has no such place; keys look like inputs.obs.terms.0.scale"
        ) from None
