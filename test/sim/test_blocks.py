"""Stairs, boxes and gaps: what the physics and the rays meet is what `clearance` tells."""

import mujoco
import numpy as np
import pytest

from ferris_bridge.core import InputError
from ferris_bridge.core.world import parse_world
from ferris_bridge.importers import open_policy
from ferris_bridge.sim.evaluate import evaluate
from ferris_bridge.sim.simulator import Simulator
from ferris_bridge.sim.sweep import parse_sweeps

SPREAD = {"min": 0.1, "max": 0.3}


def simulator_on(model, count=1, **terrain):
    return Simulator(model, parse_world({"terrain": terrain}, model.parts), count, threads=1)


def ground(simulator, x):
    points = np.zeros((simulator.count, len(x), 3))
    points[..., 0] = x
    return -simulator.physics.terrain.clearance(points)


@pytest.mark.parametrize("rise", [0.12, -0.18])
def test_stairs_have_six_upright_risers_from_one_metre(go2_model, rise):
    simulator = simulator_on(go2_model, kind="stairs", height_m=rise, tread_m=0.25)
    heights = ground(simulator, [-50, 0.999, 1.001, 1.249, 1.251, 2.249, 2.251, 50])[0]
    assert heights == pytest.approx(rise * np.array([0, 0, 1, 1, 2, 5, 6, 6]))


@pytest.mark.parametrize(
    "terrain",
    [
        {"kind": "stairs", "height_m": {"min": -0.2, "max": 0.2}, "tread_m": SPREAD},
        {"kind": "gaps", "height_m": SPREAD, "width_m": SPREAD},
        {"kind": "boxes", "height_m": SPREAD},
    ],
)
@pytest.mark.parametrize("place", [(1.5, 0.0), (41.0, -23.0), (-37.0, 5.0)])
def test_the_geometry_follows_each_robot_and_has_the_stated_heights(go2_model, terrain, place):
    physics = simulator_on(go2_model, 6, **terrain).physics
    physics.base_position[:] = *place, 9.0
    physics.follow_terrain()
    points = np.random.default_rng(0).uniform(-2, 2, (6, 200, 3)) * [1, 1, 0] + [*place, 5.0]
    rays = physics.batch.ray(points, [0.0, 0.0, -1.0], np.ones(mujoco.mjNGROUP, np.uint8))[0]
    assert rays == pytest.approx(physics.terrain.clearance(points), abs=1e-9)
    assert len(np.unique(rays.round(4))) >= 6 or place[0] < 0


def test_a_trunk_that_lies_on_any_step_touches_the_ground(go2_model):
    physics = simulator_on(go2_model, 2, kind="stairs", height_m=0.1).physics
    physics.base_position[:] = [5.0, 0.0, 0.65], [5.0, 0.0, 0.95]
    physics.follow_terrain()
    physics.batch.forward()
    assert physics.trunk_touches().tolist() == [True, False]


@pytest.mark.parametrize(("rise", "climbed"), [(0.01, 1.0), (0.3, 0.0)])
def test_eval_steers_straight_and_counts_the_climbs(go2, go2_model, rise, climbed):
    terrain = {"kind": "stairs", "height_m": rise, "tread_m": 0.1}
    world, source = parse_world({"terrain": terrain}, go2_model.parts), open_policy(None, go2)
    turning = {"command": (1.0, 0.0, 1.0), "episodes": 1, "duration_s": 2.6}
    assert evaluate(go2_model, source, world, **turning).summary()["climbed_rate"] == climbed


def test_what_a_terrain_cannot_have_is_refused(go2_model):
    for terrain, error in [
        ({"kind": "boxes", "height_m": -0.1}, "height_m: -0.1 is out of range"),
        ({"kind": "steps", "height_m": 0.1, "tread_m": 0.3}, "set kind to stairs"),
        ({"kind": "stairs", "height_m": 0.1, "angle_deg": 3}, "angle_deg: has no effect"),
    ]:
        with pytest.raises(InputError, match=error):
            simulator_on(go2_model, **terrain)
    stairs = parse_world({"terrain": {"kind": "stairs", "height_m": 0.1}}, go2_model.parts)
    with pytest.raises(InputError, match="upright faces of stairs"):
        Simulator(go2_model, stairs, foot_planes=True)
    assert {point.world.terrain for point in parse_sweeps(["all"], go2_model, stairs)} == {"stairs"}
