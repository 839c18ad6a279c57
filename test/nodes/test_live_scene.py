"""A camera policy in a scene in the real graph, and that walk's bag as a capture."""

import numpy as np
import pytest

pytest.importorskip("rclpy")
pytest.importorskip("numba")

from ferris_bridge.logs.bags.bag import Bag
from ferris_bridge.logs.bags.capture import read_capture
from ferris_bridge.scene.building import build_scene
from ferris_bridge.scene.fit.seeds import projected
from ferris_bridge.scene.floor import Floor
from ferris_bridge.scene.folder import write_scene
from ferris_bridge.scene.splats import Scan
from support.made_up_scans import Z, floor
from support.rig import in_lockstep, live_rig

pytestmark = pytest.mark.live
WORLD = """
scene: .
objects: [{shape: cylinder, size_m: [0.2, 0.2, 0.4], position_m: [2, 0.4, 0], color: [1, 0.1, 0.6]}]
"""


def test_a_camera_policy_steers_until_an_operator_speaks_and_its_frames_are_posed(go2, tmp_path):
    level = Floor(Z, np.zeros(3), True)
    write_scene(build_scene(Scan(floor(1.5), Z), level, keep_origin=True), tmp_path)
    (tmp_path / "world.yaml").write_text(WORLD)
    paths = {"world": str(tmp_path / "world.yaml"), "record": str(tmp_path / "bag")}
    graph = in_lockstep(robot="go2", camera_policy="go2_marker", use_cameras="depth", **paths)
    with live_rig(graph) as rig:
        rig.walk()
        rig.run(1.0)
        assert rig.observer.value("policy", "command")[0] > 0.3
        rig.command = (0.0, 0.0, 0.0)
        rig.expect(lambda: rig.observer.value("policy", "command") == [0, 0, 0], 1)
        assert rig.observer.value("camera_policy", "command")[0] > 0.3
    capture = read_capture(Bag(tmp_path / "bag"), go2, 320)
    last, ranged = capture.photographs[-1], capture.depths[-1]
    assert last.view.position[0] > 0.6
    rows, columns = np.nonzero((last.image[..., 0] > 150) & (last.image[..., 1] < 60))
    pixel = projected(last.view, np.array([2, 0.4, capture.floor_z + 0.2]))[0]
    assert pixel == pytest.approx([columns.mean(), rows.mean()], abs=3)
    points = (ranged.view.intrinsics.rays() * ranged.image[..., None])[ranged.image > 0]
    heights = ranged.view.position[2] + points @ ranged.view.axes[2]
    assert np.median(heights) == pytest.approx(capture.floor_z, abs=0.04)
