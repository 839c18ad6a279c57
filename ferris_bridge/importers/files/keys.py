"""Reads another program's file so that no key of it can be overlooked."""

from collections.abc import Callable, Iterator, Mapping
from fnmatch import fnmatchcase
from typing import Any, NamedTuple

from ferris_bridge.core import InputError, schema

Parser = Callable[[Any], Any]


class Unread(NamedTuple):
    key: str
    value: Any
    part_of: str | None
    """The observation or action that it configures, if any."""


class Keys:
    """A mapping that remembers which keys were read or declared harmless. A null is no value."""

    def __init__(self, data: object, path: tuple[Any, ...] = ()) -> None:
        if not isinstance(data, Mapping):
            raise schema.KeyedError(path, f"expected lines of `key: value`, found {data!r:.40}")
        self.data: Mapping[Any, Any] = data
        self.path = path
        self.part_of: str | None = None
        """Set for an observation or action, where an unknown key is refused and not just noted."""
        self._read: set[Any] = set()
        self._harmless: list[str] = []
        self._sections: dict[Any, Keys] = {}

    def __contains__(self, key: object) -> bool:
        return self.data.get(key) is not None

    def dotted(self, *keys: object) -> str:
        return ".".join(map(str, (*self.path, *keys)))

    def error(self, key: object, problem: str) -> InputError:
        return schema.KeyedError([*self.path, key], problem)

    def get(self, key: Any, parse: Parser | None = None, default: Any = None) -> Any:
        return self.need(key, parse) if key in self else default

    def need(self, key: Any, parse: Parser | None = None) -> Any:
        self._read.add(key)
        if key not in self.data:
            raise self.error(key, "missing; this key is required")
        with schema.under(*self.path, key):
            return parse(self.data[key]) if parse else self.data[key]

    def section(self, key: Any, required: bool = False) -> "Keys":
        """The mapping below `key`, whose own keys remain to be read. A list's are 0, 1, ..."""
        if key not in self._sections:
            data = self.need(key) if required else self.get(key, default={})
            data = dict(enumerate(data)) if isinstance(data, list) else data
            self._sections[key] = Keys(data, (*self.path, key))
        return self._sections[key]

    def sections(self) -> dict[Any, "Keys"]:
        """Each mapping directly below this one."""
        return {key: self.section(key) for key, v in self.data.items() if isinstance(v, Mapping)}

    def harmless(self, patterns: str) -> None:
        """Declares keys that cannot bear on observations, actions, gains, rate or commands."""
        self._harmless += patterns.split()

    def unread(self, part_of: str | None = None) -> Iterator[Unread]:
        part_of = self.part_of or part_of
        for key, value in self.data.items():
            if key in self._sections:
                yield from self._sections[key].unread(part_of)
            elif key in self._read or value in (None, {}, []):
                continue
            elif not any(fnmatchcase(str(key), pattern) for pattern in self._harmless):
                yield Unread(self.dotted(key), value, part_of)


def flag(value: object) -> bool:
    if isinstance(value, int | str) and str(value).lower() in _FLAGS:
        return _FLAGS[str(value).lower()]
    raise InputError(f"expected true or false, found {value!r:.40}")


_FLAGS = dict.fromkeys(("true", "yes", "on", "1"), True)
_FLAGS |= dict.fromkeys(("false", "no", "off", "0"), False)


def text(value: object) -> str:
    if not isinstance(value, str):
        raise InputError(f"expected a name, found {value!r:.40}")
    return value


def whole(value: object) -> int:
    number = schema.number(value, 0, 1e6)
    if not number.is_integer():
        raise InputError(f"expected a whole number, found {value}")
    return int(number)


def list_of(parse: Parser) -> Parser:
    def parse_all(value: object) -> list[Any]:
        if not isinstance(value, list):
            raise InputError(f"expected a list, found {value!r:.40}")
        return [parse(entry) for entry in value]

    return parse_all


def one_or_list(parse: Parser) -> Parser:
    return lambda value: list_of(parse)(value) if isinstance(value, list) else parse(value)


def names(value: object) -> list[str]:
    return list_of(text)([value] if isinstance(value, str) else value)


def one_of(*choices: str) -> Parser:
    def parse(value: object) -> object:
        if value not in choices:
            raise InputError(f"expected {' or '.join(choices)}, found {value!r:.40}")
        return value

    return parse


NO_BOUND = 1e9  # a contract holds only finite numbers
UNBOUNDED = (-NO_BOUND, NO_BOUND)


def bounds(value: object) -> tuple[float, float]:
    """[lowest, highest], where either may be infinite."""
    finite = {"-inf": -NO_BOUND, "inf": NO_BOUND}
    ends = [finite.get(str(end), end) for end in value] if isinstance(value, list) else value
    return schema.interval(ends)
