"""A contract at work: sensors to network inputs, and network output to joint targets."""

from collections.abc import Callable
from dataclasses import replace
from typing import Any

import numpy as np

from ferris_bridge.core import schema
from ferris_bridge.core.arrays import Array, Indices, Mask, any_of, clip
from ferris_bridge.core.errors import InputError
from ferris_bridge.core.policy.channels import Channels
from ferris_bridge.core.policy.contract import Contract, History, Input, Term
from ferris_bridge.core.policy.motion import Clip, Playback
from ferris_bridge.core.policy.residual import Activations
from ferris_bridge.core.policy.tuning import AS_TRAINED, COMMAND_REACH, Scales, TuningLayout
from ferris_bridge.core.robot import Gains, Robot
from ferris_bridge.core.signals import Sensors
from ferris_bridge.core.terms import TERMS, Reference, TermInputs, find_term
from ferris_bridge.core.views import View, Views

_NO_HISTORY = History(length=1, layout="by_frame", order="oldest_first", fill="zeros")
_UNBOUNDED = (-np.inf, np.inf)
_ZERO_COMMAND = 0.01  # a speed and a yaw rate under this are none


class _BoundTerm:
    def __init__(self, term: Term, example: TermInputs) -> None:
        with schema.under("term"):
            self.kind = find_term(term.term)
        with schema.under("params"):
            self.params = self.kind.params.parse(term.params)
            if isinstance(view := self.params, View):
                example.views[view] = np.tile(view.blank(), (len(example.command), 1)).astype("f4")
            try:
                shape = np.shape(self.kind.compute(example, self.params))
            except KeyError as error:  # from a plug-in
                raise InputError(f"{term.term} reads {error}; declare it in `channels`") from None
        if len(shape) != 2 or shape[0] != len(example.command):
            raise InputError(f"term: {term.term} must give (robots, width), and gives {shape}")
        self.elements = term.elements or list(range(shape[-1]))
        if max(self.elements, default=-1) >= shape[-1]:
            raise InputError(f"elements: {term.term} has only 0 to {shape[-1] - 1}")
        self.width, self._pick = len(self.elements), term.elements or slice(None)
        with schema.under("scale"):
            scales = term.scale if isinstance(term.scale, list) else [term.scale] * self.width
            if len(scales) != self.width:
                raise InputError(f"expected one number or {self.width}, found {len(scales)}")
            self.scale = np.array([schema.number(scale) for scale in scales])

    def compute(self, inputs: TermInputs) -> Array:
        return self.kind.compute(inputs, self.params)[:, self._pick]


def _bounds(intervals: list[Any], widths: list[int]) -> tuple[Array, ...]:
    """The lower and the upper one of each element; empty if no term has an interval."""
    if not any(intervals):
        return ()
    return tuple(np.repeat([each or _UNBOUNDED for each in intervals], widths, 0).T)


class Observation:
    """One input of a network, for a batch of robots."""

    def __init__(self, spec: Input, example: TermInputs) -> None:
        """`example` gives the shapes; its values do not matter."""
        history = spec.history or _NO_HISTORY
        self.terms = []
        for index, term in enumerate(spec.terms):
            with schema.under("terms", index):
                if term.history and (spec.history is None or history.layout != "by_term"):
                    raise InputError("a term's own history needs `history` with layout by_term")
                self.terms.append(_BoundTerm(term, example))
        widths = [term.width for term in self.terms]
        self._scale = np.concatenate([term.scale for term in self.terms])
        self._before = _bounds([term.clip_before_scale for term in spec.terms], widths)
        self._after = _bounds([term.clip_after_scale for term in spec.terms], widths)
        self._copies = history.fill == "copies"
        self.needs_linear_velocity = any(t.kind.needs_linear_velocity for t in self.terms)

        if history.ages is not None and len(history.ages) != history.length:
            raise InputError(f"history.ages: expected {history.length} ages, one per frame")
        shared = history.ages or range(history.length)
        ages = [range(term.history) if term.history else shared for term in spec.terms]
        blocks = [(term, age) for term, own in enumerate(ages) for age in own]
        sign = -1 if history.order == "oldest_first" else 1
        if history.layout == "by_term":
            blocks.sort(key=lambda block: (block[0], sign * block[1]))
        else:
            blocks.sort(key=lambda block: (sign * block[1], block[0]))
        starts = np.cumsum([0, *widths])
        self.frame_width = int(starts[-1])
        self.gather: Indices = np.concatenate(
            [age * self.frame_width + np.arange(starts[t], starts[t + 1]) for t, age in blocks]
        )
        """For each element of the input, its place among the frames, the newest first."""
        self.labels = [
            (spec.terms[term].term, age, i)
            for term, age in blocks
            for i in self.terms[term].elements
        ]
        """For each element of the input: its term, its age in steps, and its index in the term."""
        self.size = len(self.gather)
        self.depth = depth = 1 + max(age for _, age in blocks)
        self.frames = np.zeros((len(example.command), depth, self.frame_width), np.float32)

    def frame(self, inputs: TermInputs) -> Array:
        """The terms of one step, scaled and clipped. Training traces this."""
        frame = np.concatenate([term.compute(inputs) for term in self.terms], -1)
        frame = (clip(frame, *self._before) if self._before else frame) * self._scale
        return clip(frame, *self._after) if self._after else frame

    def update(self, inputs: TermInputs, first: Mask) -> Array:
        """Adds a frame and returns the input. History starts anew for the robots in `first`."""
        frame = self.frame(inputs)
        frames = self.frames
        frames[:, 1:] = frames[:, :-1]
        if any_of(first):
            frames[first] = frame[first, None] if self._copies else 0.0
        frames[:, 0] = frame
        return frames.reshape(len(frames), -1).take(self.gather, axis=1)


