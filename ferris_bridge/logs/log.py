"""A recording in memory, whatever file it came from."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from itertools import pairwise
from pathlib import Path
from typing import NamedTuple

import numpy as np

from ferris_bridge.core import Array, Fault, Indices, InputError, Robot
from ferris_bridge.core.config.policies import DEFAULT
from ferris_bridge.logs.payloads.settings import Settings

JOINT_SIGNALS = {
    "target": "q_des",
    "policy_target": "q_policy",
    "position": "q",
    "velocity": "dq",
    "effort": "tau",
    "torque_command": "tau_cmd",
    "target_velocity": "dq_des",
    "feedforward": "tau_ff",
    "kp": "kp",
    "kd": "kd",
}
"""Those with a column per joint, and how their columns begin in a table."""
BODY_SIGNALS = {
    "orientation": ("quat_w", "quat_x", "quat_y", "quat_z"),
    "angular_velocity": ("gyro_x", "gyro_y", "gyro_z"),
    "acceleration": ("acc_x", "acc_y", "acc_z"),
    "second_orientation": ("quat2_w", "quat2_x", "quat2_y", "quat2_z"),
    "command": ("cmd_vx", "cmd_vy", "cmd_wz"),
    "base_velocity": ("odom_vx", "odom_vy", "odom_wz"),
    "delay": ("delay",),
}
ANGULAR_SIGNALS = (
    "target", "policy_target", "position", "velocity", "target_velocity", "angular_velocity",
)  # fmt: skip
"""Those that a recording may have in degrees."""
_TOPICS = {
    **dict.fromkeys(("position", "velocity", "effort"), "joint_states or lowstate"),
    **dict.fromkeys(("orientation", "angular_velocity", "acceleration"), "imu/data or lowstate"),
    **dict.fromkeys(("kp", "kd"), "joint_gains or lowcmd"),
    "target": "joint_targets or lowcmd",
    "command": "cmd_vel",
    "base_velocity": "odom",
}
_GAP_PERIODS, _SHORTEST_GAP_S = 2.5, 0.02


@dataclass(frozen=True)
class Signal:
    """Samples at their own times, which never decrease."""

    time: Array
    values: Array
    """(samples, width), in SI units."""

    def at(self, times: Array) -> Array:
        """The newest sample at each time; NaN before the first."""
        rows = np.searchsorted(self.time, times, side="right") - 1
        values = self.values[np.maximum(rows, 0)].astype(float)
        values[rows < 0] = np.nan
        return values

    def between(self, begin: float, end: float) -> "Signal":
        rows = slice(*np.searchsorted(self.time, [begin, end]))
        return Signal(self.time[rows], self.values[rows])

    def moved(self, seconds: float) -> "Signal":
        return Signal(self.time + seconds, self.values)

    def period_s(self) -> float:
        """The usual time between samples; 0 for fewer than two."""
        return float(np.median(np.diff(self.time))) if len(self.time) > 1 else 0.0

    def gaps(self) -> Indices:
        """The samples after which others are missing."""
        longest = max(_GAP_PERIODS * self.period_s(), _SHORTEST_GAP_S)
        return np.flatnonzero(np.diff(self.time) > longest)

    def spans(self, longest_gap_s: float) -> list[tuple[float, float]]:
        """The first and the last time of each part between longer gaps."""
        if not len(self.time):
            return []
        gaps = self.gaps()
        gaps = gaps[self.time[gaps + 1] - self.time[gaps] > longest_gap_s]
        firsts, lasts = self.time[np.append(0, gaps + 1)], self.time[np.append(gaps, -1)]
        return list(zip(firsts.tolist(), lasts.tolist(), strict=True))


class ShieldState(NamedTuple):
    """What the shield said of itself on `diagnostics`."""

    caught: bool = False
    halted: bool = False
    delay_compensated: bool = False
    ride_throughs: int = 0
    message: str = ""
    """Its warning, if it has one."""
    finishing: bool = False
    """The robot is meant to be low: it lies down, gets up, or follows a clip on the floor."""


class Trigger(NamedTuple):
    """A change that the performance monitor noticed."""

    at_s: float
    kind: str
    evidence: str


@dataclass
class Log:
    """A recording in memory.

    Times are seconds from `origin_s`. Joint columns follow `joints`.
    """

    path: Path
    joints: tuple[str, ...] = ()
    signals: dict[str, Signal] = field(default_factory=dict)
    """Those of `JOINT_SIGNALS` and `BODY_SIGNALS` that the file has; none is empty."""
    modes: list[tuple[float, str]] = field(default_factory=list)
    faults: list[tuple[float, str]] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)
    """What is missing or doubtful, for the user to see."""
    fault_data: list[Fault] = field(default_factory=list)
    """For each of `faults`, its code, and the joint, value and limit where they are known."""
    settings: list[tuple[float, Settings]] = field(default_factory=list)
    """Which policy ran from when on, and how it was set."""
    shield: list[tuple[float, ShieldState]] = field(default_factory=list)
    """From when on each held."""
    triggers: list[Trigger] = field(default_factory=list)
    reading_age: Signal | None = None
    """At each of the shield's targets, the seconds since the joint state that it answers."""
    start_ns: int = 0
    """A bag's start, on its own clock."""
    origin_s: float = 0.0
    """After the recording's start."""
    marks: list[tuple[float, str]] = field(default_factory=list)
    """The moments that an operator marked."""
    sim_events: list[tuple[float, str]] = field(default_factory=list)
    """Those that the simulator fired, or else those that it was sent, in words."""

    def need(self, name: str) -> Signal:
        if name not in self.signals:
            raise InputError(f"{self.path}: has {describe_missing([name])}")
        return self.signals[name]

    def missing(self, *names: str) -> list[str]:
        return [name for name in names if name not in self.signals]

    def reading_age_s(self, begin: float, end: float) -> float:
        """The usual `reading_age` in that time, or NaN."""
        ages = self.reading_age.between(begin, end).values if self.reading_age else ()
        return float(np.median(ages)) if len(ages) else np.nan

    def shield_spans(self, flag: str) -> list[tuple[float, float]]:
        """When a flag of `ShieldState` was set. One that stays set ends at infinity."""
        flags = [False, *(getattr(state, flag) for _, state in self.shield), False]
        times = np.array([*(at for at, _ in self.shield), np.inf])
        return [(at, end) for at, end in times[np.diff(flags)].reshape(-1, 2).tolist()]

    def counted_from(self, origin_s: float) -> "Log":
        """The same, with every time counted from `origin_s`."""
        timed = {
            name: [(at - origin_s, what) for at, what in getattr(self, name)]
            for name in ("modes", "faults", "settings", "shield", "marks", "sim_events")
        }
        return replace(
            self,
            signals={name: each.moved(-origin_s) for name, each in self.signals.items()},
            reading_age=self.reading_age and self.reading_age.moved(-origin_s),
            triggers=[each._replace(at_s=each.at_s - origin_s) for each in self.triggers],
            origin_s=self.origin_s + origin_s,
            **timed,  # type: ignore[arg-type]
        )

    def policy_at(self, times: Array) -> Array:
        """The name of the one that ran, though it had the legs only in `walk` and `get_up`."""
        names = np.array([DEFAULT, *(settings.policy for _, settings in self.settings)])
        return names[np.searchsorted([at for at, _ in self.settings], times, side="right")]

    def switches(self) -> list[tuple[float, str]]:
        """When another policy began to run."""
        names = [(-np.inf, DEFAULT), *((at, settings.policy) for at, settings in self.settings)]
        return [new for old, new in pairwise(names) if new[1] != old[1]]

    def since_switch_s(self, times: Array) -> Array:
        """Infinite before the first."""
        moments = np.array([-np.inf, *(at for at, _ in self.switches())])
        return times - moments[np.searchsorted(moments, times, side="right") - 1]

    def mode_at(self, times: Array) -> Array:
        """Empty text before the first mode, and in a log without any."""
        labels = np.array(["", *(mode for _, mode in self.modes)])
        return labels[np.searchsorted([at for at, _ in self.modes], times, side="right")]


