"""An identification for other programs: its files, and its JSON."""

from dataclasses import asdict, replace
from pathlib import Path
from typing import Any

from ferris_bridge.core import Gains
from ferris_bridge.identify.exports import write_exports
from ferris_bridge.identify.fixed import FixedFit
from ferris_bridge.identify.outcome import Outcome
from ferris_bridge.identify.result import Fit
from ferris_bridge.identify.review import Review
from ferris_bridge.identify.world_files import training_ranges, write_world

WORLD_FILE, RANGES_FILE = "world.yaml", "ranges.yaml"


def part_file(number: int) -> str:
    """Of an earlier part, counted from 1."""
    return f"world_part{number}.yaml"


def write_files(outcome: Outcome, gains: Gains, folder: Path) -> None:
    """None, if the fit is worse than the nominal model. `gains` are those to train with."""
    if outcome.worse_than_nominal:
        return
    model, world = outcome.model, outcome.world()
    write_world(folder / WORLD_FILE, world, model.parts, "Fitted to recordings of the robot.")
    ranges = replace(training_ranges(outcome.fit, model), actuator_net=outcome.network)
    comment = "Ranges to train in. What was not fitted keeps its default range."
    write_world(folder / RANGES_FILE, ranges, model.parts, comment)
    for number, part in enumerate(outcome.parts[:-1], 1):
        if part.fitted:
            comment = "The robot before a change. No other data have validated it."
            write_world(
                folder / part_file(number), part.fit.world(model.parts), model.parts, comment
            )
    outcome.notes += write_exports(folder, model, world, ranges, gains)


def summary(outcome: Outcome) -> dict[str, Any]:
    validation = [
        {"log": str(one.log), "rmse_before_rad": before, "rmse_rad": after}
        for one in outcome.comparisons
        for before, after in [one.rmse_rad()]
    ]
    trial = outcome.trial and asdict(outcome.trial)
    for score in trial["scores"] if trial else ():
        score["log"] = str(score["log"])
    parts = [
        {
            "log": part.since and str(part.since[0].path),
            "since_s": part.since and round(part.since[1] + part.since[0].origin_s, 2),
            "length_s": round(part.length_s, 2),
            "fitted": part.fitted,
            **_estimates(part.fit),
        }
        for part in outcome.parts
    ]
    return {
        "ok": outcome.problem is None,
        "base": outcome.base,
        "incidents": [entry for each in outcome.reviews for entry in _incidents(each)],
        "changes": [entry for each in outcome.reviews for entry in _changes(each)],
        **_estimates(outcome.fit),
        "confounded": outcome.fit.confounded,
        "parts": parts,
        "rig_down": outcome.fit.down.tolist() if isinstance(outcome.fit, FixedFit) else None,
        "validation": validation,
        "gap": outcome.gap and asdict(outcome.gap),
        "actuator_net": trial,
        **dict.fromkeys(("residual", "gap_term")),
        **{name: asdict(each) for name, each in outcome.refinements.items()},
        "advice": asdict(outcome.advice),
        "notes": outcome.notes,
    }


def _estimates(fit: Fit) -> dict[str, Any]:
    parameters = {name: asdict(value) for name, value in fit.parameters.items()}
    return {"parameters": parameters, "undetermined": fit.undetermined}


def _place(review: Review, at_s: float) -> dict[str, Any]:
    """For programs, times count from the log's start."""
    return {"log": str(review.log.path), "at_s": round(at_s + review.log.origin_s, 2)}


def _incidents(review: Review) -> list[dict[str, Any]]:
    return [
        _place(review, each.at_s)
        | {"kind": each.kind, "fell": each.fell, "text": f"{each.title}. {each.text}"}
        for each in review.incidents
    ]


def _changes(review: Review) -> list[dict[str, Any]]:
    return [asdict(change) | _place(review, change.at_s) for change in review.steps]