class PolicyIO:
    """Everything around the network, for a batch of robots. Training uses it too.

    Joints that the contract leaves out hold a pose: as in standing, unless `held` says otherwise.
    `clip` and `path` are for a contract with a `motion`.
    """

    def __init__(
        self,
        contract: Contract,
        robot: Robot,
        count: int = 1,
        clip: Clip | None = None,
        path: Clip | None = None,
    ) -> None:
        if contract.robot != robot.name:
            raise InputError(
                f"robot: this policy was made for {contract.robot}, not {robot.name}; "
                f"use --robot {contract.robot} or a policy for {robot.name}"
            )
        with schema.under("joints"):
            schema.check_unique(contract.joints)
            self.order = robot.indices(contract.joints)
            """For each of the policy's joints, its place in the robot's order."""
        self.external = _external(contract, robot)
        """The same for the joints that another program drives."""

        def values(
            key: str, value: object, parse: Callable[[object], Any] = schema.number
        ) -> Array:
            with schema.under(key):
                return schema.per_joint(value, contract.joints, parse)

        def bounds(key: str, value: object) -> Array:
            if value is None:
                return np.array([[-np.inf], [np.inf]])
            return values(key, value, schema.interval).T

        action = contract.action
        self._robot_joints = robot.joints
        self.default_pose = values("default_pose", contract.default_pose)
        self._offset = self.default_pose
        self._relative = action.relative
        if action.offset is not None:
            if action.relative:
                raise InputError("action.offset: has no effect on a relative action; remove it")
            self._offset = values("action.offset", action.offset)
        self.scale = values("action.scale", action.scale)
        self._clip = tuple(bounds("action.clip", action.clip))
        self.target_clip = bounds("action.target_clip", action.target_clip)
        self._blend = action.blend
        self.overshoot_rad = np.zeros(len(robot.joints))
        """In the robot's order."""
        overshoot = values("overshoot_rad", contract.overshoot_rad, schema.non_negative)
        self.overshoot_rad[self.order] = overshoot
        pose, *gains = _held(contract, robot)
        self._trained = Gains(*gains)
        self._trained.kp[self.order] = values("kp", contract.kp, _kp_parser(robot))
        self._trained.kd[self.order] = values("kd", contract.kd, schema.non_negative)
        whole_pose = pose.copy()
        whole_pose[self.order] = self.default_pose
        _check_wheels(robot, whole_pose, self._trained)
        self._angled = ~robot.limits.wheels if robot.wheels else None
        self.layout = TuningLayout(contract, robot)
        self.gains = self.gains_with(self.layout.stored())
        self.tunings: Array | None = None
        """A row for each robot; None runs the policy as it was trained."""
        if contract.tuning:
            self.tunings = np.tile(self.layout.stored(), (count, 1))
        self.residual: Activations | None = None
        """The residual network's in this step, if the tunings have one."""
        self.action_scale = 1.0
        """The operator's factor on the contract's `action.scale`."""
        self.channels = Channels(contract.channels, count)
        self.views: Views = {}
        """Those that the terms read."""
        self._hold = np.tile(pose, (count, 1))
        commands = contract.commands
        low, high = np.array([commands.vx, commands.vy, commands.wz]).T
        # A range that leaves out zero must not turn "stop" into "go".
        self._command_range = np.minimum(low, 0.0), np.maximum(high, 0.0)
        self.period_s = 1.0 / contract.rate_hz

        self.steps = np.zeros(count, dtype=int)
        self._moved_at = np.zeros(count, dtype=int)
        self._reach: Array | None = None
        if action.torque_share:
            limits = robot.limits
            reach = limits.torque / limits.target_gain(self.gains.kp, self.gains.kd)
            self._reach = action.torque_share * np.where(limits.wheels, np.inf, reach)[self.order]
        self._position = self.default_pose
        self.playback: Playback | None = None
        if contract.motion:
            self.playback = Playback(
                contract.motion,
                robot,
                self.order,
                self.default_pose,
                count,
                clip,
                path,
                self.period_s,
            )
        self.last_action = np.zeros((count, len(self.order)))
        level, zero = np.tile([1.0, 0.0, 0.0, 0.0], (count, 1)), np.zeros((count, 3))
        example = Sensors(self._hold, 0 * self._hold, 0 * self._hold, level, zero, zero, zero)
        self.example = self.term_inputs(example, zero)
        """Of the right shapes."""
        self.observations = {}
        for name, spec in contract.inputs.items():
            with schema.under("inputs", name):
                self.observations[name] = Observation(spec, self.example)
        self.needs_linear_velocity = any(
            part.needs_linear_velocity for part in self.observations.values()
        )

    def gains_with(self, tuning: Array, scales: Scales = AS_TRAINED) -> Gains:
        trained, layout = self._trained, self.layout
        tuning = layout.scaled(tuning, scales)
        return Gains(trained.kp * tuning[..., layout.kp], trained.kd * tuning[..., layout.kd])

    def reset(self, which: Mask | Indices | slice = slice(None)) -> None:
        """Forgets history, clocks and the last action, as at each hand-over."""
        self.steps[which] = self._moved_at[which] = 0
        self.last_action[which] = 0.0

    def observe(self, sensors: Sensors, command: Array) -> dict[str, Array]:
        """The network's inputs. Call it once per step, before `targets`."""
        speed = np.maximum(np.hypot(command[..., 0], command[..., 1]), np.abs(command[..., 2]))
        self._moved_at = np.where(speed < _ZERO_COMMAND, self.steps + 1, self._moved_at)
        inputs, first = self.term_inputs(sensors, command), self.steps == 0
        if self.tunings is not None:
            inputs = self.tuned(inputs, self.tunings)
        self._position = inputs.position
        if self._relative:
            self._offset = inputs.position
        return {name: part.update(inputs, first) for name, part in self.observations.items()}

    def clip(self, output: Array) -> Array:
        """The action that the network's output stands for."""
        return clip(output, *self._clip)

    def targets(self, output: Array) -> Array:
        """Joint targets in the robot's order from the network's output. Ends the step."""
        action = self.clip(output)
        wanted = self.aimed(action, self.last_action, self._offset)
        if self.tunings is not None:
            correction = self.residual.outputs[:, 3:] if self.residual else 0.0
            wanted = wanted + self.layout.offsets(self.tunings, correction)
        if self.playback and self.playback.settle_steps:
            settling, slowly = self.playback.settling(self.steps)
            wanted = np.where(settling, slowly, wanted)
            action = np.where(settling, (slowly - self._offset) / self.scale, action)
        self.last_action = action
        self.steps += 1
        return self.in_robot_order(self.clip_targets(self.within_reach(wanted, self._position)))

    def aimed(self, action: Array, last_action: Array, position: Array) -> Array:
        """The targets of the policy's joints, before tuning and limits. Training traces this."""
        if self._blend < 1.0:
            action = self._blend * action + (1.0 - self._blend) * last_action
        offset = position if self._relative else self._offset
        return offset + self.scale * self.action_scale * action

    def within_reach(self, aimed: Array, position: Array) -> Array:
        """By the contract's `action.torque_share`."""
        if self._reach is None:
            return aimed
        return np.minimum(np.maximum(aimed, position - self._reach), position + self._reach)

    def clip_targets(self, aimed: Array) -> Array:
        low, high = self.target_clip
        return np.minimum(np.maximum(aimed, low), high)

    def in_robot_order(self, targets: Array) -> Array:
        """From those of the policy's joints to those of all, the held ones included."""
        whole = np.empty_like(targets, shape=self._hold.shape)
        whole[:] = self._hold
        whole[:, self.order] = targets
        return whole

    def action_for(self, targets: Array) -> Array:
        """The action that would have given these targets, as nearly as one can."""
        offset = targets.take(self.order, -1) - self._offset
        return self.clip(np.divide(offset, self.scale, out=0 * offset, where=self.scale != 0))

    def copy_memory(self, other: "PolicyIO", rows: Indices) -> None:
        """Takes on the history, clocks and last action of these robots of the same policy."""
        self.steps = other.steps[rows]
        self._moved_at = other._moved_at[rows]
        self.last_action = other.last_action[rows]
        for name, part in self.observations.items():
            part.frames = other.observations[name].frames[rows]

    def clip_command(self, command: Array) -> Array:
        return clip(command, *self._command_range)

    def tuned(self, inputs: TermInputs, tunings: Array) -> TermInputs:
        """With the command that the network is told. Adaptation traces this."""
        layout, self.residual = self.layout, None
        if layout.has_residual(tunings):
            weights, last = tunings[:, layout.residual], inputs.last_action * self.scale
            self.residual = layout.network.run(weights, inputs, last)
        correction = self.residual.outputs[:, :3] if self.residual else 0.0
        told = layout.command(tunings, inputs.command, correction)
        return replace(inputs, command=self.clip_command(told / COMMAND_REACH) * COMMAND_REACH)

    def term_inputs(
        self, sensors: Sensors, command: Array, reference: Reference | None = None
    ) -> TermInputs:
        """A wheel's angle reads zero, since it grows without bound.

        `reference` takes the place of the clip's.
        """
        if self._angled is not None:
            sensors = replace(sensors, position=sensors.position * self._angled.astype(float))
        if self.playback and not reference:
            reference = self.playback.reference(self.steps, sensors)
        return TermInputs(
            sensors,
            sensors.position.take(self.order, -1),
            sensors.velocity.take(self.order, -1),
            self.default_pose,
            self.clip_command(command),
            self.last_action,
            self.steps[:, None] * self.period_s,
            self._robot_joints,
            self.channels.values,
            self.views,
            reference,
            (self.steps - self._moved_at)[:, None] * self.period_s,
        )


