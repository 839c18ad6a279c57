"""The report as one HTML file, with no script and nothing to load."""

import base64
import html
from collections.abc import Iterable

from ferris_bridge import __version__
from ferris_bridge.ui.report import plots
from ferris_bridge.ui.report.analysis import Analysis
from ferris_bridge.ui.report.causes import CAUSES
from ferris_bridge.ui.report.measures import allowing_unknowns, measure_lead_up
from ferris_bridge.ui.report.panel import Panel, styled
from ferris_bridge.ui.report.run import Run

_MOST_FAULTS = 3
_MOST_MARKS = 5
_VERDICTS = {True: ("bad", "yes"), False: ("good", "no"), None: ("dim", "unknown")}
HEAD = """<!doctype html><html lang="en"><meta charset="utf-8">
<meta name="viewport" content="width=device-width, initial-scale=1">
<meta http-equiv="Content-Security-Policy"
  content="default-src 'none'; img-src data:; style-src 'unsafe-inline'">
<style>
body { font: 16px/1.5 system-ui, sans-serif; color: #1d2329; background: #fff; max-width: 60rem;
  margin: 0 auto; padding: 1rem 1rem 3rem; overflow-wrap: anywhere }
h1 { font-size: 1.6rem; margin: .5rem 0 } h3 { font-size: 1.05rem; margin: 0 }
h2 { font-size: 1.25rem; margin: 2rem 0 .5rem; border-bottom: 1px solid #d9dee3 }
p { margin: .3rem 0 } code { user-select: all; white-space: pre-wrap; font-size: .88rem }
.card { border-left: 5px solid #1a7f47; background: #eff8f2; padding: .6rem .9rem; margin: .7rem 0 }
.card.wrong { border-color: #b42318; background: #fdf2f0 }
.card.plain { border-color: #667380; background: #f3f5f7 }
.bad { color: #b42318; font-weight: 600 } .good { color: #1a7f47 }
.dim { color: #56626e }
table { border-collapse: collapse; width: 100%; margin-top: .7rem; font-size: .92rem }
th, td { text-align: left; vertical-align: top; padding: .3rem .7rem .3rem 0;
  border-bottom: 1px solid #e8ebee }
td:first-child, .bad, .good, td.dim, .causes th { overflow-wrap: normal }
th.name { font-weight: 400 } .numbers td, .numbers th + th { white-space: nowrap }
.runs p { margin: 0 } .runs td:not(:last-child), .runs th:not(.name) { white-space: nowrap }
.runs .name { min-width: 6rem } .runs td:last-child { width: 60% }
.plots { display: grid; gap: 1rem 2rem;
  grid-template-columns: repeat(auto-fill, minmax(min(22rem, 100%), 1fr)) }
figure { margin: 0; display: grid; align-content: space-between }
img { width: 100% } figcaption { font-size: .88rem }
</style>"""


def tag(name: str, text: str, kind: str = "") -> str:
    """Text reaches the page only through here."""
    attribute = f' class="{kind}"' if kind else ""
    return f"<{name}{attribute}>{html.escape(text)}</{name}>"


def _paragraph(text: str) -> str:
    """A command at its end is set apart, so that one click selects it."""
    words, found, command = text.partition("`ferris ")
    if not (found and command.endswith("`")):
        return tag("p", text)
    return f"<p>{html.escape(words)}`{tag('code', f'ferris {command[:-1]}')}`</p>"


def card(kind: str, title: str, *paragraphs: str) -> str:
    body = "".join(map(_paragraph, paragraphs))
    return f'<div class="card {kind}">{tag("h3", title)}{body}</div>'


def table(kind: str, header: Iterable[str], rows: Iterable[Iterable[str]]) -> str:
    lines = [(tag("th", title) for title in header), *rows]
    body = "".join(f"<tr>{''.join(cells)}</tr>" for cells in lines)
    return f'<table class="{kind}">{body}</table>'


