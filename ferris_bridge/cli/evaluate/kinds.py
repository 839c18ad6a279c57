"""Which kind of trial the policies get."""

from collections.abc import Mapping

from ferris_bridge.cli.evaluate.floor import GettingUp, LyingDown
from ferris_bridge.cli.evaluate.tracking import Tracking
from ferris_bridge.cli.evaluate.trial import Trial
from ferris_bridge.core import InputError
from ferris_bridge.core.config.policies import GET_UP, LIE_DOWN, NOT_SELECTABLE
from ferris_bridge.core.policy import PolicySource
from ferris_bridge.tasks.referee import Rules

WALK = "walk"
TRACK = "track"
OTHER_TRIALS: dict[str, type[Trial]] = {TRACK: Tracking, GET_UP: GettingUp, LIE_DOWN: LyingDown}


def kind_of_trial(task_kind: str | None, sources: Mapping[str, PolicySource]) -> str:
    """One for all policies: that of --task, or else the one that they were made for."""
    kinds = {_made_for(source): name for name, source in sources.items()}
    if task_kind in NOT_SELECTABLE:
        return str(task_kind)
    if TRACK in kinds and len(kinds) == 1:
        return TRACK
    if TRACK in (task_kind, *kinds):
        other = next(name for kind, name in kinds.items() if kind != TRACK)
        raise InputError(f"{other}: follows no clip, so it cannot be scored at one or beside one")
    return next(iter(kinds)) if len(kinds) == 1 and not task_kind else WALK


def refuse_walking_options(kind: str, given: Mapping[str, object]) -> None:
    """`given` is true for each of walking's options that is in use."""
    for option in filter(given.get, given):
        if kind != WALK and option not in OTHER_TRIALS[kind].OPTIONS:
            raise InputError(f"{option}: is for walking; leave it out with --task {kind}")


def _made_for(source: PolicySource) -> str:
    card = Rules.of_card(source)
    if card and card.definition.kind in NOT_SELECTABLE:
        return card.definition.kind
    return TRACK if source.contract.motion else WALK
