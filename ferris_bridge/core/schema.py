"""What the file formats share: strict sections, numbers, and values given joint by joint."""

import math
import re
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from typing import Annotated, Any, TypeVar

import numpy as np
from pydantic import BaseModel, BeforeValidator, ConfigDict, Field, ValidationError, model_validator

from ferris_bridge.core.arrays import Array
from ferris_bridge.core.errors import InputError, suggest

T = TypeVar("T")
S = TypeVar("S", bound="Section")


class KeyedError(InputError):
    """An error that collects the path of keys that leads to it."""

    def __init__(self, keys: Sequence[object], problem: str) -> None:
        self.keys, self.problem = list(keys), problem
        super().__init__(".".join(map(str, keys)) + ": " + problem if keys else problem)

    def __reduce__(self) -> tuple[object, ...]:
        """It may be raised in another process."""
        return type(self), (self.keys, self.problem)


@contextmanager
def under(*keys: object) -> Iterator[None]:
    """Puts `keys` in front of any error raised in the block."""
    try:
        yield
    except KeyedError as error:
        raise KeyedError([*keys, *error.keys], error.problem) from None
    except InputError as error:
        raise KeyedError(keys, str(error)) from None


@contextmanager
def in_file(source: object) -> Iterator[None]:
    """Puts the file's name in front of any error raised in the block."""
    try:
        yield
    except InputError as error:
        raise InputError(f"{source}: {error}") from None


def number(value: object, low: float = -math.inf, high: float = math.inf) -> float:
    try:
        if isinstance(value, bool) or not isinstance(value, int | float | str | np.number):
            raise ValueError
        result = float(value.replace("\u2212", "-") if isinstance(value, str) else value)
    except (ValueError, OverflowError):
        comma = isinstance(value, str) and "," in value
        hint = " (use a decimal point, not a comma)" if comma else ""
        found = "nothing" if value is None else f"{value!r:.40}"
        raise InputError(f"expected a number, found {found}{hint}") from None
    if not math.isfinite(result):
        raise InputError(f"expected a finite number, found {value}")
    if not low <= result <= high:
        wanted = f"at least {low:g}" if high == math.inf else f"from {low:g} to {high:g}"
        raise InputError(f"{result:g} is out of range; it must be {wanted}")
    return result


def positive(value: object) -> float:
    result = number(value)
    if result <= 0:
        raise InputError(f"{result:g} is out of range; it must be above 0")
    return result


def non_negative(value: object) -> float:
    return number(value, low=0.0)


def interval(value: object) -> tuple[float, float]:
    if not isinstance(value, list | tuple) or len(value) != 2:
        raise InputError(f"expected [lowest, highest], found {value!r:.40}")
    low, high = number(value[0]), number(value[1])
    if low > high:
        raise InputError(f"expected [lowest, highest], found [{low:g}, {high:g}]")
    return low, high


Number = Annotated[float, BeforeValidator(lambda value: number(value))]
Positive = Annotated[float, BeforeValidator(positive)]
NonNegative = Annotated[float, BeforeValidator(non_negative)]
Interval = Annotated[tuple[float, float], BeforeValidator(interval)]
Vector = Annotated[list[Number], Field(min_length=3, max_length=3)]


def check_keys(data: object, valid: Sequence[str]) -> Mapping[str, Any]:
    if not isinstance(data, Mapping):
        raise InputError(
            f"expected a mapping with keys from {', '.join(valid)}; found {data!r:.40}"
        )
    for key in data:
        if key not in valid:
            raise KeyedError([key], f"unknown key; {suggest(key, valid)}")
    return data


def check_format(data: Mapping[str, Any], newest: int) -> None:
    found = data.get("format", 1)
    if str(found).removesuffix(".0") not in map(str, range(1, newest + 1)):
        problem = (
            f"this release reads up to format {newest}, found {found!r}; upgrade ferris_bridge"
        )
        raise KeyedError(["format"], problem)


def check_unique(names: Sequence[str]) -> None:
    for name in names:
        if names.count(name) > 1:
            raise InputError(f"{name} is listed twice; keep one")


def check_name(name: str) -> None:
    """Of something whose name becomes part of a topic's or a service's."""
    if not re.fullmatch("[A-Za-z][A-Za-z0-9_]{0,63}", name):
        raise InputError(
            f"{name!r:.70} cannot be a name; use up to 64 letters, digits and _, a letter first"
        )


class Section(BaseModel):
    """A mapping in a file, which refuses keys that it does not know."""

    model_config = ConfigDict(
        frozen=True, allow_inf_nan=False, coerce_numbers_to_str=True, defer_build=True
    )

    @model_validator(mode="before")
    @classmethod
    def _known_keys(cls, data: object) -> object:
        return data if isinstance(data, cls) else check_keys(data, list(cls.model_fields))

    @classmethod
    def parse(cls: type[S], data: object) -> S:
        try:
            return cls.model_validate(data)
        except ValidationError as error:
            first = error.errors()[0]
        cause = first.get("ctx", {}).get("error")
        with under(*first["loc"]):
            if isinstance(cause, InputError):
                raise cause
            if first["type"] == "missing":
                raise InputError("missing; this key is required")
            message = first["msg"].replace(" after validation", "")
            message = message.replace("a valid boolean", "true or false")
            raise InputError(f"{message[0].lower()}{message[1:]}; found {first['input']!r:.40}")


def by_name(
    value: object, names: Sequence[str], parse: Callable[[object], T], kind: str = "joint"
) -> list[T | None]:
    """One entry per name from a map of regular expressions; None where nothing matches.

    A pattern must match a whole name, and a later pattern overrides an earlier one.
    """
    if not isinstance(value, Mapping):
        return [parse(value)] * len(names)
    result: list[T | None] = [None] * len(names)
    for pattern, entry in value.items():
        with under(pattern):
            try:
                hits = [i for i, name in enumerate(names) if re.fullmatch(str(pattern), name)]
            except re.error as error:
                raise InputError(f"not a regular expression ({error}); `.*` matches all") from None
            if not hits:
                raise InputError(f"no such {kind}; {suggest(pattern, names)}")
            parsed = parse(entry)
        for i in hits:
            result[i] = parsed
    return result


def per_joint(
    value: object, joints: Sequence[str], parse: Callable[[object], Any] = number
) -> Array:
    """A value for every joint: from one value, a list in joint order, or a map of patterns."""
    entries: list[Any]
    if isinstance(value, list | tuple) and (
        parse is not interval or (value and isinstance(value[0], list | tuple))
    ):
        if len(value) != len(joints):
            raise InputError(f"expected {len(joints)} values, one per joint; found {len(value)}")
        entries = []
        for joint, entry in zip(joints, value, strict=True):
            with under(joint):
                entries.append(parse(entry))
    else:
        entries = by_name(value, joints, parse)
    missing = [joint for joint, entry in zip(joints, entries, strict=True) if entry is None]
    if missing:
        raise InputError(f"no value for {', '.join(missing)}")
    return np.array(entries, dtype=float)
