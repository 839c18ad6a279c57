"""The excitation in simulation, shield included, before anything real moves."""

from itertools import combinations
from pathlib import Path

import mujoco
import numpy as np

from ferris_bridge.core import rotations
from ferris_bridge.core.arrays import Array
from ferris_bridge.core.errors import InputError
from ferris_bridge.core.policy import PolicySource
from ferris_bridge.core.world import World
from ferris_bridge.identify.excite.signal import FULL, Excitation
from ferris_bridge.identify.fixed.unknowns import limbs
from ferris_bridge.logs.log import Log, Signal
from ferris_bridge.sim.loop import ClosedLoop
from ferris_bridge.sim.model import RobotModel
from ferris_bridge.sim.simulator import Simulator

_MOST_SPEED, _MOST_TORQUE = 0.6, 0.8
_LEAST_ROOM_RAD, _LEAST_GAP_M, _MOST_TILT_RAD = 0.05, 0.01, 0.2
_POSE_PERIOD_S = 0.02


def play(simulator: Simulator, source: PolicySource, seconds: float) -> Log:
    """What a recorder would hold of one robot that starts in the standing pose."""
    loop = ClosedLoop(simulator, source)
    loop.start_walking()
    loop.command[:] = FULL
    log, sensors = Log(Path("simulation"), simulator.robot.joints), simulator.sensors
    rows: dict[str, list[Array]] = {}
    times, stamps = [], []
    for _ in range(round(seconds / simulator.timestep)):
        times.append(simulator.time_s)
        loop.tick()
        stamps.append(simulator.joint_link.sent_tick[0] * simulator.timestep)
        allowed = loop.allowed
        now = {"target": allowed.targets, "kp": allowed.kp, "kd": allowed.kd}
        now |= {n: getattr(sensors, n) for n in ("position", "velocity", "effort", "orientation")}
        for name, values in now.items():
            rows.setdefault(name, []).append(values[0].copy())
        if fault := loop.shield.faults[0]:
            log.faults.append((simulator.time_s, fault))
            break
    for name, stack in rows.items():
        sent = name in ("target", "kp", "kd")
        log.signals[name] = Signal(np.array(times if sent else stamps), np.array(stack))
    return log


def rehearse(model: RobotModel, source: PolicySource, excitation: Excitation) -> dict[str, float]:
    """How near the nominal robot comes to its limits. Raises InputError if that is too near."""
    robot, limits = model.robot, model.robot.limits
    world = World(fixed_base=excitation.base == "fixed")
    simulator = Simulator(model, world, threads=1)
    log = play(simulator, source, excitation.duration_s)
    position = log.need("position").values
    room = np.minimum(position - limits.lower, limits.upper - position).min(0)
    speed = np.abs(log.need("velocity").values).max(0) / limits.speed
    torque = np.abs(log.need("effort").values).max(0) / limits.torque
    tilt = float(rotations.tilt(log.need("orientation").values).max())
    gap, pair = _least_gap(model, position[:: round(_POSE_PERIOD_S / simulator.timestep)])
    tight, fast, strained = (
        robot.joints[i] for i in (room.argmin(), speed.argmax(), torque.argmax())
    )
    checks = [
        *((True, f"the shield stops it: {fault}") for _, fault in log.faults),
        (room.min() < _LEAST_ROOM_RAD, f"{tight} comes within {room.min():.2f} rad of its stop"),
        (speed.max() > _MOST_SPEED, f"{fast} reaches {speed.max():.0%} of its speed limit"),
        (torque.max() > _MOST_TORQUE, f"{strained} needs {torque.max():.0%} of its torque"),
        (tilt > _MOST_TILT_RAD, f"the trunk tilts by {tilt:.2f} rad"),
        (gap < _LEAST_GAP_M, f"{pair} come within {_LEAST_GAP_M * 100:g} cm of each other"),
    ]
    for problem in (words for failed, words in checks if failed):
        raise InputError(
            f"in a simulated rehearsal {problem}; give a smaller --amplitude or --top-hz"
        )
    return {
        "speed_share": round(float(speed.max()), 3),
        "torque_share": round(float(torque.max()), 3),
        "room_rad": round(float(room.min()), 3),
    }


def _least_gap(model: RobotModel, poses: Array) -> tuple[float, str]:
    """Between different limbs, of the shapes that are apart while the robot stands."""
    compiled, robot = model.model, model.robot
    joints = [compiled.joint(name) for name in robot.joints]
    limb_of = dict(zip((int(joint.bodyid[0]) for joint in joints), limbs(model), strict=True))
    solid = np.flatnonzero(compiled.geom_contype | compiled.geom_conaffinity)
    owners = {int(g): int(compiled.body_weldid[compiled.geom_bodyid[g]]) for g in solid}
    data = model.posed(robot.stand_pose)

    def gap(pair: tuple[int, int]) -> float:
        return float(mujoco.mj_geomDistance(compiled, data, *pair, 2 * _LEAST_GAP_M, None))

    pairs = [
        (one, other)
        for one, other in combinations((g for g in owners if owners[g] in limb_of), 2)
        if limb_of[owners[one]] != limb_of[owners[other]] and gap((one, other)) > _LEAST_GAP_M
    ]
    least = np.inf, (0, 0)
    for pose in poses if pairs else ():
        data.qpos[[joint.qposadr[0] for joint in joints]] = pose
        mujoco.mj_kinematics(compiled, data)
        least = min(least, *((gap(pair), pair) for pair in pairs))
    names = (compiled.body(compiled.geom_bodyid[geom]).name for geom in least[1])
    return least[0], " and ".join(names)
