"""The forecast and the backup in the real graph."""

import numpy as np
import pytest

from ferris_bridge.core.config.yaml_files import write_yaml
from support.log_commands import answer, say

pytest.importorskip("rclpy")
from ferris_bridge.ros import topics
from support.rig import in_lockstep, live_rig

pytestmark = pytest.mark.live


def test_a_measured_delay_is_compensated_and_a_bag_with_a_catch_replays(tmp_path, monkeypatch):
    monkeypatch.setenv("FERRIS_FAULTS", str(tmp_path / "faults"))
    world, bag = tmp_path / "world.yaml", tmp_path / "bag"
    write_yaml(world, {"sensor_delay_ms": 10, "action_delay_ms": 15})
    with live_rig(in_lockstep(world=str(world), record=str(bag))) as rig:
        observer, rig.command = rig.observer, (0.5, 0.0, 0.0)
        rig.walk()
        rig.expect(lambda: observer.value("forecast", "compensates"), 3.0)
        rig.run(1.0)
        assert (observer.mode, rig.fault) == ("walk", None)
        observer.node.create_publisher(topics.POLICY_TARGETS.type, "policy/targets", 1)
        rig.expect(lambda: observer.mode == "fault")
        assert "policy/targets has 2 publishers" in rig.fault
        assert observer.value("shield", "catches") == 1
    (dump,) = (tmp_path / "faults").iterdir()
    steps = np.load(dump / "steps.npz")
    assert np.nanmax(steps["forecast_risk"]) > 0
    assert np.isfinite(steps["forecast_reading"][-2]).all()
    result = answer("replay", bag)
    policy, shield = result["policy"], result["shield"]["targets"]
    assert min(policy["compared_steps"], shield["compared_steps"]) > 300
    assert max(policy["largest"]["rad"], shield["largest"]["rad"]) < 1e-6
    for number, recording in enumerate((bag, dump)):
        say("report", recording, "-o", page := tmp_path / f"{number}.html")
        assert "The backup policy took over" in page.read_text()
