import numpy as np
import pytest
from scipy.spatial.transform import Rotation

pytest.importorskip("numba")

from ferris_bridge.perception.frames import Intrinsics
from ferris_bridge.scene.renderer import Renderer, Viewpoint, unpack
from ferris_bridge.scene.splats import Splats
from support import plain_splats
from support.made_up_scans import X, Y, random_splats, sheet, similarity

TURN = Rotation.from_rotvec([0.2, -0.3, 0.4]).as_matrix()
VIEW = Viewpoint(-1.9 * TURN[:, 2], TURN, Intrinsics(41, 35, 44.0, 47.0, 18.3, 19.1))


def plainly(splats, view):
    return plain_splats.draw(*plain_splats.arguments(splats, view))


@pytest.mark.parametrize("case", ["tiny_case", "basic_case"])
def test_it_draws_what_gsplat_drew(scans, case):
    splats, view, rgba = plain_splats.gsplat_case(scans / f"gsplat_reference/{case}.safetensors")
    picture = Renderer(splats).render(view)
    np.testing.assert_allclose(np.dstack([picture.colour, picture.alpha]), rgba, atol=1e-5)


@pytest.mark.parametrize(("degree", "threads"), [(0, 1), (1, 2), (2, 5), (3, 3)])
def test_tiles_threads_and_opaque_blocks_change_nothing(degree, threads):
    splats = random_splats(150, degree, seed=degree)
    splats.logits[::2] = 9.0
    found = Renderer(splats, threads).render(VIEW).channels
    assert np.array_equal(found, Renderer(splats).render(VIEW).channels)
    assert (found[..., 4] < 1e-6).any()
    np.testing.assert_allclose(found, plainly(splats, VIEW), atol=3e-4)


def test_the_gradients_match_finite_differences():
    """Those are of the plain loop in float64, where a step is too small to cross a threshold."""
    splats, rng = random_splats(21), np.random.default_rng(1)
    splats.logits[0], splats.coefficients[1, 0, 0] = 9.0, -3.0  # alpha's cap; a colour below 0
    splats.positions[2], splats.log_scales[2] = VIEW.position + TURN @ [1, 0, 1], -1.2  # outside
    weights, renderer = rng.standard_normal((35, 41, 5)), Renderer(splats, threads=2)
    renderer.render(VIEW)
    gradients, rows = renderer.gradients(weights), splats.rows.astype(float)
    found = unpack(gradients.packed, len(splats))

    def slope(change=0.0, move=(0, 0, 0, 0, 0, 0)):
        losses = []
        for step in 1e-7, -1e-7:
            shift, angle = step * np.reshape(move, (2, 3))
            axes = Rotation.from_rotvec(angle).as_matrix() @ TURN
            view = Viewpoint(VIEW.position + shift, axes, VIEW.intrinsics)
            losses.append((plainly(Splats(rows + step * change), view) * weights).sum())
        return (losses[0] - losses[1]) / 2e-7

    for part in *range(11), np.s_[11:14], np.s_[14:23], np.s_[23:38], np.s_[38:]:
        change = np.zeros(rows.shape)
        change[:, part] = rng.standard_normal(change[:, part].shape)
        size = np.linalg.norm(found * change)
        assert (found * change).sum() == pytest.approx(slope(change), abs=2e-4 * size), part
    for move in rng.standard_normal((2, 6)):
        assert gradients.camera @ move == pytest.approx(slope(move=move), rel=1e-3)


def test_a_scene_and_its_camera_moved_together_look_the_same():
    splats, matrix = random_splats(40), similarity(3.0, seed=2)
    view = Viewpoint((matrix @ [*VIEW.position, 1])[:3], matrix[:3, :3] / 3 @ TURN, VIEW.intrinsics)
    before, after = Renderer(splats).render(VIEW), Renderer(splats.transformed(matrix)).render(view)
    np.testing.assert_allclose(after.colour, before.colour, atol=5e-3)


def test_depth_follows_a_slanted_surface_and_is_infinite_beside_it():
    wall = sheet([-0.5, -2, 1.5], X + np.array([0, 0, 1.0]), 4 * Y, [1, 1, 1], 0.1)
    view = Viewpoint(np.zeros(3), np.eye(3), Intrinsics(64, 48, 60.0, 60.0, 31.5, 23.5))
    depth, across = Renderer(wall).render(view).depth, view.intrinsics.rays()[..., 0]
    np.testing.assert_allclose(depth[:, 18:40], (2 / (1 - across))[:, 18:40], atol=0.025)
    assert np.isinf(depth[:, :5]).all()


def test_defogging_leaves_out_a_floor_splat_under_the_camera():
    floor = sheet([-0.5, 0.3, -0.3], X, np.array([0, 0, 1.0]), [1, 1, 1], 1.0)
    view = Viewpoint(np.zeros(3), np.eye(3), VIEW.intrinsics)
    assert Renderer(floor).render(view).alpha[0].max() > 0.1  # above the horizon
    assert not Renderer(floor, defog=True).render(view).alpha.any()


def test_what_cannot_be_drawn_is_left_out():
    splats = random_splats(20)
    splats.rows[0, 0], splats.rows[1, 3], splats.quaternions[2] = np.nan, 1e9, 0.0
    splats.positions[3] = VIEW.position
    renderer = Renderer(splats)
    assert np.isfinite(renderer.render(VIEW).channels).all()
    assert np.isfinite(renderer.gradients(np.ones((35, 41, 5))).packed).all()
    assert not Renderer(splats[:0]).render(VIEW).alpha.any()
    assert not renderer.render(VIEW._replace(position=np.full(3, np.nan))).alpha.any()
