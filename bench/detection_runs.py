"""The simulated walks that bench/detection.py scores the monitor on."""

from collections.abc import Callable
from dataclasses import dataclass, field

import numpy as np

from ferris_bridge.core.policy import PolicySource
from ferris_bridge.core.world import World, parse_world
from ferris_bridge.monitor.readings import Readings
from ferris_bridge.monitor.store import changing_commands, step_readings
from ferris_bridge.sim.loop import ClosedLoop
from ferris_bridge.sim.model import RobotModel
from ferris_bridge.sim.simulator import Simulator

KINDS = ("payload", "weak leg", "weak motors", "delay", "joint friction", "slippery", "encoder")
CHANGE_S, UNDO_S, END_S = 8.0, 24.0, 32.0
PUSH_EVERY_S, LIGHT_PUSH_MPS, HARD_PUSH_MPS = 8.0, (0.2, 0.5), (0.8, 1.2)


def between(low: float, high: float) -> dict:
    return {"min": low, "max": high}


DIFFERENT = {
    "mass_scale": between(0.95, 1.08),
    "com_offset_m": [between(-0.01, 0.01)] * 3,
    "motor_strength": between(0.92, 1.05),
    "kp_scale": between(0.95, 1.05),
    "kd_scale": between(0.9, 1.1),
    "joint_friction_nm": between(0.1, 0.4),
    "backlash_rad": between(0, 0.005),
    "encoder_offset_rad": between(-0.01, 0.01),
    "friction": between(0.6, 1.1),
    "action_delay_ms": between(4, 10),
    "sensor_delay_ms": between(0, 3),
    "noise_scale": between(1, 2),
}


@dataclass
class Walks:
    readings: Readings
    velocity: np.ndarray
    """The truth, (robots, steps, 3)."""
    command: np.ndarray
    """The operator's, before the shield slows it."""
    labels: list[str]
    faults: dict[int, tuple[int, str]] = field(default_factory=dict)
    """The step at which a robot's fault came, and its reason."""


def draw_change(kind: str, model: RobotModel, rng: np.random.Generator) -> dict:
    if kind == "payload":
        place = [rng.uniform(-0.06, 0.06), rng.uniform(-0.02, 0.02), 0.08]
        return {"payload_kg": rng.uniform(0.2, 0.8) * model.mass, "payload_position_m": place}
    if kind == "weak leg":
        leg = rng.choice(["FL", "FR", "RL", "RR"])
        return {"motor_strength": {f"{leg}.*": rng.uniform(0.35, 0.75)}}
    if kind == "weak motors":
        return {"motor_strength": rng.uniform(0.45, 0.8)}
    if kind == "delay":
        return {str(rng.choice(["action_delay_ms", "sensor_delay_ms"])): rng.uniform(15, 50)}
    if kind == "joint friction":
        return {"joint_friction_nm": rng.uniform(0.7, 2.5)}
    if kind == "encoder":
        offset = rng.choice([-1, 1]) * rng.uniform(0.15, 0.3)
        return {"encoder_offset_rad": {str(rng.choice(model.robot.joints)): offset}}
    return {"friction": rng.uniform(0.1, 0.3)}


def _set(simulator: Simulator, index: int, keys: dict, rng: np.random.Generator) -> None:
    world = parse_world(keys, simulator.model.parts)
    simulator.change(np.array([index]), world.draw(simulator.model.nominal, rng, 1))


def _walk(
    simulator: Simulator,
    source: PolicySource,
    commands: np.ndarray,
    labels: list,
    disturb: Callable,
) -> Walks:
    loop, parts, velocity, faults = ClosedLoop(simulator, source), [], [], {}
    loop.start_walking()
    for step, loop.command in enumerate(commands):
        disturb(step)
        parts.append(step_readings(loop))
        velocity.append(simulator.physics.planar_velocity())
        faults = {i: (step, why) for i, why in enumerate(loop.shield.faults) if why} | faults
    return Walks(
        Readings.join(parts), np.stack(velocity, 1), commands.swapaxes(0, 1), labels, faults
    )


def changed_walks(
    model: RobotModel, source: PolicySource, cases: int, seed: int, timestep: float
) -> Walks:
    """Each kind `cases` times, and as often no change, with the same commands."""
    rng, period_s = np.random.default_rng([seed, 1]), 1 / source.contract.rate_hz
    labels = [kind for kind in ("none", *KINDS) for _ in range(cases)]
    steps = round(END_S / period_s)
    commands = changing_commands(source.contract.commands, cases, steps, period_s, rng)
    simulator = Simulator(
        model, World(), len(labels), seed, threads=1, timestep=timestep, longest_delay_ms=50
    )

    def disturb(step: int) -> None:
        if step in (round(CHANGE_S / period_s), round(UNDO_S / period_s)):
            for index in range(cases, len(labels)):
                undo = step == round(UNDO_S / period_s)
                _set(simulator, index, {} if undo else draw_change(labels[index], model, rng), rng)

    return _walk(simulator, source, np.tile(commands, (1, len(KINDS) + 1, 1)), labels, disturb)


def healthy_walks(
    model: RobotModel,
    source: PolicySource,
    labels: list,
    seconds: float,
    seed: int,
    timestep: float,
) -> Walks:
    """A robot is `nominal` or `different`, and pushed lightly; or nominal and `shoved` hard."""
    rng, period_s = np.random.default_rng([seed, 2]), 1 / source.contract.rate_hz
    count, steps = len(labels), round(seconds / period_s)
    commands = changing_commands(source.contract.commands, count, steps, period_s, rng)
    simulator = Simulator(
        model, World(), count, seed, threads=1, timestep=timestep, longest_delay_ms=10
    )
    shoved = np.array(labels) == "shoved"

    def disturb(step: int) -> None:
        for index in np.flatnonzero(np.array(labels) == "different") if step == 0 else ():
            _set(simulator, index, DIFFERENT, rng)
        due = step % round(PUSH_EVERY_S / period_s) == round(PUSH_EVERY_S / 2 / period_s)
        ids = np.flatnonzero(np.where(shoved, due, rng.random(count) < period_s / PUSH_EVERY_S))
        if len(ids):
            speed = rng.uniform(*np.where(shoved[ids, None], HARD_PUSH_MPS, LIGHT_PUSH_MPS).T)
            angle = rng.uniform(0, 2 * np.pi, len(ids))
            push = np.stack([np.cos(angle), np.sin(angle), 0 * angle], -1) * speed[:, None]
            simulator.physics.push(ids, push)

    return _walk(simulator, source, commands, labels, disturb)
