"""The recorder in the real graph."""

from collections import Counter

import pytest
from rosbags.highlevel import AnyReader

from ferris_bridge.graph.description import describe
from ferris_bridge.graph.options import Options
from ferris_bridge.logs.bags.bag import Bag
from support import PATIENT
from support.log_commands import answer
from support.robots import robot_file

pytest.importorskip("rclpy")
from support.rig import live_rig

pytestmark = pytest.mark.live


@pytest.mark.flaky(reruns=1)
def test_a_live_bag_replays_after_kill_9_and_the_robot_walks_on(tmp_path):
    robot, folder = robot_file(tmp_path, safety=PATIENT), tmp_path / "bag"
    with live_rig(describe(Options(str(robot), namespace="dog", record=str(folder)))) as rig:
        observer, rig.command = rig.observer, (0.5, 0.0, 0.0)
        rig.walk()
        rig.run(2.0)
        rig.stall("recorder", 0.8)  # more than the transport holds, so messages are lost
        stored = observer.value("recorder", "messages")
        rig.expect(lambda: observer.value("recorder", "messages") > stored + 8000)
        for name in "recorder", "forecast":
            rig.launcher.processes[name].kill()
        rig.run(0.5)
        assert (observer.mode, rig.fault) == ("walk", None)
    assert {path.stat().st_mode & 0o077 for path in (folder, *folder.rglob("*"))} == {0}
    bag = Bag(folder)
    # The simulator publishes the truth with every 20th state. DDS finds each at its own time.
    states, truth = "/dog/joint_states", "/dog/sim/ground_truth"
    heard = [message[:2] for message in bag.messages((states, truth))]
    both_from = max(min(at for name, at in heard if name == topic) for topic in (states, truth))
    published = Counter(name for name, at in heard if at >= both_from)
    published += Counter(bag.recording.facts["lost"])
    assert published[states] == pytest.approx(20 * published[truth], abs=200)
    assert {"/dog/mode", "/dog/cmd_vel", "/dog/joint_commands", "/dog/odom"} < set(bag.counts)
    with AnyReader([folder]) as reader:
        assert sum(1 for _ in reader.messages()) == bag.counts.total() > stored + 4000
    result = answer("replay", folder)
    assert result["policy"]["compared_steps"] > 200
    assert result["shield"]["walking_steps"] > 100
    assert "did not close" in result["notes"][0]
