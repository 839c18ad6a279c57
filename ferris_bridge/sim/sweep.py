"""Trials that differ from a given one in a single key of the world or of the contract."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

from ferris_bridge.core import InputError, World, schema, suggest
from ferris_bridge.core.policy import Contract
from ferris_bridge.core.world import BLOCK_KINDS, parameters_on, parse_range, parse_world
from ferris_bridge.sim.model import RobotModel

PUSH_TIMES_S = (3.0, 6.0)
USUAL = {
    "friction": (0.1, 0.2, 0.4, 0.8, 1.2),
    "foot_softness": (0, 0.25, 0.5, 0.75, 1),
    "payload_kg": (0, 2, 4, 6, 8, 10),
    "mass_scale": (0.7, 0.85, 1, 1.15, 1.3, 1.5),
    "motor_strength": (0.4, 0.5, 0.6, 0.8, 1, 1.3),
    "kp_scale": (0.5, 0.7, 1, 1.3, 1.6),
    "kd_scale": (0.25, 0.5, 1, 2, 3),
    "gear_ratio_scale": (0.8, 0.9, 1, 1.1, 1.2),
    "armature": (0.005, 0.01, 0.02, 0.04, 0.06),
    "joint_damping": (0, 0.1, 0.5, 1, 2),
    "joint_friction_nm": (0, 0.2, 0.5, 1, 2),
    "backlash_rad": (0, 0.02, 0.05, 0.1),
    "encoder_offset_rad": (-0.1, -0.05, 0, 0.05, 0.1),
    "sensor_delay_ms": (0, 10, 20, 30, 40, 60),
    "action_delay_ms": (0, 10, 20, 30, 40, 60),
    "jitter_ms": (0, 10, 20, 40),
    "packet_loss": (0, 0.2, 0.5, 0.7),
    "noise_scale": (0, 1, 2, 4, 8),
    "terrain.height_m": (0, 0.02, 0.04, 0.06, 0.08),
    "terrain.angle_deg": (0, 5, 10, 15, 20),
    "push_mps": (0, 0.5, 1, 1.5, 2, 2.5),
}
_ON_REQUEST = {
    "impratio": (0, 1, 10, 100),
    "rolling_friction_m": (0, 0.005, 0.01, 0.02),
    "spinning_friction_m": (0, 0.01, 0.02, 0.04),
    "terrain.tread_m": (0.25, 0.3, 0.35, 0.4),
    "terrain.width_m": (0.05, 0.1, 0.15, 0.2, 0.3),
    "camera_delay_ms": (0, 50, 100, 200, 300),
    "camera_noise": (0, 1, 2, 4, 8),
    "camera_holes": (0, 1, 10, 30, 60),
    "camera_false_returns": (0, 1, 3, 10, 30),
    "camera_loss": (0, 0.2, 0.4, 0.6),
    "camera_covered": (0, 0.2, 0.4, 0.6, 0.8),
}
"""These mean nothing to most trials, so `all` leaves them out."""
_NEEDS_TERRAIN = {"terrain.tread_m": "stairs", "terrain.width_m": "gaps"}
ACTION_SCALE = "action_scale"
"""A factor on the contract's `action.scale`."""
_USUAL_OF_POLICY = {ACTION_SCALE: (0.5, 0.75, 1, 1.25, 1.5)}


@dataclass(frozen=True)
class Point:
    key: str
    value: float
    world: World
    in_contract: bool = False


def varied(model: RobotModel, world: World, key: str, value: float) -> World:
    """`world` with one key set. `push_mps` adds a push from each side in turn."""
    if key == "push_mps":
        pushes = [
            {"at_s": at, "push_mps": [0, side * value, 0]}
            for at, side in zip(PUSH_TIMES_S, (1, -1), strict=True)
        ]
        return replace(
            world, events=world.events + parse_world({"events": pushes}, model.parts).events
        )
    terrain = world.terrain
    if key == "terrain.height_m" and terrain not in ("steps", *BLOCK_KINDS):
        terrain = "rough"
    elif key == "terrain.angle_deg" and terrain == "flat":
        terrain = "slope"
    elif key == "terrain.angle_deg" and terrain in BLOCK_KINDS:
        raise InputError(f"{terrain} cannot be put on a slope")
    elif terrain != _NEEDS_TERRAIN.get(key, terrain):
        raise InputError(f"needs a world whose terrain is {_NEEDS_TERRAIN[key]}")
    fixed = parse_range(value, parameters_on(terrain)[key], model.parts)
    return replace(world, ranges=world.ranges | {key: fixed}, terrain=terrain)


def parse_sweeps(requests: Sequence[str], model: RobotModel, world: World) -> list[Point]:
    """Each request is `KEY=A,B,...`, a key alone for its usual values, or `all`."""
    points = []
    every = [key for key in USUAL if key != "terrain.angle_deg" or world.terrain not in BLOCK_KINDS]
    expanded = [each for given in requests for each in (every if given == "all" else [given])]
    of_world = USUAL | _ON_REQUEST
    for request in expanded:
        key, _, listed = request.partition("=")
        with schema.in_file(f"--sweep {key}"):
            usual = of_world.get(key) or _USUAL_OF_POLICY.get(key)
            if not (usual or key.partition(".")[0] in Contract.model_fields):
                known = [*of_world, *_USUAL_OF_POLICY, "kp", "kd", "rate_hz", "action.scale"]
                raise InputError(f"cannot sweep this key; {suggest(key, known)}")
            if not (given := listed.split(",") if listed else usual):
                raise InputError(f"a contract's key needs values, as in {key}=A,B")
            for value in map(schema.number, given):
                if key in of_world:
                    points.append(Point(key, value, varied(model, world, key, value)))
                else:
                    points.append(Point(key, value, world, in_contract=True))
    return points
