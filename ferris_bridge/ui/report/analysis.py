"""All that a report says, apart from how it looks."""

import math
from collections.abc import Callable
from dataclasses import asdict, dataclass
from typing import Any

import numpy as np

from ferris_bridge.core import Array
from ferris_bridge.ui.report.causes import delays_ms
from ferris_bridge.ui.report.measures import SHAKE_BAND_HZ, Measures, allowing_unknowns
from ferris_bridge.ui.report.recording import ReportInput
from ferris_bridge.ui.report.run import Run, examine

_RATIO = 1.3


@dataclass(frozen=True)
class Quantity:
    title: str
    unit: str
    floor: float
    """A smaller difference is none."""
    scale: float = 1.0
    signed: bool = False
    """Whether the floor alone decides, as a ratio would mean nothing."""
    pick: Callable[[Array], float] = np.nanmean

    @property
    def digits(self) -> int:
        """One more than the floor has."""
        return 1 - math.floor(math.log10(self.floor))

    def of(self, values: Array) -> float | None:
        value = float(self.pick(values)) * self.scale
        return round(value, self.digits) if math.isfinite(value) else None


_QUANTITIES = {
    "total_delay": Quantity("Delay", "ms", 3.0),
    "stiffness": Quantity("Stiffness, of that asked", "%", 15.0, 100, True, np.nanmedian),
    "damping": Quantity("Damping, of that asked", "%", 20.0, 100, True, np.nanmedian),
    "damping_ratio": Quantity("Lowest damping ratio", "", 0.03, pick=np.nanmin),
    "saturation": Quantity("Worst saturation", "%", 5.0, 100, pick=np.nanmax),
    "limited": Quantity("Targets limited, worst joint", "%", 10.0, 100, pick=np.nanmax),
    "noise_velocity": Quantity("Noise of joint speeds", "rad/s", 0.05),
    "noise_position": Quantity("Noise of joint angles", "mrad", 0.5, 1e3),
    "noise_angular_velocity": Quantity("Noise of the gyro", "rad/s", 0.02),
    "shake": Quantity(f"Joint speed above {SHAKE_BAND_HZ[0]:g} Hz, RMS", "rad/s", 0.2),
    "torque": Quantity("Torque, RMS", "N m", 0.5),
    "joint_error": Quantity("Target minus angle, RMS", "rad", 0.02),
    "miss": Quantity("Miss of the commanded speed", "m/s", 0.08),
}
_GAIT_QUANTITIES = {
    "clearance_m": Quantity("Feet's clearance, estimated", "m", 0.015),
    "touchdown_mps": Quantity("Touchdown speed, estimated", "m/s", 0.25),
    "slip_mps": Quantity("Net slip of planted feet, estimated", "m/s", 0.08),
    "stride_hz": Quantity("Strides", "Hz", 0.4),
    "cost_of_transport": Quantity("Cost of transport, estimated", "", 0.15),
}
QUANTITIES = _QUANTITIES | _GAIT_QUANTITIES
SAME_COMMAND = 0.1
_POSTURE_RAD = 0.1


@dataclass(frozen=True)
class Row:
    key: str
    title: str
    unit: str
    values: list[float | None]
    """One for each recording; None where it is unknown."""
    differs: bool


def figures(measures: Measures) -> dict[str, float | None]:
    derived = {
        "total_delay": delays_ms(measures),
        "miss": np.linalg.norm(measures.get("velocity_error")[:, :2], axis=1, keepdims=True),
    }
    measures = Measures(measures.time, measures.walking, measures.values | derived)
    return {key: quantity.of(measures.usual(key)) for key, quantity in _QUANTITIES.items()}


def tabulate(runs: list[Run]) -> list[Row]:
    columns = [
        figures(run.measures)
        | {key: _GAIT_QUANTITIES[key].of(np.array([v], float)) for key, v in run.gait.items()}
        for run in runs
    ]
    rows = []
    for key, quantity in QUANTITIES.items():
        values = [column[key] for column in columns]
        if known := [value for value in values if value is not None]:
            low, high = min(known), max(known)
            differs = high - low > quantity.floor and (quantity.signed or high > _RATIO * low)
            rows.append(Row(key, quantity.title, quantity.unit, values, differs))
    return rows


