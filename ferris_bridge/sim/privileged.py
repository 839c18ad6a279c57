"""What a teacher is told and a student has to estimate. Never available on a robot."""

import numpy as np

from ferris_bridge.core import Array, Values, rotations
from ferris_bridge.sim.model import RobotModel
from ferris_bridge.sim.simulator import Simulator

CONTACT_N = 1.0


def privileged_terms(
    model: RobotModel,
    world: Values,
    linear_velocity: Array,
    foot_force: Array,
    foot_height: Array,
    base_height: Array,
    ground_normal: Array,
) -> dict[str, Array]:
    """Centred and scaled to be of order one, for a batch or for one traced robot.

    The vectors are in the base's axes, and `base_height` has a width of one.
    """
    masses = model.model.body_mass[[model.model.body(name).id for name in model.bodies]]
    payload = world["payload_kg"] / model.mass
    load = world["mass_scale"] @ masses[:, None] / model.mass + payload - 1.0
    shift = world["com_offset_m"] / 2 + payload * world["payload_position_m"]
    stiffness = world["motor_strength"] * world["kp_scale"] * world["gear_ratio_scale"]
    delays = np.concatenate([world["sensor_delay_ms"], world["action_delay_ms"]], -1)
    return {
        "linear_velocity": linear_velocity * 2.0,
        "foot_contact": (foot_force > CONTACT_N) - 0.5,
        "foot_height": foot_height * 15.0,
        "base_height": (base_height / model.stand_height - 0.95) * 8.0,
        "ground_normal": ground_normal[..., :2] * 5.0,
        "friction": np.log(np.clip(world["friction"], 0.05, 0.8) / 0.5),
        "load": load * 3.0,
        "centre_of_mass": shift[..., :2] * 50.0,
        "delay": delays / 15.0 - 0.5,
        "stiffness": (stiffness - 1.0) * 2.0,
        "damping": world["joint_damping"].mean(-1, keepdims=True),
    }


def privileged(simulator: Simulator) -> Array:
    physics = simulator.physics
    up = rotations.rotate(physics.terrain.orientation, np.array([0.0, 0.0, 1.0]))
    terms = privileged_terms(
        simulator.model,
        simulator.values,
        physics.linear_velocity(),
        physics.foot_forces(),
        physics.foot_heights(),
        physics.base_height()[:, None],
        rotations.unrotate(physics.orientation, up),
    )
    return np.concatenate(list(terms.values()), -1, dtype=np.float32)
