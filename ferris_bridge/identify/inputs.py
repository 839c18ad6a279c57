"""The robot, the policy and the logs of an identification, checked before any work is done."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import mujoco
import numpy as np

from ferris_bridge.core import Array, Gains, InputError, Robot, suggest
from ferris_bridge.core.policy import Policy, PolicySource
from ferris_bridge.identify.excite import MARK
from ferris_bridge.identify.floating.stretches import WALK_SIGNALS
from ferris_bridge.identify.tracks import LAW, find_tracks
from ferris_bridge.importers import open_policy
from ferris_bridge.logs.log import Log, describe_missing
from ferris_bridge.logs.reading import open_bag
from ferris_bridge.sim.model import RobotModel

BASES = ("fixed", "floating")
ON_FEET = 0.4
"""With more than this share of its weight on its feet, a robot is not hung up."""
_SAMPLES = 2000
_SOLE_SHARE = 0.2  # of the standing height: the lever by which a flat foot's moment is weighed


def weight_on_feet(model: RobotModel, pose: Array, torque: Array) -> float:
    """The share that a steady `torque` carries, with the base level. The robot must name feet."""
    compiled, data = model.model, model.posed(pose)
    mujoco.mj_forward(compiled, data)
    dofs = [compiled.joint(name).dofadr[0] for name in model.robot.joints]
    jacobians = np.zeros((len(model.feet), 6, compiled.nv))
    for jacobian, foot in zip(jacobians, model.feet, strict=True):
        mujoco.mj_jacGeom(compiled, data, jacobian[:3], jacobian[3:], compiled.geom(foot).id)
    jacobians[:, 3:] *= _SOLE_SHARE * model.stand_height * model.flat_feet
    levers = jacobians.reshape(-1, compiled.nv)[:, dofs].T
    rcond = 0.01 if model.flat_feet else 0.05  # a biped's knees are nearly straight
    forces = np.linalg.lstsq(levers, data.qfrc_bias[dofs] - torque, rcond=rcond)[0]
    return float(forces[2::6].sum() / (model.mass * np.linalg.norm(compiled.opt.gravity)))


def logged_weight_on_feet(model: RobotModel, log: Log) -> float:
    """By the mean torque in the longest track: the PD law's, or else the reported one."""
    track = max(find_tracks(log), key=lambda track: track.length_s)
    times = np.linspace(track.begin, track.end, _SAMPLES)
    position, limit = track.measured("position", times), model.robot.limits.torque
    if log.missing("target"):
        torque = track.measured("effort", times)
    else:
        torque = track.sent("kp", times) * (track.sent("target", times) - position)
    return weight_on_feet(model, position.mean(0), np.clip(torque, -limit, limit).mean(0))


def ready_to_fit(log: Log, base: str | None) -> Log:
    """Raises InputError with all that the log lacks, for `base` or else for either.

    A walk needs either torques or the whole PD law. A part of that law is left out.
    """
    has_torques = "effort" in log.signals and bool(np.nan_to_num(log.need("effort").values).any())
    by_torque = has_torques and "kp" in log.signals and not (log.need("kp").values > 0).any()
    law = log.missing(*LAW)
    lacks = {
        "fixed": log.missing("position") + law,
        "floating": log.missing(*WALK_SIGNALS) + ([] if has_torques else law),
    }
    hung, walking = (_lack(lacks[each]) for each in BASES)
    walking += (
        "; its torques (in a table, tau_JOINT) would do in place of targets and gains"
        * bool(law and not has_torques)
    )
    if base and lacks.get(base):
        raise InputError(f"{log.path}: has {hung if base == 'fixed' else walking}")
    if all(lacks.values()):
        raise InputError(
            f"{log.path}: as a hung robot's log, it has {hung}. As a walk, it has {walking}"
        )
    if not (law or by_torque) or base == "fixed":
        return log
    note = "without targets and gains, the reported torques are fitted, and no delay is found"
    signals = {name: signal for name, signal in log.signals.items() if name not in LAW}
    return replace(log, signals=signals, notes=[*log.notes, note])


def _lack(names: Sequence[str]) -> str:
    gains = [f"--{gain}" for gain in ("kp", "kd") if gain in names]
    return describe_missing(names) + f"; for the gains, give {' and '.join(gains)}" * bool(gains)


def training_gains(robot: Robot, source: PolicySource | None) -> Gains:
    return Policy(source, robot).io.gains if source else robot.walk_gains


def name_policy(name: str | None, robot: Robot, first_log: Path | None = None) -> str | None:
    """As `--policy` takes it. By default the bag's, unless that is the signal of an excitation."""
    bag = open_bag(first_log.expanduser()) if first_log else None
    if not name and bag and bag.recording and bag.recording.facts.get("robot") == robot.name:
        name = str(bag.recording.policy)
    if not name and robot.policy_path is None:
        return None
    name = name or str(robot.policy_path)
    own = Policy(open_policy(name, robot), robot).network.metadata.get(MARK)
    if own is None:
        return name
    return name_policy(own, robot) if own and Path(own).exists() else None


def find_policy(
    name: str | None, robot: Robot, first_log: Path | None = None
) -> PolicySource | None:
    found = name_policy(name, robot, first_log)
    return open_policy(found, robot) if found else None


def find_base(model: RobotModel, logs: Sequence[Log], asked: str | None) -> str:
    """A log from the ground would give a fixed-base fit that looks sure and is wrong."""
    if asked is not None and asked not in BASES:
        raise InputError(f"--base: no such base {asked!r}; {suggest(asked, BASES)}")
    if not model.feet:
        if asked is None:
            raise InputError(f"--base: give fixed or floating; {model.robot.name} names no feet")
        return asked
    shares = [logged_weight_on_feet(model, log) for log in logs]
    base = asked or ("floating" if shares[0] > ON_FEET else "fixed")
    for log, share in zip(logs, shares, strict=True):
        carried = f"its feet seem to carry {max(share, 0):.0%} of the robot's weight"
        if base == "fixed" and share > ON_FEET:
            raise InputError(
                f"{log.path}: {carried}, but a fixed base needs the legs in the air; "
                "fit it by itself with --base floating, or check its gains"
            )
        if base == "floating" and share <= ON_FEET:
            log.notes.append(f"{carried}; if it was hung up, give --base fixed")
        ready_to_fit(log, base)
    return base
