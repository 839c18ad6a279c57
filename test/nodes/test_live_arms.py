"""The example's node waves a G1's arm in the real graph, and the bag tells of it."""

import subprocess
import sys
from pathlib import Path

import pytest

from support.log_commands import answer

pytest.importorskip("rclpy")
from ferris_bridge.ros import topics
from support.rig import in_lockstep, live_rig

pytestmark = pytest.mark.live
EXAMPLES = Path(__file__).parents[2] / "examples"


def test_another_node_moves_an_arm_while_it_walks_and_the_bag_replays(g1, tmp_path):
    player = [sys.executable, EXAMPLES / "play_arms.py", EXAMPLES / "wave.csv"]
    bag, raised = tmp_path / "bag", []
    with (
        subprocess.Popen([*player, "--ros-args", "-p", "use_sim_time:=true"]) as process,
        live_rig(in_lockstep(robot="g1", policy="g1_arms", record=str(bag))) as rig,
    ):
        try:
            states = rig.observer.transport.inbox(topics.JOINT_STATES)
            shoulder = g1.joints.index("right_shoulder_pitch_joint")
            rig.each_poll = lambda: raised.extend(m.position[shoulder] for m in states.drain())
            rig.walk()
            rig.command = (0.3, 0.0, 0.0)
            rig.expect(lambda: min(raised, default=0) < -1.0, 9.0)
            rig.run(1.0)
        finally:
            process.terminate()
        assert (rig.observer.mode, rig.fault) == ("walk", None)
        assert rig.observer.value("shield", "external") == list(g1.joints[15:])
    shield = answer("replay", bag)["shield"]
    assert shield["targets"]["compared_steps"] > 150
    assert shield["targets"]["largest"]["rad"] < 1e-6
    (run,) = answer("report", bag, "-o", tmp_path / "report.html")["groups"]
    assert run["figures"]["limited"]["max"] < 20
    assert "/external_targets" in str(answer("export", bag))
