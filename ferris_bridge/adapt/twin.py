"""A simulated twin of the robot as it is now, and what has changed, in words."""

from dataclasses import dataclass, replace

import numpy as np

from ferris_bridge.core import World
from ferris_bridge.identify.floating import compare_floating, fit_floating
from ferris_bridge.identify.result import SLOPE, Fit
from ferris_bridge.logs.log import Log
from ferris_bridge.sim.model import RobotModel, read_legs

_FITTED_SHARE = 0.75
# On held-out walks of simulated robots, twins that had the whole change were off by 4 to 23 mrad,
# and those that lacked a part of it by 38 or more, and then hardly less than the plain model.
_EXPLAINED_RAD = 0.03
_LEAST_CUT = 0.7
_UNEXPLAINED_RAD = 0.06
_WORSE = 1.2
# Smaller changes are not worth a word. A live graph has about 5 ms of delay by itself.
_MASS_SHARE = 0.04
_STRENGTH = 0.1
_DELAY_MS = 8.0
_SHIFT_M = 0.015
_LOSS_SHARE = 0.01


@dataclass(frozen=True)
class Twin:
    """A world fitted to the robot as it is now."""

    fit: Fit
    rmse_rad: tuple[float, float]
    """Of the nominal model and of the twin, on motion that was not fitted."""

    @property
    def rejection(self) -> str | None:
        before, after = self.rmse_rad
        figures = f"{after * 1e3:.0f} mrad against {before * 1e3:.0f}"
        if after > _WORSE * before and after > _EXPLAINED_RAD / 2:
            return f"the twin predicts the robot's motion worse than the plain model: {figures}"
        if after > np.clip(_LEAST_CUT * before, _EXPLAINED_RAD, _UNEXPLAINED_RAD):
            return (
                f"the twin explains too little of the robot's motion ({figures} for the plain "
                "model), so something has changed that it cannot simulate"
            )
        return None

    def world(self, model: RobotModel) -> World:
        return self.fit.world(model.parts, uncertain=True)


def part_of(log: Log, begin: float, end: float) -> Log:
    """Only the joints' angles are cut; they decide which times are used."""
    return replace(
        log, signals=log.signals | {"position": log.need("position").between(begin, end)}
    )


def check_twin(model: RobotModel, fit: Fit, fresh: Log) -> Twin:
    comparison = compare_floating(model, fresh, fit.world(model.parts), fit.uphill_rad)
    return Twin(fit, comparison.rmse_rad())


def fit_twin(model: RobotModel, log: Log) -> Twin:
    """The last quarter of the walk is kept to check the twin."""
    time = log.need("position").time
    walking = time[log.mode_at(time) == "walk"] if log.modes else time
    split = np.quantile(walking if len(walking) else time, _FITTED_SHARE)
    fit = fit_floating(model, [part_of(log, -np.inf, split)])
    return check_twin(model, fit, part_of(log, split, np.inf))


def describe_change(model: RobotModel, fit: Fit) -> str:
    """Against the robot's nominal values."""
    robot = model.robot
    nominal = {key: values[0] for key, values in model.nominal.items()}
    drawn = fit.world(model.parts).draw(model.nominal, np.random.default_rng(0), 1)
    change = {key: drawn[key][0] - nominal[key] for key in nominal}
    words = []
    mass = change["payload_kg"][0]
    moment = change["com_offset_m"] * model.model.body(model.base).mass
    if abs(mass) > _MASS_SHARE * model.mass:
        words.append(", ".join([f"payload {mass:+.1f} kg", *_describe_shift(moment / abs(mass))]))
    elif shift := _describe_shift(change["com_offset_m"]):
        words.append(f"centre of mass {', '.join(shift)}")
    words += _weaknesses(model, drawn["motor_strength"][0] / nominal["motor_strength"])
    for joint, offset in zip(robot.joints, change["encoder_offset_rad"], strict=True):
        words += [f"the encoder of {joint} off by {offset:+.2f} rad"] * bool(offset)
    if abs(delay := (change["action_delay_ms"] + change["sensor_delay_ms"])[0]) > _DELAY_MS:
        words.append(f"delay {delay:+.0f} ms")
    torque = float(np.median(robot.limits.torque))
    if abs(friction := change["joint_friction_nm"].mean()) > _LOSS_SHARE * torque:
        words.append(f"joint friction {friction:+.1f} N m")
    if abs(damping := change["joint_damping"].mean()) > _LOSS_SHARE * torque:
        words.append(f"joint damping {damping:+.1f} N m s")
    if "friction" not in fit.undetermined and "friction" in fit.parameters:
        words.append(f"ground friction {drawn['friction'][0, 0]:.2f}")
    if slope := change[SLOPE][0]:
        words.append(f"a slope of {slope:.0f}°")
    return "; ".join(words) or "nothing differs clearly from the robot's model"


def _describe_shift(shift: np.ndarray) -> list[str]:
    sides = ("forward", "back"), ("left", "right")
    return [
        f"{abs(metres) * 100:.0f} cm {side[bool(metres < 0)]}"
        for metres, side in zip(shift[:2].tolist(), sides, strict=True)
        if abs(metres) > _SHIFT_M
    ]


def _weaknesses(model: RobotModel, strength: np.ndarray) -> list[str]:
    """By the largest groups of joints that agree: all, a leg's, or one."""
    joints = model.robot.joints
    groups = [("all motors", list(range(len(joints))))]
    legs = zip(model.robot.feet, read_legs(model).chains(), strict=True)
    groups += [(f"the leg of {foot}", chain) for foot, chain in legs]
    groups += [(name, [index]) for index, name in enumerate(joints)]
    words = []
    named = np.zeros(len(joints), bool)
    for name, group in groups:
        mean = strength[group].mean()
        if (
            abs(mean - 1) > _STRENGTH > np.abs(strength[group] - mean).max()
            and not named[group].any()
        ):
            named[group] = True
            words.append(f"{name} at {mean * 100:.0f} % strength")
    return words
