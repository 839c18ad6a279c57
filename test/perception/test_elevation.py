"""The elevation map, on made-up points and on those of real cameras."""

import numpy as np
import pytest

from ferris_bridge.core import Code, rotations
from ferris_bridge.perception.elevation import ElevationMap
from ferris_bridge.perception.frames import Cloud
from ferris_bridge.perception.mapper import Mapper
from ferris_bridge.sim.sight import robot_body
from support.real_depth import anymal_rises_m, corridor_floor_m

LEVEL = np.array([1.0, 0.0, 0.0, 0.0])


def patch(x=(0.0, 1.0), y=(-0.5, 0.5), z=0.0):
    xs, ys = (v.ravel() for v in np.meshgrid(np.arange(*x, 0.01), np.arange(*y, 0.02)))
    return np.column_stack([xs + 0.005, ys + 0.01, z(xs, ys) if callable(z) else z + 0 * xs])


def mapped(*frames):
    elevation = ElevationMap()
    for points in frames:
        elevation.add(points)
    return elevation


def heights(elevation, *places):
    return elevation.grid().at(np.array(places)).tolist()


def with_box(x, y):
    return 0.2 * ((x > 0.4) & (x < 0.6) & (y > 0.1) & (y < 0.3))


def test_the_real_stairs_have_their_steps_and_the_real_floor_is_flat(data):
    assert anymal_rises_m(data) == pytest.approx([0.17] * 4, abs=0.02)
    assert np.abs(corridor_floor_m(data)).max() < 0.02


def test_what_one_frame_alone_shows_never_counts_and_what_stays_does():
    floor, box = patch(), patch(z=with_box)
    beyond = np.vstack([floor, patch((1.2, 1.4), z=0.3)])
    for frames in (floor, floor, box), (floor, floor, beyond), (box, floor, floor):
        assert np.abs(mapped(*frames).grid().heights).max() < 1e-6
    assert heights(mapped(*[floor] * 9, *[box] * 5), (0.5, 0.2), (0.5, -0.2)) == pytest.approx(
        [0.2, 0], abs=1e-6
    )
    assert heights(mapped(*[box] * 9, *[floor] * 5), (0.5, 0.2)) == pytest.approx([0], abs=1e-6)


def test_a_lone_cell_is_a_stray_even_if_it_repeats():
    points = np.vstack([patch(), [[1.3, 0.0, 0.4]], [[0.5, 0.0, 0.4]]])
    assert np.abs(mapped(points, points, points).grid().heights).max() < 1e-6


def test_a_shadow_belongs_to_the_lower_step_and_a_step_goes_on_sideways():
    steps = np.vstack([patch((0.0, 0.4), z=0.0), patch((0.64, 1.0), z=-0.2)])
    places = (0.42, 0), (0.62, 0), (0.2, 1.2), (0.8, -1.2), (9, 9)
    assert heights(mapped(steps), *places) == pytest.approx([-0.2, -0.2, 0, -0.2, -0.2], abs=1e-6)


def test_it_rolls_with_the_robot_and_forgets_what_leaves_it():
    elevation = mapped(patch(z=with_box))
    elevation.centre_on(np.array([1.7, -0.9]))
    assert heights(elevation, (0.5, 0.2), (0.5, 0.0)) == pytest.approx([0.2, 0], abs=1e-6)
    elevation.centre_on(np.array([-1e4, 3e4]))
    assert elevation.grid() is None


def test_the_map_behind_follows_a_drifting_height_and_the_feet_teach_it_the_cameras_error():
    elevation = mapped(*[patch((-1.0, 1.0))] * 2)
    for drift in np.arange(0.0, 0.5, 0.005):
        elevation.add(patch((0.5, 1.0), z=drift + 0.04))
        elevation.stand_on(np.array([[0.2, 0.1, drift], [-0.2, -0.1, drift]]))
    assert heights(elevation, (-0.8, 0), (0.8, 0)) == pytest.approx([drift] * 2, abs=0.002)
    assert elevation.bias_m == pytest.approx(-0.04, abs=0.002)


def test_feet_map_the_ground_that_no_camera_has_seen():
    elevation = mapped(patch((0.6, 1.0)), patch((0.6, 1.0)))
    elevation.stand_on(np.array([[-0.5, 0.0, -0.15], [50.0, 0.0, 0.0]]))
    assert heights(elevation, (-0.9, 0), (0.8, 0)) == pytest.approx([-0.15, 0], abs=1e-6)


@pytest.fixture
def mapper(go2, go2_model):
    return Mapper(go2, robot_body(go2_model), ["depth"])


def test_a_frame_is_placed_where_the_robot_was_when_it_was_taken(mapper):
    turned = rotations.from_rotation_vector(np.array([0.0, 0.0, np.pi / 2]))
    mapper.on_pose(10.0, np.array([0.0, 0.0, 0.3]), turned)
    mapper.on_frame(
        "depth", Cloud(10.05, patch((0.3, 1.0), z=with_box) - [0, 0, 0.3], "base"), 10.06
    )
    assert mapper.update().grid is None
    assert (mapper.waits, mapper.is_due()) == (True, False)
    mapper.on_pose(10.1, np.array([0.0, 0.4, 0.3]), -turned)
    report = mapper.update()
    assert (report.seen_s, report.received_s, report.made_s) == (10.05, 10.06, 10.1)
    assert report.grid.at(np.array([[-0.2, 0.7], [-0.2, 0.55]])) == pytest.approx(
        [0.2, 0], abs=1e-6
    )


def test_the_robots_own_leg_and_a_ceiling_are_left_out(mapper, go2):
    raised = go2.stand_pose.copy()
    raised[1:3] = -1.4, -0.9  # the front left leg points ahead
    body = mapper._body
    body.pose(raised)
    foot = body.boxes()[0][body.boxes()[0][:, 0].argmax()]
    leg = patch((-0.03, 0.03), (-0.03, 0.03)) + foot
    points = np.vstack(
        [patch((0.5, 1.2), (-0.5, 0.0), -0.3), leg, patch((0.5, 1.2), (0.3, 0.5), 0.6)]
    )
    tops = []
    for stamp_s, angles in (1.0, raised), (5.0, go2.stand_pose):
        mapper.on_pose(stamp_s, np.zeros(3), LEVEL)
        mapper.on_joints(stamp_s, angles)
        mapper.on_frame("depth", Cloud(stamp_s, points + stamp_s * 1e-9, "odom"), stamp_s)
        tops.append(mapper.update().grid.heights.max())
    assert tops == pytest.approx([-0.3, foot[2]], abs=1e-6)


def test_another_clock_is_named_and_a_jump_of_odometry_clears_the_map(mapper):
    mapper.on_pose(1000.0, np.zeros(3), LEVEL)
    mapper.on_frame("depth", Cloud(3.0, patch(z=-0.3), "base"), 1000.0)
    assert "is stamped -997.0 s from joint_states" in str(mapper.update().cause)
    mapper.on_frame("depth", Cloud(1000.0, patch(z=-0.3), "base"), 1000.0)
    assert mapper.update().cause.code is Code.VIEW_STALE
    mapper.on_pose(1000.01, np.array([np.nan, 0, 0]), LEVEL)
    assert mapper.update().grid is not None
    mapper.on_pose(1000.02, np.array([0.6, 0, 0]), LEVEL)
    report = mapper.update()
    assert (report.grid, report.seen_s) == (None, -np.inf)
