"""An identification as one HTML file."""

from collections.abc import Iterator

import numpy as np

from ferris_bridge import __version__
from ferris_bridge.core import Array
from ferris_bridge.core.world import PARAMETERS
from ferris_bridge.identify import wording
from ferris_bridge.identify.outcome import Outcome
from ferris_bridge.identify.result import CONFIDENCE, Comparison
from ferris_bridge.ui.report.page import HEAD, card, section, table, tag
from ferris_bridge.ui.report.panel import Panel, short, styled

REPORT_FILE = "report.html"
_MOST_LOGS = 8
_CLOSE_UP_S = 1.5
_BEFORE, _AFTER = {"color": "C0"}, {"color": "C1"}
_CARDS = {"deploy": "", "adapt": "plain", "retrain": "wrong", "inspect": "wrong", None: "plain"}


def render(outcome: Outcome, given: wording.Invocation) -> str:
    robot, advice = outcome.model.robot, outcome.advice
    title = f"Identification of {robot.name}"
    names = ", ".join(path.name for path in outcome.logs)
    happened = wording.happened(outcome)
    kind = _CARDS[advice.action] or "plain" * bool(happened)  # green only if all went well
    parts = [
        HEAD,
        tag("title", title),
        tag("h1", title),
        tag("p", f"Fitted with a {outcome.base} base on {names}.", "dim"),
        *(card("wrong", *block) for block in happened),
        card("wrong" if outcome.problem else kind, *wording.advice(outcome, given)),
        *(tag("p", f"Note: {note.removesuffix('.')}.", "dim") for note in outcome.notes),
    ]
    if len(outcome.parts) > 1:
        sides, lines = wording.parts(outcome)
        parts += [tag("h2", "Before and after"), _text_table(*sides), *(tag("p", t) for t in lines)]
    if outcome.comparisons:
        parts += [tag("h2", "Validation"), _text_table(*wording.validation(outcome))]
        parts += [tag("p", line) for line in wording.gap_and_refinements(outcome)]
    if outcome.trial:
        parts += [tag("h2", "Actuator network"), tag("p", wording.network_verdict(outcome.trial))]
        parts.append(_text_table(*wording.torques(outcome.trial)))
    with styled():
        for comparison in outcome.comparisons[:_MOST_LOGS]:
            parts.append(section(comparison.log.name, _traces(comparison, robot.joints)))
        parts.append(section("Parameters by joint", _by_joint(outcome)))
    parts += [
        tag("h2", "Parameters"),
        *(tag("p", line) for line in wording.limits(outcome.fit)),
        _text_table(*wording.parameters(outcome)),
        tag("p", f"ferris {__version__}", "dim"),
    ]
    return "\n".join([*parts, "</html>\n"])


def _text_table(header: list[str], rows: list[list[str]]) -> str:
    cells = (
        [tag("th", name, "name").replace(".", ".<wbr>"), *(tag("td", text) for text in rest)]
        for name, *rest in rows
    )
    return table("numbers", header, cells)


def _traces(comparison: Comparison, joints: tuple[str, ...]) -> Iterator[Panel]:
    comparison = comparison.without_overlaps()
    time, recorded = comparison.time, comparison.recorded
    errors = {w: np.square(getattr(comparison, w) - recorded) for w in ("before", "after")}
    worst = {int(np.nanmean(error, 0).argmax()): when for when, error in errors.items()}
    for joint, when in worst.items():
        shown = _worst_span(time, np.nan_to_num(errors[when][:, joint]))
        panel = Panel(f"{short(joints[joint])}, where the error is largest {when} the fit.", "rad")
        panel.line(time[shown], recorded[shown, joint], "recorded", color="0.15", linewidth=2.2)
        panel.line(time[shown], comparison.before[shown, joint], "before", **_BEFORE)
        panel.line(time[shown], comparison.after[shown, joint], "after", **_AFTER)
        yield panel
    over_time = Panel("The error of all joints, RMS.", "mrad")
    by_joint = Panel("The error of each joint, RMS.", "mrad", "")
    known = np.isfinite(errors["before"] + errors["after"]).all(1)
    blocks = np.array_split(np.flatnonzero(known), min(known.sum(), 60))
    for slot, (when, error) in enumerate(errors.items()):
        x, y = np.array([(time[rows].mean(), error[rows].mean()) for rows in blocks]).T
        over_time.line(x, 1e3 * np.sqrt(y), when, color=f"C{slot}")
        by_joint.bars(list(joints), 1e3 * np.sqrt(np.nanmean(error, 0)), when, slot, 2)
    over_time.axes.set_ylim(bottom=0)
    yield from (over_time, by_joint)


def _worst_span(time: Array, error: Array) -> slice:
    rows = min(max(round(_CLOSE_UP_S / np.nanmedian(np.diff(time))), 2), len(time))
    sums = np.cumsum(np.append(0.0, error))
    first = int((sums[rows:] - sums[:-rows]).argmax())
    return slice(first, first + rows)


def _by_joint(outcome: Outcome) -> Iterator[Panel]:
    fit, joints = outcome.fit, outcome.model.robot.joints
    places = np.arange(len(joints))
    for key in PARAMETERS:
        names = [f"{key}.{joint}" for joint in joints]
        if not all(name in fit.parameters for name in names):
            continue
        caption = f"{key}, with its {CONFIDENCE * 100:.0f} % interval. Grey is undetermined."
        panel = Panel(caption, xlabel="")
        value, low, high = np.array([list(vars(fit.parameters[n]).values()) for n in names]).T
        known = ~np.isin(names, fit.undetermined)
        panel.axes.vlines(places, low, high, np.where(known, "C1", "0.7").tolist(), linewidth=2)
        nominal = outcome.model.nominal[key][0]
        panel.line(places, nominal, "nominal", marker="_", markersize=14, linestyle="", **_BEFORE)
        fitted = np.where(known, value, np.nan)
        panel.line(places, fitted, "fitted", marker="o", markersize=4, linestyle="", **_AFTER)
        panel.name_places(list(joints))
        yield panel
