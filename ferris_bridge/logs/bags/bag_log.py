"""A log from a bag, in one pass."""

import json
from collections.abc import Collection
from contextlib import suppress
from pathlib import Path

import numpy as np
from pydantic import ValidationError

from ferris_bridge.core import Array, InputError, Robot
from ferris_bridge.core.config.policies import DEFAULT, NOT_SELECTABLE
from ferris_bridge.logs.bags import streams, unitree
from ferris_bridge.logs.bags.bag import Bag
from ferris_bridge.logs.bags.roles import assign_roles
from ferris_bridge.logs.bags.storage import Channel
from ferris_bridge.logs.bags.unitree_stream import UnitreeStream
from ferris_bridge.logs.clock import Clock
from ferris_bridge.logs.log import ANGULAR_SIGNALS, Log, Signal, Trigger
from ferris_bridge.logs.options import NO_OPTIONS, ReadOptions
from ferris_bridge.logs.payloads import messages, steps
from ferris_bridge.logs.payloads.settings import Settings
from ferris_bridge.logs.payloads.sim_events import describe_event
from ferris_bridge.migrations import bags

_NS = 1_000_000_000
_SAME_CLOCK_NS, _STRAY_STAMP_NS = _NS, 10 * _NS
_IMU_FIELDS = {
    "orientation": "orientation",
    "angular_velocity": "angular_velocity",
    "linear_acceleration": "acceleration",
}
_UNITREE_FIELDS = {
    "joint_states": unitree.STATE_FIELDS,
    "imu/data": unitree.IMU_FIELDS,
    "joint_targets": unitree.COMMAND_FIELDS,
    "joint_gains": unitree.GAIN_FIELDS,
}


def _stream(role: str, kind: str, joints: streams.Joints) -> streams.Stream:
    if kind == messages.NUMBERS:
        return streams.NumbersStream(kind, {"data": role})
    if role == "joint_states":
        return streams.StateStream(kind, {f: f for f in ("position", "velocity", "effort")}, joints)
    if role == "joint_commands":
        return streams.FastJointStream(kind, {"effort": "torque_command"}, joints)
    if kind == messages.JOINT_STATE:
        signal = "target" if role == "joint_targets" else "policy_target"
        return streams.TargetStream(kind, {"position": signal}, joints)
    if role == "imu/second":
        return streams.ImuStream(kind, {"orientation": "second_orientation"})
    if kind == messages.IMU:
        return streams.ImuStream(kind, _IMU_FIELDS)
    if kind in (messages.STRING, messages.DIAGNOSTICS):
        return streams.EventStream(kind, {"delay": "delay"})
    return streams.TwistStream(kind, {"twist": "base_velocity" if role == "odom" else "command"})


def _streams(
    channels: dict[str, Channel], roles: dict[str, str], joints: streams.Joints
) -> dict[str, streams.Stream]:
    """By role. A topic of Unitree's has one stream for both of its roles, under the first."""
    found: dict[str, streams.Stream] = {}
    for role, topic in roles.items():
        if channels[topic].type in (*unitree.LOW_STATES, *unitree.LOW_COMMANDS):
            same = [other for other in _UNITREE_FIELDS if roles.get(other) == topic]
            fields = {key: name for other in same for key, name in _UNITREE_FIELDS[other].items()}
            found[same[0]] = UnitreeStream(channels[topic], fields, joints)
        else:
            found[role] = _stream(role, channels[topic].type, joints)
    return found


