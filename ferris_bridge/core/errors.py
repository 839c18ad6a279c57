"""The one exception for anything a user got wrong."""

import difflib
from collections.abc import Iterable


class InputError(ValueError):
    """A wrong file or option. The message names the file, the key and what would be right."""


def suggest(name: object, valid: Iterable[str]) -> str:
    """The end of an error about an unknown name: the nearest valid one, or all of them."""
    choices = list(valid)
    by_lower = {choice.lower(): choice for choice in choices}
    close = difflib.get_close_matches(str(name).lower(), by_lower, n=1)
    if close:
        return f"did you mean {by_lower[close[0]]}?"
    return "choose from " + ", ".join(choices)
