"""The doctor's check of a camera's mounting, on a simulated robot that lies on the floor."""

import re

import numpy as np
import pytest

from ferris_bridge.core.world import parse_world
from ferris_bridge.sim.cameras import SimulatedCameras
from ferris_bridge.sim.simulator import Simulator

pytest.importorskip("rclpy")
from ferris_bridge.bring_up.cameras import check_mounting


def finding(model, **world):
    simulator = Simulator(model, parse_world(world | {"camera_delay_ms": 0}, model.parts))
    frames = [frame for *_, frame in SimulatedCameras(simulator, ["depth"]).update(0.0)]
    sensors = simulator.sensors
    return check_mounting(model, "depth", frames, sensors.position[0], sensors.orientation[0])


def test_the_shipped_mountings_pass(go2_model, ferris_model):
    assert [finding(model).ok for model in (go2_model, ferris_model)] == [True, True]


@pytest.mark.parametrize(("roll", "pitch", "up_m"), [(0, -10, 0), (6, 0, 0), (0, 0, 0.05)])
def test_a_wrong_one_fails_and_the_remedy_has_the_true_values(go2_model, roll, pitch, up_m):
    found = finding(go2_model, camera_tilt_deg=[roll, pitch, 0], camera_offset_m=[0, 0, up_m])
    *rpy, z = map(float, re.findall(r"-?\d+\.?\d*", found.remedy))
    assert not found.ok
    assert np.array(rpy[:2]) == pytest.approx([roll, 40 + pitch], abs=1.2)
    assert z == pytest.approx(0.07 + up_m, abs=0.01)


def test_a_covered_camera_sees_no_floor(go2_model):
    assert finding(go2_model, camera_covered=1).found == "it sees no floor"