def differences(
    recordings: list[ReportInput], all_measures: list[Measures], rows: list[Row]
) -> list[str]:
    """Sentences about a pair: first what makes the comparison unfair, then what differs."""
    (first, second), sentences = recordings, []
    if None not in (hashes := [s.policy_hash for s in recordings]) and hashes[0] != hashes[1]:
        sentences.append("The policies are not the same.")
    if (
        len(
            moved := [
                r.name for r, m in zip(recordings, all_measures, strict=True) if m.walking.any()
            ]
        )
        == 1
    ):
        sentences.append(f"Only in {moved[0]} does the robot walk.")
    commands = [measures.usual("command") for measures in all_measures]
    if (np.abs(commands[0] - commands[1]) > SAME_COMMAND).any():
        sentences.append("The commands are not the same, which may explain some of the rest.")
    if len(changed := [recording.name for recording in recordings if recording.log.triggers]) == 1:
        sentences.append(f"Only in {changed[0]} did the monitor raise a trigger.")
    for row in rows:
        if row.differs:
            one, other = (f"{value:g} {row.unit}".strip() for value in row.values)
            sentences.append(f"{row.title}: {one} in {first.name}, {other} in {second.name}.")
    postures = [measures.usual("posture") for measures in all_measures]
    if first.robot.joints == second.robot.joints:
        shift = np.nan_to_num(postures[1] - postures[0])
        if abs(shift[joint := int(np.abs(shift).argmax())]) > _POSTURE_RAD:
            sentences.append(
                f"Posture: on average {first.robot.joints[joint]} is at "
                f"{postures[0][joint]:.2f} rad in {first.name}, "
                f"{postures[1][joint]:.2f} rad in {second.name}."
            )
    return sentences


def _in_log(run: Run, at_s: float | None) -> float | None:
    """For programs, times count from the log's start, as in `read_log`."""
    return None if at_s is None else round(at_s + run.recording.log.origin_s, 3)


@dataclass(frozen=True)
class Analysis:
    runs: list[Run]
    rows: list[Row]
    differences: list[str] | None
    """None for a single recording."""

    @property
    def share_a_figure(self) -> bool:
        return any(None not in row.values for row in self.rows)

    @property
    def sameness(self) -> str:
        """What to say of a pair without `differences`."""
        if self.share_a_figure:
            return "They do not differ in any figure that both show."
        return "They share no figure."

    def summary(self) -> dict[str, Any]:
        logs = [
            {
                "log": str(run.recording.log.path),
                "verdict": run.headline,
                "findings": [
                    asdict(finding) | {"at_s": _in_log(run, finding.at_s)}
                    for finding in run.findings
                ],
                "first_cause": run.first_cause and run.first_cause.kind,
                "causes": {cause: verdict.found for cause, verdict in run.verdicts.items()},
                "unchecked": [asdict(entry) for entry in run.unchecked],
                "events": [
                    {"at_s": _in_log(run, at_s), "text": text}
                    for at_s, text in run.recording.log.sim_events
                ],
                "marks": [
                    {"at_s": _in_log(run, at_s), "text": text}
                    for at_s, text in run.recording.log.marks
                ],
                "note": run.recording.note,
                "policy": run.recording.condition.policy,
                "distance_m": run.recording.distance_m,
                "faults": run.faults,
                "origin_s": round(run.recording.log.origin_s, 3),
                "walked_s": round(run.walked_s, 1),
                "policies": {name: round(s, 1) for name, s in run.recording.walkers().items()},
                "policy_changes": [
                    {"at_s": _in_log(run, at_s), "text": text}
                    for at_s, text in run.recording.policy_changes()
                ],
                "figures": {row.key: row.values[index] for row in self.rows},
                "gait": run.gait,
                "notes": run.recording.log.notes,
            }
            for index, run in enumerate(self.runs)
        ]
        return {"logs": logs, "differences": self.differences}


def analyse(
    recordings: list[ReportInput], advance: Callable[[float], None] = lambda share: None
) -> Analysis:
    """Of one recording, or of two and how they differ."""
    if len({recording.name for recording in recordings}) < len(recordings):
        for recording, word in zip(recordings, ("first", "second"), strict=True):
            recording.name += f" ({word})"
    with allowing_unknowns():
        runs = [examine(one, lambda share: advance(share / len(recordings))) for one in recordings]
        all_measures = [run.measures for run in runs]
        rows = tabulate(runs)
        sentences = differences(recordings, all_measures, rows) if len(runs) > 1 else None
    return Analysis(runs, rows, sentences)
