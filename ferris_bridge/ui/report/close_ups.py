"""Plots of a few seconds of one recording: its gait, and the time before a fault."""

from collections.abc import Iterator

import numpy as np

from ferris_bridge.core import rotations
from ferris_bridge.ui.report.analysis import Run
from ferris_bridge.ui.report.panel import Panel
from ferris_bridge.ui.report.subject import Subject

_GAIT_S = 1.5
_BEFORE_S, _AFTER_S = 3.0, 0.5


def _joint(
    subject: Subject, joint: int, begin: float, end: float, role: str, title: str = ""
) -> Panel:
    panel = Panel(f"{title}{subject.robot.joints[joint]}, {role}.", "rad")
    for name, label, color in (("target", "target", "C1"), ("position", "angle", "C0")):
        if name in subject.log.signals:
            time = np.linspace(begin, end, 700)
            panel.line(time, subject.log.signals[name].at(time)[:, joint], label, color=color)
    return panel


def gait(run: Run, title: str) -> Iterator[Panel]:
    """`title` begins each caption."""
    subject, signals = run.subject, run.subject.log.signals
    if (span := subject.main_span()) is None:
        return
    end = min(span[1], (span[0] + span[1] + _GAIT_S) / 2)
    time = np.linspace(max(span[0], end - _GAIT_S), end, 300)
    if legs := subject.legs:
        feet = legs.solve(signals["position"].at(time))[0]
        if "orientation" in signals:
            feet = rotations.rotate(signals["orientation"].at(time)[:, None], feet)
        panel = Panel(f"{title}Each foot's height, from the trunk.", "cm")
        for foot, name in enumerate(subject.robot.feet):
            panel.line(time, 100 * feet[:, foot, 2], name)
        yield panel
    joint = int(np.nan_to_num(run.measures.usual("shake")).argmax())
    yield _joint(subject, joint, time[0], end, "the joint with the most fast motion", title)


def before_fault(subject: Subject, at: float, reason: str) -> Iterator[Panel]:
    signals, robot = subject.log.signals, subject.robot
    recorded = signals["position"].time
    begin, end = max(at - _BEFORE_S, recorded[0]), min(at + _AFTER_S, recorded[-1])
    if end <= begin:
        return
    time, panels = np.linspace(begin, end, 700), []
    if "orientation" in signals:
        panels.append(Panel("The trunk's tilt.", "rad"))
        panels[-1].line(time, rotations.tilt(signals["orientation"].at(time)))
        panels[-1].limit(robot.safety.max_tilt_rad, "limit")
    panels.append(Panel("The highest torque and speed of any joint, against its limit.", "%"))
    for name, label, limit in (
        ("effort", "torque", robot.limits.torque),
        ("velocity", "speed", robot.limits.speed),
    ):
        if name in signals:
            panels[-1].line(time, 100 * (np.abs(signals[name].at(time)) / limit).max(1), label)
    if named := [index for index, joint in enumerate(robot.joints) if joint in reason]:
        panels.append(_joint(subject, named[0], begin, end, "which the fault names"))
    elif "target" in signals:
        error = np.nan_to_num(signals["target"].at(time) - signals["position"].at(time))
        joint = int(np.abs(error).max(0).argmax())
        panels.append(_joint(subject, joint, begin, end, "the joint furthest from its target"))
    for panel in panels:
        panel.axes.axvline(at, color="C3", linewidth=1)
        yield panel
