"""Left against right, which gives away per-joint values that are listed in another order."""

import re
from collections import Counter
from collections.abc import Iterable, Mapping
from math import isclose

_SIDES = {"left": "right", "Left": "Right", "l": "r", "L": "R"}
_SIDES |= {"FL": "FR", "RL": "RR", "HL": "HR", "LF": "RF", "LH": "RH"}
_SIDES |= {left.lower(): right.lower() for left, right in _SIDES.items()}
_ALIKE = 0.1


def twins(joints: Iterable[str]) -> list[tuple[str, str]]:
    """Each left joint with its right one, by their names."""
    names = list(joints)
    mirrored = (re.sub("[A-Za-z]+", lambda word: _SIDES.get(word[0], word[0]), n) for n in names)
    pairs = zip(names, mirrored, strict=True)
    return [(left, right) for left, right in pairs if right != left and right in names]


def is_symmetric(values: Mapping[str, float]) -> bool:
    return not _unlike(values)


def shuffled(values: Mapping[str, float]) -> str | None:
    """An example, if left and right differ, and would not with the same values in another order."""
    unlike = _unlike(values)
    unpaired = sum(count % 2 for count in Counter(values.values()).values())
    if not unlike or unpaired > len(values) - 2 * len(twins(values)):
        return None
    left, right = unlike[0]
    return f"{values[left]:g} at {left}, but {values[right]:g} at {right}"


def _unlike(values: Mapping[str, float]) -> list[tuple[str, str]]:
    return [(a, b) for a, b in twins(values) if not isclose(values[a], values[b], rel_tol=_ALIKE)]
