"""What a replay runs on: the policy's own steps, or else samples taken at the policy's rate."""

from dataclasses import dataclass, field

import numpy as np

from ferris_bridge.core import rotations
from ferris_bridge.core.arrays import Array
from ferris_bridge.core.errors import InputError
from ferris_bridge.core.modes import Mode
from ferris_bridge.core.signals import Sensors
from ferris_bridge.logs.log import Log, Signal
from ferris_bridge.logs.steps import Steps

_MODES = {mode.label: mode for mode in Mode}


@dataclass(frozen=True)
class ReplayInput:
    time: Array
    steps: Steps
    wanted: Array
    """The policy's recorded targets; NaN where there are none."""
    exact: bool
    """Whether the steps are those that the policy took."""
    tunings: dict[int, Array] = field(default_factory=dict)
    """Those that an adapter put in force, by the number of their first step."""


def recorded_steps(log: Log, steps: Steps, time: Array, stamps_ns: Array) -> ReplayInput:
    """`stamps_ns` are those of the policy's targets, which each carry the stamp of their step."""
    wanted = np.full(steps.sensors.position.shape, np.nan)
    if targets := log.signals.get("policy_target"):
        rows: dict[int, list[int]] = {}
        for row, stamp in enumerate(stamps_ns.tolist()):
            rows.setdefault(stamp, []).append(row)
        for step, stamp in enumerate(steps.stamp_ns.tolist()):
            if same := rows.get(stamp):  # several, if a state served more than one step
                wanted[step] = targets.values[
                    min(same, key=lambda r: abs(targets.time[r] - time[step]))
                ]
    return ReplayInput(time, steps, wanted, exact=True)


def sampled_steps(log: Log, period_s: float) -> ReplayInput:
    """Adds a note to the log for each thing that has to be made up."""
    position, turn = log.need("position"), log.need("orientation")
    signals = dict(log.signals)

    def stand_in(name: str, note: str, source: Signal, values: Array) -> None:
        if name not in signals:
            signals[name] = Signal(source.time, values)
            log.notes.append(note)

    def rate(source: Signal, change: Array) -> Array:
        steps_s = np.maximum(np.diff(source.time, prepend=-np.inf), 1e-4)
        return change / steps_s[:, None]

    moved = np.diff(position.values, axis=0, prepend=position.values[:1])
    stand_in("velocity", "joint speeds are taken from the angles", position, rate(position, moved))
    stand_in("effort", "efforts are missing, and taken as zero", position, 0 * moved)
    before = rotations.inverse(np.vstack([turn.values[:1], turn.values[:-1]]))
    change = rotations.multiply(before, turn.values)
    spin = rate(turn, 2 * change[:, 1:] * np.sign(change[:, :1]))
    stand_in("angular_velocity", "the gyro is taken from the orientation", turn, spin)
    force = -9.81 * rotations.gravity_direction(turn.values)
    stand_in("acceleration", "the accelerometer is taken as gravity alone", turn, force)

    read = [signals[name] for name in Sensors.__annotations__ if name != "linear_velocity"]
    begin = max(signal.time[0] for signal in read) + 1e-6  # so that rounding repeats no sample
    time = np.arange(begin, position.time[-1] + 2e-6, period_s)
    if not len(time):
        raise InputError(f"{log.path}: its joint states and its IMU do not overlap in time")
    sensors = Sensors(*(signal.at(time) for signal in read))
    sensors.linear_velocity = np.full((len(time), 3), np.nan)
    command = np.nan_to_num(signals["command"].at(time)) if "command" in signals else None
    if command is None:
        log.notes.append("commands are missing, and taken as zero")
        command = np.zeros((len(time), 3))
    unknown = Mode.PASSIVE if log.modes else Mode.WALK
    mode = np.array([_MODES.get(label, unknown) for label in log.mode_at(time)], int)
    targets = signals.get("policy_target") or signals.get("target")
    wanted = targets.at(time) if targets else np.full(sensors.position.shape, np.nan)
    number = np.arange(len(time))
    steps = Steps(number, 0 * number, time, mode, 0 * number, command, sensors)
    return ReplayInput(time, steps, wanted, exact=False)
