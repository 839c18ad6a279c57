"""Any policy with the gradient of its targets, back to what it sensed and to its tuning.

The steps are `Policy`'s own, so they are exactly what a robot runs. Only the way back is here.
"""

from dataclasses import dataclass, replace

import numpy as np

from ferris_bridge.core import Array, Mask, Robot, Sensors
from ferris_bridge.core.forecast import Forecast
from ferris_bridge.core.policy import Policy, PolicySource, residual
from ferris_bridge.core.policy.contract import Input
from ferris_bridge.core.policy.io import Observation
from ferris_bridge.core.policy.network import SHIFT_INPUT, Network, read_model
from ferris_bridge.core.policy.tuning import MOST_BIAS, bias_share
from ferris_bridge.diffsim.engine import Layout
from ferris_bridge.diffsim.network import DifferentiableNetwork, NotDifferentiable, Tape

_LINEAR_TERMS = (
    *("linear_velocity", "angular_velocity", "command", "last_action"),
    *("joint_offset", "joint_position", "joint_velocity"),
)
_FIXED_TERMS = "gait_clock", "leg_phase", "constant", "topic"


def sensed_layout(joints: int) -> Layout:
    """What a policy can learn of the robot. Vectors are in the base's axes."""
    vectors = dict.fromkeys(("angular_velocity", "gravity", "linear_velocity"), 3)
    return Layout(vectors | {"position": joints, "velocity": joints})


class _TapedNetwork(Network):
    def __init__(self, source: PolicySource) -> None:
        latent = source.contract.latent.output if source.contract.latent else None
        super().__init__(source.network, latent=latent)
        self.graph = DifferentiableNetwork(read_model(self.path, latent), self.inputs)
        self.tape: Tape = []

    def run(self, inputs: dict[str, Array]) -> dict[str, Array]:
        outputs, self.tape = self.graph.forward(inputs)
        return outputs


@dataclass(frozen=True)
class _Step:
    tape: Tape
    command: Array
    residual: residual.Activations
    free_actions: Mask
    free_targets: Mask
    first: Mask


