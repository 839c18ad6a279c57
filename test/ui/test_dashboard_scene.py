"""What the 3D view is sent, without a browser."""

from contextlib import closing

import numpy as np
import pytest
import trimesh

from ferris_bridge.core import rotations
from ferris_bridge.core.robot import load_robot
from ferris_bridge.core.world import parse_world
from ferris_bridge.perception.grid import HeightGrid
from ferris_bridge.sim.simulator import Simulator
from ferris_bridge.ui.dashboard.surroundings import Surroundings
from support.served_robot import ServedRobot
from support.serving import drawn, in_view, serving

BALL = "objects: [{shape: ball, size_m: [0.2, 0.2, 0.2], position_m: [1, 0.5, 0]}]"


@pytest.mark.parametrize("kind", ["stairs", "boxes", "gaps", "rough", "steps"])
def test_the_drawn_terrain_is_the_one_that_the_simulator_drew(go2_model, kind):
    heights = {"min": -0.2, "max": -0.1} if kind == "stairs" else {"min": 0.04, "max": 0.1}
    world = parse_world({"terrain": {"kind": kind, "height_m": heights}}, go2_model.parts)
    terrain = Simulator(go2_model, world, 1, 7).physics.terrain
    for place in np.array([[0.5, 0.0], [-14.0, 23.0]]):
        patch = Surroundings(go2_model, world, 7).patch(place, 3.0)
        points = np.pad(
            place + np.random.default_rng(0).uniform(-2.5, 2.5, (40, 2)), ((0, 0), (0, 1))
        )
        triangles = patch.mesh.vertices[patch.mesh.faces]
        tops = triangles[trimesh.triangles.cross(triangles)[:, 2] > 1e-9]
        for point, height in zip(points, -terrain.clearance(points[None])[0], strict=True):
            shares = trimesh.triangles.points_to_barycentric(
                tops * [1, 1, 0], np.tile(point, (len(tops), 1))
            )
            found = (shares * tops[..., 2]).sum(-1)[(shares >= 0).all(-1)]
            tolerance_m = 0.03 if kind == "rough" else 1e-6  # it is bilinear within a cell
            assert found.max(initial=patch.floor_m) == pytest.approx(height, abs=tolerance_m)


def test_a_slope_tilts_the_floor(go2_model):
    world = parse_world({"terrain": {"kind": "slope", "angle_deg": 10}}, go2_model.parts)
    uphill = rotations.rotate(Surroundings(go2_model, world, 0).slope, np.array([1.0, 0, 0]))
    assert np.degrees(np.arcsin(uphill[2])) == pytest.approx(10)


@pytest.mark.parametrize("name", ["ferris", "go2w", "g1"])
def test_the_camera_frames_the_whole_robot(name):
    robot = load_robot(name)
    with serving(robot) as dashboard:
        camera = dashboard._server.initial_camera
        geometry = dashboard.scene._geometry
        geometry.pose(robot.stand_pose, np.array([1.0, 0, 0, 0]))
    corners = trimesh.bounds.corners(geometry.bounds())
    rays = corners - [0, 0, corners[:, 2].min()] - camera.position
    axis = trimesh.unitize(np.subtract(camera.look_at, camera.position))
    angles = np.arccos(trimesh.unitize(rays) @ axis)
    assert 0.5 < angles.max() / (camera.fov / 2) < 0.9


def test_the_world_stays_in_place_when_the_robot_is_put_back(go2_model, tmp_path):
    world = tmp_path / "ball.yaml"
    world.write_text(BALL)
    with closing(ServedRobot(go2_model, world)) as robot:
        dashboard = robot.dashboard
        ball = drawn(dashboard, "/ground/at/world/object0").vertices.mean(0)
        robot.loop.start_walking()
        robot.loop.command[0, 0] = 0.8
        robot.run(1.0)
        assert in_view(dashboard, ball)[0] < 0.6
        assert len(drawn(dashboard, "/ground/at/trail").points) > 2
        robot.put_back()
        dashboard.on_odometry(robot.now, np.array([0.7, 0.0, 0.0]), np.zeros(3))
        robot.serve()
        assert in_view(dashboard, ball) == pytest.approx([1, 0.5, 0.1], abs=0.05)


def test_a_real_robot_is_drawn_on_its_own_map_and_never_on_a_world(go2_model, tmp_path):
    world = tmp_path / "ball.yaml"
    world.write_text(BALL)
    with closing(ServedRobot(go2_model, world, simulated=False)) as robot:
        dashboard = robot.dashboard
        dashboard.on_truth(np.ones(3), np.array([1.0, 0, 0, 0]))
        dashboard.on_odometry(robot.now, np.array([5.0, 0, 2.0]), np.zeros(3))
        measured = np.arange(16).reshape(4, 4) == 0
        ahead = HeightGrid(np.full((4, 4), 2.0 - robot.height_m + 0.15), measured, (5.9, -0.1), 0.2)
        dashboard.show_map(robot.now, ahead)
        robot.serve()
        (cell,) = drawn(dashboard, "/odom/at/map").points
        assert in_view(dashboard, cell, "/odom") == pytest.approx([1, 0, 0.15], abs=0.03)
        assert not drawn(dashboard, "/ground/at/world").visible
        assert not drawn(dashboard, "/ground/at/floor/grid").visible
        robot.run(1.2)
        assert "map" not in robot.state["legend"]
        assert drawn(dashboard, "/ground/at/floor/grid").visible


def test_the_forecast_is_drawn_where_the_feet_will_be(go2_model, tmp_path):
    world = tmp_path / "late.yaml"
    world.write_text("action_delay_ms: 45")
    with closing(ServedRobot(go2_model, world, forecast=True)) as robot:
        physics = robot.simulator.physics
        robot.loop.start_walking()
        robot.loop.command[0, 0] = 0.8
        robot.run(2.0)
        errors = []
        for _ in range(15):
            foreseen = drawn(robot.dashboard, "/upright/forecast").points[-4:, 1, 0]
            before = physics.foot_positions()[0, :, 0] - physics.base_position[0, 0]
            robot.run(0.06)
            after = physics.foot_positions()[0, :, 0] - physics.base_position[0, 0]
            errors.append(np.abs([foreseen - after, before - after]).mean(-1))
        with_forecast, without = np.mean(errors, 0)
        assert with_forecast < 0.6 * without