class BagReader:
    """Reads a bag into a `Log`.

    Gives `log`, and for a bag of this package also the policy's `steps`.
    """

    def __init__(
        self,
        bag: Bag,
        robot: Robot | None = None,
        options: ReadOptions = NO_OPTIONS,
        skip: Collection[str] = (),
    ) -> None:
        """`skip` names the roles that are not needed."""
        self._degrees, self.clock = options.degrees, Clock()
        self._own = bag.recording is not None
        recorded = bag.recording.facts["joints"] if bag.recording else ()
        try:
            self.all_roles = assign_roles(bag.types(), options.topics, bag.notes)
            self.roles = {role: t for role, t in self.all_roles.items() if role not in skip}
            if "policy/settings" in self.roles:
                self.roles.pop("policy/tunings", None)
            if "sim/fired" in self.roles:
                self.roles.pop("sim/event", None)
            joints = streams.Joints(robot, recorded, options.joint_order)
            self._streams = _streams(bag.channels, self.roles, joints)
        except InputError as error:
            raise InputError(f"{bag.path}: {error}") from None
        adders: dict[str, list[streams.Stream]] = {}
        for role, stream in self._streams.items():
            adders.setdefault(self.roles[role], []).append(stream)
        with np.errstate(over="ignore"):
            for topic, arrival_ns, data, _ in bag.messages(adders):
                arrival_ns = self.clock.follow(arrival_ns)
                for stream in adders[topic]:
                    stream.add(arrival_ns, data)
        self.log = log = Log(bag.path, joints.names, notes=bag.notes)
        log.notes += self.clock.notes
        self._order = np.arange(len(log.joints))
        """Where each joint is in the arrays that carry no names."""
        order = recorded or joints.order or ()
        if order and all(joint in order for joint in log.joints):
            self._order = np.array([order.index(joint) for joint in log.joints])
        self._width = len(order or log.joints)
        self._named_order = bool(order)
        self.steps: steps.Steps | None = None
        self.step_times: Array = np.zeros(0)
        self.target_stamps_ns: Array = np.zeros(0, np.int64)
        """Of the signal `policy_target`."""
        self._note_unusable()
        firsts = [s.arrivals_ns[0] for s in self._streams.values() if s.arrivals_ns]
        self.start_ns = log.start_ns = min(firsts, default=0)
        for role in list(self._streams):
            self._collect(role, self._streams.pop(role))
        if bag.types().get(self.roles.get("joint_targets", "")) in unitree.LOW_COMMANDS:
            unitree.clean_commands(log)

    def _note_unusable(self) -> None:
        for role, stream in self._streams.items():
            if stream.unusable and not stream.arrivals_ns and role == "joint_states":
                raise InputError(f"{self.log.path}: {self.roles[role]}: {stream.reason}")
            if stream.unusable:
                self.log.notes.append(
                    f"{self.roles[role]}: {stream.unusable} messages left out: {stream.reason}"
                )

    def _collect(self, role: str, stream: streams.Stream) -> None:
        log = self.log
        if isinstance(stream, streams.EventStream):
            order = sorted(range(len(stream.events)), key=lambda index: stream.events[index][0])
            ordered = (stream.events[index] for index in order)
            events = [((at - self.start_ns) * 1e-9, text) for at, text in ordered]
            if role == "mode":
                log.modes += events
            elif role == "marks":
                log.marks += events
            elif role == "triggers":
                log.triggers += _triggers(events)
            elif role in ("sim/fired", "sim/event"):
                log.sim_events += [(at_s, describe_event(text)) for at_s, text in events]
            elif role == "policy/settings":
                self._add_settings(events)
            else:
                log.faults += events
                log.fault_data += [stream.fault_data[index] for index in order]
                log.shield += [((at - self.start_ns) * 1e-9, state) for at, state in stream.shield]
        if not stream.arrivals_ns:
            return
        if isinstance(stream, UnitreeStream):
            moving = np.flatnonzero(np.subtract(stream.last_angles, stream.first_angles))
            unitree.note_other_motors(log, stream.order or (), moving.tolist())
        time, kept = self._times(role, stream)
        if role == "policy/targets":
            self.target_stamps_ns = np.frombuffer(stream.stamps_ns, np.int64)[kept]
        if role == "joint_targets" and self._own and stream.stamps_ns:
            stamps_ns = self.clock.shifted(np.frombuffer(stream.stamps_ns, np.int64))[kept]
            ages_s = time - (stamps_ns - self.start_ns) * 1e-9
            if 0 <= np.median(ages_s) < _SAME_CLOCK_NS * 1e-9:
                log.reading_age = Signal(time, ages_s[:, None])
        for field, name in stream.fields.items():
            values = stream.values(field)[kept]
            if name == "policy/steps":
                self._add_steps(time, values)
            elif name == "policy/tunings":
                for at_s, settings in bags.settings_from_tunings(time, values):
                    log.settings.append((at_s, Settings(**settings)))
            elif name == "joint_gains":
                if self._fits(role, values, 2 * self._width):
                    for gain, half in zip(("kp", "kd"), np.split(values, 2, 1), strict=True):
                        self._add(gain, time, half[:, self._order])
            elif name == "joint_targets":
                if self._fits(role, values, self._width):
                    self._add("target", time, values[:, self._order])
            elif not (name == "command" and self.steps):  # the steps hold what the policy obeyed
                self._add(name, time, values)

    def _add_settings(self, texts: list[tuple[float, str]]) -> None:
        for at_s, text in texts:
            with suppress(ValidationError):
                self.log.settings.append((at_s, Settings.model_validate_json(text)))
        if unread := len(texts) - len(self.log.settings):
            self.log.notes.append(f"policy/settings: {unread} messages could not be read")

    def _fits(self, role: str, values: Array, width: int) -> bool:
        topic, notes = self.roles[role], self.log.notes
        if values.shape[1] != width:
            notes.append(f"{topic} was left out: it has {values.shape[1]} numbers, not {width}")
        elif not self._named_order and role != "policy/steps":
            notes.append(
                f"{topic} names no joints; its order is taken as {', '.join(self.log.joints)}"
            )
        return bool(values.shape[1] == width)

    def _add(self, name: str, time: Array, values: Array) -> None:
        if name == "torque_command":  # damping commands no torque
            values[np.isnan(values[:, 0])] = 0.0
        if self._degrees and name in ANGULAR_SIGNALS:
            values = np.radians(values)
        if name in self.log.signals:  # the command, from its second topic
            first = self.log.signals[name]
            order = np.argsort(time := np.concatenate([first.time, time]), kind="stable")
            time, values = time[order], np.concatenate([first.values, values])[order]
        if not np.isnan(np.fmax.reduce(values, axis=None)):
            self.log.signals[name] = Signal(time, values)

    def _add_steps(self, time: Array, rows: Array) -> None:
        if (rows[:, 0] != steps.FORMAT).any():
            self.log.notes.append("policy/steps is of a later format; upgrade ferris_bridge")
        elif self._fits("policy/steps", rows, steps.step_width(self._width)):
            self.steps, self.step_times = steps.Steps.unpack(rows, self._order), time
            self.log.signals["command"] = Signal(time, self.steps.command)

    def _times(self, role: str, stream: streams.Stream) -> tuple[Array, Array | slice]:
        """Seconds from the start, and the rows that they belong to."""
        topic, notes = self.roles[role], self.log.notes
        times = np.frombuffer(stream.arrivals_ns, np.int64)
        rows: Array | slice = slice(None)
        if isinstance(stream, streams.StateStream) and not (own := stream.own_rows()).all():
            notes.append(f"{topic}: {np.count_nonzero(~own)} messages without speeds were left out")
            times, rows = times[own], np.flatnonzero(own)
        if isinstance(stream, UnitreeStream):
            if (spread := unitree.spread_bursts(times, np.array(stream.ticks))) is not None:
                notes.append(f"{topic} came in bursts, so it is timed by its tick")
                times = spread
        elif stream.stamped:
            stamps = self.clock.shifted(np.frombuffer(stream.stamps_ns, np.int64)[rows])
            if abs(latency := int(np.median(times[::16] - stamps[::16]))) < _SAME_CLOCK_NS:
                if (stray := np.abs(times - stamps) > _STRAY_STAMP_NS).any():
                    notes.append(f"{topic}: {stray.sum()} stamps are far off, so arrivals are used")
                    stamps[stray] = times[stray] - latency
                times = stamps
            else:
                notes.append(f"{topic} is stamped by another clock, so its arrivals are used")
        time = (times - self.start_ns) * 1e-9
        if role == "diagnostics" or not (time[1:] < time[:-1]).any():
            return (np.maximum.accumulate(time) if role == "diagnostics" else time), rows
        kept = time >= np.maximum.accumulate(time)
        notes.append(
            f"{topic}: time runs backwards after {time[kept.argmin() - 1]:.3f} s; "
            f"{np.count_nonzero(~kept)} messages were left out"
        )
        return time[kept], np.arange(len(stream.arrivals_ns))[rows][kept]