class DifferentiablePolicy(Policy):
    """Call `begin`, then `step` some times, then `step_back` as often.

    An estimated velocity is taken to change as the true one does. Raises `NotDifferentiable`.
    """

    network: _TapedNetwork

    def __init__(self, source: PolicySource, robot: Robot, count: int) -> None:
        super().__init__(source, robot, count, tunable=True)
        self.network = _TapedNetwork(source)
        self._count = count
        self.sensed = sensed_layout(len(robot.joints))
        widths = {name: rows.stop - rows.start for name, rows in self.sensed.rows.items()}
        self._signals = Layout(widths | {"command": 3, "last_action": len(self.io.order)})
        self._slopes = {
            name: self._frame_slopes(self.contract.inputs[name], observation)
            for name, observation in self.io.observations.items()
        }

    def begin(self, tuning: Array) -> None:
        """`tuning` has a residual network, and is for all robots. The gradient starts at zero."""
        self._tuning = tuning
        self._steps = list[_Step]()
        self.io.tunings = np.broadcast_to(tuning, (self._count, len(tuning)))
        self.gradient = np.zeros_like(tuning)
        """Of the tuning, but for its gains, which act in the physics."""
        self._d_last_action = np.zeros_like(self.io.last_action)
        self._d_state: dict[str, Array] = {}
        self._d_frames = {
            name: np.zeros((self._count, each.depth, each.frame_width), np.float32)
            for name, each in self.io.observations.items()
        }

    def step(
        self,
        sensors: Sensors,
        command: Array,
        privileged: Array | None = None,
        forecast: Forecast | None = None,
    ) -> Array:
        targets = super().step(sensors, command, forecast=forecast)
        io = self.io
        assert io.residual
        own = targets[:, io.order]
        low, high = io.target_clip
        free = io.last_action == self.outputs[self.contract.action.output]
        masks = free, (own > low) & (own < high), io.steps == 1
        self._steps.append(_Step(self.network.tape, command, io.residual, *masks))
        return targets

    def step_back(self, d_targets: Array, l2_penalty: float = 0.0) -> Array:
        """Gives the gradient of what the step sensed, (robots, `sensed`), and adds to `gradient`.

        The loss gains `l2_penalty` times half the square of the residual network's offsets.
        """
        step = self._steps.pop()
        io = self.io
        contract = self.contract
        layout = self.io.layout
        rows = self._signals.rows
        outputs = step.residual.outputs
        d_own = d_targets[:, io.order] * step.free_targets
        d_action = d_own * (io.scale * contract.action.blend) + self._d_last_action
        seeds = {fed: self._d_state[n] for n, fed in contract.state.items() if n in self._d_state}
        seeds[contract.action.output] = d_action * step.free_actions
        d_inputs = self._d_state = self.network.graph.backward(step.tape, seeds)
        if contract.latent and SHIFT_INPUT in d_inputs:
            self.gradient[layout.latent] += d_inputs[SHIFT_INPUT].sum(0)[contract.latent.elements]
        d_signals = np.zeros((self._count, self._signals.size))
        for name, d_frames in self._d_frames.items():
            d_frames.reshape(self._count, -1)[:, io.observations[name].gather] += d_inputs.get(
                name, 0
            )
            if (history := contract.inputs[name].history) and history.fill == "copies":
                d_frames[step.first, 0] = d_frames[step.first].sum(1)
            d_signals += d_frames[:, 0] @ self._slopes[name]
            d_frames[:, :-1] = d_frames[:, 1:]
            d_frames[:, -1] = 0.0
        if contract.action.relative:
            d_signals[:, rows["position"].start + io.order] += d_own

        d_told = d_signals[:, rows["command"]]
        d_bias = d_told * bias_share(step.command)
        d_bias *= np.abs(self._tuning[layout.bias] + outputs[:, :3] * MOST_BIAS) < MOST_BIAS
        offsets = layout.offsets(self._tuning[None], outputs[:, 3:])
        most = layout.most_offset_rad
        d_offsets = d_own * (np.abs(offsets) < most)
        self.gradient[layout.gain] += (d_told.T @ step.command).ravel()
        self.gradient[layout.bias] += d_bias.sum(0)
        self.gradient[layout.offset.start + io.order] += d_offsets.sum(0)
        d_offsets += l2_penalty * most * outputs[:, 3:]
        self._residual_back(
            step.residual, np.hstack([d_bias * MOST_BIAS, d_offsets * most]), d_signals
        )
        self._d_last_action = d_signals[:, rows["last_action"]]
        self._d_last_action += d_own * (io.scale * (1.0 - contract.action.blend))
        return d_signals[:, : self.sensed.size]

    def _residual_back(
        self, done: residual.Activations, d_outputs: Array, d_signals: Array
    ) -> None:
        layout = self.io.layout
        rows = self._signals.rows
        order = self.io.order
        hidden, output = layout.network.layers(self._tuning[layout.residual])
        d_hidden, d_output = layout.network.layers(self.gradient[layout.residual])
        inputs, units = np.hsplit(done.seen, [layout.network.inputs])
        d_sums = d_outputs * (1.0 - done.outputs**2)
        d_output += d_sums.T @ done.seen
        d_inputs, d_units = np.hsplit(d_sums @ output, [layout.network.inputs])
        d_units = d_units * (1.0 - units**2)
        d_hidden += d_units.T @ inputs
        d_inputs = d_inputs + d_units @ hidden
        d_position, d_velocity, d_last = np.hsplit(d_inputs[:, 5:-4], 3)
        d_signals[:, rows["angular_velocity"]] += d_inputs[:, :3] * residual.GYRO_SCALE
        d_signals[:, rows["gravity"]][:, :2] += d_inputs[:, 3:5] * residual.GRAVITY_SCALE
        d_signals[:, rows["position"].start + order] += d_position * residual.ANGLE_SCALE
        d_signals[:, rows["velocity"].start + order] += d_velocity * residual.SPEED_SCALE
        d_signals[:, rows["last_action"]] += d_last * (residual.ANGLE_SCALE * self.io.scale)

    def _frame_slopes(self, spec: Input, observation: Observation) -> Array:
        """(frame, signals). Each term is computed with one signal after another raised by one."""
        size = self._signals.size
        example = self.io.example
        raised = {n: v.T for n, v in self._signals.split(np.eye(size, size + 1)).items()}
        sensors = Sensors(
            position=raised["position"],
            velocity=raised["velocity"],
            effort=0 * raised["velocity"],
            orientation=example.sensors.orientation[:1],
            angular_velocity=raised["angular_velocity"],
            acceleration=0 * raised["gravity"],
            linear_velocity=raised["linear_velocity"],
        )
        inputs = replace(
            example,
            sensors=sensors,
            position=sensors.position[:, self.io.order],
            velocity=sensors.velocity[:, self.io.order],
            command=raised["command"],
            last_action=raised["last_action"],
        )
        parts = []
        for term, bound in zip(spec.terms, observation.terms, strict=True):
            if term.term in _LINEAR_TERMS:
                values = bound.compute(inputs)
            elif term.term == "gravity":
                values = raised["gravity"][:, bound.elements]
            elif term.term in _FIXED_TERMS:
                values = np.zeros((size + 1, bound.width))
            else:
                raise NotDifferentiable(f"its term {term.term} has no gradient here")
            parts.append((values[:-1] - values[-1]) * bound.scale)
        return np.hstack(parts).T.astype(np.float32)
