"""The numbers around a policy that may change while it runs.

Adaptation changes a tuning, and an operator changes the scales.
"""

from collections.abc import Sequence
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from ferris_bridge.core import schema
from ferris_bridge.core.arrays import Array
from ferris_bridge.core.errors import InputError
from ferris_bridge.core.policy.contract import Contract, TuningSection
from ferris_bridge.core.policy.residual import MOST_WEIGHT, ResidualNetwork
from ferris_bridge.core.robot import Robot

COMMAND_REACH = 1.5
"""A policy that lags its command may be told up to this multiple of its trained range."""
_FULL_BIAS = 0.2  # the size of command from which the whole bias applies
MOST_BIAS, _MOST_GAIN_CHANGE, _MOST_LATENT = 0.4, 0.75, 3.0
_PER_JOINT = "joint_offset_rad", "kp_scale", "kd_scale"


class Scales(NamedTuple):
    """Factors on a policy's gains, and on the size of its actions."""

    kp_scale: float = 1.0
    kd_scale: float = 1.0
    action_scale: float = 1.0


AS_TRAINED = Scales()


def scale_bounds(robot: Robot) -> dict[str, tuple[float, float]]:
    """They are narrow, since nothing tests an operator's scales before the robot walks on them."""
    safety = robot.safety
    least = safety.least_scale or (1.0 if robot.hoist else 0.9)
    gains = least, safety.most_gain_scale
    actions = least, safety.most_action_scale
    return {"kp_scale": gains, "kd_scale": gains, "action_scale": actions}


def scales_refusal(robot: Robot, scales: Scales) -> str | None:
    for (name, (low, high)), value in zip(scale_bounds(robot).items(), scales, strict=True):
        if not low <= value <= high:
            return f"{name} is {value:g}, allowed {low:.3g} to {high:.3g} by the robot's `safety`"
    return None


def scaled_contract(contract: Contract, scales: Scales) -> Contract:
    """One that does by itself what `contract` does with these scales."""

    def times(value: object, factor: float) -> object:
        return (
            value if factor == 1 else (schema.per_joint(value, contract.joints) * factor).tolist()
        )

    action = contract.action.model_copy(
        update={"scale": times(contract.action.scale, scales.action_scale)}
    )
    gains = {"kp": times(contract.kp, scales.kp_scale), "kd": times(contract.kd, scales.kd_scale)}
    return contract.model_copy(update={**gains, "action": action})