def _triggers(texts: list[tuple[float, str]]) -> list[Trigger]:
    """The triggers that no operator raised. Text that is no trigger is passed over."""
    triggers = []
    for at_s, text in texts:
        with suppress(ValueError, TypeError, KeyError):
            if (trigger := json.loads(text))["kind"] != "operator":
                triggers.append(Trigger(at_s, str(trigger["kind"]), str(trigger["evidence"])))
    return triggers


def choose_policy(bag: Bag | None, given: str | None) -> str | Path | None:
    """One of the bag's by its name, or a path. Unless `given`, the one that walked last."""
    if bag is None or bag.recording is None:
        return given or None
    stored = bag.recording.policies
    if not given:
        walkers = stored.keys() - set(NOT_SELECTABLE)
        names = _controllers(bag) if len(walkers) > 1 else []
        given = next((name for name in reversed(names) if name in walkers), DEFAULT)
    return stored.get(given, given)


def _controllers(bag: Bag) -> list[str]:
    """What was in control, in order."""
    types = bag.types()
    topics = {t for t in types if t.endswith("/controller") and types[t] == messages.STRING}
    names = []
    for _, _, data, _ in bag.messages(topics):
        with suppress(ValueError):
            names.append(messages.decode(data, messages.STRING).data)
    return names
