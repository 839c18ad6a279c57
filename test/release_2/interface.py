"""Finds the names in `interface.json` that this release has broken."""

import inspect
import pkgutil

import typer

from ferris_bridge.cli.main import app
from ferris_bridge.ros import topics


def flags(command):
    return [flag for option in command.params for flag in option.opts if flag.startswith("-")]


def parameters(function):
    """Each one's place, or None if it goes by keyword only, and whether it is required."""
    return {
        p.name: [
            None if p.kind is p.KEYWORD_ONLY else place,
            p.default is p.empty and p.kind not in (p.VAR_KEYWORD, p.VAR_POSITIONAL),
        ]
        for place, p in enumerate(inspect.signature(function).parameters.values())
    }


def broken_commands(promised):
    for words, old in promised.items():
        command = typer.main.get_command(app)
        for word in words.split():
            command = command and command.commands.get(word)
        yield from set(old) - set(flags(command)) if command else [words.split()[-1]]


def broken_topics(promised):
    types = {topic.name: topic.type.__name__ for topic in topics.every_topic()}
    return [name for name, old in promised.items() if types.get(name) != old]


def broken_signatures(promised):
    for path, old in promised.items():
        try:
            thing = pkgutil.resolve_name(f"ferris_bridge.{path}")
        except (ImportError, AttributeError):
            thing = None
        if thing is None or (old is not None and not _takes_the_same_calls(old, parameters(thing))):
            yield path.replace(":", ".").rpartition(".")[2]


def _takes_the_same_calls(old, new):
    moved = any(
        name not in new or place not in (None, new[name][0]) for name, (place, _) in old.items()
    )
    were_required = {name for name, (_, required) in old.items() if required}
    return not moved and all(name in were_required for name in new if new[name][1])
