import numpy as np
import pytest
from PIL import Image, ImageSequence

from ferris_bridge.core.robot import load_robot
from ferris_bridge.core.world import World
from ferris_bridge.importers import open_policy
from ferris_bridge.sim.model import RobotModel
from ferris_bridge.ui.animation import animate
from ferris_bridge.ui.geometry import RobotGeometry
from support import ferris_command
from support.robots import menagerie_go1, robot_file

LEVEL = np.array([1.0, 0, 0, 0])


def test_the_film_shows_the_robot_in_its_own_colour_and_moving(ferris_model, tmp_path):
    film = animate(ferris_model, open_policy(None, ferris_model.robot), World(), (0.8, 0, 0), 0.32)
    (tmp_path / "walk.gif").write_bytes(film)
    with Image.open(tmp_path / "walk.gif") as gif:
        frames = [np.array(frame.convert("RGB"), int) for frame in ImageSequence.Iterator(gif)]
    orange = [frame[..., 0] - frame[..., 2] > 80 for frame in frames]
    assert len(frames) == 8
    assert all(0.02 < mask.mean() < 0.3 for mask in orange)
    assert (orange[0] != orange[-1]).mean() > 0.005


def test_a_film_needs_the_name_of_a_gif(tmp_path):
    result = ferris_command("eval", "--animate", tmp_path / "walk.mp4")
    assert (result.returncode, "must end in .gif" in result.stderr) == (2, True)


def test_meshes_lie_where_mujoco_has_the_geoms(data, tmp_path):
    """Of a model that has nothing but collision geoms."""
    model = RobotModel(load_robot(menagerie_go1(tmp_path, data)))
    geometry = RobotGeometry(model)
    geometry.pose(model.robot.stand_pose, LEVEL)
    points = []
    for geom in geometry.geoms:
        body = geometry.data.body(geometry.model.geom_bodyid[geom])
        points.append(geometry.mesh(geom)[0] @ body.xmat.reshape(3, 3).T + body.xpos)
    assert np.vstack(points)[:, 2].min() == pytest.approx(-model.stand_height, abs=2e-3)
    assert geometry.bounds()[0][2] == pytest.approx(-model.stand_height)


def test_a_visual_mesh_hides_its_bodys_collision_geoms(ferris, tmp_path):
    wedge = '<asset><mesh name="wedge" vertex="0 0 0  .3 0 0  0 .2 0  0 0 .1"/></asset><worldbody>'
    trunk = '<geom name="look" type="mesh" mesh="wedge" group="2"/><geom group="3" name="trunk"'
    text = ferris.model_path.read_text().replace("<worldbody>", wedge)
    (tmp_path / "model.xml").write_text(text.replace('<geom name="trunk"', trunk))
    geometry = RobotGeometry(RobotModel(load_robot(robot_file(tmp_path, model="model.xml"))))
    look = geometry.model.geom("look").id
    assert [
        geom for geom in geometry.geoms if geometry.model.geom_bodyid[geom] == geometry.base
    ] == [look]
    assert geometry.mesh(look)[0].max(0) == pytest.approx([0.3, 0.2, 0.1], abs=1e-6)
