"""The dashboard's pictures of a depth image and of the map."""

import base64
import io

import numpy as np
from PIL import Image

from ferris_bridge.perception.frames import DepthFrame, Intrinsics
from ferris_bridge.perception.grid import HeightGrid
from ferris_bridge.ui.dashboard.pictures import Pictures


def pixels(url):
    file = io.BytesIO(base64.b64decode(url.partition(",")[2]))
    return np.array(Image.open(file).convert("RGB"), int)


def test_near_is_red_a_hole_is_black_and_an_old_image_says_so(go2):
    depth, pictures = np.repeat([0.2, 1.5, 0.0, 9.0], 100)[None].repeat(240, 0), Pictures()
    frame = DepthFrame(0.0, depth, Intrinsics(400, 240, 200, 200, 200, 120))
    pictures.show_depth(10.0, "chin", go2.cameras["depth"], frame)
    ((old, caption, url),) = pictures.state(10.5)
    near, far, hole, beyond = pixels(url)[0, 10::25]
    assert (old, caption, pixels(url).shape) == (False, "chin: 50% in range", (60, 100, 3))
    assert (near.argmax(), far.argmin()) == (0, 0)
    assert max(*hole, *beyond) < 30
    assert pictures.state(13.0)[0][:2] == (True, "chin: 3 s old")


def test_the_map_turns_with_the_robot_and_is_pale_where_it_is_filled_in():
    heights, measured, pictures = np.zeros((80, 80)), np.ones((80, 80), bool), Pictures()
    heights[:, 60:], measured[:20] = 0.4, False
    facing_y = np.array([1.0, 0, 0, 1.0]) / np.sqrt(2)
    grid = HeightGrid(heights, measured, (3.4, -1.6), 0.04)
    pictures.show_map(0.0, grid, np.array([5.0, 0, 0]), facing_y)
    ((_, caption, url),) = pictures.state(0.0)
    ahead, behind, left, right = pixels(url)[[5, 90, 48, 48], [48, 48, 5, 90]]
    assert "within 0.40 m" in caption
    assert (ahead.argmax(), behind.argmax()) == (0, 2)
    assert left.min() > 170 > right.min()