def _external(contract: Contract, robot: Robot) -> Indices:
    with schema.under("external_joints"):
        schema.check_unique(contract.external_joints)
        for name in filter(contract.joints.__contains__, contract.external_joints):
            raise InputError(f"{name} is in `joints` too, but a joint has only one driver")
        for name in filter(robot.wheels.__contains__, contract.external_joints):
            raise InputError(f"{name} is a wheel, and another program can give only angles")
        return robot.indices(contract.external_joints)


def _kp_parser(robot: Robot) -> Callable[[object], float]:
    return schema.non_negative if robot.wheels else schema.positive


def _check_wheels(robot: Robot, pose: Array, gains: Gains) -> None:
    """A kp of zero is how a contract says that a target is a velocity."""
    for i, joint in enumerate(robot.joints):
        if not robot.limits.wheels[i]:
            if gains.kp[i] == 0:
                raise InputError(f"kp.{joint}: must be above 0, since it is not in `wheels`")
        elif gains.kp[i] or pose[i] or not gains.kd[i]:
            raise InputError(
                f"{joint} is a wheel, whose target is a velocity, so it needs a kp of 0, a pose of "
                f"0 and a kd above 0; found {gains.kp[i]:g}, {pose[i]:g} and {gains.kd[i]:g}"
            )


