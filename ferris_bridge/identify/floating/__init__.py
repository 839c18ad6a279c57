"""Identification from ordinary walking, with encoders and an IMU alone."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from ferris_bridge.core.arrays import Array
from ferris_bridge.core.errors import InputError
from ferris_bridge.core.world import World
from ferris_bridge.identify.floating import delay
from ferris_bridge.identify.floating.equations import Equations
from ferris_bridge.identify.floating.estimates import Belief
from ferris_bridge.identify.floating.friction import fit_friction
from ferris_bridge.identify.floating.solution import solve
from ferris_bridge.identify.floating.stretches import find_stretches
from ferris_bridge.identify.floating.unknowns import Unknowns
from ferris_bridge.identify.floating.windows import Windows
from ferris_bridge.identify.result import Comparison, Estimate, Fit
from ferris_bridge.logs.log import Log
from ferris_bridge.sim.legs import read_legs
from ferris_bridge.sim.model import RobotModel

_COMPARED_WINDOWS = 120
_MOST_FRICTION = 2.0
# RMSE on slippery ground over that on firm. True slip gave up to 2.8 when it was recorded on
# another contact model, since this one slides more; dragged feet gave 4.5 and over.
_REFUTED = 3.5
_FAST_ENOUGH_S = 0.003
_STRETCHES_FOR_DELAY = 6
_DOUBT_WITHOUT_EFFORTS_MS, _CONTRAST_WITHOUT_EFFORTS = 2.0, 0.1


def fit_floating(model: RobotModel, logs: Sequence[Log]) -> Fit:
    robot, legs = model.robot, read_legs(model)
    for log in logs:
        for name in ("target", "kp", "kd"):
            log.need(name)
    stretches, unknowns = find_stretches(logs), Unknowns(model, legs)
    equations = [Equations(model, legs, unknowns, stretch) for stretch in stretches]
    torques = [delay.reported_torque(stretch) for stretch in stretches]
    notes = []
    if all(np.isfinite(torque).all() and torque.any() for torque in torques):
        action = delay.delay_from_efforts(robot, stretches)
    else:
        some = equations[:: -(-len(equations) // _STRETCHES_FOR_DELAY)]

        def misfit(delay_s: float) -> Array:
            implied = [delay.implied_torque(robot, part.stretch, delay_s) for part in some]
            return solve(model, legs, unknowns, some, implied).misfit

        doubt = _DOUBT_WITHOUT_EFFORTS_MS, _CONTRAST_WITHOUT_EFFORTS
        if (action := delay.search_delay(misfit, (0.015, 0.003), *doubt)) is None:
            raise InputError(
                f"{logs[0].path}: has no efforts, and its targets explain the motion at no delay; "
                "check the joints' order and the gains, or record the robot walking"
            )
        torques = [delay.implied_torque(robot, s, delay.effect_s(action.value)) for s in stretches]
        notes.append("Without efforts, the torques are those of the PD law.")
    solution = solve(model, legs, unknowns, equations, torques)
    belief = Belief.of(model, unknowns, solution)
    fit = belief.fit()
    fit.confounded.append(("com_offset_m", "payload_position_m"))
    fit.notes += notes
    if not solution.stepping:
        fit.confounded = [*dict.fromkeys([("payload_kg", "motor_strength"), *fit.confounded])]
        fit.notes.append("No foot left the ground, so little is determined; record a walk.")
    if (period_s := max(stretch.period_s for stretch in stretches)) > _FAST_ENOUGH_S:
        fit.notes.append(
            f"At {1 / period_s:.0f} Hz the torques' steps are blurred, and the intervals may be "
            "too narrow; record at 500 Hz or more."
        )
    if (lighter := -float(belief.mean[0])) > 3 * np.sqrt(belief.covariance[0, 0]):
        fit.notes.append(
            f"The robot is {lighter:.1f} kg lighter than its model; correct the model."
        )
    _add(fit, model, "action_delay_ms", action, 0.0, delay.LONGEST_S * 1e3)
    if action and (sensing := delay.sensor_delay(stretches, action)):
        fit.parameters["sensor_delay_ms"] = sensing
    forces = [e.foot_forces(t, solution.values) for e, t in zip(equations, torques, strict=True)]
    friction, least = fit_friction(forces, [e.sole_velocity for e in equations], legs.weight_n)
    if friction and _slip_refuted(
        Windows(model, legs, stretches, _COMPARED_WINDOWS), fit, friction
    ):
        friction = None
    _add(fit, model, "friction", friction, least, _MOST_FRICTION)
    if friction is None:
        fit.notes.append("The feet did not slip clearly, so the ground's friction is unknown.")
    return fit


def _slip_refuted(windows: Windows, fit: Fit, friction: Estimate) -> bool:
    """An even gait that drags a foot looks like slip too, but simulates far worse with it."""
    slippery = replace(fit, parameters=fit.parameters | {"friction": friction})
    firm, slipping = (
        np.square(windows.simulate(each.world(windows.model.parts)) - windows.recorded).mean()
        for each in (fit, slippery)
    )
    return bool(slipping > _REFUTED**2 * firm)


def _add(
    fit: Fit, model: RobotModel, key: str, estimate: Estimate | None, low: float, high: float
) -> None:
    nominal = float(model.nominal[key][0, 0])
    fit.parameters[key] = estimate or Estimate(nominal, min(low, nominal), max(high, nominal))
    if estimate is None:
        fit.undetermined.append(key)


def compare_floating(model: RobotModel, log: Log, world: World) -> Comparison:
    windows = Windows(model, read_legs(model), find_stretches([log], 1.0), _COMPARED_WINDOWS)

    def in_a_row(angles: Array) -> Array:
        """Without each window's start, which is the recorded state itself."""
        parted = angles.copy()
        parted[0] = np.nan
        return parted.swapaxes(0, 1).reshape(-1, angles.shape[-1])

    before, after = (in_a_row(windows.simulate(each)) for each in (World(), world))
    return Comparison(log.path, windows.time.T.ravel(), in_a_row(windows.recorded), before, after)
