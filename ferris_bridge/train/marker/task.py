"""The marker, the command that an operator who knew its place would give, and the score."""

from collections.abc import Callable
from dataclasses import replace

import numpy as np

from ferris_bridge.core import Array, InputError, World, rotations
from ferris_bridge.core.control.modes import Mode
from ferris_bridge.core.policy import PolicySource
from ferris_bridge.core.policy.camera_policy import CameraPolicy
from ferris_bridge.core.world import Range, WorldObject
from ferris_bridge.perception.camera_operator import CameraOperator
from ferris_bridge.perception.frames import ColourFrame
from ferris_bridge.scene.solid import Solid
from ferris_bridge.sim.cameras import SimulatedCameras
from ferris_bridge.sim.loop import ClosedLoop
from ferris_bridge.sim.model import RobotModel
from ferris_bridge.sim.simulator import Simulator
from ferris_bridge.sim.site import Site

COLOUR = np.array([1.0, 0.1, 0.6])
MARKER = WorldObject(
    "cylinder", (0.2, 0.2, 0.4), Range(*np.full((2, 3), [50.0, 0, 0])), Range(COLOUR, COLOUR)
)
STOP_M, SLACK_M, MOST_BEARING_DEG, MOST_SPEED = 0.9, 0.2, 15.0, 0.1
"""It has arrived if its base is so far from the marker's middle, faces it, and is at rest."""
COMMANDS = {"vx": [-0.3, 0.6], "vy": [0.0, 0.0], "wz": [-0.8, 0.8]}
EPISODE_S, _REST_S = 6.0, 0.5
_START_M, _START_DEG, _ROOM_M = (1.4, 2.4), 30.0, 0.45
_TICKS = 10


def with_marker(world: World) -> World:
    """It is the first object."""
    if world.terrain != "flat":
        raise InputError("terrain: the marker needs flat ground or a scene; remove it")
    return replace(world, objects=(MARKER, *world.objects))


def expert(distance_m: Array, bearing: Array) -> Array:
    (slowest, fastest), (right, left) = COMMANDS["vx"], COMMANDS["wz"]
    vx = np.clip(1.5 * (distance_m - STOP_M), slowest, fastest) * np.cos(bearing) ** 2
    return np.stack([vx, 0 * vx, np.clip(2.0 * bearing, right, left)], -1)


def layouts(solid: Solid, count: int, rng: np.random.Generator) -> tuple[Array, Array, Array]:
    """Starts, their yaws, and markers, around the scene's things and with a clear, level way."""
    middle = (
        (solid.boxes[:, :3] @ solid.axes.T).mean(0) * [1, 1, 0] if len(solid.boxes) else np.zeros(3)
    )
    found = []
    for _ in range(200 * count):
        marker, (way, off) = middle + np.append(rng.uniform(-2.2, 2.2, 2), 0), rng.uniform(-1, 1, 2)
        start = marker - rng.uniform(*_START_M) * np.array(
            [np.cos(np.pi * way), np.sin(np.pi * way), 0]
        )
        line = np.linspace(start, marker, 8)
        near = np.linalg.norm(start - middle) < 2.6
        if (
            near
            and not solid.ground_at(line).any()
            and solid.distance(line + np.array([0, 0, 0.2])).min() > _ROOM_M
        ):
            found.append((start, np.pi * way + np.radians(_START_DEG) * off, marker))
            if len(found) == count:
                starts, yaws, markers = map(np.array, zip(*found, strict=True))
                return starts, yaws, markers
    raise InputError(f"scene: has no clear, level way of {_START_M[0]} m near its middle")


def run_episodes(
    model: RobotModel,
    walking: PolicySource,
    policy: CameraPolicy,
    world: World,
    count: int,
    seed: int,
    threads: int = 1,
    watch: Callable[[int, ColourFrame, Array], None] = lambda index, frame, command: None,
) -> dict[str, Array]:
    """Through the walking policy and the shield. Only the score reads the marker's true place."""
    simulator = Simulator(model, with_marker(world), count, seed, threads=threads)
    physics, site, loop = (
        simulator.physics,
        simulator.physics.terrain,
        ClosedLoop(simulator, walking),
    )
    assert isinstance(site, Site)
    starts, yaws, markers = layouts(site.solid, count, np.random.default_rng([seed, 3]))
    loop.start_walking(yaws[:, None])
    physics.base_position[:, :2], site.centres[:, 0, :2] = starts[:, :2], markers[:, :2]
    cameras = SimulatedCameras(simulator, [policy.contract.image.camera])
    operators, touched = (
        [CameraOperator(policy, model.robot) for _ in range(count)],
        np.zeros(count, bool),
    )
    before, period_s = starts, _TICKS * simulator.timestep
    for left in range(round(EPISODE_S / period_s), 0, -1):
        now_s = simulator.time_s
        for index, _, frame in cameras.update(now_s):
            assert isinstance(frame, ColourFrame)
            operators[index].on_frame(frame, now_s)
            watch(index, frame, operators[index].command(now_s))
        loop.command = np.array([operator.command(now_s) for operator in operators])
        loop.run(period_s)
        touched |= physics.trunk_touches()
        if left == round(_REST_S / period_s):
            before = physics.base_position.copy()
    ahead, left_m, _ = rotations.unrotate(
        rotations.heading(physics.orientation), markers - physics.base_position
    ).T
    distance_m, bearing_deg = np.hypot(ahead, left_m), np.degrees(np.arctan2(left_m, ahead))
    speed = np.linalg.norm((physics.base_position - before)[:, :2], axis=-1) / _REST_S
    sound = ~touched & (loop.shield.modes.mode == Mode.WALK.value)
    there = (np.abs(distance_m - STOP_M) <= SLACK_M) & (np.abs(bearing_deg) <= MOST_BEARING_DEG)
    return {
        "arrived": sound & there & (speed <= MOST_SPEED),
        "sound": sound,
        "distance_m": distance_m,
    }
