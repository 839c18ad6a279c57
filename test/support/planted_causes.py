"""Bags of simulated walks in which known causes of trouble begin at known times."""

import json
import re
from dataclasses import dataclass

import numpy as np

from ferris_bridge.core import rotations
from ferris_bridge.core.control.modes import Mode
from ferris_bridge.core.world import parse_world
from ferris_bridge.logs.payloads import messages
from ferris_bridge.logs.recorder.writer import Received
from ferris_bridge.monitor.monitor import Monitor
from ferris_bridge.monitor.readings import Readings
from ferris_bridge.monitor.store import BaselineStore, changing_commands, step_readings
from ferris_bridge.sim.loop import NO_SAFEGUARDS
from ferris_bridge.sim.model import read_legs
from ferris_bridge.sim.simulator import Simulator

from .simulated_bag import EPOCH_NS, RecordedLoop, encode, write_bag

KINDS = (
    "delay", "damping", "noise", "payload", "weak_motor", "joint_friction", "encoder", "slippery",
    "push",
)  # fmt: skip
_AFTER_THE_WALK_S = 1.5


@dataclass(frozen=True)
class Planted:
    kind: str
    """That of the finding which should name it."""
    at_s: float
    event: dict
    joints: tuple[str, ...] = ()
    """Those that it affects, if it is a matter of joints."""


def draw_cause(kind, at_s, model, rng):
    robot, chains = model.robot, read_legs(model).chains()
    leg = tuple(robot.joints[index] for index in chains[rng.integers(len(chains))])
    joints = leg if rng.random() < 0.6 else tuple(robot.joints)

    def setting(key, value, names=()):
        value = dict.fromkeys(map(re.escape, names), value) if names else value
        return Planted(kind, at_s, {"set": {key: value}}, names)

    match kind:
        case "delay":
            key = str(rng.choice(["action_delay_ms", "sensor_delay_ms"]))
            return setting(key, round(rng.uniform(40, 95)))
        case "damping":
            return setting("kd_scale", rng.uniform(0.1, 0.35), joints)
        case "noise":
            return setting("noise_scale", rng.uniform(7, 15))
        case "payload":
            return setting("payload_kg", rng.uniform(0.25, 0.7) * model.mass)
        case "weak_motor":
            return setting("motor_strength", rng.uniform(0.35, 0.65), joints)
        case "joint_friction":
            torque = float(np.median(robot.limits.torque))
            return setting("joint_friction_nm", rng.uniform(0.05, 0.1) * torque, joints)
        case "encoder":
            joint = str(rng.choice(leg))
            offset = rng.uniform(0.15, 0.3) * float(rng.choice([-1, 1]))
            return setting("encoder_offset_rad", offset, (joint,))
        case "slippery":
            return setting("friction", rng.uniform(0.05, 0.2))
    speed, heading = rng.uniform(1.5, 3.5), rng.uniform(0, 2 * np.pi)
    push = [float(speed * np.cos(heading)), float(speed * np.sin(heading)), 0.0]
    return Planted(kind, at_s, {"push_mps": push})


def record_walk(
    folder, walker, causes, seconds, seed=0, *, guarded=False, world=None, command=None
):
    """Writes the bag, with the monitor's triggers if the policy has a baseline.

    Without `command` it changes every few seconds. Returns whether the robot tipped over.
    """
    source, robot = walker.source, walker.known
    events = [{"at_s": cause.at_s, **cause.event} for cause in causes]
    parsed = parse_world((world or {}) | {"events": events}, walker.model.parts)
    simulator = Simulator(walker.model, parsed, seed=seed, threads=1)
    safeguards = walker.safeguards() if guarded else NO_SAFEGUARDS
    loop = RecordedLoop(simulator, source, safeguards=safeguards)
    period_s, rng = 1 / source.contract.rate_hz, np.random.default_rng([seed, 7])
    commands = changing_commands(
        source.contract.commands, 1, round(seconds / period_s), period_s, rng
    )
    loop.start_walking()
    steps, stopped_s, tilt_rad = [], 0.0, 0.0
    for drawn in commands:
        loop.command[:] = 0.7 * drawn if command is None else command
        steps.append(step_readings(loop))
        tilt_rad = max(tilt_rad, float(rotations.tilt(simulator.physics.orientation)[0]))
        stopped_s += period_s * (loop.shield.mode() is not Mode.WALK)
        if stopped_s > _AFTER_THE_WALK_S:
            break
    batch = loop.batch + _triggers(robot, source, Readings.join(steps))
    write_bag(folder, robot, sorted(batch, key=lambda each: each.arrival_ns), source)
    return tilt_rad > robot.safety.max_tilt_rad


def _triggers(robot, source, readings):
    monitor = Monitor(robot, source, BaselineStore(robot, source).find(measured=False))
    return [
        trigger_message(each.at_s, each.kind, each.evidence, each.began_s)
        for each in monitor.update(readings)
    ]


def trigger_message(at_s, kind, evidence, began_s):
    entry = {"stamp_s": at_s, "began_s": began_s, "kind": kind, "evidence": evidence}
    at_ns, data = EPOCH_NS + round(at_s * 1e9), encode(messages.STRING, json.dumps(entry))
    return Received(at_ns, at_ns, "/triggers", messages.STRING, data)