def _held(contract: Contract, robot: Robot) -> Array:
    """Rows of the pose, kp and kd of all joints, with the contract's for those that it holds."""
    rows = np.array([robot.stand_pose, robot.stand_gains.kp, robot.stand_gains.kd])
    names = [joint for joint in robot.joints if joint not in contract.joints]
    parsers = {"pose": schema.number, "kp": _kp_parser(robot), "kd": schema.non_negative}
    for row, (key, parse) in zip(rows, parsers.items(), strict=True):
        if (given := getattr(contract.held, key)) is None:
            continue
        with schema.under("held", key):
            if not names:
                raise InputError("the policy drives every joint, so none is held")
            found = schema.by_name(given, names, parse, "held joint")
        for index, value in zip(robot.indices(names), found, strict=True):
            row[index] = row[index] if value is None else value
    low, high = robot.limits.lower, robot.limits.upper
    for i in np.flatnonzero((rows[0] < low) | (rows[0] > high)):
        raise InputError(
            f"held.pose.{robot.joints[i]}: {rows[0, i]:g} is outside the joint's range; "
            f"it must be from {low[i]:g} to {high[i]:g} rad"
        )
    return rows


def takes_commands(contract: Contract) -> bool:
    """Whether a policy reads the velocity command. A user's own term may do so too."""
    terms = [term.term for spec in contract.inputs.values() for term in spec.terms]
    return any("command" in term or term not in TERMS for term in terms)
