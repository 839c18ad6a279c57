"""A user's own cost functions. Only a task file that the user names ever leads here."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from inspect import signature
from pathlib import Path
from typing import Any

import numpy as np

from ferris_bridge.core import InputError, suggest
from ferris_bridge.diffsim.traced_numpy import UsersNumPy, blaming_users_code
from ferris_bridge.diffsim.tracing import Scalar, Symbol
from ferris_bridge.tasks.state import StepState


def file_of(cost: str) -> str | None:
    """Of a cost that is named FILE.py:FUNCTION."""
    file = cost.rpartition(":")[0]
    return file if file.endswith(".py") else None


@dataclass(frozen=True)
class UserFile:
    """A Python file as it was when the task was read."""

    path: Path
    text: str

    def __reduce__(self) -> tuple[object, ...]:
        """Another machine runs it anew."""
        return UserFile, (self.path, self.text)

    @cached_property
    def _names(self) -> dict[str, Any]:
        try:
            code = compile(self.text, str(self.path), "exec")
        except (SyntaxError, ValueError) as error:
            line = getattr(error, "lineno", None) or 1
            raise InputError(f"{self.path}, line {line}: {error.args[0]}") from None
        names: dict[str, Any] = {"__name__": "__main__.task", "__file__": str(self.path)}
        with blaming_users_code():
            exec(code, names)
        names.update({name: UsersNumPy() for name, value in names.items() if value is np})
        return names

    def cost(self, name: str) -> Callable[[StepState], Scalar]:
        own = {
            key: value
            for key, value in self._names.items()
            if callable(value) and not key.startswith("__")
        }
        if name not in own:
            raise InputError(f"{self.path} has no function {name}; {suggest(name, own)}")
        function = own[name]
        line = getattr(getattr(function, "__code__", None), "co_firstlineno", 1)
        where = f"{self.path}, line {line}: {name}"
        try:
            signature(function).bind(None)
        except (TypeError, ValueError):
            raise InputError(f"{where} must take one argument, the state") from None

        def cost(state: StepState) -> Scalar:
            with blaming_users_code():
                result = function(state)
            if np.size(result) != 1:
                shape = np.shape(result)
                raise InputError(f"{where} must return one number, not {shape}; use np.sum")
            (value,) = np.ravel(result)
            if not isinstance(value, Symbol | int | float | np.number | np.bool_):
                raise InputError(f"{where} must return one number, not {value!r:.40}")
            return 1.0 * value

        return cost
