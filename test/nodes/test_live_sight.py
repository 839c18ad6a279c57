"""A policy with a height scan and a depth encoder in the real graph."""

import numpy as np
import pytest

from support import ferris_json

pytest.importorskip("rclpy")

from ferris_bridge.ros.cameras import GRID
from ferris_bridge.runtime.sight_messages import read_map
from support.rig import in_lockstep, live_rig
from support.seeing_policies import write_depth_policy

pytestmark = pytest.mark.live
WORLD = """
terrain: {kind: stairs, height_m: 0.12}
events: [{at_s: 1, set: {camera_covered: 1}}]
"""


def test_it_maps_a_step_sits_once_blinded_and_replays_exactly(go2, tmp_path):
    policy, bag = write_depth_policy(tmp_path / "policy", go2, scan=True), tmp_path / "bag"
    (tmp_path / "world.yaml").write_text(WORLD)
    paths = {"policy": policy, "record": bag, "world": tmp_path / "world.yaml"}
    with live_rig(in_lockstep(robot="go2", **{k: str(v) for k, v in paths.items()})) as rig:
        maps, rig.command = rig.observer.transport.inbox(GRID), (0.2, 0, 0)
        rig.walk()
        rig.run(0.6)
        floor, tread = read_map(maps.drain()[-1]).grid.at(np.array([[0.7, 0], [1.15, 0]]))
        assert tread - floor == pytest.approx(0.12, abs=0.02)
        rig.expect(lambda: rig.fault, 4)
        assert "camera/depth/image_rect_raw" in rig.fault
        assert rig.observer.mode in ("walk", "sit")
        delays = rig.observer.value("delay_monitor", "delay_ms")
        assert 50 <= delays["camera"]["p50"] <= delays["camera_total"]["p50"] < 200
    replayed = ferris_json("replay", bag, cwd=tmp_path)
    assert (replayed["same"], replayed["exact_inputs"]) == (True, True)
    assert replayed["policy"]["compared_steps"] > 200