def _findings(run: Run, titled: bool) -> str:
    recording, log = run.recording, run.recording.log
    time = log.need("position").time
    facts = f"{recording.robot.name}, {time[-1] - time[0]:.0f} s"
    facts += f", of which {run.walked_s:.0f} s {'walking' if log.modes else 'moving'}"
    if recording.distance_m is not None:
        facts += f", {recording.distance_m:.1f} m"
    if recording.policy_hash:
        facts += f", policy {recording.condition.policy} ({recording.policy_hash})"
    if recording.log.origin_s:
        facts += f". Times count from the start of walking, {log.origin_s:.1f} s into the bag"
    cards = [
        card("plain" if f.follows and f.kind != "fault" else "wrong", run.title_of(f), f.text)
        for f in run.findings
    ]
    rows, policy_lines = [], run.policy_lines()
    for cause, verdict in run.verdicts.items():
        kind, word = _VERDICTS[verdict.found]
        evidence = verdict.evidence or "It could not be checked."
        rows.append([tag("td", CAUSES[cause][0]), tag("td", word, kind), tag("td", evidence)])
    return "".join(
        [
            tag("h2", recording.name) * titled,
            tag("p", facts, "dim"),
            tag("p", recording.note) * bool(recording.note),
            *(cards or [card("plain" if run.unchecked else "", run.headline)]),
            card("plain", "Marks", *run.mark_lines()) * bool(log.marks),
            table("causes", ("Cause of shaking", "Found", "Evidence"), rows),
            card("plain", "Not checked", *run.unchecked_lines()) * bool(run.unchecked),
            card("plain", "Policies", *policy_lines) * bool(policy_lines),
            card("plain", "Simulator events", *run.event_lines()) * bool(recording.log.sim_events),
            *(tag("p", f"Note: {note}.", "dim") for note in log.notes),
        ]
    )


def _figures(analysis: Analysis) -> str:
    names = [
        f"{run.recording.name}, {'in motion' if run.walked_s else 'standing still'}"
        for run in analysis.runs
    ]
    rows = (
        [
            tag("td", row.title),
            *(
                tag("td", "unknown" if v is None else f"{v:g} {row.unit}", "bad" * row.differs)
                for v in row.values
            ),
        ]
        for row in analysis.rows
    )
    return tag("h2", "Figures") + table("figures", ["In a typical second", *names], rows)


def section(title: str, panels: Iterable[Panel]) -> str:
    figures = [
        f'<figure>{tag("figcaption", picture.caption)}<img alt="plot" '
        f'src="data:image/svg+xml;base64,{base64.b64encode(picture.svg).decode()}">'
        "</figure>"
        for panel in panels
        if (picture := panel.picture())
    ]
    return f'{tag("h2", title)}<div class="plots">{"".join(figures)}</div>' if figures else ""


def render(analysis: Analysis) -> str:
    runs, several = analysis.runs, len(analysis.runs) > 1
    title = " against ".join(run.recording.name for run in runs)
    parts = [HEAD, tag("title", title), tag("h1", title)]
    if analysis.differences:
        parts.append(card("plain", "Where they differ", *analysis.differences))
    elif several:
        parts.append(card("" if analysis.share_a_figure else "plain", analysis.sameness))
    parts += [_findings(run, several) for run in runs]
    with allowing_unknowns(), styled():
        for run in runs:
            for incident, lead_up in run.lead_ups[:_MOST_FAULTS]:
                heading = f"Before {incident.name}" + f" in {run.recording.name}" * several
                panels = plots.close_up(run.recording, incident.at_s, lead_up, incident.fault)
                parts.append(section(heading, panels))
            for at_s, _ in run.recording.log.marks[:_MOST_MARKS]:
                heading = f"Before the mark at {at_s:.1f} s" + f" in {run.recording.name}" * several
                lead_up = measure_lead_up(run.recording, at_s)
                parts.append(section(heading, plots.close_up(run.recording, at_s, lead_up)))
        gaits = (p for run in runs for p in plots.gait(run, f"{run.recording.name}: " * several))
        parts += [
            section("Tracking", plots.tracking(runs)),
            section("Gait", gaits),
            section("Shaking", plots.shaking(runs)),
            section("Torque and saturation", plots.torque(runs)),
            section("Delay", plots.delay(runs)),
            section("Interventions", plots.interventions(runs)),
        ]
    parts += [_figures(analysis) * bool(analysis.rows), tag("p", f"ferris {__version__}", "dim")]
    return "\n".join([*parts, "</html>\n"])
