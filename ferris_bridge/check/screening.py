"""Many contracts side by side in a coarse simulation without the shield, to rank them cheaply."""

from collections.abc import Sequence
from dataclasses import fields, replace
from math import ceil, prod

import numpy as np

from ferris_bridge.check.trial import Walks
from ferris_bridge.core import Array, JointCommand, Sensors, World, rotations
from ferris_bridge.core.estimator import StateEstimator
from ferris_bridge.core.pd import pd_torque
from ferris_bridge.core.policy import Contract, Policy, PolicyIO, PolicySource
from ferris_bridge.core.policy.network import Network
from ferris_bridge.core.views import HeightScan
from ferris_bridge.perception.sight import Needs, Sight
from ferris_bridge.sim.model import RobotModel, read_legs
from ferris_bridge.sim.sight import robot_body
from ferris_bridge.sim.simulator import Simulator

_LONGEST_TIMESTEP_S = 0.004
_SETTLE_S = 0.2
_SCORED_FROM_S = 0.8


def _rows(sensors: Sensors, rows: slice) -> Sensors:
    present = [f.name for f in fields(sensors) if getattr(sensors, f.name) is not None]
    return Sensors(**{name: getattr(sensors, name)[rows] for name in present})


def _level_sight(model: RobotModel, source: PolicySource, count: int) -> Sight:
    """No camera runs: a scan shows level ground, and an image or an encoder nothing."""
    needs = Needs(model.robot, {"": Policy(source, model.robot)})
    body = robot_body(model)
    return Sight(model.robot, needs, read_legs(model), body, count)


def screen(
    model: RobotModel,
    source: PolicySource,
    contracts: Sequence[Contract],
    commands: Array,
    duration_s: float,
    *,
    world: World | None = None,
    seed: int = 0,
    threads: int = 0,
) -> Walks:
    """Every contract with every command, contract by contract. All share `source`'s tensors."""
    robot, each, common = model.robot, len(commands), source.contract
    count, period_s = len(contracts) * each, 1 / common.rate_hz
    ticks = ceil(period_s / _LONGEST_TIMESTEP_S - 1e-9)
    simulator = Simulator(
        model, world or World(), count, seed, threads=threads, timestep=period_s / ticks
    )
    simulator.reset(np.arange(count), robot.stand_pose)
    physics, sensors = simulator.physics, simulator.sensors
    network, ios = Network(source.network, True), [PolicyIO(c, robot, each) for c in contracts]
    estimator = None
    if ios[0].needs_linear_velocity and source.legs:
        estimator = StateEstimator(source.legs(), count)
    sight = _level_sight(model, source, count) if common.sees else None
    feed = {n: np.zeros((count, prod(shape)), np.float32) for n, shape in network.inputs.items()}
    targets = np.tile(robot.stand_pose, (count, 1))

    def hold(kp: Array, kd: Array) -> None:
        for _ in range(ticks):
            position, velocity = sensors.position, sensors.velocity
            torque = pd_torque(targets, position, velocity, kp, kd, robot.limits.torque)
            simulator.send(JointCommand(torque, position, velocity), kp, kd, fell)
            simulator.step()

    fell, velocities = np.zeros(count, bool), []
    kp, kd = (np.repeat([getattr(io.gains, k) for io in ios], each, 0) for k in ("kp", "kd"))
    for _ in range(round(_SETTLE_S / period_s)):
        hold(robot.stand_gains.kp, robot.stand_gains.kd)
    for _ in range(round(duration_s / period_s)):
        read = sensors
        if sight:
            read = sight.sense(sensors, simulator.time_s)
        elif estimator:
            read = replace(sensors, linear_velocity=estimator.update(sensors, period_s))
        spans = [(io, slice(i * each, (i + 1) * each)) for i, io in enumerate(ios)]
        running = [(io, rows) for io, rows in spans if not fell[rows].all()]
        scans = {view for io, _ in running for view in io.views if isinstance(view, HeightScan)}
        level = {scan: sight.scan(scan) for scan in scans if sight}
        for io, rows in running:
            io.views.update({view: level[view][rows] for view in level if view in io.views})
            for name, values in io.observe(_rows(read, rows), commands).items():
                feed[name][rows] = values
        outputs = network.run(feed)
        feed |= {name: outputs[fed] for name, fed in common.state.items()}
        actions = outputs[common.action.output].astype(float)
        fell |= ~np.isfinite(actions).all(-1)
        actions[fell] = 0.0
        for io, rows in running:
            targets[rows] = np.clip(
                io.targets(actions[rows]), robot.limits.lower, robot.limits.upper
            )
        hold(kp, kd)
        fell |= physics.trunk_touches()
        fell |= rotations.tilt(physics.orientation) > robot.safety.max_tilt_rad
        velocities.append(physics.planar_velocity())
        if fell.all() and len(velocities) > round(_SCORED_FROM_S / period_s):
            break
    scored = np.array(velocities[round(_SCORED_FROM_S / period_s) :])
    failures = ["it fell" if down else None for down in fell]
    return Walks(np.tile(commands, (len(contracts), 1)), scored.mean(0), failures, scored.std(0))
