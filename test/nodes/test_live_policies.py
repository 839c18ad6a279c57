"""Switches, scales, a channel and getting up, in one recorded run of the real graph."""

from pathlib import Path

import pytest

from ferris_bridge.importers import open_policy
from support.height_policy import write_height_policy
from support.log_commands import answer

pytest.importorskip("rclpy")
from ferris_bridge.ros.clients import SET_PARAMETERS
from support.live_turns import Operator
from support.rig import in_lockstep, live_rig

pytestmark = pytest.mark.live


def test_it_switches_tunes_ducks_falls_gets_up_and_replays(go2, tmp_path, monkeypatch):
    monkeypatch.setenv("FERRIS_TUNED", str(tmp_path / "tuned"))
    bag = tmp_path / "bag"
    ducking = f"duck={write_height_policy(tmp_path / 'duck', go2)}"
    graph = in_lockstep(robot="go2", namespace="turns", record=str(bag), policies=ducking)
    with live_rig(graph) as rig:
        observer, operator = rig.observer, Operator(rig)
        rig.command = 0.5, 0, 0
        rig.walk()
        assert "1.25" in observer.call(SET_PARAMETERS, 20.0, kp_scale=9.0)
        operator.call(SET_PARAMETERS, kp_scale=1.1)
        operator.call(SET_PARAMETERS, kp_scale=1.2)
        saved, folder = observer.clients.call("tuning/save", 20.0, observer.clock)
        assert saved, folder
        assert open_policy(Path(folder), go2).contract.kp[0] == pytest.approx(36)

        operator.switch("duck")
        low, usual = operator.means(0.5, 0.24)[0], operator.means(0.5)[0]
        assert usual - low > 0.03
        assert observer.value("shield", "scales")["kp_scale"] == 1
        rig.expect(lambda: observer.value("performance_monitor", "policy") == "duck")

        operator.push_over()
        operator.call("get_up")
        operator.call("walk")
        rig.expect(lambda: observer.mode == "walk")
        assert operator.means(1.0)[1] > 0.3
        operator.call("sit")
        rig.expect(lambda: observer.mode == "passive")
    result = answer("replay", bag)
    assert [switch["policy"] for switch in result["switches"]] == ["duck", "get_up", "duck"]