class TuningLayout:
    """The layout and the bounds of a tuning.

    Tunings are rows of numbers, with joints in the robot's order. The weights of a residual
    network may follow at the end; `neutral`, `low` and `high` are without them.
    """

    def __init__(self, contract: Contract, robot: Robot) -> None:
        self._contract, self._order = contract, robot.indices(contract.joints)
        joints, latent = len(robot.joints), len(contract.latent.elements) if contract.latent else 0
        ends = np.cumsum([0, joints, joints, joints, 9, 3, latent]).tolist()
        parts = [slice(*pair) for pair in pairwise(ends)]
        self.offset, self.kp, self.kd, self.gain, self.bias, self.latent = parts
        self.network = ResidualNetwork(len(contract.joints))
        self.residual = slice(ends[-1], ends[-1] + self.network.size)
        self.most_offset_rad = robot.safety.tuning_offset_rad
        """For a joint's offset and the residual network's correction together."""
        self.neutral: Array = np.zeros(ends[-1])
        """Leaves the policy as it was trained."""
        self.neutral[self.kp] = self.neutral[self.kd] = 1.0
        self.neutral[self.gain] = np.eye(3).ravel()
        safety, driven = robot.safety, np.isin(np.arange(joints), self._order)
        reach = np.zeros_like(self.neutral)
        reach[self.offset], reach[self.latent] = safety.tuning_offset_rad * driven, _MOST_LATENT
        reach[self.gain], reach[self.bias] = _MOST_GAIN_CHANGE, MOST_BIAS
        self.low, self.high = self.neutral - reach, self.neutral + reach
        for gains in (self.kp, self.kd):
            self.high[gains] = safety.tuning_gain_factor**driven
            self.low[gains] = 1.0 / self.high[gains]

    def stored(self) -> Array:
        """The contract's own."""
        tuning, section = self.neutral.copy(), self._contract.tuning
        if section is None:
            return tuning
        for key, part in zip(_PER_JOINT, (self.offset, self.kp, self.kd), strict=True):
            with schema.under("tuning", key):
                tuning[part][self._order] = schema.per_joint(
                    getattr(section, key), self._contract.joints, schema.number
                )
        tuning[self.gain], tuning[self.bias] = np.ravel(section.command_gain), section.command_bias
        if section.latent_shift:
            if len(section.latent_shift) != len(tuning[self.latent]):
                raise InputError("tuning.latent_shift: needs a number for each of latent.elements")
            tuning[self.latent] = section.latent_shift
        with schema.under("tuning"):
            if section.residual:
                layers = {"hidden": section.residual.hidden, "output": section.residual.output}
                for (key, rows), shape in zip(layers.items(), self.network.shapes, strict=True):
                    if [len(row) for row in rows] != [shape[1]] * shape[0]:
                        raise InputError(f"residual.{key}: needs {shape[0]} rows of {shape[1]}")
                tuning = np.concatenate([tuning, *layers["hidden"], *layers["output"]])
            if problem := self.refusal(tuning):
                raise InputError(problem)
        return tuning

    def refusal(self, tuning: Array) -> str | None:
        """Why the robot file does not allow this tuning, if so."""
        if tuning.shape not in ((self.residual.start,), (self.residual.stop,)):
            return f"a tuning of this policy has {len(self.neutral)} numbers, not {tuning.size}"
        low, high = self.bounds(tuning)
        outside = ~((tuning >= low - 1e-4) & (tuning <= high + 1e-4))
        names = *_PER_JOINT, "command_gain", "command_bias", "latent_shift", "residual"
        parts = self.offset, self.kp, self.kd, self.gain, self.bias, self.latent, self.residual
        for name, part in zip(names, parts, strict=True):
            if outside[part].any():
                at = part.start + outside[part].argmax()
                return f"{name} is {tuning[at]:g}, allowed {low[at]:.3g} to {high[at]:.3g}"
        return None

    def bounds(self, tuning: Array) -> tuple[Array, Array]:
        """`low` and `high`, with those of a residual network if `tuning` has one."""
        most = np.full(tuning.shape[-1] - len(self.neutral), MOST_WEIGHT)
        return np.append(self.low, -most), np.append(self.high, most)

    def has_residual(self, tuning: Array) -> bool:
        return tuning.shape[-1] > len(self.neutral)

    def padded(self, tuning: Array) -> Array:
        """With a residual network, which does nothing unless `tuning` had one."""
        return np.append(tuning, np.zeros(self.residual.stop - len(tuning)))

    def blend(self, start: Array, goal: Array, share: float) -> Array:
        if start.shape != goal.shape:
            start, goal = self.padded(start), self.padded(goal)
        return start + share * (goal - start)

    def scaled(self, tuning: Array, scales: Scales) -> Array:
        """With the operator's factors on its gains."""
        product = tuning.copy()
        product[..., self.kp.start + self._order] *= scales.kp_scale
        product[..., self.kd.start + self._order] *= scales.kd_scale
        return product

    def rounded(self, tuning: Array) -> Array:
        """Within the bounds, and as a file holds it."""
        return np.clip(tuning, *self.bounds(tuning)).round(4)

    def contract_with(self, tuning: Array) -> Contract:
        def of_joints(part: slice) -> Sequence[float]:
            return list(tuning[part][self._order].tolist())

        residual = None
        if self.has_residual(tuning):
            hidden, output = self.network.layers(tuning[self.residual])
            residual = {"format": 1, "hidden": hidden.tolist(), "output": output.tolist()}
        section = TuningSection.model_validate(
            {
                "joint_offset_rad": of_joints(self.offset),
                "kp_scale": of_joints(self.kp),
                "kd_scale": of_joints(self.kd),
                "command_gain": tuning[self.gain].reshape(3, 3).tolist(),
                "command_bias": tuning[self.bias].tolist(),
                "latent_shift": tuning[self.latent].tolist(),
                "residual": residual,
            }
        )
        return self._contract.model_copy(update={"tuning": section})

    def command(self, tunings: Array, commands: Array, correction: Array | float = 0.0) -> Array:
        """What the policy is told, a row for each robot. Zero stays zero.

        `correction` is the residual network's, from -1 to 1.
        """
        mixed = np.einsum("rij,rj->ri", tunings[:, self.gain].reshape(-1, 3, 3), commands)
        bias = tunings[:, self.bias] + correction * MOST_BIAS
        return mixed + np.minimum(np.maximum(bias, -MOST_BIAS), MOST_BIAS) * bias_share(commands)

    def offsets(self, tunings: Array, correction: Array | float = 0.0) -> Array:
        """What is added to the targets, in the policy's order. `correction` is as for `command`."""
        most = self.most_offset_rad
        offsets = tunings[:, self.offset][:, self._order] + correction * most
        return np.minimum(np.maximum(offsets, -most), most)


def bias_share(commands: Array) -> Array:
    return np.minimum(np.linalg.norm(commands, axis=-1, keepdims=True) / _FULL_BIAS, 1.0)
