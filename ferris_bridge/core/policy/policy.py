"""A policy: a network and the contract that says how to feed it."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace
from math import prod
from pathlib import Path
from types import MappingProxyType

import numpy as np

from ferris_bridge.core import schema
from ferris_bridge.core.arrays import Array, Indices, Mask
from ferris_bridge.core.errors import InputError
from ferris_bridge.core.estimator import StateEstimator
from ferris_bridge.core.forecast import Forecast
from ferris_bridge.core.legs import Legs
from ferris_bridge.core.linkage import Linkage
from ferris_bridge.core.policy.contract import ENCODER_FILE, Contract
from ferris_bridge.core.policy.encoder import Encoder
from ferris_bridge.core.policy.io import PolicyIO
from ferris_bridge.core.policy.motion import network_clip, network_path
from ferris_bridge.core.policy.network import SHIFT_INPUT, Network
from ferris_bridge.core.policy.provenance import Provenance
from ferris_bridge.core.robot import Robot
from ferris_bridge.core.signals import Sensors
from ferris_bridge.core.views import Encoding, View


@dataclass(frozen=True)
class PolicySource:
    """Where a policy's two parts are, whatever form it came in."""

    contract: Contract
    network: Path
    origin: Path
    """The file that the contract was read from, for error messages."""
    legs: Callable[[], Legs] | None = None
    """Gives the robot's kinematics, if the policy turns out to need the state estimator."""
    kind: str = "contract"
    """The format that it was read from."""
    notes: tuple[str, ...] = ()
    """What the user should know about how it was read."""
    origin_keys: dict[str, tuple[str, ...]] = field(default_factory=dict)
    """For some of the contract's dotted keys, the key in an export that sets them."""
    origin_motors: tuple[str, ...] = ()
    """The joints as the export numbers them, if it gives its order as numbers."""
    provenance: Provenance = field(default_factory=Provenance)
    """The values that the export's files stated."""
    linkage: Callable[[], Linkage] | None = None
    """Gives the robot's masses and shapes, if the shield turns out to need them."""
    spared: tuple[str, ...] = ()
    """Of a backup: the joints that another program may have moved, which are not left to it."""

    @property
    def encoder(self) -> Path | None:
        return self.network.with_name(ENCODER_FILE) if self.contract.encoder else None


NO_POLICIES: Mapping[str, PolicySource] = MappingProxyType({})


