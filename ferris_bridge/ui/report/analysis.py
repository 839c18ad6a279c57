"""All that a report says, apart from how it looks."""

from collections.abc import Callable
from dataclasses import asdict, dataclass
from typing import Any

from ferris_bridge.ui.report import comparison
from ferris_bridge.ui.report.causes import Verdict, judge_causes
from ferris_bridge.ui.report.findings import Finding, find
from ferris_bridge.ui.report.measures import Measures, allowing_unknowns, measure
from ferris_bridge.ui.report.subject import Subject


@dataclass(frozen=True)
class Run:
    subject: Subject
    measures: Measures
    verdicts: dict[str, Verdict]
    findings: list[Finding]

    @property
    def headline(self) -> str:
        if self.findings:
            return "; ".join(finding.title for finding in self.findings) + "."
        if not len(self.measures.time):
            return "The robot neither stood nor walked, so there is nothing to judge."
        if any(verdict.found is None for verdict in self.verdicts.values()):
            return "Nothing is wrong in what could be checked."
        return "Nothing is wrong."


@dataclass(frozen=True)
class Analysis:
    runs: list[Run]
    rows: list[comparison.Row]
    differences: list[str] | None
    """None for a single recording."""

    def summary(self) -> dict[str, Any]:
        logs = [
            {
                "log": str(run.subject.log.path),
                "findings": [asdict(finding) for finding in run.findings],
                "causes": {cause: verdict.found for cause, verdict in run.verdicts.items()},
                "figures": {row.key: row.values[index] for row in self.rows},
                "notes": run.subject.log.notes,
            }
            for index, run in enumerate(self.runs)
        ]
        return {"logs": logs, "differences": self.differences}


def analyse(
    subjects: list[Subject], advance: Callable[[float], None] = lambda share: None
) -> Analysis:
    """Of one recording, or of two and how they differ."""
    if len({subject.name for subject in subjects}) < len(subjects):
        for subject, word in zip(subjects, ("first", "second"), strict=True):
            subject.name += f" ({word})"
    with allowing_unknowns():
        runs = []
        for subject in subjects:
            measures = measure(subject, lambda share: advance(share / len(subjects)))
            verdicts = judge_causes(subject, measures)
            runs.append(Run(subject, measures, verdicts, find(subject, measures, verdicts)))
        all_measures = [run.measures for run in runs]
        rows = comparison.tabulate(all_measures)
        said = comparison.differences(subjects, all_measures, rows) if len(runs) > 1 else None
    return Analysis(runs, rows, said)