def column_names(signal: str) -> str:
    return ", ".join(BODY_SIGNALS.get(signal) or [f"{JOINT_SIGNALS[signal]}_JOINT"])


def topic_names(signal: str) -> str:
    return _TOPICS[signal]


def describe_missing(names: Sequence[str]) -> str:
    """Each signal, with where a table and a bag would have it."""

    def describe(name: str) -> str:
        topic = f"; in a bag, {_TOPICS[name]}" if name in _TOPICS else ""
        return f"no {name.replace('_', ' ')} (in a table, {column_names(name)}{topic})"

    return ", ".join(map(describe, names))


def with_plain_targets(log: Log, robot: Robot) -> Log:
    """Moves feed-forward torques and target speeds into the targets, which gives the same torque.

    Fits and reports then need only the law kp (target - angle) - kd speed, or for a wheel
    kd (target - speed).
    """
    signals = dict(log.signals)
    torque, speed = signals.pop("feedforward", None), signals.pop("target_velocity", None)
    if not (torque or speed) or not {"target", "kp", "kd"} <= set(signals):
        return log
    time, angles = signals["target"].time, signals["target"].values
    kp, kd = signals["kp"].at(time), signals["kd"].at(time)
    extra = (torque.at(time) if torque else 0.0) + (kd * speed.at(time) if speed else 0.0)
    gain = robot.limits.target_gain(kp, kd)
    shift = np.divide(np.nan_to_num(extra), gain, out=np.zeros(kp.shape), where=gain > 0)
    if speed:  # the angle that goes with a wheel's speed has no effect
        angles = angles * ~robot.limits.wheels
    signals["target"] = Signal(time, angles + shift)
    note = "feed-forward torques and target speeds count as the targets that give the same torque"
    return replace(log, signals=signals, notes=[*log.notes, note] if shift.any() else log.notes)


def joint_key(name: str) -> str:
    """The same for FL_hip_joint, FL_hip and fl hip."""
    return "_".join(name.lower().replace("-", " ").replace("_", " ").split()).removesuffix("_joint")


def match_joints(wanted: Sequence[str], found: Sequence[str]) -> list[str]:
    """For each of `wanted`, its spelling among `found`."""
    spellings = []
    for joint in wanted:
        same = [name for name in found if name == joint] or [
            name for name in found if joint_key(name) == joint_key(joint)
        ]
        if len(same) > 1:
            raise InputError(f"the joint {joint} is there {len(same)} times")
        if not same:
            raise InputError(f"lacks the joint {joint}; it has {', '.join(found) or 'none'}")
        spellings.append(same[0])
    return spellings
