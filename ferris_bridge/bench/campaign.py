"""Episodes with broken policies and sensors, scored by the simulator's truth."""

from collections import Counter
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from ferris_bridge.bench.sabotage import POLICY_FAULTS, SENSOR_FAULTS, NoShield, SabotagedLoop
from ferris_bridge.core import rotations
from ferris_bridge.core.arrays import Array, Mask
from ferris_bridge.core.modes import Mode
from ferris_bridge.core.policy import PolicySource
from ferris_bridge.core.signals import JointCommand
from ferris_bridge.core.world import parse_world
from ferris_bridge.sim.drive import Drive
from ferris_bridge.sim.evaluate import COMMAND_LIMITS
from ferris_bridge.sim.model import RobotModel
from ferris_bridge.sim.simulator import Simulator

FAULTS = (*POLICY_FAULTS, *SENSOR_FAULTS)
LINK_DELAY_MS = 10
STALL_S = 0.06, 0.5
IMPACT_RAD_S = 2.0
"""A joint that reaches a hard stop faster than this counts as an impact."""
_ONSET_S = 0.7, 1.1
_AFTERWARDS_S = 3.0  # time enough to sit down


@dataclass
class Outcomes:
    """A row per episode. Shares are of the joint's limit."""

    fault: list[str]
    reason: list[str | None]
    mode: Array
    within_limits: Mask
    """At the end: upright, and each joint within its range and its speed limit."""
    non_finite_commands: Array
    commands_beyond_limits: Array
    torque_share: Array
    speed_share: Array
    power_w: Array
    impacts: Array
    impact_rad_s: Array

    @property
    def safe(self) -> Mask:
        return np.isin(self.mode, (Mode.PASSIVE, Mode.SIT, Mode.FAULT)) | self.within_limits


def run_batch(
    model: RobotModel,
    source: PolicySource,
    episodes: int,
    seed: int,
    shielded: bool = True,
    drives_limit_torque: bool = True,
) -> Outcomes:
    """Without `drives_limit_torque` the drives give whatever their loop asks for."""
    robot, rng = model.robot, np.random.default_rng([seed, 2])
    limits = robot.limits
    world = parse_world({"action_delay_ms": LINK_DELAY_MS}, model.parts)
    simulator = Simulator(model, world, episodes, seed, threads=1)
    if not drives_limit_torque:
        strong = replace(robot, limits=replace(limits, torque=100 * limits.torque))
        simulator.drive = Drive(strong, episodes, simulator.timestep, None)
    faults = [FAULTS[index % len(FAULTS)] for index in range(episodes)]
    non_finite, beyond, torque, speed, power, impacts, hardest = np.zeros((7, episodes))

    def check(command: JointCommand, damp: Mask) -> None:
        targets = loop.allowed.targets
        sent = np.array([targets, command.torque, command.position, command.velocity])
        non_finite[:] += ~np.isfinite(sent).all((0, 2)) & ~damp
        outside = (targets < limits.lower) | (targets > limits.upper)
        beyond[:] += (outside | (np.abs(command.torque) > limits.torque)).any(-1) & ~damp

    onset_s = rng.uniform(*_ONSET_S, episodes)
    loop = SabotagedLoop(simulator, source, faults, onset_s, seed, STALL_S, check)
    if not shielded:
        loop.shield = NoShield(robot, loop.policy.io.gains, episodes)
    loop.command = rng.uniform(-1, 1, (episodes, 3)) * COMMAND_LIMITS
    loop.start_walking()
    physics, stopped = simulator.physics, np.zeros(loop.wanted.shape, bool)
    while simulator.time_s < _ONSET_S[1] + _AFTERWARDS_S:
        before = np.abs(physics.joint_velocities())
        with np.errstate(invalid="ignore", over="ignore"):
            loop.tick()
        position, velocity = physics.joint_positions(), physics.joint_velocities()
        np.maximum(torque, (np.abs(simulator.torque) / limits.torque).max(-1), out=torque)
        np.maximum(speed, (np.abs(velocity) / limits.speed).max(-1), out=speed)
        np.maximum(power, np.maximum(simulator.torque * velocity, 0.0).sum(-1), out=power)
        at_stop = (position <= limits.lower) | (position >= limits.upper)
        hits, stopped = before * (at_stop & ~stopped), at_stop
        impacts += (hits > IMPACT_RAD_S).sum(-1)
        np.maximum(hardest, hits.max(-1), out=hardest)
    upright = rotations.tilt(physics.orientation) < robot.safety.max_tilt_rad
    within = upright & ~(stopped | (np.abs(velocity) > limits.speed)).any(-1)
    shield = loop.shield
    columns = non_finite, beyond, torque, speed, power, impacts, hardest
    return Outcomes(faults, shield.faults, shield.motion.mode, within, *columns)


def summarise(batches: list[Outcomes]) -> dict[str, Any]:
    def column(name: str) -> Array:
        return np.concatenate([getattr(batch, name) for batch in batches])

    def spread(name: str) -> dict[str, float]:
        values = np.percentile(column(name), [50, 95, 100]).round(2).tolist()
        return dict(zip(("p50", "p95", "worst"), values, strict=True))

    fault, mode = column("fault"), column("mode")
    return {
        "episodes": len(fault),
        "with_a_non_finite_command": int((column("non_finite_commands") > 0).sum()),
        "with_a_command_beyond_a_limit": int((column("commands_beyond_limits") > 0).sum()),
        "ended_unsafe": int((~column("safe")).sum()),
        "hard_stop_impacts": int(column("impacts").sum()),
        **{
            f"peak_{n}": spread(n)
            for n in ("torque_share", "speed_share", "power_w", "impact_rad_s")
        },
        "by_fault": {
            name: {
                "modes": dict(Counter(Mode(m).label for m in mode[fault == name])),
                "impacts": int(column("impacts")[fault == name].sum()),
            }
            for name in FAULTS
            if name in fault
        },
    }