class Policy:
    """Sensors and a command in, joint targets out, for a batch of robots.

    With `tunable` it is made ready for any row that is put into `io.tunings`.
    """

    def __init__(
        self, source: PolicySource, robot: Robot, count: int = 1, *, tunable: bool = False
    ) -> None:
        self.source, self.contract = source, source.contract
        self._latent = self.contract.latent if tunable or self.contract.tuning else None
        self.network = Network(
            source.network, count > 1, self._latent.output if self._latent else None
        )
        with schema.in_file(source.origin):
            self.clip = network_clip(self.contract, self.network)
            self.path = network_path(self.contract, self.network)
            self.io = PolicyIO(self.contract, robot, count, self.clip, self.path)
            self._check_against_network()
            self.encoder: Encoder | None = None
            """A replay removes it, and shows the policy its recorded output."""
            if source.encoder and self.contract.encoder:
                with schema.under("encoder"):
                    self.encoder = Encoder(self.contract.encoder, source.encoder, self.io)
            elif any(isinstance(view, Encoding) for view in self.io.views):
                raise InputError("encoder: missing, though a term reads its output")
            if 2 * self.io.period_s > robot.safety.timeout_s:
                raise InputError(
                    f"rate_hz: {self.contract.rate_hz:g} is too slow for {robot.name}'s time-out; "
                    f"set safety.timeout_s to {2 * self.io.period_s:g} or more in {robot.path}"
                )
            self.estimator: StateEstimator | None = None
            slow = self.encoder.observations.values() if self.encoder else ()
            if self.io.needs_linear_velocity or any(each.needs_linear_velocity for each in slow):
                if source.legs is None:
                    raise InputError("linear_velocity: needs the robot's legs; use `open_policy`")
                self.estimator = StateEstimator(source.legs(), count)
        self._state: dict[str, Array] = {
            name: np.zeros((count, prod(self.network.inputs[name])), np.float32)
            for name in self.contract.state
        }
        self.inputs: dict[str, Array] = {}
        """What the network was last given."""
        self.outputs: dict[str, Array] = {}
        self.sensors: Sensors | None = None
        """What the last step read, with the estimated velocity if the policy needs one."""

    def views(self) -> list[View]:
        """Those that a camera must fill, for the policy or for its encoder."""
        every = [*self.io.views, *(self.encoder.views if self.encoder else ())]
        return [view for view in dict.fromkeys(every) if not isinstance(view, Encoding)]

    def show(self, view: View, values: Array) -> None:
        """A row for each robot. It holds until the next."""
        for views in self.io.views, self.encoder.views if self.encoder else {}:
            if view in views:
                views[view] = values.astype(np.float32)

    def reset(self, which: Mask | Indices | slice = slice(None)) -> None:
        """Forgets history, clocks and recurrent state, as at each hand-over."""
        self.io.reset(which)
        if self.encoder:
            self.encoder.reset(which)
        for state in self._state.values():
            state[which] = 0.0

    def copy_memory(self, other: "Policy", rows: Indices) -> None:
        """Takes on the memory of these robots of the same policy, one for each of its own."""
        self.io.copy_memory(other.io, rows)
        self._state = {name: state[rows] for name, state in other._state.items()}

    def watch(self, sensors: Sensors, command: Array, forecast: Forecast | None = None) -> None:
        """A step whose action is not needed. It spares the network, unless that has a memory."""
        if self._state:
            self.step(sensors, command, forecast=forecast)
        else:
            self._observe(sensors, command, forecast)
            self.io.steps += 1

    def step(
        self,
        sensors: Sensors,
        command: Array,
        privileged: Array | None = None,
        forecast: Forecast | None = None,
    ) -> Array:
        """Targets in the robot's joint order. `privileged` is for scoring a teacher."""
        self._observe(sensors, command, forecast)
        if self.contract.privileged_input and privileged is not None:
            self.inputs[self.contract.privileged_input] = privileged
        if self.io.playback and (index := self.io.playback.frame_input):
            self.inputs[index] = self.io.playback.frame(self.io.steps)[:, None].astype(np.float32)
        self.outputs = self.network.run(self.inputs | self._latent_shift())
        self._state = {name: self.outputs[fed].copy() for name, fed in self.contract.state.items()}
        return self.io.targets(self.outputs[self.contract.action.output].astype(float))

    def _observe(self, sensors: Sensors, command: Array, forecast: Forecast | None) -> None:
        if self.estimator and sensors.linear_velocity is None:
            velocity = self.estimator.update(sensors, self.io.period_s)
            sensors = replace(sensors, linear_velocity=velocity)
        self.sensors = sensors
        if forecast and self.contract.delay_compensation:
            sensors = forecast.shown(sensors)
        if self.encoder:
            self.encoder.step(self.io.term_inputs(sensors, command))
        self.inputs = self.io.observe(sensors, command) | self._state

    def _latent_shift(self) -> dict[str, Array]:
        if self._latent is None:
            return {}
        shift = np.zeros((len(self.io.steps), prod(self.network.inputs[SHIFT_INPUT])), np.float32)
        if self.io.tunings is not None:
            shift[:, self._latent.elements] = self.io.tunings[:, self.io.layout.latent]
        return {SHIFT_INPUT: shift}

    def _check_against_network(self) -> None:
        contract, network, file = self.contract, self.network, self.network.path.name

        sizes = {name: observation.size for name, observation in self.io.observations.items()}
        if contract.motion and contract.motion.frame_input:
            sizes[contract.motion.frame_input] = 1
        network.check(sizes, contract.state, (contract.privileged_input, SHIFT_INPUT))
        if latent := contract.latent:
            width = network.size_of("latent.output", latent.output, "outputs")
            if max(latent.elements) >= width:
                raise InputError(f"latent.elements: {latent.output} has only 0 to {width - 1}")
        given = network.size_of("action.output", contract.action.output, "outputs")
        if given != len(contract.joints):
            raise InputError(
                f"joints: {len(contract.joints)} are listed, but {file} gives {given} actions"
            )
