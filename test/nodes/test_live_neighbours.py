"""An emulated Go2 among neighbours: a gripper, a played bag, hasty clients, a wrong node."""

import os
import subprocess
import time

import psutil
import pytest

from ferris_bridge.graph.description import describe
from ferris_bridge.graph.options import Options
from ferris_bridge.runtime.fast_dds import uses_shared_memory
from ferris_bridge.runtime.process import PARENT_VARIABLE
from support import PATIENT
from support.robots import robot_file
from support.tiny_policies import write_policy

pytest.importorskip("rclpy")
pytest.importorskip("cyclonedds")
import rclpy
from rclpy.executors import SingleThreadedExecutor
from sensor_msgs.msg import JointState
from std_srvs.srv import Trigger

from ferris_bridge.ros import topics
from support.rig import live_rig

pytestmark = pytest.mark.live
PLAYED = topics.JOINT_COMMANDS, topics.JOINT_TARGETS, topics.JOINT_GAINS, topics.MODE


@pytest.fixture(scope="module")
def rig(tmp_path_factory):
    safety = PATIENT | {"stand_s": 0.8, "sit_s": 0.5, "stop_s": 0.2}
    robot = robot_file(tmp_path_factory.mktemp("robot"), "go2", safety=safety)
    with live_rig(describe(Options(str(robot), "hardware", emulate=True))) as rig:
        yield rig


def stand(rig):
    rig.expect(lambda: rig.observer.call("stand", 20) is None)
    rig.expect(lambda: rig.observer.value("emulator", "damping_since") is None)


def test_no_node_shares_memory_with_a_neighbour_or_listens_for_multicast(rig):
    assert uses_shared_memory()  # this client is a stock one
    processes = rig.launcher.processes
    assert [name for name, process in processes.items() if uses_shared_memory(process.pid)] == []
    multicast_port = 7400 + 250 * int(os.environ["ROS_DOMAIN_ID"])
    sockets = psutil.Process(processes["shield"].pid).net_connections("udp")
    assert multicast_port not in [socket.laddr.port for socket in sockets]


def test_a_gripper_is_ignored_and_false_states_raise_a_warning(rig):
    observer = rig.observer
    stand(rig)
    publisher = observer.node.create_publisher(JointState, "joint_states", 1)
    message = JointState(name=["finger"], position=[0.0], velocity=[0.0])
    rig.each_poll = lambda: publisher.publish(message)
    assert not rig.run(
        1.5, lambda: rig.fault or "joint_states" in observer.reports["shield"].message
    )
    message = JointState(name=rig.graph.robot.joints, position=[0.0] * 12, velocity=[0.0] * 12)
    rig.expect(lambda: "joint_states has 2 publishers" in observer.reports["shield"].message)
    assert (observer.mode, rig.fault) == ("stand", None)
    rig.each_poll = lambda: None
    observer.node.destroy_publisher(publisher)


def test_a_recording_that_is_played_after_a_stop_moves_nothing(rig):
    observer, transport = rig.observer, rig.observer.transport
    stand(rig)
    inboxes = [transport.inbox(topic) for topic in PLAYED]
    recorded = [None] * len(PLAYED)

    def record():
        recorded[:] = (inbox.take() or old for inbox, old in zip(inboxes, recorded, strict=True))
        return all(recorded)

    rig.expect(record)
    assert (len(recorded[0].effort), recorded[-1].data) == (12, "stand")
    for inbox in inboxes:
        transport.drop(inbox)
    assert observer.call("estop", 20) is None
    rig.expect(lambda: observer.value("emulator", "damping_since"))
    since = observer.value("emulator", "damping_since")
    players = [observer.node.create_publisher(t.type, t.name, t.offered) for t in PLAYED]
    rig.each_poll = lambda: [p.publish(m) for p, m in zip(players, recorded, strict=True)]
    rig.run(2.0)
    rig.each_poll = lambda: None
    assert observer.value("emulator", "damping_since") == since
    for player in players:
        observer.node.destroy_publisher(player)
    rig.expect(lambda: observer.call("reset", 20) is None)


def test_a_stop_wins_over_the_requests_just_before_it(rig):
    observer = rig.observer
    node = rclpy.create_node("hasty", context=observer.node.context)
    executor = SingleThreadedExecutor(context=node.context)
    executor.add_node(node)
    clients = {name: node.create_client(Trigger, name) for name in ("reset", "stand", "estop")}
    assert all(client.wait_for_service(30) for client in clients.values())
    for _ in range(8):
        assert observer.call("estop", 20) is None
        calls = []
        for name in "reset", "stand", "stand", "estop":
            calls.append(clients[name].call_async(Trigger.Request()))
            time.sleep(0.002)
        for call in calls:
            executor.spin_until_future_complete(call, 30)
        assert calls[-1].result().success
        assert "call reset first" in observer.call("stand", 20)
    node.destroy_node()
    rig.reset()


def test_a_pd_controller_that_is_ended_latches_a_fault(rig):
    stand(rig)
    rig.launcher.processes["pd_controller"].terminate()
    rig.expect(lambda: rig.observer.mode == "fault" and rig.fault)
    assert "pd_controller: it was stopped" in rig.fault
    rig.revive("pd_controller", killed=True)
    rig.reset()


def test_another_policy_does_not_get_the_legs(rig, tmp_path):
    old = rig.launcher.processes["policy"]
    old.terminate()
    old.wait()
    command = [*old.args, "-p", f"policy:={write_policy(tmp_path)}"]
    environment = os.environ | {PARENT_VARIABLE: str(os.getpid())}
    rig.launcher.processes["policy"] = subprocess.Popen(command, env=environment)
    rig.expect(lambda: "another policy" in rig.observer.reports["shield"].message)
    stand(rig)
    assert "another policy" in rig.observer.call("walk", 20)
